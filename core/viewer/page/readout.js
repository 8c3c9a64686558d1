// The line under the picture.

/** @import { Box } from "./types.js" */
/** @import { Plot } from "./plot.js" */
import { query } from "./backend.js";
import { byId, fill, keepHeight, span, words } from "./dom.js";

const HINT = "Scroll to zoom, drag to pan. n: next NaN, m: minimum, M: maximum";

/** "0x3c00  0 01111 0000000000" @param {string} hex @param {number[]} fields */
function bitsText(hex, fields) {
  const count = fields.reduce((sum, width) => sum + width);
  const digits = [...BigInt(`0x${hex}`).toString(2).padStart(count, "0")];
  return `0x${hex}  ${fields.map((width) => digits.splice(0, width).join("")).join(" ")}`;
}

export function showHint(text = "") {
  fill(byId("readout"), span("faint", ...words(text)));
}

/** @param {Error} failure */
export const showFailure = ({ message }) => showHint(message);

/** The element that gives the cell under the pointer its colour, or else the cursor's. @param {Plot} plot @param {AbortSignal} signal */
export async function showElement(plot, signal) {
  const [{ subject, figures, pointer, view }, projection] = [plot, plot.projection()];
  const cell = pointer && projection?.isInSight(pointer.pixel) ? projection.cellAt(pointer.pixel) : null;
  /** @type {Box | null} */
  const box = cell ?? (view.cursor && { start: view.cursor, size: [1, 1] });
  if (!projection || !box) return showHint(HINT);
  const { axes, channelAxis } = projection.plane;
  const pointed = pointer?.figure ?? figures[0];
  const request = { ...subject, part: pointed.part, axes, box };
  const { index, block: found } = await query("element", request, signal);
  const channels = [...Array(channelAxis < 0 ? 1 : pointed.description?.shape[channelAxis]).keys()];
  // A report that has one channel of a pixel may have only a block of the others.
  const wants_block = Boolean(found) || channelAxis >= 0;
  let block = found;
  const parts = [];
  for (const { part, description } of figures) {
    const elements = [];
    for (const channel of channels) {
      const start = channelAxis < 0 ? index : index.with(channelAxis, channel);
      elements.push(
        await query("element", { ...request, part, box: { start, size: [1, 1] }, wants_block }, signal),
      );
    }
    const { bits } = elements[0];
    block ??= elements[0].block;
    const isAlone = figures.length === 1;
    const fields = bits && elements.length === 1 && description?.bit_fields;
    const shownBits = !fields ? "" : isAlone ? bitsText(bits, fields) : `0x${bits}`;
    const value = span("value", ...words(elements.map((element) => element.value).join(", ")));
    parts.push(
      span(part, !isAlone && span("faint", `${part} `), value, " ", span("bits faint", ...words(shownBits))),
    );
  }
  const subscripts = index.map((at, axis) => {
    const step = pointed.description?.block?.[axis] ?? 1;
    if (axis === channelAxis) return ":";
    if (!block || step === 1) return at;
    return `${at - (at % step)}:${at - (at % step) + block[axis]}`;
  });
  const isPooled = box.size.some((length, side) => length > (block?.[axes[side]] ?? 1));
  const remark = isPooled && span("faint", `the greatest of ${box.size.join(" × ")}`);
  keepHeight(fill(byId("readout"), span("index", ...words(`[${subscripts.join(", ")}]`)), ...parts, remark));
}
