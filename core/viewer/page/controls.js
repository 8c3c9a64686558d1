/** @import { Mode, Pair, Part } from "./types.js" */
/** @import { Stage } from "./stage.js" */
import { byId, clamp, fill, inputById, make, span } from "./dom.js";
import { MOST_TILES } from "./plane.js";

/** @param {string} label @param {...(Node | false)} controls */
const field = (label, ...controls) => make("div", { className: "field" }, span("", label), ...controls);

/** @param {string} id @param {string} label @param {[string, string][]} options @param {string} value @param {(value: string) => void} choose */
function select(id, label, options, value, choose) {
  const menu = make(
    "select",
    { id, ariaLabel: label },
    ...options.map(([key, text]) => make("option", { value: key }, text)),
  );
  menu.value = value;
  menu.onchange = () => choose(menu.value);
  return menu;
}

/** @param {string} id @param {string} text @param {boolean} isPressed @param {() => void} onclick */
const toggle = (id, text, isPressed, onclick, disabled = false) =>
  make("button", { id, ariaPressed: `${isPressed}`, onclick, disabled }, text);

/** @param {Stage} stage */
function modeControls(stage) {
  const { plane } = stage.view;
  if (!plane) return [];
  const channelAxes = plane.channelAxes();
  /** @param {Mode} mode @param {string} text */
  const button = (mode, text, disabled = false) =>
    toggle(
      `mode-${mode}`,
      text,
      plane.mode === mode,
      () => stage.change(() => plane.setMode(mode)),
      disabled,
    );
  /** @type {[string, string][]} */
  const layouts = channelAxes.flatMap((axis) =>
    ["RGB", "BGR"].map(
      (order) =>
        /** @type {[string, string]} */ ([
          `${axis} ${order}`,
          `${order}, ${axis === plane.shape.length - 1 ? "HWC" : "CHW"}`,
        ]),
    ),
  );
  /** @param {string} value */
  const chooseLayout = (value) =>
    stage.change(() => {
      plane.setMode("image", parseInt(value));
      plane.isBgr = value.endsWith("BGR");
    });
  return [
    make(
      "div",
      { className: "field segments" },
      button("heat", "Heat map"),
      button("line", "Line"),
      button("image", "Image", channelAxes.length === 0),
    ),
    plane.mode === "image" &&
      select(
        "channels",
        "Channels",
        layouts,
        `${plane.channelAxis} ${plane.isBgr ? "BGR" : "RGB"}`,
        chooseLayout,
      ),
  ];
}

/** @param {Stage} stage */
function scaleControl(stage) {
  const { range } = stage.view;
  const ends = ["low", "high"].map((end, i) =>
    make("input", {
      id: `scale-${end}`,
      ariaLabel: `The scale's ${end} end`,
      value: `${range?.[i]}`,
      size: Math.max(`${range?.[i]}`.length, 8),
    }),
  );
  for (const end of ends) {
    end.onchange = () => {
      const [low, high] = ends.map(({ value }) => (value.trim() === "" ? NaN : Number(value)));
      const isValid = low < high && Number.isFinite(low) && Number.isFinite(high);
      for (const input of ends) input.setCustomValidity(isValid ? "" : "Give two numbers, the lower first.");
      if (isValid) stage.fixScale([low, high]);
    };
  }
  const choose = (/** @type {string} */ value) => {
    stage.fixScale(value === "fixed" ? stage.roundedRange() : null);
    showControls(stage);
  };
  const menu = select(
    "scale",
    "Scale",
    [
      ["auto", "Automatic"],
      ["fixed", "Fixed"],
    ],
    range ? "fixed" : "auto",
    choose,
  );
  return field("Scale", menu, ...(range ? ends : []));
}

