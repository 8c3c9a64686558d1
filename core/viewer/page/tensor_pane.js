/** @import { Reference } from "./types.js" */
/** @import { View } from "./view.js" */
import { Failure, query } from "./backend.js";
import { showControls } from "./controls.js";
import { byId, empty, fill, fillLine, notice, words } from "./dom.js";
import { Figure, PARTS } from "./figure.js";
import { listenForGestures } from "./gestures.js";
import { Inspector, showNotice, tryComparing } from "./inspector.js";
import { Navigation } from "./navigation.js";
import { Plot } from "./plot.js";
import { showHint } from "./readout.js";
import { Task } from "./task.js";

/** Opens the selected tensor at each stop, for its title, its plot and its inspector. */
export class TensorPane {
  /** What can be compared with. */
  choices = () => ({ references: /** @type {string[]} */ ([]), hasPrevious: false, mayType: false });
  /** Called once the pictures are there, or will not come. */
  onShown = () => {};
  isLoading = false;

  #fail = (/** @type {Failure} */ { message, wayOut }) => {
    this.#stop();
    this.#clear();
    showControls(this);
    this.#showNoPicture("error", message, wayOut);
  };
  #loading = new Task((signal) => this.#load(signal), this.#fail);
  plot = new Plot(() => this.#onPicture(), this.#fail);
  navigation = new Navigation(this.plot, () => showControls(this));
  inspector = new Inspector(this.plot, (index) => this.navigation.goTo(index));

  /** @param {View} view Its key is empty for nothing. @param {Reference} usual Unless the user has chosen one. */
  show(view, usual) {
    if (usual.is_against_previous) view.reference ??= usual;
    this.plot.view = view;
    this.plot.subject = { key: view.key, ...(view.reference ?? usual) };
    this.#clear();
    fill(byId("name"), view.key);
    empty("signature", "details");
    showControls(this);
    this.reload();
  }

  /** @param {Reference} reference */
  compareWith(reference) {
    const { plot } = this;
    if (plot.isFrozen || plot.view.key === "") return;
    plot.view.reference = reference;
    plot.subject = { key: plot.view.key, ...reference };
    plot.dropLayers();
    empty("comparison", "result");
    showControls(this);
    this.reload();
  }

  /** At a new stop. What is there stays until it is replaced, dimmed and without its numbers. */
  reload() {
    this.#stop();
    this.plot.dim();
    if (this.plot.view.key === "")
      return this.#showNoPicture("empty", "No tensor is selected", "Pick one in the list.");
    this.isLoading = true;
    this.plot.isDescribed = false;
    for (const id of ["statistics", "comparison", "result"]) byId(id).classList.add("outdated");
    if (this.plot.figures.length === 0) notice(byId("stage-notice"), "loading", "Reading…");
    this.#loading.request();
  }

  /** @param {boolean} isFrozen */
  freeze(isFrozen) {
    this.plot.isFrozen = byId("controls").inert = byId("axes").inert = isFrozen;
    if (!isFrozen) return;
    this.#stop();
    if (byId("stage-notice").classList.contains("loading")) notice(byId("stage-notice"));
  }

  #stop() {
    for (const worker of [this.#loading, this.plot, this.inspector, this.navigation]) worker.stop();
    showHint();
  }

  #clear() {
    this.plot.setFigures([]);
    empty("statistics", "comparison", "result", "stage-notice");
    byId("comparison").hidden = byId("note").hidden = byId("parts").hidden = true;
    this.plot.resetHeights();
  }

  /** @param {"empty" | "error"} kind @param {string} title @param {string} detail */
  #showNoPicture(kind, title, detail) {
    notice(byId("stage-notice"), kind, title, detail);
    showNotice("statistics", "empty", "", "No statistics");
    this.isLoading = false;
    this.onShown();
  }

  #onPicture() {
    if (!this.isLoading) return;
    this.isLoading = false;
    this.inspector.load();
    this.onShown();
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const { plot } = this;
    const { subject } = plot;
    const description = await query("describe", subject, signal).catch((error) => {
      if (error instanceof Failure) empty("signature", "details");
      throw error;
    });
    fill(byId("signature"), ...words(description.signature));
    fillLine(byId("details"), description.details);
    fill(byId("note"), description.note).hidden = description.note === "";
    if (description.shape.includes(0)) throw new Failure("It has no elements", "");

    const descriptions = [description];
    const isCompared = subject.against || subject.is_against_previous;
    byId("comparison").hidden = !isCompared;
    await tryComparing(async () => {
      for (const part of isCompared ? PARTS.slice(1) : [])
        descriptions.push(await query("describe", { ...subject, part }, signal));
    });
    if (!plot.view.fit(description)) plot.dropLayers();
    if (plot.figures.length !== descriptions.length) {
      plot.setFigures(descriptions.map((_, i) => new Figure(PARTS[i])));
      for (const figure of plot.figures) listenForGestures(figure, this);
    }
    plot.figures.forEach((figure, i) => (figure.description = descriptions[i]));
    showControls(this);
    plot.isDescribed = true;
    plot.layOut();
  }
}
