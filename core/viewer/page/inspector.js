/** @import { Comparison, Index, Statistics } from "./types.js" */
/** @import { Plot } from "./plot.js" */
import { Failure, query } from "./backend.js";
import { byId, div, fill, make, notice, span, words } from "./dom.js";
import { showHint } from "./readout.js";
import { Task, mark } from "./task.js";

/** @param {NonNullable<Statistics["histogram"]>} histogram */
function histogramOf({ edges, counts }) {
  const tallest = Math.max(...counts);
  const bars = counts.map((count, bin) => {
    const bar = make("div", { title: `${edges[bin]} to ${edges[bin + 1]}: ${count}` });
    // One stray value is a bar that can be seen.
    bar.style.height = count === 0 ? "0" : `${Math.max((100 * count) / tallest, 2.5)}%`;
    return bar;
  });
  return [
    make("h2", {}, "Histogram of the finite values"),
    make("div", { className: "bars", role: "img", ariaLabel: "Histogram" }, ...bars),
    div("ends code", span("", edges[0]), span("", edges.at(-1))),
  ];
}

/** @param {Statistics} statistics @param {(index: Index) => void} goTo */
function showStatistics({ measures, warnings, places, histogram }, goTo) {
  const rows = measures.flatMap(([label, text]) => {
    const index = places[label];
    const className = index && /NaN|Inf/.test(label) ? "bad" : "";
    const value = index
      ? make("button", { className, title: "Go there", onclick: () => goTo(index) }, ...words(text))
      : span("", ...words(text));
    const hasSpecials = places.NaN ?? places["+Inf"] ?? places["-Inf"];
    const heading =
      label === "min" && hasSpecials ? [make("dt", { className: "wide" }, "Of the finite values")] : [];
    return [...heading, make("dt", {}, label), make("dd", { id: `measure-${label}` }, value)];
  });
  fill(
    byId("statistics"),
    make("h2", {}, "Statistics"),
    make("dl", { className: "code" }, ...rows),
    ...warnings.map((warning) => make("p", { className: "warn" }, ...words(warning))),
    ...(histogram ? histogramOf(histogram) : []),
  ).classList.remove("outdated");
}

/** @param {Comparison} comparison */
function showComparison({ is_close, rows: [[verdict, reason], ...others] }) {
  const rows = others.flatMap(([label, text]) =>
    label
      ? [make("dt", {}, label), make("dd", {}, ...words(text))]
      : [make("dt", { className: "wide" }, ...words(text))],
  );
  fill(byId("result"), verdict).className = `badge ${is_close ? "good" : "bad"}`;
  fill(
    byId("comparison"),
    make("h2", {}, "Comparison"),
    make("p", { id: "verdict", className: is_close ? "good" : "bad" }, ...words(`${verdict} ${reason}`)),
    make("dl", { className: "code" }, ...rows),
  ).classList.remove("outdated");
}

/** @param {"statistics" | "comparison"} id @param {"empty" | "loading" | "error"} kind @param {string} title */
export function showNotice(id, kind, title, detail = "") {
  if (id === "comparison") fill(byId("result"), kind === "error" && "not compared").className = "badge warn";
  fill(byId(id), notice(make("div"), kind, title, detail)).classList.remove("outdated");
}

/** A reference that cannot be had leaves the tensor itself. @param {() => Promise<void>} work */
export const tryComparing = (work) =>
  work().catch((error) => {
    if (!(error instanceof Failure)) throw error;
    showNotice("comparison", "error", error.message, error.wayOut);
  });

/** Fetches a tensor's statistics and its comparison, and shows them beside the plot. */
export class Inspector {
  /** @type {Record<string, Index | null>} */
  #indices = {};
  #plot;
  #goTo;
  #loading = new Task(
    (signal) => this.#load(signal),
    ({ message, wayOut }) => showNotice("statistics", "error", message, wayOut),
  );

  /** @param {Plot} plot @param {(index: Index) => void} goTo */
  constructor(plot, goTo) {
    this.#plot = plot;
    this.#goTo = goTo;
  }

  load = () => this.#loading.request();

  stop() {
    this.#loading.stop();
    this.#indices = {};
  }

  /** @param {"min" | "max" | "error"} name */
  goTo(name) {
    const index = this.#indices[name];
    if (name === "error" && this.#plot.figures.length < 2) showHint("It is not compared with anything");
    else if (index === null) showHint(`There is no ${name === "error" ? "mismatch" : "finite value"}`);
    else if (index) this.#goTo(index);
    else showHint("That is not known yet");
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { subject, figures } = this.#plot;
    if (!byId("statistics").querySelector("dl")) showNotice("statistics", "loading", "Scanning…");
    const statistics = await query("statistics", subject, signal);
    this.#indices = { ...statistics.places };
    showStatistics(statistics, this.#goTo);
    if (figures.length > 1) {
      if (!byId("comparison").querySelector("dl")) showNotice("comparison", "loading", "Comparing…");
      await tryComparing(async () => {
        const comparison = await query("compare", subject, signal);
        this.#indices.error = comparison.worst;
        showComparison(comparison);
      });
    }
    await query("keep", { key: subject.key }, signal);
    mark("measured");
  }
}
