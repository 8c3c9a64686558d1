// The theme, and the panes that are folded away.

import { byId } from "./dom.js";

/** By each pane's name: when it folds away, unless the user has chosen. */
const FOLDS_AT = {
  list: matchMedia("(max-width: 640px)"),
  statistics: matchMedia("(max-width: 640px), (max-width: 1000px) and (max-height: 620px)"),
};

/** @param {Record<string, string>} chosen @param {() => void} onChange @param {() => void} repaint */
export function bindAppearance(chosen, onChange, repaint) {
  const [{ dataset }, prefersDark] = [document.documentElement, matchMedia("(prefers-color-scheme: dark)")];
  if (chosen.theme) dataset.theme = chosen.theme;
  prefersDark.onchange = repaint;
  byId("theme").onclick = () => {
    const isDark = chosen.theme ? chosen.theme === "dark" : prefersDark.matches;
    chosen.theme = dataset.theme = isDark ? "light" : "dark";
    repaint();
  };
  for (const [name, small] of Object.entries(FOLDS_AT)) {
    const isFolded = () => (chosen[name] ? chosen[name] === "folded" : small.matches);
    const show = () => {
      document.body.classList.toggle(`without-${name}`, isFolded());
      byId(`show-${name}`).ariaPressed = `${!isFolded()}`;
    };
    byId(`show-${name}`).onclick = () => {
      chosen[name] = isFolded() ? "shown" : "folded";
      show();
      onChange();
    };
    small.onchange = show;
    show();
  }
}
