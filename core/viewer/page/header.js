/** @import { State } from "./types.js" */
import { byId, fill, fillLine } from "./dom.js";

/** @type {Record<State["state"], [string, string]>} A word, and a warning if what is shown is old. */
const TEXTS = {
  stopped: ["Stopped", ""],
  running: [
    "Running",
    "The program is running. What you see is from before, and is read again at the next stop.",
  ],
  busy: ["Busy", "The program is running, or the debugger is busy. What you see may be old."],
  absent: ["No program", ""],
  files: ["Files", ""],
  report: ["Saved report", ""],
  gone: ["Disconnected", "The viewer has stopped, or its debugger has exited. What you see is from before."],
};

/** @param {State} state */
export function showState({ state, place }) {
  if (place !== undefined && state !== "running") fillLine(byId("place"), place);
  if (byId("state").dataset.state === state) return;
  const [word, warning] = TEXTS[state];
  fill(byId("state"), word).dataset.state = state;
  const banner =
    state === "absent"
      ? "The program has ended, or has not started. Files and snapshots can still be read."
      : warning;
  fill(byId("banner"), banner).hidden = banner === "";
  document.body.classList.toggle("outdated", warning !== "");
  byId("add").hidden = state === "report";
}

/** @param {Record<string, string>} look */
export function switchTheme(look) {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  look.theme = dataset.theme = isDark ? "light" : "dark";
}
