// The backend of the one file that `tensor-show --html` writes: core/viewer/report.cpp.

/** @import { Ask, Box, Comparison, Description, Health, Index, Pair, Palette, Part, Requests, Statistics, Subject } from "./types.js" */
import { product } from "./dom.js";
import { Failure } from "./requests.js";

/**
 * Words have spaces between them. The last three are missing if the cells are blocks of elements.
 * @typedef {{description: Description, statistics: Statistics, range: Pair, image_range: Pair, bounds?: string,
 *   values?: string, texts?: string, bits?: string}} StoredPart
 * @typedef {{palette: Palette, steps: Pair, remark: string, health: Health, comparison?: Comparison,
 *   thumbnail: {columns: number, range: Pair, words: string[]},
 *   parts: Record<Part, StoredPart>}} Stored
 */

/** @param {string} word */
const numberIn = (word) => Number(word.replace("inf", "Infinity"));

class ReportedTensor {
  /** @param {StoredPart} stored @param {Pair} steps */
  constructor(stored, steps) {
    const { shape } = stored.description;
    this.stored = stored;
    this.steps = shape.map((_, axis) => steps[axis - shape.length + 2] ?? 1);
    this.lengths = shape.map((length, axis) => Math.ceil(length / this.steps[axis]));
    this.strides = shape.map((_, axis) => product(this.lengths.slice(axis + 1)));
    this.values = stored.values?.split(" ");
    this.texts = stored.texts?.split(" ");
    this.bits = stored.bits?.split(" ");
    const words = stored.bounds?.split(" ") ?? (this.values ?? []).flatMap((word) => [word, word]);
    this.bounds = Float64Array.from(words, numberIn);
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

  /** @param {Requests["element"][0]} request */
  element({ axes, box }) {
    if (!this.values) throw new Failure("this file has no single elements", "");
    /** @param {number} cell */
    const weight = (cell) =>
      Number.isNaN(this.bounds[2 * cell])
        ? Infinity
        : Math.min(Math.abs(this.bounds[2 * cell]), Number.MAX_VALUE);
    const cell = [...this.cells(axes, box, [0, 0], box.size)].reduce((best, next) =>
      weight(next) > weight(best) ? next : best,
    );
    return { index: this.indexOf(cell), value: this.values[cell], bits: this.bits?.[cell] ?? "" };
  }

  /** @param {Requests["search"][0]} request @returns {Index | null} */
  search({ what, after }) {
    const { places } = this.stored.statistics;
    if (!this.values) return what === "nan" ? places.NaN : (places["+Inf"] ?? places["-Inf"]);
    const start = after ? after.reduce((sum, at, axis) => sum + at * this.strides[axis], 1) : 0;
    for (let i = 0; i < this.values.length; ++i) {
      const cell = (start + i) % this.values.length;
      const value = this.bounds[2 * cell];
      if (what === "nan" ? Number.isNaN(value) : Math.abs(value) === Infinity) return this.indexOf(cell);
    }
    return null;
  }
}

/** @param {Stored} stored @returns {Ask} */
export function reportBackend(stored) {
  const parts = new Map(
    Object.entries(stored.parts).map(([part, data]) => [part, new ReportedTensor(data, stored.steps)]),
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
    list: () => ({ groups: [{ kind: "list", title: "Report", rows: [row], remarks: [] }] }),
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
      return { texts: cells.map((cell) => tensor.texts?.[cell] ?? "") };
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
