/** @import { State } from "./types.js" */
import { byId, fill, fillLine } from "./dom.js";

/** @type {Record<State["state"], [string, string]>} A word, and a banner. */
const TEXTS = {
  stopped: ["Stopped", ""],
  running: [
    "Running",
    "The program is running. What you see is from before, and is read again at the next stop.",
  ],
  busy: ["Busy", "The program is running, or the debugger is busy. What you see may be old."],
  absent: ["No program", "The program has ended, or has not started. Files and snapshots can still be read."],
  files: ["Files", ""],
  report: ["Saved report", ""],
  hunt: ["Saved hunt", ""],
  gone: ["Disconnected", "The viewer has stopped, or its debugger has exited. What you see is from before."],
};

/** @param {State} state */
export function showState({ state, place }) {
  if (place !== undefined && state !== "running") fillLine(byId("place"), place);
  if (byId("state").dataset.state === state) return;
  const [word, banner] = TEXTS[state];
  fill(byId("state"), word).dataset.state = state;
  fill(byId("banner"), banner).hidden = banner === "";
  document.body.classList.toggle("outdated", banner !== "" && state !== "absent");
  document.body.classList.toggle("saved-hunt", state === "hunt");
  byId("add").hidden = state === "report" || state === "hunt";
}
