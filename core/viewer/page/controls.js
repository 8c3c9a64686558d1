/** @import { Mode } from "./types.js" */
/** @import { Plane } from "./plane.js" */
/** @import { TensorPane } from "./tensor_pane.js" */
import { byId, div, fill, inputById, make, span } from "./dom.js";
import { PARTS } from "./figure.js";
import { clamp, pair } from "./numbers.js";
import { MOST_TILES } from "./plane.js";

/** @param {string} label @param {...Node} controls */
const field = (label, ...controls) => div("field", span("", label), ...controls);

/** @param {string[][]} options Each is a value and its text. */
const optionsOf = (options) => options.map(([value, text]) => new Option(text, value));

/** @param {string} id @param {string} label @param {string[][]} options @param {string} value @param {(value: string) => void} choose */
function select(id, label, options, value, choose) {
  const menu = make("select", { id, ariaLabel: label }, ...optionsOf(options));
  menu.value = value;
  menu.onchange = () => choose(menu.value);
  return menu;
}

/** @param {string} id @param {string} text @param {boolean} isPressed @param {() => void} onclick */
const toggle = (id, text, isPressed, onclick, disabled = false) =>
  make("button", { id, ariaPressed: `${isPressed}`, onclick, disabled }, text);

/** @param {TensorPane} pane @param {Plane} plane */
function modeControls({ navigation }, plane) {
  /** @param {Mode} mode @param {string} text */
  const button = (mode, text) => {
    const choose = () => navigation.rearrange(() => plane.setMode(mode));
    return toggle(
      `mode-${mode}`,
      text,
      plane.mode === mode,
      choose,
      mode === "image" && layouts.length === 0,
    );
  };
  const layouts = plane.channelAxes().flatMap((axis) => {
    const layout = axis === plane.shape.length - 1 ? "HWC" : "CHW";
    return ["RGB", "BGR"].map((order) => [`${axis} ${order}`, `${order}, ${layout}`]);
  });
  /** @param {string} value */
  const chooseLayout = (value) =>
    navigation.rearrange(() => {
      plane.setMode("image", parseInt(value));
      plane.isBgr = value.endsWith("BGR");
    });
  const chosen = `${plane.channelAxis} ${plane.isBgr ? "BGR" : "RGB"}`;
  return [
    div("field segments", button("heat", "Heat map"), button("line", "Line"), button("image", "Image")),
    plane.mode === "image" && select("channels", "Channels", layouts, chosen, chooseLayout),
  ];
}

/** @param {TensorPane} pane */
function scaleControl(pane) {
  const { plot } = pane;
  const ends = (plot.view.range ?? []).map((at, i) => {
    const [end, value] = [["low", "high"][i], `${at}`];
    const size = Math.max(value.length, 8);
    return make("input", { id: `scale-${end}`, ariaLabel: `The scale's ${end} end`, value, size, onchange });
  });
  function onchange() {
    const [low, high] = ends.map(({ value }) => (value.trim() === "" ? NaN : Number(value)));
    const isValid = low < high && Number.isFinite(low) && Number.isFinite(high);
    for (const input of ends) input.setCustomValidity(isValid ? "" : "Give two numbers, the lower first.");
    if (isValid) plot.setRange([low, high]);
  }
  const choose = (/** @type {string} */ value) => {
    plot.setRange(value === "fixed" ? (plot.figures[0].scale?.roundedRange() ?? [0, 1]) : null);
    showControls(pane);
  };
  const options = Object.entries({ auto: "Automatic", fixed: "Fixed" });
  return field(
    "Scale",
    select("scale", "Scale", options, plot.view.range ? "fixed" : "auto", choose),
    ...ends,
  );
}

