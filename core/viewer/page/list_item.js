// The element of one line of the list.

/** @import { Row } from "./types.js" */
/** @import { Line } from "./list_lines.js" */
import { canvasOf } from "./canvas.js";
import { byId, div, make, span, words } from "./dom.js";
import { differs, errorOf, isBad, isPending, isUnchecked } from "./rows.js";

export const HEIGHTS = { heading: 28, folder: 24, row: 42 };

/** @param {Line} line */
export function heightOf({ kind, text }) {
  if (kind !== "remark" && kind !== "unchecked") return HEIGHTS[kind];
  const probe = byId("rows").appendChild(div(kind, span("", ...words(text))));
  const { offsetHeight } = probe;
  probe.remove();
  return offsetHeight;
}

/** @param {Row} row */
function badges(row) {
  const { nan, inf, is_bad, has_changed, is_new, since, difference } = row.health ?? {};
  /** @param {unknown} isShown @param {string} className @param {string} text */
  const badge = (isShown, className, text, title = "") =>
    Boolean(isShown) && make("span", { className: `badge ${className}`, title }, text);
  return [
    badge(row.is_finding, "bad", "finding"),
    badge(nan, "bad", `${nan} NaN`),
    badge(inf, "bad", `${inf} Inf`),
    badge(is_bad && !nan && !inf, "bad", "poison"),
    badge(differs(row), "bad", "differs", difference?.text),
    badge(difference?.result === "not compared", "warn", "not compared", difference?.text),
    badge(errorOf(row), "warn", "unreadable"),
    badge(has_changed, "changed", is_new ? "new" : "changed", `since ${since}`),
  ];
}

/** @param {Row[]} rows */
function counts(rows) {
  const [bad, unchecked, pending] = [isBad, isUnchecked, isPending].map((test) => rows.filter(test).length);
  return [
    pending > 0
      ? span("badge faint", `${pending} to read`)
      : unchecked > 0 && span("badge warn", `${unchecked} not checked`),
    bad > 0 && span("badge bad", `${bad} of`),
    span("badge faint", `${rows.length}`),
  ];
}

/** @param {Line} line @param {string} selected @param {(row: Row) => void} onRemove */
export function elementOf({ kind, text, row, rows = [], isOpen, isRemovable }, selected, onRemove) {
  if (kind === "remark" || kind === "unchecked") return div(kind, span("", ...words(text)));
  const name = span(kind === "heading" ? "name" : "name code", text);
  name.title = row?.name ?? text;
  if (kind === "heading") return div(kind, name, ...counts(rows));
  if (!row) {
    const folder = div(kind, span("faint", isOpen ? "▾" : "▸"), name, ...counts(rows));
    return Object.assign(folder, { role: "option", ariaLabel: `${text}, ${isOpen ? "open" : "closed"}` });
  }
  const { health, thumbnail } = row;
  const range = errorOf(row) ? "" : health ? health.range_text : "…";
  const start = errorOf(row) ?? health?.signature ?? row.signature ?? "";
  const facts = div("line one-line", ...words(start), " ", !!range && span("word", range));
  facts.title = [`${start} ${range ?? ""}`.trim(), ...(health?.warnings ?? [])].join("\n");
  const remove = make("button", { title: "Remove (Delete)", tabIndex: -1 }, "×");
  remove.onpointerdown = (event) => {
    event.stopPropagation();
    onRemove(row);
  };
  const element = make(
    "div",
    { className: kind, role: "option", ariaSelected: `${row.key === selected}` },
    row.has_values !== false && (thumbnail ? canvasOf(thumbnail) : make("canvas", { width: 1, height: 1 })),
    div("text", div("top", name, ...badges(row), isRemovable && remove), facts),
  );
  element.dataset.key = row.key;
  return element;
}
