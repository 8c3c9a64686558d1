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
  const leftmost = Math.min(...patches.map(({ tile }) => tile % projection.across));
  const lowest = Math.floor((patches.at(-1)?.tile ?? 0) / projection.across);
  const spacing = [24, 30 + 7 * `${size[1]}`.length].map((pixels, side) =>
    Math.max(pixels / projection.scale[side], 1),
  );
  for (const { tile, from, size: seen } of patches) {
    const [top, left] = projection.pixelOf(tile, [0, 0]).map((at) => Math.max(at, 0));
    if (projection.tileCount > 1) {
      const label = plane.tileLabel(tile);
      const hasRoom = (projection.pitch[0] - size[0]) * projection.scale[0] > 11 || tile < projection.across;
      const fits =
        context.measureText(label).width <
        Math.min(projection.pitch[1] * projection.scale[1], viewport[1] - left);
      Object.assign(context, { textAlign: "left", textBaseline: "bottom" });
      if (hasRoom && fits && top < viewport[0]) context.fillText(label, left, top - 1);
    }
    const isAtEdge = [tile % projection.across === leftmost, Math.floor(tile / projection.across) === lowest];
    const [rows, columns] = [0, 1].map((side) =>
      plane.axes[side] >= 0 &&
      isAtEdge[side] &&
      (projection.tileCount === 1 || size[side] > 2 * spacing[side])
        ? ticks(from[side], from[side] + seen[side] - 1, spacing[side])
        : [],
    );
    const bottom = Math.min(projection.pixelOf(tile, size)[0], viewport[0]);
    Object.assign(context, { textAlign: "center", textBaseline: "top" });
    for (const column of columns) {
      const [, x] = projection.pixelOf(tile, [0, column + 0.5]);
      const end = x + context.measureText(`${column}`).width / 2;
      if (x >= 0 && end <= viewport[1] + 14) context.fillText(`${column}`, x, bottom + 6);
    }
    Object.assign(context, { textAlign: "right", textBaseline: "middle" });
    for (const row of rows) {
      const [y] = projection.pixelOf(tile, [row + 0.5, 0]);
      if (y >= 0 && y <= viewport[0]) context.fillText(`${row}`, left - 5, y, left + 46);
    }
  }
  if (plane.mode !== "line") return;
  const [low, high] = scale.range;
  for (const value of ticks(low, high, ((high - low) * 26) / viewport[0])) {
    const y = Math.round((1 - scale.fraction(value)) * viewport[0]);
    context.fillStyle = ink.line;
    context.fillRect(0, y, viewport[1], 1);
    context.fillStyle = ink.faint;
    context.fillText(tickText(value, digitsFor(scale.range)), -5, y, 46);
  }
}
