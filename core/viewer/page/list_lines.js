// The lines of the list: which there are, and in what order.

/** @import { Group, Row } from "./types.js" */
import { isBad, isUnchecked } from "./rows.js";

/**
 * @typedef {object} Line
 * @property {"heading" | "folder" | "row" | "remark" | "unchecked"} kind
 * @property {string} id
 * @property {string} text
 * @property {number} depth
 * @property {Row} [row]
 * @property {Row[]} [rows] Under a heading or a folder.
 * @property {boolean} [isOpen]
 * @property {boolean} [isRemovable]
 */

// A smaller tree starts with its folders open.
const MOST_OPEN_ROWS = 40;

/** @param {Row} row @param {string} scope @returns {Line} */
const lineOf = (row, scope, text = row.name, depth = 0) => ({
  kind: "row",
  id: `${scope}:${row.key}`,
  text,
  depth,
  row,
});

/** @param {Line["kind"]} kind @param {string} text @param {Row[]} [rows] @returns {Line} */
const textLine = (kind, text, rows) => ({ kind, id: `${kind}:${text}`, text, depth: 0, rows });

/**
 * Rows whose names are alike up to `start`, by the next part of their dotted names.
 * @param {Row[]} rows @param {(id: string) => boolean} isOpen @param {Line[]} lines
 */
function addTree(rows, isOpen, lines, start = 0, depth = 0) {
  const parts = Map.groupBy(rows, ({ name }) => name.slice(0, name.indexOf(".", start) + 1) || name);
  for (const [firstPart, inside] of parts) {
    const { name } = inside[0];
    if (inside.length === 1) {
      lines.push(lineOf(inside[0], "tree", name.slice(start), depth));
      continue;
    }
    let prefix = firstPart;
    for (let longer; (longer = name.slice(0, name.indexOf(".", prefix.length) + 1)); prefix = longer) {
      if (!inside.every((row) => row.name.startsWith(longer))) break;
    }
    const id = `folder:${prefix}`;
    const isAlone = parts.size === 1;
    const folder = { id, text: prefix.slice(start, -1), depth, rows: inside, isOpen: isOpen(id) || isAlone };
    lines.push({ kind: "folder", ...folder });
    if (folder.isOpen) addTree(inside, isOpen, lines, prefix.length, depth + 1);
  }
}

/** @param {Group[]} groups @param {string} filter @param {Set<string>} toggled The folders that the user has clicked. */
export function linesOf(groups, filter, toggled) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {Line[]} */
  const lines = [];
  for (const { kind, title, rows: all, remarks, unchecked } of groups) {
    const rows = words.length
      ? all.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)))
      : all;
    if (rows.length === 0 && unchecked.length === 0 && (words.length > 0 || remarks.length === 0)) continue;
    // What is not among the rows comes before them, where a long list cannot hide it.
    const heading = [
      textLine("heading", title, rows),
      ...unchecked.map((text) => textLine("unchecked", text)),
    ];
    const bad = rows.filter(isBad);
    if (kind === "tree" && words.length === 0) {
      const suspects = [...bad, ...rows.filter((row) => isUnchecked(row) && !isBad(row))];
      if (suspects.length > 0) lines.push(textLine("heading", "Needs a look", suspects));
      for (const row of suspects.slice(0, MOST_OPEN_ROWS)) lines.push(lineOf(row, "bad"));
      lines.push(...heading);
      addTree(rows, (id) => toggled.has(id) !== rows.length <= MOST_OPEN_ROWS, lines);
    } else {
      lines.push(...heading);
      const ordered =
        kind === "run" || kind === "hunt" ? rows : [...bad, ...rows.filter((row) => !isBad(row))];
      for (const row of ordered)
        lines.push({ ...lineOf(row, kind === "list" ? title : kind), isRemovable: kind === "added" });
    }
    for (const text of words.length ? [] : remarks) lines.push(textLine("remark", text));
  }
  return lines;
}
