/** @import { Box, Index, Pair } from "./types.js" */
/** @import { Plane } from "./plane.js" */
import { clamp, pair } from "./numbers.js";

/**
 * @typedef {{scale: number, tile: number, center: Pair}} Camera Pixels for each element, and the row and column in the
 *   middle. So it shows the same elements in a window of another size, or when the tensor has grown.
 * @typedef {{tile: number, from: Pair, size: Pair}} Patch Some rows and columns of a tile.
 */

/** @returns {Camera} */
export const wholeView = () => ({ scale: 0, tile: 0, center: [0, 0] });

// In pixels. Each pair is down, and then across.
const LARGEST_CELL = [26, 96];
const CELL_FOR_NUMBERS = [15, 64];
const STRETCHED_CELL = 24;
const GAP = [0.16, 0.05];

/** Where each element of a plane lies in a viewport. The world is the grid of tiles, in units of elements. */
export class Projection {
  /** @param {Plane} plane @param {Pair} viewport @param {Camera} camera */
  constructor(plane, viewport, camera) {
    this.plane = plane;
    this.viewport = viewport;
    this.size = plane.size();
    this.tileCount = plane.tileCount();
    this.pitch = pair((side) => this.size[side] * (1 + GAP[side]));
    this.across = this.#tilesAcross();
    const tiles = [Math.ceil(this.tileCount / this.across), this.across];
    this.world = pair((side) => (tiles[side] - 1) * this.pitch[side] + this.size[side]);

    const fit = pair((side) => viewport[side] / this.world[side]);
    const block = (this.block = plane.blockSize());
    const isImage = plane.mode === "image";
    const largest = pair((side) =>
      isImage ? LARGEST_CELL[1] / Math.max(...block) : LARGEST_CELL[side] / block[side],
    );
    const forNumbers = pair((side) => CELL_FOR_NUMBERS[side] / block[side]);
    const square = (this.square = plane.mode === "line" ? fit[1] : Math.min(...fit));
    this.mostZoom = Math.max(1, Math.max(largest[1], plane.mode === "heat" ? largest[0] : 0) / square);
    /** At which single elements can be read. */
    this.closeZoom = (plane.mode === "heat" ? Math.max(...forNumbers) * 1.0625 : 12 / block[1]) / square;
    /** At 1, all is seen. */
    this.zoom = clamp(camera.scale / square, 1, this.mostZoom);
    // A side that would be a sliver is stretched, until the zoom catches up with it.
    const least = pair((side) => (plane.mode === "image" ? 0 : Math.min(0.6 * fit[side], STRETCHED_CELL)));
    this.scale = pair((side) => Math.min(Math.max(square * this.zoom, least[side]), largest[side]));
    if (plane.mode === "line") this.scale = [viewport[0], square * this.zoom];
    // With room for numbers, cells need not be square.
    else if (plane.mode === "heat" && this.scale[0] === largest[0] && fit[1] >= forNumbers[1])
      this.scale[1] = Math.max(this.scale[1], Math.min(fit[1], largest[1]));

    const origin = this.#originOf(clamp(camera.tile, 0, this.tileCount - 1));
    this.corner = pair((side) => {
      const seen = viewport[side] / this.scale[side];
      const spare = this.world[side] - seen;
      return spare < 0 ? spare / 2 : clamp(origin[side] + camera.center[side] - seen / 2, 0, spare);
    });
    // A cell is never smaller than a pixel or two, so that none is lost.
    const smallest = plane.mode === "heat" ? 2 : 1;
    this.steps = pair((side) => {
      const step = Math.ceil(smallest / this.scale[side]);
      // Large ones are powers of two, of which the server can make the cells of one zoom from those of another.
      return Math.ceil((step <= 8 ? step : 2 ** Math.ceil(Math.log2(step))) / block[side]) * block[side];
    });
    this.hasNumbers = plane.mode === "heat" && this.scale.every((scale, side) => scale >= forNumbers[side]);
  }

