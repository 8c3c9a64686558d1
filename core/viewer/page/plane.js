/** @import { Description, Index, Mode, Pair } from "./types.js" */
import { clamp, product } from "./numbers.js";

export const MOST_TILES = 1024;
const USUAL_TILES = 128;

/** @typedef {Pick<Plane, "mode" | "axes" | "channelAxis" | "isBgr" | "tiled">} Arrangement */

/** Which two axes of a tensor are drawn, and what becomes of the others: each is tiled, or held at one index. */
export class Plane {
  /** @type {Mode} */
  mode = "heat";
  /** Of the rows and the columns, or -1. @type {Pair} */
  axes = [-1, -1];
  channelAxis = -1;
  isBgr = false;
  /** @type {boolean[]} */
  tiled = [];

  /** @param {Description} description */
  constructor({ shape, dtype, block }) {
    /** The lengths of the least part that can be had. */
    this.block = block ?? shape.map(() => 1);
    this.shape = shape;
    this.index = shape.map(() => 0);
    const isPhoto = dtype === "uint8" && this.channelAxes().length > 0;
    this.setMode(isPhoto ? "image" : shape.filter((length) => length > 1).length === 1 ? "line" : "heat");
  }

  /** @returns {Arrangement} */
  arrangement() {
    const { mode, axes, channelAxis, isBgr, tiled } = this;
    return { mode, axes, channelAxis, isBgr, tiled: [...tiled] };
  }

  /** False, and without effect, if it does not fit the shape. @param {Arrangement} arrangement */
  arrange({ mode, axes, channelAxis, isBgr, tiled }) {
    if (!Array.isArray(axes) || !Array.isArray(tiled) || tiled.length !== this.shape.length) return false;
    const tiledAxes = [...tiled.keys()].filter((axis) => tiled[axis]);
    const used = [...axes, channelAxis, ...tiledAxes].filter((axis) => axis !== -1);
    const fits =
      axes.length === 2 &&
      new Set(used).size === used.length &&
      used.every((axis) => [...this.shape.keys()].includes(axis)) &&
      (mode === "image" ? this.channelAxes().includes(channelAxis) : channelAxis === -1) &&
      (mode === "line" ? axes[0] === -1 && !tiled.some(Boolean) : mode === "heat" || mode === "image") &&
      product(this.shape.filter((_, axis) => tiled[axis])) <= MOST_TILES;
    if (fits) Object.assign(this, { mode, axes, channelAxis, isBgr: isBgr === true, tiled: [...tiled] });
    return fits;
  }

  /** Those that could hold an image's channels: HWC, then CHW. */
  channelAxes() {
    const rank = this.shape.length;
    return rank < 3 ? [] : [rank - 1, rank - 3].filter((axis) => [3, 4].includes(this.shape[axis]));
  }

  /** @param {Mode} mode */
  setMode(mode, channelAxis = this.channelAxes()[0]) {
    this.mode = mode;
    this.channelAxis = mode === "image" ? channelAxis : -1;
    const free = [...this.shape.keys()].filter((axis) => axis !== this.channelAxis);
    const long = free.filter((axis) => this.shape[axis] > 1);
    const [columns = -1, rows = -1] = (mode === "image" || long.length === 0 ? free : long).toReversed();
    this.setAxes([mode === "line" ? -1 : rows, columns]);
  }

  /** @param {Pair} axes */
  setAxes(axes) {
    this.axes = axes;
    this.tiled = this.shape.map(() => false);
    for (const axis of this.mode === "line" ? [] : this.otherAxes().toReversed()) {
      if (this.tileCount() * this.shape[axis] > USUAL_TILES) break;
      this.tiled[axis] = true;
    }
  }

  otherAxes() {
    return [...this.shape.keys()].filter(
      (axis) => !this.axes.includes(axis) && axis !== this.channelAxis && this.shape[axis] > 1,
    );
  }

  sliderAxes() {
    return this.otherAxes().filter((axis) => !this.tiled[axis]);
  }

  /** The position that many blocks further along an axis. @param {Index} index @param {number} axis @param {number} distance */
  stepped(index, axis, distance) {
    return clamp(index[axis] + distance * this.block[axis], 0, this.shape[axis] - 1);
  }

  /** @returns {Pair} */
  size() {
    return [this.shape[this.axes[0]] ?? 1, this.shape[this.axes[1]] ?? 1];
  }

  /** The rows and columns of a block. @returns {Pair} */
  blockSize() {
    return [this.block[this.axes[0]] ?? 1, this.block[this.axes[1]] ?? 1];
  }

  tileCount() {
    return product(this.shape.filter((_, axis) => this.tiled[axis]));
  }

  /** @param {number} tile @param {number} row @param {number} column @returns {Index} */
  indexAt(tile, row, column) {
    const index = [...this.index];
    for (let axis = index.length - 1; axis >= 0; --axis) {
      if (this.axes.includes(axis)) index[axis] = axis === this.axes[0] ? row : column;
      if (!this.tiled[axis]) continue;
      index[axis] = tile % this.shape[axis];
      tile = Math.floor(tile / this.shape[axis]);
    }
    return index;
  }

  /** @param {Index} index */
  locate(index) {
    const tile = index.reduce((sum, at, axis) => (this.tiled[axis] ? sum * this.shape[axis] + at : sum), 0);
    return { tile, row: index[this.axes[0]] ?? 0, column: index[this.axes[1]] ?? 0 };
  }

  /** As a slice: "[0, 3, :, :]". @param {number} tile */
  tileLabel(tile) {
    const isWhole = (/** @type {number} */ axis) => this.axes.includes(axis) || axis === this.channelAxis;
    return `[${this.indexAt(tile, 0, 0).map((at, axis) => (isWhole(axis) ? ":" : at))}]`;
  }

  /** The indices of red, green and blue; or of the one value. @param {Index} index */
  channelsOf(index) {
    if (this.channelAxis < 0) return [index];
    return (this.isBgr ? [2, 1, 0] : [0, 1, 2]).map((channel) => index.with(this.channelAxis, channel));
  }
}
