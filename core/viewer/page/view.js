/** @import { Description, Index, Pair, Part, Reference } from "./types.js" */
/** @import { Arrangement } from "./plane.js" */
/** @import { Camera } from "./projection.js" */
import { clamp } from "./numbers.js";
import { Plane } from "./plane.js";
import { wholeView } from "./projection.js";

const MOST_SAVED_VIEWS = 24;

/**
 * @typedef {object} SavedView What differs from a fresh view. It may come from a URL that was edited.
 * @property {string} key
 * @property {Reference} [reference]
 * @property {Arrangement} [arrangement]
 * @property {Index} [index]
 * @property {Camera} [camera]
 * @property {Pair} [range]
 * @property {Index} [cursor]
 * @property {Part} [part]
 */

/** @param {unknown} list @param {number} length */
const areNumbers = (list, length) =>
  Array.isArray(list) && list.length === length && list.every(Number.isFinite);

/** @param {Index | null | undefined} index @param {number[]} shape */
const fitted = (index, shape) =>
  index && areNumbers(index, shape.length)
    ? index.map((at, axis) => clamp(Math.round(at), 0, shape[axis] - 1))
    : null;

/** How the user looks at one tensor. It lasts from stop to stop, and while others are selected. */
export class View {
  /** Null until the tensor is described. @type {Plane | null} */
  plane = null;
  camera = wholeView();
  /** Null for an automatic scale. @type {Pair | null} */
  range = null;
  /** @type {Index | null} */
  cursor = null;
  /** Null until the user chooses one, or none. @type {Reference | null} */
  reference = null;
  /** Set once the user has chosen a mode, axes or tiles. @type {Arrangement | undefined} */
  arrangement;
  /** The one to show where there is room for only one. @type {Part} */
  part = "tensor";
  /** @type {Index | undefined} */
  #savedIndex;

  /** @param {SavedView} saved */
  constructor({ key, reference, arrangement, index, camera, range, cursor, part }) {
    this.key = key;
    this.arrangement = arrangement;
    this.#savedIndex = index;
    this.cursor = cursor ?? null;
    if (reference) {
      const against = typeof reference.against === "string" ? reference.against : undefined;
      this.reference = { against, is_against_previous: reference.is_against_previous === true };
    }
    if (camera && areNumbers([camera.scale].concat(camera.center), 3) && Number.isInteger(camera.tile))
      this.camera = camera;
    if (range && areNumbers(range, 2) && range[0] < range[1]) this.range = range;
    if (part === "reference" || part === "error") this.part = part;
  }

  /** Null if it is as a fresh one. @returns {SavedView | null} */
  saved() {
    const index = this.plane?.index ?? this.#savedIndex;
    const changes = {
      reference: this.reference ?? undefined,
      arrangement: this.arrangement,
      index: Array.isArray(index) && index.some(Boolean) ? index : undefined,
      camera: this.camera.scale > 0 ? this.camera : undefined,
      range: this.range ?? undefined,
      cursor: this.cursor ?? undefined,
      part: this.part === "tensor" ? undefined : this.part,
    };
    return Object.values(changes).some(Boolean) ? { key: this.key, ...changes } : null;
  }

  /** Takes a new shape, and keeps the same elements in sight as far as it can. True if the mode and the axes stay. @param {Description} description */
  fit(description) {
    const [old, { shape }] = [this.plane, description];
    if (old && `${old.shape}` === `${shape}`) return true;
    const plane = (this.plane = new Plane(description));
    if (this.arrangement && !plane.arrange(this.arrangement)) this.arrangement = undefined;
    plane.index = fitted(old?.index ?? this.#savedIndex, shape) ?? plane.index;
    const cursor = fitted(this.cursor, shape);
    this.cursor = `${cursor}` === `${this.cursor}` ? cursor : null;
    const isAlike = old?.mode === plane.mode && `${old.axes}` === `${plane.axes}`;
    if (old && !isAlike) this.camera = wholeView();
    return isAlike;
  }
}

/** The view of each tensor that has been selected, with the latest last. */
export class RecentViews {
  #views;

  /** @param {SavedView[]} saved */
  constructor(saved) {
    this.#views = new Map(saved.map((view) => [view.key, new View(view)]));
  }

  saved = () => [...this.#views.values()].flatMap((view) => view.saved() ?? []).slice(-MOST_SAVED_VIEWS);

  /** @param {string} key */
  use(key) {
    const view = this.#views.get(key) ?? new View({ key });
    this.#views.delete(key);
    this.#views.set(key, view);
    return view;
  }
}