  #tilesAcross() {
    /** @param {number} across */
    const scale = (across) =>
      Math.min(
        this.viewport[1] / (across * this.pitch[1]),
        this.viewport[0] / (Math.ceil(this.tileCount / across) * this.pitch[0]),
      );
    const choices = Array.from({ length: this.tileCount }, (_, i) => i + 1);
    /** A full last row is worth a little. @param {number} across */
    const score = (across) => scale(across) * (this.tileCount % across === 0 ? 1.15 : 1);
    return choices.reduce((best, across) => (score(across) > score(best) ? across : best));
  }

  /** @param {number} tile @returns {Pair} */
  #originOf(tile) {
    return [Math.floor(tile / this.across) * this.pitch[0], (tile % this.across) * this.pitch[1]];
  }

  /** The top left corner of an element. @param {number} tile @param {Pair} at */
  pixelOf(tile, at) {
    const origin = this.#originOf(tile);
    return pair((side) => (origin[side] + at[side] - this.corner[side]) * this.scale[side]);
  }

  /** What is in sight, widened to whole cells. @returns {Patch[]} */
  patches() {
    const patches = [];
    for (let tile = 0; tile < this.tileCount; ++tile) {
      const origin = this.#originOf(tile);
      /** @param {number} side @param {number} pixel @param {(cells: number) => number} round */
      const edge = (side, pixel, round) => {
        const at = this.corner[side] + pixel / this.scale[side] - origin[side];
        return clamp(round(at / this.steps[side]) * this.steps[side], 0, this.size[side]);
      };
      const from = pair((side) => edge(side, 0, Math.floor));
      const size = pair((side) => edge(side, this.viewport[side], Math.ceil) - from[side]);
      if (size[0] > 0 && size[1] > 0) patches.push({ tile, from, size });
    }
    return patches;
  }

  /** @param {Patch} patch @returns {Box} */
  boxOf({ tile, from, size }) {
    return { start: this.plane.indexAt(tile, ...from), size };
  }

  /** The cell under a pixel, with its neighbours if it is too small to point at. Null between the tiles. @param {Pair} pixel @returns {Box | null} */
  cellAt(pixel) {
    const world = pair((side) => this.corner[side] + pixel[side] / this.scale[side]);
    const [row, column] = pair((side) => Math.floor(world[side] / this.pitch[side]));
    const tile = row * this.across + column;
    const at = pair((side) => world[side] - this.#originOf(tile)[side]);
    if (row < 0 || column < 0 || column >= this.across || tile >= this.tileCount) return null;
    if (at.some((position, side) => position >= this.size[side])) return null;
    const reach = pair((side) => (this.steps[side] > this.block[side] ? 1 : 0));
    const edge = (/** @type {number} */ side, /** @type {number} */ offset) =>
      clamp((Math.floor(at[side] / this.steps[side]) + offset) * this.steps[side], 0, this.size[side]);
    const from = pair((side) => edge(side, -reach[side]));
    return this.boxOf({ tile, from, size: pair((side) => edge(side, 1 + reach[side]) - from[side]) });
  }

  /**
   * The camera that has the world's point under `anchor` at `pixel`.
   * @param {Pair} anchor @param {Pair} pixel @returns {Camera}
   */
  moved(anchor, pixel, factor = 1) {
    const zoom = clamp(this.zoom * factor, 1, this.mostZoom);
    if (zoom === 1) return wholeView();
    const camera = { ...wholeView(), scale: zoom * this.square };
    const { scale } = new Projection(this.plane, this.viewport, camera);
    const middle = pair((side) => {
      const point = this.corner[side] + anchor[side] / this.scale[side];
      return point + (this.viewport[side] / 2 - pixel[side]) / scale[side];
    });
    const [row, column] = pair((side) => Math.max(Math.floor(middle[side] / this.pitch[side]), 0));
    const tile = Math.min(row * this.across + Math.min(column, this.across - 1), this.tileCount - 1);
    return { ...camera, tile, center: pair((side) => middle[side] - this.#originOf(tile)[side]) };
  }

  /** The middle of an element. @param {Index} index */
  middleOf(index) {
    const { tile, row, column } = this.plane.locate(index);
    return this.pixelOf(tile, [row + 0.5, column + 0.5]);
  }

  /** @param {Pair} pixel */
  isInSight(pixel) {
    return pixel.every((at, side) => at > -0.5 && at < this.viewport[side] + 0.5);
  }

  middle() {
    return pair((side) => this.viewport[side] / 2);
  }
}