/** It is never rebuilt, so that the arrow keys can walk through it while each choice loads. @param {TensorPane} pane */
function showCompareControl(pane) {
  const { key, against, is_against_previous } = pane.plot.subject;
  const { references, hasPrevious, mayType } = pane.choices();
  const keys = [...new Set([...references, ...(against ? [against] : [])])];
  const options = [["none", "Nothing"]];
  if (hasPrevious) options.push(["previous", "The previous stop"]);
  options.push(...keys.map((other) => [`=${other}`, other]));
  if (mayType) options.push(["typed", "An operand…"]);
  byId("compare").hidden = key === "" || options.length === 1;

  const [menu, text] = [/** @type {HTMLSelectElement} */ (byId("against")), inputById("against-text")];
  if (menu.dataset.key !== key) text.hidden = true;
  menu.dataset.key = key;
  if (`${[...menu.options].map(({ value }) => value)}` !== `${options.map(([value]) => value)}`)
    fill(menu, ...optionsOf(options));
  const chosen = !text.hidden ? "typed" : is_against_previous ? "previous" : against ? `=${against}` : "none";
  if (menu.value !== chosen) menu.value = chosen;

  text.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    text.hidden = true;
    menu.focus();
    event.preventDefault();
    pane.compareWith({ against: text.value.trim() || undefined });
  };
  menu.onkeydown = (event) => void (menu.dataset.usesArrows = `${event.key.startsWith("Arrow")}`);
  menu.onpointerdown = () => delete menu.dataset.usesArrows;
  menu.onchange = () => {
    const { value } = menu;
    text.hidden = value !== "typed";
    const other = value[0] === "=" ? value.slice(1) : undefined;
    if (value !== "typed") pane.compareWith({ against: other, is_against_previous: value === "previous" });
    else if (menu.dataset.usesArrows !== "true") text.focus();
  };
}

/** @param {TensorPane} pane @param {Plane} plane */
function axisControls({ navigation }, plane) {
  const { shape, axes } = plane;
  if (shape.filter((length) => length > 1).length < 2) return [];
  const options = [...shape.keys()]
    .filter((axis) => axis !== plane.channelAxis)
    .map((axis) => [`${axis}`, `axis ${axis} (${shape[axis]})`]);
  /** @param {number} side @param {string} id @param {string} label */
  const picker = (side, id, label) => {
    const choose = (/** @type {string} */ value) => {
      const chosen = pair((i) =>
        i === side ? Number(value) : axes[i] === Number(value) ? axes[side] : axes[i],
      );
      navigation.rearrange(() => plane.setAxes(chosen));
    };
    return axes[side] >= 0 && field(label, select(id, label, options, `${axes[side]}`, choose));
  };
  const others = plane.otherAxes().map((axis) => {
    const last = shape[axis] - 1;
    const common = {
      min: "0",
      max: `${last}`,
      value: `${plane.index[axis]}`,
      ariaLabel: `Index on axis ${axis}`,
    };
    const inputs = ["range", "number"].map((type) =>
      make("input", { id: `${type}-${axis}`, type, ...common }),
    );
    inputs[1].style.width = `${`${last}`.length + 6}ch`;
    for (const input of inputs) {
      input.oninput = () => {
        const at = clamp(Math.round(Number(input.value)), 0, last);
        for (const other of inputs) if (other !== input || input.value !== "") other.value = `${at}`;
        navigation.slide(axis, at);
      };
    }
    const isTiled = plane.tiled[axis];
    const cannot = plane.mode === "line" || (!isTiled && plane.tileCount() * shape[axis] > MOST_TILES);
    const flip = () => navigation.rearrange(() => (plane.tiled[axis] = !isTiled));
    const tile = toggle(`tile-${axis}`, "Tile", isTiled, flip, cannot);
    return field(`Axis ${axis} (${shape[axis]})`, tile, ...(isTiled ? [] : inputs));
  });
  const across = plane.mode === "line" ? "Along" : "Columns";
  return [picker(0, "rows-axis", "Rows"), picker(1, "columns", across), ...others];
}

/** Rebuilds them, and keeps the focus. @param {TensorPane} pane */
export function showControls(pane) {
  const focused = document.activeElement?.id;
  const { view, figures } = pane.plot;
  const plane = figures.length > 0 && view.plane;
  const parts = PARTS.map((part) =>
    toggle(`part-${part}`, part, view.part === part, () => {
      view.part = part;
      showControls(pane);
      pane.plot.layOut();
    }),
  );
  fill(byId("modes"), ...(plane ? [...modeControls(pane, plane), scaleControl(pane)] : []));
  showCompareControl(pane);
  fill(byId("parts"), ...parts);
  fill(byId("axes"), ...(plane ? axisControls(pane, plane) : []));
  if (focused) document.getElementById(focused)?.focus();
}
