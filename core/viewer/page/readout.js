/** @import { Ask, Box, Element, Pair, Subject } from "./types.js" */
/** @import { Figure } from "./figure.js" */
import { byId, fill, keepHeight, span, words } from "./dom.js";

/** "0x3c00  0 01111 0000000000" @param {string} hex @param {number[]} fields */
function bitsText(hex, fields) {
  const digits = [
    ...BigInt(`0x${hex}`)
      .toString(2)
      .padStart(
        fields.reduce((sum, width) => sum + width),
        "0",
      ),
  ];
  return `0x${hex}  ${fields.map((width) => digits.splice(0, width).join("")).join(" ")}`;
}

export function showHint(text = "") {
  fill(byId("readout"), span("faint", ...words(text)));
}

/**
 * Shows the index, the value and the bits of the element that gives a cell of `pointed` its colour.
 * @param {Ask} ask @param {Subject} subject @param {Figure[]} figures @param {Figure} pointed
 * @param {{axes: Pair, box: Box, channelAxis: number}} cell @param {AbortSignal} signal
 */
export async function showElement(ask, subject, figures, pointed, { axes, box, channelAxis }, signal) {
  const { index, block: found } = await ask("element", { ...subject, part: pointed.part, axes, box }, signal);
  const channels = [...Array(channelAxis < 0 ? 1 : pointed.description?.shape[channelAxis]).keys()];
  // A report that has one channel of a pixel may have only a block of the others.
  const wants_block = Boolean(found) || channelAxis >= 0;
  let block = found;
  const parts = [];
  for (const { part, description } of figures) {
    /** @type {Element[]} */
    const elements = [];
    for (const channel of channels) {
      const start = channelAxis < 0 ? index : index.with(channelAxis, channel);
      elements.push(
        await ask("element", { ...subject, part, axes, box: { start, size: [1, 1] }, wants_block }, signal),
      );
    }
    const { bits } = elements[0];
    block ??= elements[0].block;
    const isAlone = figures.length === 1;
    const shownBits =
      !bits || !description || elements.length > 1
        ? ""
        : isAlone
          ? bitsText(bits, description.bit_fields)
          : `0x${bits}`;
    const value = span("value", ...words(elements.map((element) => element.value).join(", ")));
    parts.push(
      span(part, !isAlone && span("faint", `${part} `), value, " ", span("bits faint", ...words(shownBits))),
    );
  }
  const place = index.map((at, axis) => {
    const step = pointed.description?.block?.[axis] ?? 1;
    if (axis === channelAxis) return ":";
    if (!block || step === 1) return at;
    return `${at - (at % step)}:${at - (at % step) + block[axis]}`;
  });
  const isPooled = box.size.some((length, side) => length > (block?.[axes[side]] ?? 1));
  fill(
    byId("readout"),
    span("index", ...words(`[${place.join(", ")}]`)),
    ...parts,
    isPooled && span("faint", `the greatest of ${box.size.join(" × ")}`),
  );
  keepHeight(byId("readout"));
}
