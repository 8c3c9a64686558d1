/** @import { Pair, Subject } from "./types.js" */
/** @import { Failure } from "./backend.js" */
/** @import { Figure } from "./figure.js" */
import { byId, fill, notice } from "./dom.js";
import { Layer } from "./layer.js";
import { Projection, wholeView } from "./projection.js";
import { showElement, showFailure } from "./readout.js";
import { Scale, automaticScales } from "./scale.js";
import { Task, mark } from "./task.js";
import { View } from "./view.js";

/** The least height and width of a picture with its caption. */
const LEAST_FIGURE = [150, 220];

/** Draws the figures of one tensor, which share a camera, and fetches the cells that they have in sight. */
export class Plot {
  /** @type {Subject} */
  subject = { key: "" };
  view = new View({ key: "" });
  /** @type {Figure[]} */
  figures = [];
  /** @type {{figure: Figure, pixel: Pair} | null} */
  pointer = null;
  /** While nothing can be read, the picture stays as it is, under its own name. */
  isFrozen = false;
  /** Until then, the plane may be that of an earlier stop. */
  isDescribed = false;
  /** Called when the view may have changed. */
  onDraw = () => {};

  #needsOverview = false;
  #fetching;
  #reading = new Task((signal) => showElement(this, signal), showFailure);

  /** @param {() => void} onPicture @param {(failure: Failure) => void} onFailure */
  constructor(onPicture, onFailure) {
    this.#fetching = new Task((signal) => this.#fetchLayers(onPicture, signal), onFailure);
    new ResizeObserver(() => this.layOut()).observe(byId("stage"));
    addEventListener("resize", () => this.resetHeights());
  }

  /** @param {Figure[]} figures */
  setFigures(figures) {
    [this.figures, this.pointer] = [figures, null];
    fill(byId("stage"), ...figures.map(({ element }) => element));
  }

  /** @param {Figure} figure @param {Pair | null} pixel */
  point(figure, pixel) {
    this.pointer = pixel && { figure, pixel };
    if (!this.isFrozen) this.#reading.request();
  }

  stop() {
    for (const task of [this.#fetching, this.#reading]) task.stop();
  }

  dropLayers() {
    for (const figure of this.figures) figure.overview = figure.detail = null;
  }

  /** Takes the numbers off the pictures, which are out of date until the next fetch. */
  dim() {
    this.#fetching.stop();
    for (const figure of this.figures)
      for (const layer of [figure.overview, figure.detail]) layer?.texts.splice(0);
    byId("stage").classList.add("outdated");
    this.draw();
  }

  resetHeights() {
    byId("readout").style.minHeight = "";
    for (const figure of this.figures) figure.resetHeight();
  }

  /** After a change of the plane, the viewport or the values. */
  layOut() {
    const [{ plane }, grid, count] = [this.view, byId("stage"), this.figures.length];
    if (!plane || count === 0) return;
    const [rows, columns] = plane.size();
    const areWide = plane.mode === "line" || (plane.tileCount() === 1 && columns > 2 * rows);
    const canStack = count === 1 || grid.clientHeight >= count * LEAST_FIGURE[0];
    const canAlign = count === 1 || grid.clientWidth >= count * LEAST_FIGURE[1];
    const layout = canStack && (areWide || !canAlign) ? "stacked" : canAlign ? "aligned" : "single";
    if (grid.dataset.layout !== layout) for (const figure of this.figures) figure.resetHeight();
    grid.dataset.layout = layout;
    byId("parts").hidden = layout !== "single";
    for (const { element, part } of this.figures)
      element.hidden = layout === "single" && part !== this.view.part;
    this.#needsOverview = true;
    this.refresh();
  }

  /** @param {Pair | null} range Null for the automatic one. */
  setRange(range) {
    this.view.range = range;
    const [shared, error] = automaticScales(this.figures);
    for (const figure of this.figures)
      figure.scale = figure.part === "error" ? error : range ? new Scale(range) : shared;
    this.draw();
  }

  projection(camera = this.view.camera) {
    const figure = this.figures.find(({ element }) => !element.hidden);
    return this.view.plane && figure ? new Projection(this.view.plane, figure.viewport(), camera) : null;
  }

  draw() {
    const shown = this.figures.filter(({ element }) => !element.hidden);
    for (const figure of shown) figure.drawCaption(this.figures.length > 1);
    const projection = this.projection();
    if (projection) for (const figure of shown) figure.draw(projection, this.view.cursor);
    this.onDraw();
  }

  /** Draws what is there, and then what the camera has in sight. */
  refresh() {
    this.draw();
    if (!this.isFrozen) this.#fetching.request();
  }

  /** @param {() => void} onPicture @param {AbortSignal} signal */
  async #fetchLayers(onPicture, signal) {
    /** @param {Projection} projection @param {boolean} isOverview */
    const fetchAll = async (projection, isOverview) => {
      /** @type {Layer[]} */
      const layers = [];
      for (const { part } of this.figures) {
        const included = part === "reference" ? layers[0].scale?.range : [];
        layers.push(
          await Layer.fetch({ ...this.subject, part }, projection, isOverview ? included : undefined, signal),
        );
      }
      return layers;
    };
    const whole = this.projection(wholeView());
    if (!whole || !this.isDescribed) return;
    const needsOverview = this.#needsOverview;
    this.#needsOverview = false;
    const overviews = needsOverview ? await fetchAll(whole, true) : null;
    const projection = this.projection() ?? whole;
    const details = projection.zoom > 1 ? await fetchAll(projection, false) : null;
    this.figures.forEach((figure, i) =>
      Object.assign(figure, { overview: overviews?.[i] ?? figure.overview, detail: details?.[i] ?? null }),
    );
    byId("stage").classList.remove("outdated");
    notice(byId("stage-notice"));
    if (overviews) this.setRange(this.view.range);
    else this.draw();
    // The captions have taken some room.
    if (`${this.projection()?.viewport}` !== `${projection.viewport}`) {
      this.#needsOverview ||= projection.zoom === 1;
      return this.#fetching.request();
    }
    this.#reading.request();
    mark("picture");
    onPicture();
  }
}
