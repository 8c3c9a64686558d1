/** @import { List } from "./list.js" */
/** @import { TensorPane } from "./tensor_pane.js" */
import { readAgain } from "./backend.js";
import { byId, fill, make } from "./dom.js";

/** @typedef {[string, Record<string, (event: KeyboardEvent) => void>, string]} Binding How it is shown, its keys, and what it does. */

/** @param {List} list @param {TensorPane} pane */
export function bindKeys(list, pane) {
  const { navigation, inspector } = pane;
  const dialog = /** @type {HTMLDialogElement} */ (byId("keys"));
  /** @param {number} down @param {number} across @returns {(event: KeyboardEvent) => void} */
  const arrow = (down, across) => (event) => {
    const distance = event.shiftKey ? 10 : 1;
    if (document.activeElement !== byId("list")) navigation.moveCursor([down * distance, across * distance]);
    else if (down) list.step(down > 0 ? 1 : -1);
    else list.toggleFolder(across > 0);
  };
  const togglePrevious = () => {
    if (pane.choices().hasPrevious)
      pane.compareWith({ is_against_previous: !pane.plot.subject.is_against_previous });
  };
  const focus = (/** @type {string} */ id) => () => byId(id).focus();
  const search = (/** @type {"nan" | "inf"} */ what) => () => navigation.search(what);
  const goTo = (/** @type {"min" | "max" | "error"} */ name) => () => inspector.goTo(name);
  const zoom = (/** @type {number} */ factor) => () => navigation.zoom(factor);
  const slide = (/** @type {number} */ distance) => () => navigation.slideBy(distance);
  /** @type {Binding[]} */
  const bindings = [
    ["j k", { j: () => list.step(1), k: () => list.step(-1) }, "the next or the previous tensor"],
    ["/", { "/": focus("filter") }, "filter the list"],
    ["a Delete", { a: focus("add"), Delete: () => list.removeCurrent() }, "add an operand, or remove it"],
    ["n i", { n: search("nan"), i: search("inf") }, "the next NaN, or infinity"],
    ["m M", { m: goTo("min"), M: goTo("max") }, "the minimum, or the maximum"],
    ["e", { e: goTo("error") }, "the worst mismatch"],
    ["+ - 0", { "+": zoom(2), "=": zoom(2), "-": zoom(0.5), 0: zoom(0) }, "zoom in, out, or to the whole"],
    [
      "arrows",
      { ArrowUp: arrow(-1, 0), ArrowDown: arrow(1, 0), ArrowLeft: arrow(0, -1), ArrowRight: arrow(0, 1) },
      "move the cursor, with Shift by 10; or walk the list",
    ],
    ["[ ]", { "[": slide(-1), "]": slide(1) }, "the previous or the next slice"],
    ["p", { p: togglePrevious }, "compare with the previous stop"],
    ["r", { r: readAgain }, "read everything again"],
    ["t", { t: () => byId("theme").click() }, "light or dark"],
    ["?", { "?": () => dialog.showModal() }, "these keys"],
  ];
  const lines = bindings.flatMap(([label, , meaning]) => [make("dt", {}, label), make("dd", {}, meaning)]);
  fill(dialog, make("h2", {}, "Keys"), make("dl", {}, ...lines));
  dialog.onclick = () => dialog.close();
  byId("show-keys").onclick = () => dialog.showModal();

  const actions = new Map(bindings.flatMap(([, keys]) => Object.entries(keys)));
  document.onkeydown = (event) => {
    const { target, key, metaKey, ctrlKey, altKey } = event;
    if (dialog.open || metaKey || (ctrlKey && !altKey) || (altKey && key.startsWith("Arrow"))) return;
    const isMenu =
      target instanceof HTMLSelectElement || (target instanceof HTMLInputElement && target.type === "range");
    if (isMenu ? key.startsWith("Arrow") : target instanceof HTMLInputElement) {
      const leavesFilter = target === byId("filter") && (key === "Enter" || key === "ArrowDown");
      if (key === "Escape" && target === byId("filter")) list.clearFilter();
      if (key === "Escape" || leavesFilter) byId("list").focus();
      if (leavesFilter) list.step(1);
      return;
    }
    if (key === "Enter" && target === byId("list")) list.toggleFolder();
    if (actions.has(key)) event.preventDefault();
    actions.get(key)?.(event);
  };
}
