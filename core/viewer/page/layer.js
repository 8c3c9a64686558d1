/** @import { AutomaticScale, Color, Pair, Subject } from "./types.js" */
/** @import { Context } from "./canvas.js" */
/** @import { Patch, Projection } from "./projection.js" */
/** @import { Scale } from "./scale.js" */
import { query } from "./backend.js";
import { canvasOf, css, fillBox } from "./canvas.js";
import { make, place } from "./dom.js";
import { clamp, pair } from "./numbers.js";

/** @typedef {{value: number, patch: Patch, cell: Pair}} Ring */

// Up to this many NaNs, and as many infinities, get a ring, which can be seen from afar.
const MOST_RINGS = 64;

/** The cells that one projection had in sight. It can be drawn under any other of the same plane. */
export class Layer {
  /** @type {{scale: Scale, canvas: HTMLCanvasElement} | null} */
  #painted = null;
  /** @type {string[]} */
  texts = [];
  /** @type {AutomaticScale | undefined} */
  scale;
  /** @type {Float64Array} */
  numbers = new Float64Array();
  /** The least and the greatest finite number, if there is any. @type {number[]} */
  ends = [];
  /** NaN and the infinities, as far as they are there. @type {Set<number>} */
  specials = new Set();
  /** @type {Ring[]} */
  #rings = [];

  /** @param {Projection} projection */
  constructor(projection) {
    this.mode = projection.plane.mode;
    this.axes = projection.plane.axes;
    this.steps = projection.steps;
    let [first, top] = [0, 0];
    /** Each with its count of cells, its first cell's number, and its first row on the painted canvas. */
    this.patches = projection.patches().map((patch) => {
      const [rows, columns] = patch.size.map((length, side) => Math.ceil(length / this.steps[side]));
      const placed = { ...patch, rows, columns, first, top };
      first += rows * columns * (this.mode === "image" ? 3 : 1);
      top += rows;
      return placed;
    });
  }

  /** @param {Subject} subject @param {Projection} projection @param {number[] | undefined} scale_includes @param {AbortSignal} signal */
  static async fetch(subject, projection, scale_includes, signal) {
    const layer = new Layer(projection);
    if (layer.patches.length === 0) return layer;
    const { plane, steps } = projection;
    const boxes = layer.patches
      .map((patch) => projection.boxOf(patch))
      .flatMap(({ start, size }) => plane.channelsOf(start).map((channel) => ({ start: channel, size })));
    const request = { ...subject, axes: plane.axes, boxes };
    const cells = await query("picture", { ...request, steps, mode: plane.mode, scale_includes }, signal);
    [layer.numbers, layer.scale] = [cells.numbers, cells.scale];
    layer.#findExtremes();
    if (projection.hasNumbers) layer.texts = (await query("texts", request, signal)).texts;
    return layer;
  }

