/** @import { Description, Index, Pair, Part } from "./types.js" */
/** @import { Context } from "./canvas.js" */
/** @import { Layer } from "./layer.js" */
/** @import { Projection } from "./projection.js" */
/** @import { Scale } from "./scale.js" */
import { freshContext, themeColors } from "./canvas.js";
import { div, fill, keepHeight, make, place, span, words } from "./dom.js";
import { product } from "./numbers.js";
import { drawRulers } from "./rulers.js";

export const PARTS = /** @type {const} */ (["tensor", "reference", "error"]);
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
  #numbers = place(div("numbers"), MARGIN);
  #caption = make("figcaption");
  surface = div("surface", this.#canvas, this.#numbers);
  element = make("figure", {}, this.#caption, this.surface);

  /** @param {Part} part */
  constructor(part) {
    this.part = part;
    this.element.dataset.part = part;
  }

  /** Lets the caption shrink again. */
  resetHeight() {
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
    const role = span("role", make("strong", {}, `${this.part} `), span("code", name));
    const pooling = poolingText(layer, description);
    fill(
      this.#caption,
      isCompared && Object.assign(role, { title: name }),
      ...scale.legend([...layer.ends, ...layer.specials], layer.mode === "heat"),
      pooling !== "" && span("faint", ...words(pooling)),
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
    const theme = themeColors();
    const [height, width] = projection.viewport;
    context.translate(MARGIN.left, MARGIN.top);
    drawRulers(context, projection, scale, theme);
    context.beginPath();
    context.rect(0, layer.mode === "line" ? -4 : 0, width, height + (layer.mode === "line" ? 8 : 0));
    context.clip();
    if (layer.mode === "line") {
      layer.drawLine(context, projection, scale, theme.accent);
    } else {
      for (const drawn of new Set([overview, layer])) drawn.drawCells(context, projection, scale);
      layer.drawRings(context, projection, scale);
    }
    if (cursor) drawCursor(context, projection, cursor, theme);
    fill(this.#numbers, ...layer.labels(projection, scale));
  }
}

/** @param {Layer} layer @param {Description} description */
function poolingText({ mode, steps, axes }, { is_complex, block = [] }) {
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

/** @param {Context} context @param {Projection} projection @param {Index} cursor @param {ReturnType<typeof themeColors>} theme */
function drawCursor(context, projection, cursor, theme) {
  const { plane, block, size } = projection;
  const { tile, row, column } = plane.locate(cursor);
  const from = [row, column].map((at, side) => at - (at % block[side]));
  const lengths = from.map((at, side) => Math.min(block[side], size[side] - at));
  const [y, x] = projection.pixelOf(tile, [from[0] + lengths[0] / 2, from[1] + lengths[1] / 2]);
  const [height, width] = projection.scale.map((scale, side) => Math.max(scale * lengths[side], 10));
  const box = /** @type {const} */ ([x - width / 2, y - height / 2, width, height]);
  Object.assign(context, { strokeStyle: theme.paper, lineWidth: 4 }).strokeRect(...box);
  Object.assign(context, { strokeStyle: theme.ink, lineWidth: 2 }).strokeRect(...box);
}
