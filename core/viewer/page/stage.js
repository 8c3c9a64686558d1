/** @import { Ask, Box, Index, Pair, Palette, Part, Reference, Subject } from "./types.js" */
/** @import { SavedView } from "./view.js" */
import { Scale, digitsFor } from "./colors.js";
import { showControls } from "./controls.js";
import { byId, clamp, fill, fillLine, listText, notice, product, words } from "./dom.js";
import { Figure } from "./figure.js";
import { listenForGestures } from "./gestures.js";
import { showComparison, showNotice, showStatistics } from "./inspector.js";
import { Layer } from "./layer.js";
import { layoutOf } from "./layout.js";
import { Projection, wholeView } from "./projection.js";
import { showElement, showHint } from "./readout.js";
import { Failure, Task } from "./requests.js";
import { View } from "./view.js";

const MOST_SAVED_VIEWS = 24;
const HINT = "Scroll to zoom, drag to pan. n: next NaN, m: minimum, M: maximum";

/** The selected tensor: its pictures, which share one camera, and its statistics. */
export class Stage {
  /** @type {Subject} */
  subject = { key: "" };
  view = new View({ key: "" });
  /** What can be compared with. */
  choices = () => ({ references: /** @type {string[]} */ ([]), hasPrevious: false, mayType: false });
  /** Called once the pictures are there, or will not come. */
  onShown = () => {};
  /** Called when the view may have changed. */
  onChange = () => {};
  isLoading = false;
  /** While nothing can be read, the picture stays as it is, under its own name. */
  isFrozen = false;

