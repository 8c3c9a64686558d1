/** @import { Group, Row } from "./types.js" */
/** @import { Line } from "./outline.js" */
import { byId, canvasOf, clamp, fill, inputById, make, notice, place, span, words } from "./dom.js";
import { isBad, isPending, isUnchecked, linesOf } from "./outline.js";

const HEIGHTS = { heading: 28, folder: 24, row: 42 };

/** @param {Line} line */
function heightOf({ kind, text }) {
  if (kind !== "remark" && kind !== "unchecked") return HEIGHTS[kind];
  const probe = byId("rows").appendChild(make("div", { className: kind }, span("", ...words(text))));
  const { offsetHeight } = probe;
  probe.remove();
  return offsetHeight;
}

/** @param {Row} row */
function badges({ health, error, is_finding }) {
  const { nan, inf, is_bad, has_changed, is_new, since, difference } = health ?? {};
  /** @param {unknown} isShown @param {string} className @param {string} text */
  const badge = (isShown, className, text, title = "") =>
    Boolean(isShown) && make("span", { className: `badge ${className}`, title }, text);
  return [
    badge(is_finding, "bad", "finding"),
    badge(nan, "bad", `${nan} NaN`),
    badge(inf, "bad", `${inf} Inf`),
    badge(is_bad && !nan && !inf, "bad", "poison"),
    badge(difference?.result === "differs", "bad", "differs", difference?.text),
    badge(difference?.result === "not compared", "warn", "not compared", difference?.text),
    badge(error ?? health?.error, "warn", "unreadable"),
    badge(has_changed, "changed", is_new ? "new" : "changed", `since ${since}`),
  ];
}

/** The list. Only the lines in sight have elements, so a checkpoint of any size scrolls alike. */
export class List {
  /** @type {Group[]} */
  groups = [];
  selected = "";
  /** The folders that the user has opened or closed. @type {Set<string>} */
  toggled = new Set();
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

  constructor() {
    byId("list").onscroll = () => {
      this.#render();
      this.onScroll();
    };
    byId("filter").oninput = () => this.update();
    new ResizeObserver(() => this.#lines.length > 0 && this.update()).observe(byId("list"));
  }

  update() {
    const filter = inputById("filter").value.trim();
    this.#lines = linesOf(this.groups, filter, this.toggled);
    this.#tops = [0];
    for (const [i, line] of this.#lines.entries()) this.#tops.push(this.#tops[i] + heightOf(line));
    if (filter && !this.#lines.some(({ row }) => row))
      notice(byId("list-notice"), "empty", "No name matches");
    else if (this.#lines.length > 0) notice(byId("list-notice"));
    else
      notice(
        byId("list-notice"),
        "empty",
        "No tensors here",
        "Stop where one is in scope, or add an operand below.",
      );
    this.#render();
    this.onScroll();
  }

  #inSight() {
    const { scrollTop, clientHeight } = byId("list");
    const first = Math.max(this.#tops.findIndex((top) => top > scrollTop) - 1, 0);
    const places = [];
    for (let i = first; i < this.#lines.length && this.#tops[i] < scrollTop + clientHeight; ++i)
      places.push(i);
    return places;
  }

  rowsInSight() {
    return this.#inSight().flatMap((i) => this.#lines[i].row ?? []);
  }

  #render() {
    place(byId("rows"), { height: this.#tops[this.#lines.length] });
    const elements = this.#inSight().map((i) => {
      const line = this.#lines[i];
      const element = make("div", { className: line.kind, id: `line-${i}` }, ...this.#contents(line));
      if (line.row)
        Object.assign(element, {
          role: "option",
          ariaSelected: `${line.row.key === this.selected}`,
        }).dataset.key = line.row.key;
      if (line.kind === "folder")
        Object.assign(element, {
          role: "option",
          ariaLabel: `${line.text}, ${line.isOpen ? "open" : "closed"}`,
        });
      if (line.id === this.#current) byId("list").setAttribute("aria-activedescendant", element.id);
      element.classList.toggle("is-current", line.id === this.#current);
      // A click would be lost if the line were replaced before the button came up.
      element.onpointerdown = () => this.#activate(line);
      return place(element, {
        top: this.#tops[i],
        height: this.#tops[i + 1] - this.#tops[i],
        "padding-left": 10 + 12 * line.depth,
      });
    });
    fill(byId("rows"), ...elements);
  }

  /** @param {Line} line */
  #contents({ kind, text, row, rows = [], isOpen, isRemovable }) {
    const name = make(
      "span",
      { className: kind === "heading" ? "name" : "name code", title: row?.name ?? text },
      text,
    );
    if (kind === "remark" || kind === "unchecked") return [span("", ...words(text))];
    if (!row) {
      const bad = rows.filter(isBad).length;
      const unchecked = rows.filter(isUnchecked).length;
      const pending = rows.filter(isPending).length;
      return [
        kind === "folder" && span("faint", isOpen ? "▾" : "▸"),
        name,
        pending > 0
          ? span("badge faint", `${pending} to read`)
          : unchecked > 0 && span("badge warn", `${unchecked} not checked`),
        bad > 0 && span("badge bad", `${bad} of`),
        span("badge faint", `${rows.length}`),
      ];
    }
    const { health } = row;
    const error = row.error ?? health?.error;
    const range = error ? "" : health ? health.range_text : "…";
    const start = error ?? health?.signature ?? row.signature ?? "";
    const title = [`${start} ${range ?? ""}`.trim(), ...(health?.warnings ?? [])].join("\n");
    const remove = make("button", { title: "Remove (Delete)", tabIndex: -1 }, "×");
    remove.onpointerdown = (event) => {
      event.stopPropagation();
      this.onRemove(row);
    };
    return [
      row.has_values !== false &&
        (row.thumbnail ? canvasOf(row.thumbnail) : make("canvas", { width: 1, height: 1 })),
      make(
        "div",
        { className: "text" },
        make("div", { className: "top" }, name, ...badges(row), isRemovable && remove),
        make(
          "div",
          { className: "line one-line", title },
          ...words(start),
          " ",
          !!range && span("word", range),
        ),
      ),
    ];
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
    list.scrollTop = clamp(
      list.scrollTop,
      this.#tops[i + 1] - list.clientHeight,
      this.#tops[i] - HEIGHTS.heading,
    );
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
    for (
      let i = this.#lines.findIndex(({ id }) => id === this.#current) + direction;
      this.#lines[i];
      i += direction
    ) {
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
