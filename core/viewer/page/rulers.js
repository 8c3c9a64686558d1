/** @import { Context, themeColors } from "./canvas.js" */
/** @import { Projection } from "./projection.js" */
/** @import { Scale } from "./scale.js" */
import { fillBox } from "./canvas.js";
import { tickText } from "./numbers.js";

/** Round numbers from `low` to `high`, at least `spacing` apart. @param {number} low @param {number} high @param {number} spacing */
function ticks(low, high, spacing) {
  const exponent = Math.floor(Math.log10(spacing));
  const factor = [1, 2, 5].find((choice) => choice * 10 ** exponent >= spacing) ?? 10;
  const step = factor * 10 ** exponent;
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step) - first + 1;
  // Unlike 3 * 0.1, 3e-1 has no stray digits.
  return Array.from({ length: count < 200 ? count : 0 }, (_, i) =>
    Number(`${(first + i) * factor}e${exponent}`),
  );
}

/**
 * Labels the edges of the viewport, which starts at the origin: with indices, values, or the names of the tiles.
 * @param {Context} context @param {Projection} projection @param {Scale} scale
 * @param {ReturnType<typeof themeColors>} theme
 */
export function drawRulers(context, projection, scale, theme) {
  const { plane, viewport, size, tileCount, across, pitch } = projection;
  const patches = projection.patches();
  context.fillStyle = theme.faint;
  const leftmost = Math.min(...patches.map(({ tile }) => tile % across));
  const lowest = Math.floor((patches.at(-1)?.tile ?? 0) / across);
  const spacing = [24, 30 + 7 * `${size[1]}`.length].map((pixels, side) =>
    Math.max(pixels / projection.scale[side], 1),
  );
  const hasTicks = plane.axes.map(
    (axis, side) => axis >= 0 && (tileCount === 1 || size[side] > 2 * spacing[side]),
  );
  for (const { tile, from, size: seen } of patches) {
    const [top, left] = projection.pixelOf(tile, [0, 0]).map((at) => Math.max(at, 0));
    if (tileCount > 1) {
      const label = plane.tileLabel(tile);
      const hasRoom = (pitch[0] - size[0]) * projection.scale[0] > 11 || tile < across;
      const fits =
        context.measureText(label).width < Math.min(pitch[1] * projection.scale[1], viewport[1] - left);
      Object.assign(context, { textAlign: "left", textBaseline: "bottom" });
      if (hasRoom && fits && top < viewport[0]) context.fillText(label, left, top - 1);
    }
    const isAtEdge = [tile % across === leftmost, Math.floor(tile / across) === lowest];
    const [rows, columns] = [0, 1].map((side) =>
      hasTicks[side] && isAtEdge[side] ? ticks(from[side], from[side] + seen[side] - 1, spacing[side]) : [],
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
    fillBox(context, theme.line, 0, y, viewport[1], 1);
    context.fillStyle = theme.faint;
    context.fillText(tickText(value), -5, y, 46);
  }
}
