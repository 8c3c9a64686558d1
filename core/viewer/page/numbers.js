/** @import { Pair } from "./types.js" */

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number[]} lengths */
export const product = (lengths) => lengths.reduce((all, length) => all * length, 1);

/** A number for the rows, and one for the columns. @param {(side: number) => number} value @returns {Pair} */
export const pair = (value) => [value(0), value(1)];

/** A number on a scale or an axis. Those of the tensor itself come from the backend as text. @param {number} value */
export function tickText(value, digits = 17) {
  const rounded = Number(value.toPrecision(digits));
  if (!Number.isFinite(rounded)) return value.toExponential(digits - 1);
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e6);
  return isPlain ? `${rounded}` : rounded.toExponential();
}
