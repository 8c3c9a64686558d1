/** @import { Index, Pair } from "./types.js" */
/** @import { Figure } from "./figure.js" */
/** @import { Plot } from "./plot.js" */
import { query } from "./backend.js";
import { wholeView } from "./projection.js";
import { showFailure, showHint } from "./readout.js";
import { Task } from "./task.js";

/** Moves a plot's camera, its cursor and its slice. */
export class Navigation {
  #plot;
  #showControls;
  /** @type {Task | null} */
  #finding = null;

  /** @param {Plot} plot @param {() => void} showControls */
  constructor(plot, showControls) {
    this.#plot = plot;
    this.#showControls = showControls;
  }

  stop() {
    this.#finding?.stop();
  }

  /** Takes the point under `anchor` to `pixel`, and zooms about it. @param {Pair} anchor @param {Pair} pixel */
  move(anchor, pixel, factor = 1) {
    const { view } = this.#plot;
    view.camera = this.#plot.projection()?.moved(anchor, pixel, factor) ?? view.camera;
    this.#plot.refresh();
  }

  /** About the cursor, if that is in sight. @param {number} factor */
  zoom(factor) {
    const [{ cursor }, projection] = [this.#plot.view, this.#plot.projection()];
    if (!projection) return;
    const pixel = cursor && projection.middleOf(cursor);
    const anchor = pixel && projection.isInSight(pixel) ? pixel : projection.middle();
    this.move(anchor, anchor, factor);
  }

  /** Runs a change of the plane's mode, axes or tiles. @param {() => void} change */
  rearrange(change) {
    change();
    const { view } = this.#plot;
    view.arrangement = view.plane?.arrangement();
    view.camera = wholeView();
    this.#plot.dropLayers();
    this.#showControls();
    this.#replot();
  }

  /** @param {number} axis @param {number} at */
  slide(axis, at) {
    const { view, isFrozen } = this.#plot;
    if (!view.plane || isFrozen) return;
    view.plane.index[axis] = at;
    view.cursor &&= view.cursor.with(axis, at);
    this.#replot();
  }

  /** Along the last axis that has a slider. @param {number} distance */
  slideBy(distance) {
    const { plane } = this.#plot.view;
    const axis = plane?.sliderAxes().at(-1);
    if (!plane || axis === undefined) return;
    this.slide(axis, plane.stepped(plane.index, axis, distance));
    this.#showControls();
  }

  #replot() {
    this.#plot.dim();
    this.#plot.layOut();
  }

  /** Puts the cursor there, and brings it into sight. @param {Index} index */
  goTo(index, zoomsIn = true) {
    const [{ view, isFrozen }, projection] = [this.#plot, this.#plot.projection()];
    if (!projection || isFrozen) return;
    const { plane } = projection;
    const slides = plane.sliderAxes().some((axis) => plane.index[axis] !== index[axis]);
    plane.index = [...index];
    view.cursor = index;
    this.#plot.pointer = null;
    const pixel = projection.middleOf(index);
    const factor = zoomsIn && !projection.hasNumbers ? projection.closeZoom / projection.zoom : 1;
    if (factor > 1 || !projection.isInSight(pixel))
      view.camera = projection.moved(pixel, projection.middle(), Math.max(factor, 1));
    if (!slides) return this.#plot.refresh();
    this.#showControls();
    this.#replot();
  }

  /** @param {Pair} distances Down, and across. */
  moveCursor(distances) {
    const [{ cursor }, projection] = [this.#plot.view, this.#plot.projection()];
    if (!projection) return;
    const { plane } = projection;
    const moved = cursor?.map((_, axis) =>
      plane.stepped(cursor, axis, distances[plane.axes.indexOf(axis)] ?? 0),
    );
    this.goTo(moved ?? projection.boxOf(projection.patches()[0]).start, false);
  }

  /** @param {Figure} figure @param {Pair} pixel */
  pick({ part }, pixel) {
    const projection = this.#plot.projection();
    const box = projection?.cellAt(pixel);
    if (!projection || !box) return;
    const request = { ...this.#plot.subject, part, axes: projection.plane.axes, box };
    this.#goToFound((signal) => query("element", request, signal), "", false);
  }

  /** @param {"nan" | "inf"} what */
  search(what) {
    const request = { ...this.#plot.subject, what, after: this.#plot.view.cursor };
    const otherwise = `There is no ${what === "nan" ? "NaN" : "infinity"}`;
    this.#goToFound((signal) => query("search", request, signal), otherwise, true);
  }

  /** @param {(signal: AbortSignal) => Promise<{index: Index | null}>} find @param {string} otherwise @param {boolean} zoomsIn */
  #goToFound(find, otherwise, zoomsIn) {
    if (this.#plot.figures.length === 0 || this.#plot.isFrozen) return;
    this.stop();
    this.#finding = new Task(async (signal) => {
      const { index } = await find(signal);
      if (index) this.goTo(index, zoomsIn);
      else showHint(otherwise);
    }, showFailure);
    this.#finding.request();
  }
}