/** It is never rebuilt, so that the arrow keys can walk through it while each choice loads. @param {Stage} stage */
function showCompareControl(stage) {
  const { key, against, is_against_previous } = stage.subject;
  const { references, hasPrevious, mayType } = stage.choices();
  const keys = [...new Set([...references, ...(against ? [against] : [])])];
  /** @type {[string, string][]} */
  const options = [["none", "Nothing"]];
  if (hasPrevious) options.push(["previous", "The previous stop"]);
  options.push(...keys.map((other) => /** @type {[string, string]} */ ([`=${other}`, other])));
  if (mayType) options.push(["typed", "An operand…"]);
  byId("compare").hidden = key === "" || options.length === 1;

  const [menu, text] = [/** @type {HTMLSelectElement} */ (byId("against")), inputById("against-text")];
  if (menu.dataset.key !== key) text.hidden = true;
  menu.dataset.key = key;
  if (`${[...menu.options].map(({ value }) => value)}` !== `${options.map(([value]) => value)}`)
    fill(menu, ...options.map(([value, label]) => make("option", { value }, label)));
  const chosen = !text.hidden ? "typed" : is_against_previous ? "previous" : against ? `=${against}` : "none";
  if (menu.value !== chosen) menu.value = chosen;

  text.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    text.hidden = true;
    menu.focus();
    event.preventDefault();
    stage.compareWith({ against: text.value.trim() || undefined });
  };
  menu.onkeydown = (event) => void (menu.dataset.isWalked = `${event.key.startsWith("Arrow")}`);
  menu.onpointerdown = () => delete menu.dataset.isWalked;
  menu.onchange = () => {
    const { value } = menu;
    text.hidden = value !== "typed";
    if (value !== "typed")
      stage.compareWith({
        against: value[0] === "=" ? value.slice(1) : undefined,
        is_against_previous: value === "previous",
      });
    else if (menu.dataset.isWalked !== "true") text.focus();
  };
}

/** @param {Stage} stage */
const partControls = (stage) =>
  /** @type {Part[]} */ (["tensor", "reference", "error"]).map((part) =>
    toggle(`part-${part}`, part, stage.view.part === part, () => stage.showPart(part)),
  );

/** @param {Stage} stage */
function axisControls(stage) {
  const { plane } = stage.view;
  if (!plane || plane.shape.filter((length) => length > 1).length < 2) return [];
  const { shape, axes } = plane;
  /** @type {[string, string][]} */
  const options = [...shape.keys()]
    .filter((axis) => axis !== plane.channelAxis)
    .map((axis) => [`${axis}`, `axis ${axis} (${shape[axis]})`]);
  /** @param {number} side @param {string} label */
  const picker = (side, label) => {
    const choose = (/** @type {string} */ value) => {
      const chosen = /** @type {Pair} */ (
        axes.map((axis, i) => (i === side ? Number(value) : axis === Number(value) ? axes[side] : axis))
      );
      stage.change(() => plane.setAxes(chosen));
    };
    return (
      axes[side] >= 0 &&
      field(label, select(side ? "columns" : "rows-axis", label, options, `${axes[side]}`, choose))
    );
  };
  const others = plane.otherAxes().map((axis) => {
    const last = shape[axis] - 1;
    const inputs = ["range", "number"].map((type) =>
      make("input", {
        id: `${type}-${axis}`,
        type,
        min: "0",
        max: `${last}`,
        value: `${plane.index[axis]}`,
        ariaLabel: `Index on axis ${axis}`,
      }),
    );
    inputs[1].style.width = `${`${last}`.length + 6}ch`;
    for (const input of inputs) {
      input.oninput = () => {
        const at = clamp(Math.round(Number(input.value)), 0, last);
        for (const other of inputs) if (other !== input || input.value !== "") other.value = `${at}`;
        stage.slide(axis, at);
      };
    }
    const isTiled = plane.tiled[axis];
    const cannot = plane.mode === "line" || (!isTiled && plane.tileCount() * shape[axis] > MOST_TILES);
    const tile = toggle(
      `tile-${axis}`,
      "Tile",
      isTiled,
      () => stage.change(() => (plane.tiled[axis] = !isTiled)),
      cannot,
    );
    return field(`Axis ${axis} (${shape[axis]})`, tile, ...(isTiled ? [] : inputs));
  });
  return [picker(0, "Rows"), picker(1, plane.mode === "line" ? "Along" : "Columns"), ...others];
}

/** Rebuilds them, and keeps the focus. @param {Stage} stage */
export function showControls(stage) {
  const focused = document.activeElement?.id;
  const hasPicture = stage.hasPicture();
  fill(byId("modes"), ...(hasPicture ? [...modeControls(stage), scaleControl(stage)] : []));
  showCompareControl(stage);
  fill(byId("parts"), ...partControls(stage));
  fill(byId("axes"), ...(hasPicture ? axisControls(stage) : []));
  if (focused) document.getElementById(focused)?.focus();
}