  /** The last one used comes last. @type {Map<string, View>} */
  #views;
  /** @type {Figure[]} */
  #figures = [];
  /** @type {Record<string, Index | null>} */
  #places = {};
  /** @type {{figure: Figure, pixel: Pair} | null} */
  #pointer = null;
  #ask;
  #palette;
  #needsOverview = false;
  #needsMeasures = false;
  #loading = new Task(
    (signal) => this.#load(signal),
    (failure) => this.#fail(failure),
  );
  #drawing = new Task(
    (signal) => this.#fetchLayers(signal),
    (failure) => this.#fail(failure),
  );
  #measuring = new Task(
    (signal) => this.#measure(signal),
    ({ message, wayOut }) => showNotice("statistics", "error", message, wayOut),
  );
  #reading = new Task(
    (signal) => this.#read(signal),
    ({ message }) => showHint(message),
  );
  /** @type {Task | null} */
  #searching = null;

  /** @param {Ask} ask @param {Palette} palette @param {SavedView[]} saved */
  constructor(ask, palette, saved) {
    this.#ask = ask;
    this.#palette = palette;
    this.#views = new Map(saved.map((view) => [view.key, new View(view)]));
    new ResizeObserver(() => this.#refit()).observe(byId("stage"));
    addEventListener("resize", () => this.#relax());
  }

  savedViews() {
    return [...this.#views.values()].flatMap((view) => view.saved() ?? []).slice(-MOST_SAVED_VIEWS);
  }

  /** @param {string} key */
  viewOf(key) {
    const view = this.#views.get(key) ?? new View({ key });
    this.#views.delete(key);
    this.#views.set(key, view);
    return view;
  }

  hasPicture() {
    return this.#figures.length > 0;
  }

  /** @param {string} key Empty for nothing. @param {Reference} usual Unless the user has chosen one for it. */
  show(key, usual) {
    this.view = this.viewOf(key);
    if (usual.is_against_previous) this.view.reference ??= usual;
    this.subject = { key, ...(this.view.reference ?? usual) };
    this.#clear();
    fill(byId("name"), key);
    for (const id of ["signature", "details"]) fill(byId(id));
    showControls(this);
    this.reload();
  }

  /** @param {Reference} reference */
  compareWith(reference) {
    if (this.isFrozen || this.subject.key === "") return;
    this.view.reference = reference;
    this.subject = { key: this.subject.key, ...reference };
    for (const figure of this.#figures) figure.overview = figure.detail = null;
    for (const id of ["comparison", "result"]) fill(byId(id));
    showControls(this);
    this.reload();
  }

  /** @param {Part} part */
  showPart(part) {
    this.view.part = part;
    showControls(this);
    this.#refit();
  }

  /** At a new stop. What is there stays until it is replaced, dimmed and without its numbers. */
  reload() {
    this.#stop();
    this.#forgetNumbers();
    if (this.subject.key === "") {
      notice(byId("stage-notice"), "empty", "No tensor is selected", "Pick one in the list.");
      showNotice("statistics", "empty", "", "No statistics");
      this.isLoading = false;
      return this.onShown();
    }
    this.isLoading = true;
    this.#needsMeasures = false;
    for (const id of ["statistics", "comparison", "result"]) byId(id).classList.add("outdated");
    if (this.#figures.length === 0) notice(byId("stage-notice"), "loading", "Reading…");
    this.#loading.request();
  }

  /** @param {boolean} isFrozen */
  freeze(isFrozen) {
    this.isFrozen = byId("controls").inert = byId("axes").inert = isFrozen;
    if (!isFrozen) return;
    this.#stop();
    if (byId("stage-notice").classList.contains("loading")) notice(byId("stage-notice"));
  }

  #stop() {
    for (const task of [this.#loading, this.#drawing, this.#measuring, this.#reading, this.#searching])
      task?.stop();
    this.#places = {};
    showHint();
  }

  #forgetNumbers() {
    for (const figure of this.#figures)
      for (const layer of [figure.overview, figure.detail]) layer?.texts.splice(0);
    byId("stage").classList.add("outdated");
    this.draw();
  }

  #relax() {
    byId("readout").style.minHeight = "";
    for (const figure of this.#figures) figure.relax();
  }

  #clear() {
    this.#figures = [];
    this.#pointer = null;
    for (const id of ["stage", "statistics", "comparison", "result", "stage-notice"]) fill(byId(id));
    byId("comparison").hidden = byId("note").hidden = byId("parts").hidden = true;
    this.#relax();
  }

  /** @param {Failure} failure */
  #fail({ message, wayOut }) {
    this.#stop();
    this.#clear();
    showControls(this);
    notice(byId("stage-notice"), "error", message, wayOut);
    showNotice("statistics", "empty", "", "No statistics");
    this.isLoading = false;
    this.onShown();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const isCompared = Boolean(this.subject.against || this.subject.is_against_previous);
    const description = await this.#ask("describe", this.subject, signal).catch((error) => {
      if (error instanceof Failure) for (const id of ["signature", "details"]) fill(byId(id));
      throw error;
    });
    fill(byId("signature"), ...words(description.dtype + listText(description.shape)));
    fillLine(byId("details"), description.details);
    fill(byId("note"), description.note).hidden = description.note === "";
    if (product(description.shape) === 0) throw new Failure("It has no elements", "");

    // A reference that cannot be had leaves the tensor itself.
    const descriptions = [description];
    byId("comparison").hidden = !isCompared;
    try {
      for (const part of /** @type {Part[]} */ (isCompared ? ["reference", "error"] : []))
        descriptions.push(await this.#ask("describe", { ...this.subject, part }, signal));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      showNotice("comparison", "error", error.message, error.wayOut);
    }
    const { plane } = this.view;
    this.view.fit(description);
    if (plane?.mode !== this.view.plane?.mode || `${plane?.axes}` !== `${this.view.plane?.axes}`)
      for (const figure of this.#figures) figure.overview = figure.detail = null;
    if (this.#figures.length !== descriptions.length) {
      this.#pointer = null;
      this.#figures = descriptions.map(
        (_, i) => new Figure(/** @type {const} */ (["tensor", "reference", "error"])[i]),
      );
      for (const figure of this.#figures) listenForGestures(figure, this);
      fill(byId("stage"), ...this.#figures.map((figure) => figure.element));
    }
    this.#figures.forEach((figure, i) => (figure.description = descriptions[i]));
    showControls(this);
    this.#needsMeasures = true;
    this.#refit();
  }

  /** After a change of the plane, the viewport or the values. */
  #refit() {
    const { plane } = this.view;
    if (!plane || this.#figures.length === 0) return;
    const [rows, columns] = plane.size();
    const areWide = plane.mode === "line" || (plane.tileCount() === 1 && columns > 2 * rows);
    const layout = layoutOf(this.#figures.length, this.#room(), areWide);
    if (byId("stage").dataset.layout !== layout) for (const figure of this.#figures) figure.relax();
    byId("stage").dataset.layout = layout;
    byId("parts").hidden = layout !== "single";
    for (const { element, part } of this.#figures)
      element.hidden = layout === "single" && part !== this.view.part;
    this.draw();
    this.#needsOverview = true;
    this.#redraw();
  }

  #redraw() {
    if (!this.isFrozen) this.#drawing.request();
  }

  /** @returns {Pair} */
  #room() {
    return [byId("stage").clientHeight, byId("stage").clientWidth];
  }

  #shownFigures() {
    return this.#figures.filter(({ element }) => !element.hidden);
  }

  #projection(camera = this.view.camera) {
    const [{ plane }, [figure]] = [this.view, this.#shownFigures()];
    return plane && figure ? new Projection(plane, figure.viewport(), camera) : null;
  }

  /** @param {AbortSignal} signal */
  async #fetchLayers(signal) {
    /** @param {Projection} projection @param {boolean} isOverview */
    const fetchAll = async (projection, isOverview) => {
      const layers = [];
      for (const { part } of this.#figures)
        layers.push(await Layer.fetch(this.#ask, { ...this.subject, part }, projection, signal, isOverview));
      return layers;
    };
    const whole = this.#projection(wholeView());
    // Until the tensor is described again, the plane may be that of an earlier stop.
    if (!whole || (this.isLoading && !this.#needsMeasures)) return;
    const needsOverview = this.#needsOverview;
    this.#needsOverview = false;
    const overviews = needsOverview ? await fetchAll(whole, true) : null;
    const projection = this.#projection() ?? whole;
    const details = projection.zoom > 1 ? await fetchAll(projection, false) : null;
    this.#figures.forEach((figure, i) =>
      Object.assign(figure, { overview: overviews?.[i] ?? figure.overview, detail: details?.[i] ?? null }),
    );
    if (overviews) this.#chooseScales();
    byId("stage").classList.remove("outdated");
    notice(byId("stage-notice"));
    this.draw();
    // The captions have taken some room.
    if (`${this.#projection()?.viewport}` !== `${projection.viewport}`) {
      this.#needsOverview ||= projection.zoom === 1;
      return this.#redraw();
    }
    this.#reading.request();
    performance.clearMarks("picture");
    performance.mark("picture");
    if (!this.#needsMeasures) return;
    this.#needsMeasures = this.isLoading = false;
    this.#measuring.restart();
    this.onShown();
  }

  /** @param {AbortSignal} signal */
  async #measure(signal) {
    const isCompared = this.#figures.length > 1;
    if (!byId("statistics").querySelector("dl")) showNotice("statistics", "loading", "Scanning…");
    const statistics = await this.#ask("statistics", this.subject, signal);
    this.#places = { ...statistics.places };
    showStatistics(statistics, (index) => this.goTo(index));
    if (isCompared) {
      if (!byId("comparison").querySelector("dl")) showNotice("comparison", "loading", "Comparing…");
      try {
        const comparison = await this.#ask("compare", this.subject, signal);
        this.#places.error = comparison.worst;
        showComparison(comparison);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        showNotice("comparison", "error", error.message, error.wayOut);
      }
    }
    await this.#ask("keep", { key: this.subject.key }, signal);
    performance.clearMarks("measured");
    performance.mark("measured");
  }

  /** The tensor and its reference share a scale. */
  #chooseScales() {
    /** @param {Figure[]} figures @returns {Pair} */
    const rangeOf = (figures) => {
      const mode = this.view.plane?.mode;
      if (mode === "image" && figures[0].description?.dtype === "uint8") return [0, 255];
      // A line cuts nothing off.
      const ends = figures.flatMap(
        ({ overview }) => (mode === "line" ? overview?.ends : overview?.range) ?? [],
      );
      const [low, high] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
      return mode === "line" && low === high
        ? [
            Math.max(low - (Math.abs(low) || 1), -Number.MAX_VALUE),
            Math.min(high + (Math.abs(low) || 1), Number.MAX_VALUE),
          ]
        : [low, high];
    };
    for (const figure of this.#figures) {
      const [low, high] = rangeOf([figure]);
      const reach = Math.max(-low, high);
      /** @type {Pair} */
      const range =
        figure.part === "error" ? [-reach, reach] : (this.view.range ?? rangeOf(this.#figures.slice(0, 2)));
      figure.scale = new Scale(this.#palette, range);
    }
  }

  draw() {
    for (const figure of this.#shownFigures()) figure.drawCaption(this.#figures.length > 1);
    const projection = this.#projection();
    if (projection) for (const figure of this.#shownFigures()) figure.draw(projection, this.view.cursor);
    this.onChange();
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    const projection = this.#projection();
    const pointed =
      this.#pointer && projection?.isInSight(this.#pointer.pixel)
        ? projection.cellAt(this.#pointer.pixel)
        : null;
    /** @type {Box | null} */
    const box = pointed ?? (this.view.cursor && { start: this.view.cursor, size: [1, 1] });
    if (!projection || !box) return showHint(HINT);
    const { axes, channelAxis } = projection.plane;
    await showElement(
      this.#ask,
      this.subject,
      this.#figures,
      this.#pointer?.figure ?? this.#figures[0],
      { axes, box, channelAxis },
      signal,
    );
  }

  /** @param {Figure} figure @param {Pair | null} pixel */
  point(figure, pixel) {
    this.#pointer = pixel && { figure, pixel };
    if (!this.isFrozen) this.#reading.request();
  }

  /** @param {Figure} figure @param {Pair} pixel */
  pick(figure, pixel) {
    const projection = this.#projection();
    const box = projection?.cellAt(pixel);
    if (!projection || !box) return;
    const request = { ...this.subject, part: figure.part, axes: projection.plane.axes, box };
    this.#seek(async (signal) => (await this.#ask("element", request, signal)).index, "", false);
  }

  /** Takes the point under `anchor` to `pixel`, and zooms about it. @param {Pair} anchor @param {Pair} pixel */
  move(anchor, pixel, factor = 1) {
    this.view.camera = this.#projection()?.moved(anchor, pixel, factor) ?? this.view.camera;
    this.draw();
    this.#redraw();
  }

  /** About the cursor, if that is in sight. @param {number} factor */
  zoom(factor) {
    const projection = this.#projection();
    if (!projection) return;
    const cursor = this.view.cursor && projection.middleOf(this.view.cursor);
    const anchor = cursor && projection.isInSight(cursor) ? cursor : projection.middle();
    this.move(anchor, anchor, factor);
  }

  /** Runs a change of the plane's mode, axes or tiles. @param {() => void} change */
  change(change) {
    change();
    this.view.arrangement = this.view.plane?.arrangement();
    this.view.camera = wholeView();
    for (const figure of this.#figures) figure.overview = figure.detail = null;
    showControls(this);
    this.draw();
    this.#replot();
  }

  /** @param {number} axis @param {number} at */
  slide(axis, at) {
    const { plane, cursor } = this.view;
    if (!plane || this.isFrozen) return;
    plane.index[axis] = at;
    this.view.cursor = cursor && cursor.with(axis, at);
    this.#replot();
  }

  #replot() {
    this.#drawing.stop();
    this.#forgetNumbers();
    this.#refit();
  }

  /** The last axis that has a slider. @param {number} distance */
  slideBy(distance) {
    const { plane } = this.view;
    const axis = plane?.otherAxes().findLast((other) => !plane.tiled[other]);
    if (!plane || axis === undefined) return;
    this.slide(axis, clamp(plane.index[axis] + distance * plane.block[axis], 0, plane.shape[axis] - 1));
    showControls(this);
  }

  /** @param {Pair | null} range */
  fixScale(range) {
    this.view.range = range;
    this.#chooseScales();
    this.draw();
  }

  /** The scale as it is, to start a fixed one from. @returns {Pair} */
  roundedRange() {
    const range = this.#figures[0]?.scale?.range ?? [0, 1];
    const [low, high] = range.map((end) => Number(end.toPrecision(digitsFor(range))));
    return [low, low < high ? high : low + 1];
  }

  /** Puts the cursor there, and brings it into sight. @param {Index} index */
  goTo(index, zoomsIn = true) {
    const { plane } = this.view;
    const projection = this.#projection();
    if (!plane || !projection || this.isFrozen) return;
    const slides = plane.otherAxes().some((axis) => !plane.tiled[axis] && plane.index[axis] !== index[axis]);
    plane.index = [...index];
    this.view.cursor = index;
    this.#pointer = null;
    const pixel = projection.middleOf(index);
    const factor = zoomsIn && !projection.hasNumbers ? projection.closeZoom / projection.zoom : 1;
    if (factor > 1 || !projection.isInSight(pixel))
      this.view.camera = projection.moved(pixel, projection.middle(), Math.max(factor, 1));
    if (slides) showControls(this);
    if (slides) return this.#replot();
    this.draw();
    this.#drawing.request();
  }

  /** @param {number} down @param {number} across */
  moveCursor(down, across) {
    const { plane, cursor } = this.view;
    const projection = this.#projection();
    if (!plane || !projection) return;
    const index = cursor ?? projection.boxOf(projection.patches()[0]).start;
    const distances = cursor ? [down, across] : [];
    const moved = index.map((at, axis) =>
      clamp(at + (distances[plane.axes.indexOf(axis)] ?? 0) * plane.block[axis], 0, plane.shape[axis] - 1),
    );
    this.goTo(moved, false);
  }

  /** @param {"nan" | "inf"} what */
  search(what) {
    const request = { ...this.subject, what, after: this.view.cursor };
    this.#seek(
      async (signal) => (await this.#ask("search", request, signal)).index,
      `There is no ${what === "nan" ? "NaN" : "infinity"}`,
    );
  }

  /** @param {"min" | "max" | "error"} name */
  goToPlace(name) {
    if (name === "error" && this.#figures.length < 2) return showHint("It is not compared with anything");
    const index = this.#places[name];
    if (index) this.goTo(index);
    else
      showHint(
        index === null
          ? `There is no ${name === "error" ? "mismatch" : "finite value"}`
          : "That is not known yet",
      );
  }

  /** @param {(signal: AbortSignal) => Promise<Index | null>} find @param {string} otherwise */
  #seek(find, otherwise, zoomsIn = true) {
    if (this.#figures.length === 0 || this.isFrozen) return;
    this.#searching?.stop();
    this.#searching = new Task(
      async (signal) => {
        const index = await find(signal);
        if (index) this.goTo(index, zoomsIn);
        else showHint(otherwise);
      },
      ({ message }) => showHint(message),
    );
    this.#searching.request();
  }
}
