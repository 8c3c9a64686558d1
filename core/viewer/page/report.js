// The backends of the files that `tensor-show --html` and a hunt write: core/viewer/report.cpp and finding_view.cpp.

/** @import { AutomaticScale, Box, Comparison, Description, Element, Group, Health, Index, Pair, Palette, Part, Query, Requests, Statistics, Subject } from "./types.js" */
import { product } from "./numbers.js";

/**
 * Words have spaces between them. If the cells are blocks, `values` and `bits` are missing, and `elements` has a few.
 * `matches` has all that a search finds, in C order.
 * @typedef {{description: Description & {block: number[]}, statistics: Statistics, scale: AutomaticScale, image_scale: AutomaticScale,
 *   has_float32_digits: boolean, texts: string, bounds?: string, values?: string, bits?: string,
 *   elements?: Element[]}} StoredPart
 * @typedef {{palette: Palette, order: number[], remark: string, health: Health, comparison?: Comparison,
 *   thumbnail: {columns: number, scale: AutomaticScale, words: string[]}, matches: Record<"nan" | "inf", Index[]>,
 *   parts: Record<Part, StoredPart>}} Stored
 */

/** @param {string} word */
const numberIn = (word) => Number(word.replace("inf", "Infinity"));

/** In C order. @param {Index} one @param {Index} other */
const isBefore = (one, other) => (one.map((at, axis) => at - other[axis]).find(Boolean) ?? 0) < 0;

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
      scale: this.stored[mode === "image" ? "image_scale" : "scale"],
    };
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
}

/** @param {Stored} stored @returns {Query} */
export function reportBackend(stored) {
  const parts = new Map(
    Object.entries(stored.parts).map(([part, data]) => [part, new ReportedTensor(data, stored.order)]),
  );
  /** @param {Subject} subject */
  const open = ({ part = "tensor" }) => /** @type {ReportedTensor} */ (parts.get(part));
  const { expression: key, signature } = stored.parts.tensor.description;
  const reference = stored.parts.reference?.description.expression;
  const row = { name: key, key, reference, signature };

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
    search: ({ what, after }) => {
      const found = stored.matches[what];
      return { index: found.find((index) => after && isBefore(after, index)) ?? found[0] ?? null };
    },
  };
  return async (name, request, signal) => {
    await Promise.resolve();
    signal?.throwIfAborted();
    return answers[name](request);
  };
}

/** It has no tensors, so the page asks for nothing else. @param {{hunt: Group, palette: Palette}} stored @returns {Query} */
export function huntBackend({ hunt, palette }) {
  /** @type {Record<string, any>} */
  const answers = { state: { state: "hunt", moment: 1 }, palette, list: { groups: [hunt] } };
  return async (name) => answers[name];
}
