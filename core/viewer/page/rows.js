// What a row's health means, and which row to look at first.

/** @import { Group, Row } from "./types.js" */

/** @param {Row} row */
export const errorOf = ({ error, health }) => error ?? health?.error;

/** @param {Row} row */
export const differs = ({ health }) => health?.difference?.result === "differs";

/** @param {Row} row */
export const isBad = (row) => Boolean(row.is_finding || row.health?.is_bad || differs(row));

/** Nothing is known of its values, or of how they compare. @param {Row} row */
export const isUnchecked = (row) =>
  Boolean(errorOf(row) || row.health?.difference?.result === "not compared");

/** It has yet to be read, or compared. @param {Row} row */
export const isPending = (row) =>
  !errorOf(row) && (!row.health || (!!row.reference && !row.health.difference));

/** A hunt knows which values are meant, such as a mask's. A trace does not. @param {Group} run */
export function firstBad({ kind, rows }) {
  const firsts = {
    "First finding": rows.find((row) => row.is_finding),
    "First difference": rows.find(differs),
    "First NaN": rows.find((row) => row.health?.nan),
    "First infinity": rows.find((row) => kind === "run" && row.health?.inf),
  };
  for (const [label, row] of Object.entries(firsts)) if (row) return { label, row };
}

/** The finding or the first bad tensor; or else the selected one, or the first. @param {Row[]} all @param {Group | undefined} run @param {string} selected */
export function defaultRow(all, run, selected) {
  const rows = all.filter((row) => row.health && !row.health.error);
  const kept = all.find((row) => row.key === selected && !errorOf(row));
  return (
    rows.find(({ is_at_stop, is_finding }) => is_at_stop && is_finding) ??
    (run && firstBad(run)?.row) ??
    (kept && (!kept.health || isBad(kept)) ? kept : rows.find(isBad)) ??
    kept ??
    rows[0]
  );
}
