// The backend of the one file that `tensor-show --html` writes: core/viewer/report.cpp.

/** @import { Ask, Box, Comparison, Description, Element, Health, Index, Pair, Palette, Part, Requests, Statistics, Subject } from "./types.js" */
import { product } from "./dom.js";

/**
 * Words have spaces between them. If the cells are blocks, `values` and `bits` are missing, and `elements` has a few.
 * @typedef {{description: Description & {block: number[]}, statistics: Statistics, range: Pair, image_range: Pair,
 *   has_float32_digits: boolean, texts: string, bounds?: string, values?: string, bits?: string,
 *   elements?: Element[]}} StoredPart
 * @typedef {{palette: Palette, order: number[], remark: string, health: Health, comparison?: Comparison,
 *   thumbnail: {columns: number, range: Pair, words: string[]},
 *   parts: Record<Part, StoredPart>}} Stored
 */

/** @param {string} word */
const numberIn = (word) => Number(word.replace("inf", "Infinity"));

/** In C order. @param {Index} one @param {Index} other */
const compareIndices = (one, other) => one.map((at, axis) => at - other[axis]).find(Boolean) ?? 0;

class ReportedTensor {
  /** @param {StoredPart} stored @param {number[]} order Of the axes, as the cells are stored. */
  constructor(stored, order) {
    const { shape, block } = stored.description;
    this.stored = stored;
    this.steps = block;
    this.lengths = shape.map((length, axis) => Math.ceil(length / block[axis]));
    this.strides = shape.map((_, axis) =>
      product(order.slice(order.indexOf(axis) + 1).map((later) => this.lengths[later])),
    );
    this.values = stored.values?.split(" ");
    this.texts = stored.texts.split(" ");
    this.bits = stored.bits?.split(" ");
    this.words = stored.bounds?.split(" ") ?? (this.values ?? []).flatMap((word) => [word, word]);
    // The float32 that is written 0.1 is not the float64 that is.
    this.bounds = (stored.has_float32_digits ? Float32Array : Float64Array).from(this.words.map(numberIn));
  }

  /**
   * The stored cells that some of a box's rows and columns touch, in C order.
   * @param {Pair} axes @param {Box} box @param {Pair} from @param {Pair} size
   */
  *cells(axes, { start }, from, size) {
    const first = start.map((at, axis) =>
      Math.floor((at + (from[axes.indexOf(axis)] ?? 0)) / this.steps[axis]),
    );
    const origin = first.reduce((sum, at, axis) => sum + at * this.strides[axis], 0);
    const [rows, columns] = axes.map((axis, side) =>
      axis < 0 ? 1 : Math.ceil((start[axis] + from[side] + size[side]) / this.steps[axis]) - first[axis],
    );
    const [down, across] = axes.map((axis) => this.strides[axis] ?? 0);
    for (let row = 0; row < rows; ++row) {
      for (let column = 0; column < columns; ++column) yield origin + row * down + column * across;
    }
  }

  /** @param {number} cell */
  indexOf(cell) {
    return this.strides.map(
      (stride, axis) => (Math.floor(cell / stride) % this.lengths[axis]) * this.steps[axis],
    );
  }

  /** @param {Requests["picture"][0]} request */
  picture({ axes, steps, boxes, mode }) {
    const numbers = [];
    for (const box of boxes) {
      for (let row = 0; row < box.size[0]; row += steps[0]) {
        for (let column = 0; column < box.size[1]; column += steps[1]) {
          /** @type {Pair} */
          const size = [Math.min(steps[0], box.size[0] - row), Math.min(steps[1], box.size[1] - column)];
          let [low, high] = [Infinity, -Infinity];
          for (const cell of this.cells(axes, box, [row, column], size)) {
            low = Math.min(low, this.bounds[2 * cell]);
            high = Math.max(high, this.bounds[2 * cell + 1]);
          }
          numbers.push(...(mode === "heat" ? [-low > high ? low : high] : [low, high]));
        }
      }
    }
    return {
      numbers: new Float64Array(numbers),
      range: mode === "image" ? this.stored.image_range : this.stored.range,
    };
  }

