/** @import { Description, Index, Pair, Part } from "./types.js" */
/** @import { Scale } from "./colors.js" */
/** @import { Layer } from "./layer.js" */
/** @import { Projection } from "./projection.js" */
import { fill, freshContext, inks, make, place, span } from "./dom.js";
import { drawRulers } from "./rulers.js";

const MARGIN = { top: 16, left: 54, bottom: 22, right: 16 };

/** One picture with its caption: of the tensor, of its reference, or of the error. */
export class Figure {
  /** The whole plane, which fills in while `detail` lags behind the camera. @type {Layer | null} */
  overview = null;
  /** @type {Layer | null} */
  detail = null;
  /** @type {Scale | null} */
  scale = null;
  /** @type {Description | null} */
  description = null;

  #canvas = make("canvas");
  #numbers = place(make("div", { className: "numbers" }), MARGIN);
  #caption = make("figcaption");
  surface = make("div", { className: "surface" }, this.#canvas, this.#numbers);
  element = make("figure", {}, this.#caption, this.surface);

  /** @param {Part} part */
  constructor(part) {
    this.part = part;
    this.element.dataset.part = part;
  }

  /** @returns {Pair} */
  viewport() {
    const { clientHeight, clientWidth } = this.surface;
    return [
      Math.max(clientHeight - MARGIN.top - MARGIN.bottom, 8),
      Math.max(clientWidth - MARGIN.left - MARGIN.right, 8),
    ];
  }

  /** @param {MouseEvent} event @returns {Pair} */
  pixelOf(event) {
    const { top, left } = this.surface.getBoundingClientRect();
    return [event.clientY - top - MARGIN.top, event.clientX - left - MARGIN.left];
  }

  /** @param {Projection} projection @param {Index | null} cursor @param {string} title */
  draw(projection, cursor, title) {
    const context = freshContext(this.#canvas);
    const { scale, overview } = this;
    const layer = this.detail ?? overview;
    fill(this.#numbers);
    if (!scale || !overview || !layer) return void fill(this.#caption);
    const ink = inks();
    const [height, width] = projection.viewport;
    context.translate(MARGIN.left, MARGIN.top);
    drawRulers(context, projection, scale, ink);
    context.beginPath();
    context.rect(0, layer.mode === "line" ? -4 : 0, width, height + (layer.mode === "line" ? 8 : 0));
    context.clip();
    if (layer.mode === "line") {
      layer.drawLine(context, projection, scale, ink.accent);
    } else {
      for (const drawn of new Set([overview, layer])) drawn.drawCells(context, projection, scale);
      layer.drawRings(context, projection, scale);
    }
    if (cursor) drawCursor(context, projection, cursor, ink);
    fill(this.#numbers, ...layer.labels(projection, scale));
    const shrinking = shrinkingText(layer, this.description?.is_complex ?? false);
    fill(
      this.#caption,
      span("line", title && span("code", title), title && shrinking && " · ", shrinking),
      ...scale.legend([...layer.ends, ...layer.specials], layer.mode === "heat"),
    );
  }
}

/** @param {Layer} layer @param {boolean} isComplex */
function shrinkingText({ mode, steps: [rows, columns] }, isComplex) {
  const texts = {
    heat: `a cell is the greatest in magnitude of ${rows} × ${columns}`,
    line: `the line spans the least to the greatest of each ${columns}`,
    image: `a pixel stands for ${rows} × ${columns}`,
  };
  return [isComplex && "by magnitude", rows * columns > 1 && texts[mode]].filter(Boolean).join("; ");
}

/** @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Index} cursor @param {ReturnType<typeof inks>} ink */
function drawCursor(context, projection, cursor, ink) {
  const [y, x] = projection.middleOf(cursor);
  const [height, width] = projection.scale.map((scale) => Math.max(scale, 10));
  for (const [strokeStyle, lineWidth] of [
    [ink.paper, 4],
    [ink.ink, 2],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.strokeRect(x - width / 2, y - height / 2, width, height);
  }
}
