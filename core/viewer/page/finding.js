// A hunt's finding: its cause, its place, and what had been growing.

/** @import { Curve, Finding } from "./types.js" */
import { byId, div, fill, make, span, words } from "./dom.js";

const [WIDTH, HEIGHT] = [200, 56];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Node} children */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** Its magnitudes on a log scale, at the steps that are kept, which thin out to the left. The caption has the point under the pointer, or else the last. @param {Curve} curve */
function plotOf({ name, since, points }) {
  const last = points[points.length - 1];
  const logs = points.map(([, value]) => Math.log(value)).filter(Number.isFinite);
  const [low, high] = [Math.min(...logs), Math.max(...logs)];
  const xOf = (/** @type {number} */ step) =>
    (WIDTH * points.findIndex((point) => point[0] === step)) / (points.length - 1 || 1);
  const yOf = (/** @type {number} */ value) =>
    HEIGHT - 2 - (value > 0 ? ((HEIGHT - 4) * (Math.log(value) - low)) / (high - low || 1) : 0);
  const plot = shape(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, width: WIDTH, height: HEIGHT, role: "img", "aria-label": name },
    ...(since === undefined
      ? []
      : [shape("rect", { x: xOf(since), width: WIDTH - xOf(since), height: HEIGHT })]),
    shape("polyline", { points: points.map(([step, value]) => `${xOf(step)},${yOf(value)}`).join(" ") }),
  );
  const caption = div("code faint");
  const describe = ([step, , text] = last) => void fill(caption, `step ${step}: `, span("word", text));
  plot.onpointermove = ({ offsetX }) => describe(points.find(([step]) => xOf(step) >= offsetX));
  plot.onpointerleave = () => describe();
  describe();
  const rise = since === undefined ? "no rise" : `rises from step ${since}`;
  return div("curve", div("code", name), div("faint", rise), plot, caption);
}

/** @type {string | undefined} */
let shown;

/** @param {Finding | undefined} finding @param {boolean} isOpen Whether its whole text starts unfolded. */
export function showFinding(finding, isOpen) {
  byId("finding").hidden = !finding;
  if (!finding || finding.text === shown) return;
  shown = finding.text;
  const { title, facts, source, curves, text } = finding;
  /** @param {string} label @param {...(Node | string)} value */
  const fact = (label, ...value) => [make("dt", {}, label), make("dd", {}, ...value)];
  fill(
    byId("finding"),
    make("h2", {}, ...words(title)),
    make(
      "dl",
      {},
      ...facts.flatMap(([label, value]) => (value === "" ? [] : fact(label, ...words(value)))),
      ...(source ? fact("Source", source.place, div("code", source.text)) : []),
    ),
    curves.length > 0 && div("curves", ...curves.map(plotOf)),
    make("details", { open: isOpen }, make("summary", {}, "All of it"), make("pre", {}, text)),
  );
}
