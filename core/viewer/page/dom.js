// Text reaches the page only as text nodes, so no name can become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

/** @param {string} className @param {...Child} children */
export const span = (className, ...children) => make("span", { className }, ...children);

/**
 * A number with a digit or its exponent cut off would be another number. So a line may end only between these.
 * @param {string} text
 */
export const words = (text) =>
  text.split(/( +)/).map((part, i) => (i % 2 === 0 && part !== "" ? span("word", part) : part));

/** For an element of the class one-line, which leaves out the words that do not fit. @param {HTMLElement} element @param {string} text */
export function fillLine(element, text) {
  if (element.textContent !== text) fill(element, ...words(text)).title = text;
  return element;
}

/** Text that comes and goes under the pointer must not move the picture to and fro. @param {HTMLElement} element */
export function keepHeight(element) {
  if (element.offsetHeight > 0) place(element, { "min-height": element.getBoundingClientRect().height });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/** @param {HTMLElement} element @param {Record<string, number>} pixels */
export function place(element, pixels) {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
  return element;
}

/**
 * A pane's empty, loading or error state. With no title, it has none.
 * @param {HTMLElement} element
 * @param {"empty" | "loading" | "error"} [kind]
 */
export function notice(element, kind = "empty", title = "", detail = "") {
  element.className = `notice ${kind}`;
  return fill(
    element,
    title !== "" && (kind === "loading" ? title : make("strong", {}, ...words(title))),
    ...words(detail),
  );
}

/** @param {HTMLCanvasElement} canvas */
export const contextOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * Clears a canvas, and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = contextOf(canvas);
  context.scale(devicePixelRatio, devicePixelRatio);
  context.imageSmoothingEnabled = false;
  context.font = `10px ${getComputedStyle(canvas).getPropertyValue("--code")}`;
  return context;
}

/** @param {ImageData} image */
export function canvasOf(image, className = "") {
  const canvas = make("canvas", { width: image.width, height: image.height, className });
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

/** The theme's colours, for a canvas. */
export function inks() {
  const probe = document.body.appendChild(make("i"));
  /** @param {string} name */
  const ink = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const names = /** @type {const} */ (["paper", "line", "ink", "faint", "accent", "bad", "warn"]);
  const found = /** @type {Record<(typeof names)[number], string>} */ (
    Object.fromEntries(names.map((name) => [name, ink(name)]))
  );
  probe.remove();
  return found;
}

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number[]} lengths */
export const product = (lengths) => lengths.reduce((all, length) => all * length, 1);

/** @param {number[]} numbers */
export const listText = (numbers) => `[${numbers.join(", ")}]`;
