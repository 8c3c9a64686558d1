/** @import { Color } from "./types.js" */
import { make } from "./dom.js";

/** @typedef {CanvasRenderingContext2D} Context */

/** @param {Color} color */
export const css = (color) => `rgb(${color.join(" ")})`;

/** Clears a canvas, and gives it the screen's resolution. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = /** @type {Context} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.imageSmoothingEnabled = false;
  context.font = `10px ${getComputedStyle(canvas).getPropertyValue("--code")}`;
  return context;
}

/** @param {Context} context @param {string} color @param {Parameters<Context["fillRect"]>} box */
export const fillBox = (context, color, ...box) =>
  Object.assign(context, { fillStyle: color }).fillRect(...box);

/** @param {Color[]} colors */
export const imageOf = (colors, width = colors.length) =>
  new ImageData(new Uint8ClampedArray(colors.flatMap((color) => [...color, 255])), width);

/** @param {ImageData} image */
export function canvasOf(image, className = "") {
  const canvas = make("canvas", { width: image.width, height: image.height, className });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/** By the names that style.css gives them. */
export function themeColors() {
  const probe = document.body.appendChild(make("i"));
  const colors = { paper: "", line: "", ink: "", faint: "", accent: "", bad: "", warn: "" };
  for (const name in colors) {
    probe.style.color = `var(--${name})`;
    Object.assign(colors, { [name]: getComputedStyle(probe).color });
  }
  probe.remove();
  return colors;
}
