// Which panes there is room for.

/** @import { Pair } from "./types.js" */
import { byId } from "./dom.js";

/** By each pane's name: when it folds away, unless the user has chosen. */
const CRAMPED = {
  list: matchMedia("(max-width: 640px)"),
  statistics: matchMedia("(max-width: 640px), (max-width: 1000px) and (max-height: 620px)"),
};

/** The least height and width of a picture with its caption. */
const LEAST_FIGURE = [150, 220];

/** @param {Record<string, string>} look @param {() => void} onChange */
export function bindPanes(look, onChange) {
  for (const [name, cramped] of Object.entries(CRAMPED)) {
    const isFolded = () => (look[name] ? look[name] === "folded" : cramped.matches);
    const show = () => {
      document.body.classList.toggle(`without-${name}`, isFolded());
      byId(`show-${name}`).ariaPressed = `${!isFolded()}`;
    };
    byId(`show-${name}`).onclick = () => {
      look[name] = isFolded() ? "shown" : "folded";
      show();
      onChange();
    };
    cramped.onchange = show;
    show();
  }
}

/** How that many pictures share a room. @param {number} count @param {Pair} room @param {boolean} areWide */
export function layoutOf(count, [height, width], areWide) {
  const canStack = count === 1 || height >= count * LEAST_FIGURE[0];
  const canAlign = count === 1 || width >= count * LEAST_FIGURE[1];
  return canStack && (areWide || !canAlign) ? "stacked" : canAlign ? "aligned" : "single";
}