  /** Notes, once, what the legend and the rings need. */
  #findExtremes() {
    /** @type {Ring[][]} */
    const [nans, infinities] = [[], []];
    for (const patch of this.patches) {
      const count = patch.rows * patch.columns;
      for (let i = 0; i < count; ++i) {
        const value = this.#worst(patch.first + i, count);
        if (Number.isFinite(value)) continue;
        this.specials.add(value);
        const rings = Number.isNaN(value) ? nans : infinities;
        if (rings.length <= MOST_RINGS)
          rings.push({ value, patch, cell: [Math.floor(i / patch.columns), i % patch.columns] });
      }
    }
    this.#rings = [infinities, nans].filter((rings) => rings.length <= MOST_RINGS).flat();
    let [low, high] = [Infinity, -Infinity];
    for (let i = 0; i < this.numbers.length; ++i) {
      const value = this.numbers[i];
      if (value < low && value > -Infinity) low = value;
      if (value > high && value < Infinity) high = value;
    }
    this.ends = low <= high ? [low, high] : [];
  }

  /** Of the greatest magnitude. @param {number} cell */
  #peak(cell) {
    if (this.mode === "heat") return this.numbers[cell];
    const [low, high] = [this.numbers[2 * cell], this.numbers[2 * cell + 1]];
    return -low > high ? low : high;
  }

  /** A cell's value that is not finite, if it has one. @param {number} cell @param {number} channelSize */
  #worst(cell, channelSize) {
    if (this.mode !== "image") return this.#peak(cell);
    const peaks = [0, 1, 2].map((channel) => this.#peak(cell + channel * channelSize));
    return peaks.some(Number.isNaN) ? NaN : (peaks.find((peak) => !Number.isFinite(peak)) ?? 0);
  }

  /** @param {Scale} scale @param {number} cell @param {number} channelSize @returns {Color} */
  #color(scale, cell, channelSize) {
    if (this.mode === "heat") return scale.color(this.numbers[cell]);
    const level = (/** @type {number} */ at) =>
      255 * scale.fraction(this.numbers[2 * at] / 2 + this.numbers[2 * at + 1] / 2);
    return (
      scale.special(this.#worst(cell, channelSize)) ??
      [0, 1, 2].map((channel) => level(cell + channel * channelSize))
    );
  }

  /** The patches, one under the other. @param {Scale} scale */
  #paint(scale) {
    if (this.#painted?.scale === scale) return this.#painted.canvas;
    const width = Math.max(...this.patches.map(({ columns }) => columns));
    const height = this.patches.reduce((sum, { rows }) => sum + rows, 0);
    const image = new ImageData(width, height);
    const { data } = image;
    for (const { rows, columns, first, top } of this.patches) {
      for (let row = 0, cell = first; row < rows; ++row) {
        for (let at = 4 * (top + row) * width, end = at + 4 * columns; at < end; at += 4) {
          const color = this.#color(scale, cell++, rows * columns);
          data[at] = color[0];
          data[at + 1] = color[1];
          data[at + 2] = color[2];
          data[at + 3] = 255;
        }
      }
    }
    this.#painted = { scale, canvas: canvasOf(image) };
    return this.#painted.canvas;
  }

  /** A cell's top left corner. @param {Projection} projection @param {Patch} patch @param {Pair} cell */
  #corner(projection, { tile, from }, [row, column]) {
    return projection.pixelOf(tile, [from[0] + row * this.steps[0], from[1] + column * this.steps[1]]);
  }

  /** @param {Context} context @param {Projection} projection @param {Scale} scale */
  drawCells(context, projection, scale) {
    const side = this.steps.map((step, i) => step * projection.scale[i]);
    for (const patch of this.patches) {
      const corner = this.#corner(projection, patch, [0, 0]);
      const counts = [patch.rows, patch.columns];
      const [row, column] = counts.map((count, i) => clamp(Math.floor(-corner[i] / side[i]), 0, count));
      const end = pair((i) => clamp(Math.ceil((projection.viewport[i] - corner[i]) / side[i]), 0, counts[i]));
      const [rows, columns] = [end[0] - row, end[1] - column];
      const [y, x] = this.#corner(projection, patch, [row, column]).map(Math.round);
      if (rows <= 0 || columns <= 0) continue;
      const [height, width] = [Math.ceil(rows * side[0]), Math.ceil(columns * side[1])];
      // The last cells may have fewer elements.
      const edges = projection.pixelOf(patch.tile, projection.size);
      const [bottom, right] = pair((i) => Math.min(Math.ceil(edges[i]), projection.viewport[i]));
      context.save();
      context.beginPath();
      context.rect(0, 0, right, bottom);
      context.clip();
      context.drawImage(this.#paint(scale), column, patch.top + row, columns, rows, x, y, width, height);
      context.restore();
    }
  }

  /** @param {Context} context @param {Projection} projection @param {Scale} scale */
  drawRings(context, projection, scale) {
    if (this.steps.every((step, i) => step * projection.scale[i] > 5)) return;
    context.lineWidth = 1.5;
    for (const { value, patch, cell } of this.#rings) {
      const middle = this.#corner(projection, patch, [cell[0] + 0.5, cell[1] + 0.5]);
      context.strokeStyle = css(scale.color(value));
      context.beginPath();
      context.arc(middle[1], middle[0], 7, 0, 2 * Math.PI);
      context.stroke();
    }
  }

  /** @param {Context} context @param {Projection} projection @param {Scale} scale @param {string} color */
  drawLine(context, projection, scale, color) {
    const [height] = projection.viewport;
    const width = this.steps[1] * projection.scale[1];
    const yOf = (/** @type {number} */ value) => clamp((1 - scale.fraction(value)) * height, -9, height + 9);
    const [line, dots] = [new Path2D(), new Path2D()];
    for (const patch of this.patches) {
      for (let cell = 0, isJoined = false; cell < patch.columns; ++cell) {
        const [, x] = this.#corner(projection, patch, [0, cell + 0.5]);
        const special = scale.special(this.#peak(cell));
        if (special) {
          fillBox(context, css(special), x - 1, 0, 2, height);
        } else {
          const [low, high] = [yOf(this.numbers[2 * cell]), yOf(this.numbers[2 * cell + 1])];
          line[isJoined ? "lineTo" : "moveTo"](x, low);
          line.lineTo(x, high);
          dots.moveTo(x, low);
          if (this.steps[1] === 1 && width > 7) dots.arc(x, low, 2.5, 0, 2 * Math.PI);
        }
        isJoined = !special;
      }
    }
    context.strokeStyle = context.fillStyle = color;
    Object.assign(context, { lineWidth: 1.25, lineCap: "round", lineJoin: "round" });
    context.stroke(line);
    context.fill(dots);
  }

  /** The numbers in their cells. @param {Projection} projection @param {Scale} scale */
  labels(projection, scale) {
    if (!projection.hasNumbers || this.texts.length === 0) return [];
    return this.patches.flatMap((patch) =>
      this.texts.slice(patch.first, patch.first + patch.rows * patch.columns).flatMap((text, i) => {
        /** @type {Pair} */
        const cell = [Math.floor(i / patch.columns), i % patch.columns];
        const [top, left] = this.#corner(projection, patch, cell);
        const at = cell.map((count, side) => patch.from[side] + count * this.steps[side]);
        const [height, width] = projection.scale.map(
          (pixels, side) => pixels * Math.min(this.steps[side], projection.size[side] - at[side]),
        );
        if (height < 12 || (width < 4 * text.length && width < projection.scale[1] * this.steps[1]))
          return [];
        const label = place(make("span", {}, text), { top, left, width, height });
        // A number with a digit cut off would be another number.
        const spare = [Math.max(height - 12, 0) / 2, Math.max(width - text.length * 6.7, 0) / 2];
        if (!projection.isInSight([top + spare[0], left + spare[1]])) return [];
        if (!projection.isInSight([top + height - spare[0], left + width - spare[1]])) return [];
        // The cursor's frame must not cover a sign.
        if (text.length * 6.7 > width - 6) label.style.fontSize = `${(width - 6) / text.length / 0.62}px`;
        const [red, green, blue] = scale.color(this.numbers[patch.first + i]);
        label.style.color = 0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#111" : "#fff";
        label.dataset.index = projection.plane.indexAt(patch.tile, at[0], at[1]).join();
        return label;
      }),
    );
  }
}
