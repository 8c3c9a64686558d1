/** @import { Scale } from "./colors.js" */
/** @import { inks } from "./dom.js" */
/** @import { Projection } from "./projection.js" */
import { digitsFor, tickText } from "./colors.js";

/** Round numbers from `low` to `high`, at least `spacing` apart. @param {number} low @param {number} high @param {number} spacing */
function ticks(low, high, spacing) {
  const power = 10 ** Math.floor(Math.log10(spacing));
  const step = power * ([1, 2, 5].find((factor) => power * factor >= spacing) ?? 10);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  return Array.from({ length: count > 0 && count < 200 ? count : 0 }, (_, i) => (first + i) * step);
}

/**
 * Labels the edges of the viewport, which starts at the origin: with indices, values, or the names of the tiles.
 * @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Scale} scale
 * @param {ReturnType<typeof inks>} ink
 */
export function drawRulers(context, projection, scale, ink) {
  const { plane, viewport, size } = projection;
  const patches = projection.patches();
  context.fillStyle = ink.faint;
  for (const { tile, from, size: seen } of patches) {
    const [top, left] = projection.pixelOf(tile, [0, 0]).map((at) => Math.max(at, 0));
    if (patches.length > 1) {
      const label = plane.tileLabel(tile);
      const hasRoom = (projection.pitch[0] - size[0]) * projection.scale[0] > 11 || tile < projection.across;
      const fits = context.measureText(label).width < projection.pitch[1] * projection.scale[1];
      Object.assign(context, { textAlign: "left", textBaseline: "bottom" });
      if (hasRoom && fits && top < viewport[0]) context.fillText(label, left, top - 1);
      continue;
    }
    const spacing = [28, 30 + 7 * `${size[1]}`.length].map((pixels, side) =>
      Math.max(pixels / projection.scale[side], 1),
    );
    const [rows, columns] = [0, 1].map((side) =>
      plane.axes[side] < 0 ? [] : ticks(from[side], from[side] + seen[side] - 1, spacing[side]),
    );
    Object.assign(context, { textAlign: "center", textBaseline: "bottom" });
    for (const column of columns) {
      const [, x] = projection.pixelOf(tile, [0, column + 0.5]);
      if (x >= 0 && x <= viewport[1]) context.fillText(`${column}`, x, top - 3);
    }
    Object.assign(context, { textAlign: "right", textBaseline: "middle" });
    for (const row of rows) {
      const [y] = projection.pixelOf(tile, [row + 0.5, 0]);
      if (y >= 0 && y <= viewport[0]) context.fillText(`${row}`, left - 5, y, left + 46);
    }
  }
  if (plane.mode !== "line") return;
  const [low, high] = scale.range;
  for (const value of ticks(low, high, ((high - low) * 44) / viewport[0])) {
    const y = Math.round((1 - scale.fraction(value)) * viewport[0]);
    context.fillStyle = ink.line;
    context.fillRect(0, y, viewport[1], 1);
    context.fillStyle = ink.faint;
    context.fillText(tickText(value, digitsFor(scale.range)), -5, y, 46);
  }
}
