/** @import { Description, Index, Pair, Part } from "./types.js" */
/** @import { Scale } from "./colors.js" */
/** @import { Layer } from "./layer.js" */
/** @import { Projection } from "./projection.js" */
import { fill, freshContext, inks, keepHeight, make, place, product, span, words } from "./dom.js";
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

  /** Lets the caption shrink again. */
  relax() {
    this.#caption.style.minHeight = "";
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

  /** It may take room from the picture, so it comes first. @param {boolean} isCompared */
  drawCaption(isCompared) {
    const { scale, overview, description } = this;
    const layer = this.detail ?? overview;
    if (!scale || !layer || !description) return void fill(this.#caption);
    const name = this.part === "error" ? "tensor − reference" : description.expression;
    const shrinking = shrinkingText(layer, description);
    fill(
      this.#caption,
      isCompared &&
        make(
          "span",
          { className: "role", title: name },
          make("strong", {}, `${this.part} `),
          span("code", name),
        ),
      ...scale.legend([...layer.ends, ...layer.specials], layer.mode === "heat"),
      shrinking !== "" && span("faint", ...words(shrinking)),
    );
    keepHeight(this.#caption);
  }

  /** @param {Projection} projection @param {Index | null} cursor */
  draw(projection, cursor) {
    const context = freshContext(this.#canvas);
    const { scale, overview } = this;
    const layer = this.detail ?? overview;
    fill(this.#numbers);
    if (!scale || !overview || !layer) return;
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
  }
}

/** @param {Layer} layer @param {Description} description */
function shrinkingText({ mode, steps, axes }, { is_complex, block = [] }) {
  // A report's block may also span axes that are not drawn.
  const depths = block.filter((length, axis) => length > 1 && !axes.includes(axis));
  const lengths = [...depths, ...(mode === "line" ? [steps[1]] : steps)];
  const texts = {
    heat: "a cell is the greatest in magnitude of",
    line: "the line spans the least to the greatest of each",
    image: "a pixel stands for",
  };
  return [is_complex && "by magnitude", product(lengths) > 1 && `${texts[mode]} ${lengths.join(" × ")}`]
    .filter(Boolean)
    .join("; ");
}

/** @param {CanvasRenderingContext2D} context @param {Projection} projection @param {Index} cursor @param {ReturnType<typeof inks>} ink */
function drawCursor(context, projection, cursor, ink) {
  const { plane, block, size } = projection;
  const { tile, row, column } = plane.placeOf(cursor);
  const from = [row, column].map((at, side) => at - (at % block[side]));
  const lengths = from.map((at, side) => Math.min(block[side], size[side] - at));
  const [y, x] = projection.pixelOf(tile, [from[0] + lengths[0] / 2, from[1] + lengths[1] / 2]);
  const [height, width] = projection.scale.map((scale, side) => Math.max(scale * lengths[side], 10));
  for (const [strokeStyle, lineWidth] of [
    [ink.paper, 4],
    [ink.ink, 2],
  ]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.strokeRect(x - width / 2, y - height / 2, width, height);
  }
}
