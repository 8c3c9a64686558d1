// Text reaches the page only as text nodes, so no name can become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} [properties] @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export const make = (tag, properties = {}, ...children) =>
  fill(Object.assign(document.createElement(tag), properties), ...children);

/** @template {HTMLElement} Parent @param {Parent} parent @param {...Child} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.filter((child) => child !== false && child !== undefined));
  return parent;
}

/** @param {...string} ids */
export const empty = (...ids) => ids.forEach((id) => fill(byId(id)));

/** @param {string} className @param {...Child} children */
export const div = (className, ...children) => make("div", { className }, ...children);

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
  const heading = title !== "" && (kind === "loading" ? title : make("strong", {}, ...words(title)));
  return fill(element, heading, ...words(detail));
}
