/** @import { Group, Row } from "./types.js" */
/** @import { Line } from "./list_lines.js" */
import { byId, fill, inputById, notice, place } from "./dom.js";
import { HEIGHTS, elementOf, heightOf } from "./list_item.js";
import { linesOf } from "./list_lines.js";
import { clamp } from "./numbers.js";

/** The list. Only the lines in sight have elements, so a checkpoint of any size scrolls alike. */
export class List {
  /** @type {Group[]} */
  groups = [];
  /** @type {(row: Row) => void} */
  onSelect = () => {};
  /** @type {(row: Row) => void} */
  onRemove = () => {};
  onScroll = () => {};

  /** @type {Line[]} */
  #lines = [];
  /** Of each line, and then of the end. */
  #tops = [0];
  #current = "";

  /** @param {ReturnType<List["saved"]>} saved */
  constructor({ select, filter, folders }) {
    this.selected = select;
    /** The folders that the user has opened or closed. */
    this.toggled = new Set(folders);
    inputById("filter").value = filter;
    byId("list").onscroll = () => {
      this.#render();
      this.onScroll();
    };
    byId("filter").oninput = () => this.update();
    new ResizeObserver(() => this.#lines.length > 0 && this.update()).observe(byId("list"));
  }

  /** @returns {{select: string, filter: string, folders: string[]}} */
  saved = () => ({ select: this.selected, filter: inputById("filter").value, folders: [...this.toggled] });

  update() {
    const filter = inputById("filter").value.trim();
    this.#lines = linesOf(this.groups, filter, this.toggled);
    this.#tops = [0];
    for (const [i, line] of this.#lines.entries()) this.#tops.push(this.#tops[i] + heightOf(line));
    const say = notice.bind(null, byId("list-notice"), "empty");
    if (filter && !this.#lines.some(({ row }) => row)) say("No name matches");
    else if (this.#lines.length > 0) say();
    else say("No tensors here", "Stop where one is in scope, or add an operand below.");
    this.#render();
    this.onScroll();
  }

  #inSight() {
    const { scrollTop, clientHeight } = byId("list");
    const first = Math.max(this.#tops.findIndex((top) => top > scrollTop) - 1, 0);
    const indices = [];
    for (let i = first; i < this.#lines.length && this.#tops[i] < scrollTop + clientHeight; ++i)
      indices.push(i);
    return indices;
  }

  rowsInSight() {
    return this.#inSight().flatMap((i) => this.#lines[i].row ?? []);
  }

  #render() {
    place(byId("rows"), { height: this.#tops[this.#lines.length] });
    const elements = this.#inSight().map((i) => {
      const line = this.#lines[i];
      const element = elementOf(line, this.selected, this.onRemove);
      element.id = `line-${i}`;
      if (line.id === this.#current) byId("list").setAttribute("aria-activedescendant", element.id);
      element.classList.toggle("is-current", line.id === this.#current);
      // A click would be lost if the line were replaced before the button came up.
      element.onpointerdown = () => this.#activate(line);
      const [top, bottom] = this.#tops.slice(i, i + 2);
      return place(element, { top, height: bottom - top, "padding-left": 10 + 12 * line.depth });
    });
    fill(byId("rows"), ...elements);
  }

  /** @param {Line} line */
  #activate(line) {
    if (line.kind === "folder" && !this.toggled.delete(line.id)) this.toggled.add(line.id);
    if (line.kind === "folder" || line.row) this.#current = line.id;
    if (line.row) this.onSelect(line.row);
    this.update();
  }

  /** @param {number} i */
  #reveal(i) {
    const list = byId("list");
    const [top, bottom] = this.#tops.slice(i, i + 2);
    list.scrollTop = clamp(list.scrollTop, bottom - list.clientHeight, top - HEIGHTS.heading);
    this.#render();
  }

  /** @param {string} key */
  select(key) {
    this.selected = key;
    const holds = (/** @type {Line} */ line) => line.row?.key === key;
    const current = this.#lines.findIndex((line) => line.id === this.#current && holds(line));
    const i = current < 0 ? this.#lines.findIndex(holds) : current;
    this.#current = this.#lines[i]?.id ?? "";
    if (i >= 0) this.#reveal(i);
    else this.#render();
  }

  /** To the next row or folder. @param {1 | -1} direction */
  step(direction) {
    const current = this.#lines.findIndex(({ id }) => id === this.#current);
    for (let i = current + direction; this.#lines[i]; i += direction) {
      const { id, kind, row } = this.#lines[i];
      if (!row && kind !== "folder") continue;
      this.#current = id;
      if (row) this.onSelect(row);
      return this.#reveal(i);
    }
  }

  /** Opens or closes the current line, if it is a folder. @param {boolean} [isWanted] */
  toggleFolder(isWanted) {
    const line = this.#lines.find(({ id }) => id === this.#current);
    if (line?.kind === "folder" && line.isOpen !== isWanted) this.#activate(line);
  }

  clearFilter() {
    inputById("filter").value = "";
    this.update();
    this.select(this.selected);
  }

  removeCurrent() {
    const line = this.#lines.find(({ id }) => id === this.#current);
    if (line?.isRemovable && line.row) this.onRemove(line.row);
  }
}