  /** @param {Index} index */
  cellOf(index) {
    return index.reduce((sum, at, axis) => sum + Math.floor(at / this.steps[axis]) * this.strides[axis], 0);
  }

  /** @param {Requests["element"][0]} request @returns {Element} */
  element({ axes, box, wants_block }) {
    const isSingle = !wants_block && box.size[0] * box.size[1] === 1;
    const known = isSingle && this.stored.elements?.find(({ index }) => `${index}` === `${box.start}`);
    if (known) return known;
    /** @param {number} cell */
    const weight = (cell) =>
      Number.isNaN(this.bounds[2 * cell])
        ? Infinity
        : Math.min(Math.max(-this.bounds[2 * cell], this.bounds[2 * cell + 1]), Number.MAX_VALUE);
    const cell = [...this.cells(axes, box, [0, 0], box.size)].reduce((best, next) =>
      weight(next) > weight(best) ? next : best,
    );
    const index = this.indexOf(cell);
    if (this.values) return { index, value: this.values[cell], bits: this.bits?.[cell] ?? "" };
    const { shape } = this.stored.description;
    return {
      index,
      value: [...new Set(this.words.slice(2 * cell, 2 * cell + 2))].join(" to "),
      bits: "",
      block: index.map((at, axis) => Math.min(this.steps[axis], shape[axis] - at)),
    };
  }

  /** An element; or the start of a block, if it is not known where in it. @param {Requests["search"][0]} request @returns {Index | null} */
  search({ what, after }) {
    /** @param {number} value */
    const matches = (value) => (what === "nan" ? Number.isNaN(value) : Math.abs(value) === Infinity);
    const found = (this.stored.elements ?? [])
      .filter(({ value }) => (what === "nan" ? value.includes("nan") : value.includes("inf")))
      .map(({ index }) => index);
    const covered = new Set(found.map((index) => this.cellOf(index)));
    for (let cell = 0; cell < this.texts.length; ++cell) {
      if (!covered.has(cell) && (matches(this.bounds[2 * cell]) || matches(this.bounds[2 * cell + 1])))
        found.push(this.indexOf(cell));
    }
    found.sort(compareIndices);
    return found.find((index) => after && compareIndices(index, after) > 0) ?? found[0] ?? null;
  }
}

/** @param {Stored} stored @returns {Ask} */
export function reportBackend(stored) {
  const parts = new Map(
    Object.entries(stored.parts).map(([part, data]) => [part, new ReportedTensor(data, stored.order)]),
  );
  /** @param {Subject} subject */
  const open = ({ part = "tensor" }) => /** @type {ReportedTensor} */ (parts.get(part));
  const { expression: key, dtype, shape } = stored.parts.tensor.description;
  const reference = stored.parts.reference?.description.expression;
  const row = { name: key, key, reference, signature: `${dtype}[${shape.join(", ")}]` };

  /** @type {{[Name in keyof Requests]: (request: Requests[Name][0]) => Requests[Name][1]}} */
  const answers = {
    state: () => ({ state: "report", moment: 1, subject: { number: 1, key, against: reference ?? "" } }),
    palette: () => stored.palette,
    list: () => ({ groups: [{ kind: "list", title: "Report", rows: [row], remarks: [], unchecked: [] }] }),
    health: () => ({ healths: [stored.health] }),
    thumbnail: () => ({ ...stored.thumbnail, numbers: Float64Array.from(stored.thumbnail.words, numberIn) }),
    describe: (subject) => {
      const { description } = open(subject).stored;
      return { ...description, note: [description.note, stored.remark].filter(Boolean).join("; ") };
    },
    statistics: (subject) => open(subject).stored.statistics,
    compare: () => /** @type {Comparison} */ (stored.comparison),
    keep: () => ({}),
    picture: (request) => open(request).picture(request),
    texts: (request) => {
      const tensor = open(request);
      const cells = request.boxes.flatMap((box) => [...tensor.cells(request.axes, box, [0, 0], box.size)]);
      return { texts: cells.map((cell) => tensor.texts[cell]) };
    },
    element: (request) => open(request).element(request),
    search: (request) => ({ index: open(request).search(request) }),
  };
  return async (name, request, signal) => {
    await Promise.resolve();
    signal?.throwIfAborted();
    return answers[name](request);
  };
}
