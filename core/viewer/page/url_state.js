// What the user has selected and chosen, kept after the # of the URL, so that a reload or a copy of the URL has it.

/** @import { SavedView } from "./view.js" */

/**
 * @typedef {object} UrlState
 * @property {string} select
 * @property {boolean} isChosen False while the selection is the page's own.
 * @property {number} command The last command of the debugger that the page has followed,
 * @property {number} finding and the last finding.
 * @property {string[]} added
 * @property {string} filter
 * @property {string[]} folders Those that the user has opened or closed.
 * @property {Record<string, string>} appearance The theme, and the panes that the user has shown or folded.
 * @property {SavedView[]} views
 */

/** @type {Record<string, string[]>} */
const CHOICES = { theme: ["light", "dark"], list: ["shown", "folded"], statistics: ["shown", "folded"] };

// Browsers refuse to change the URL very often.
const BURST = 8;
const PAUSE_MS = 200;

/** @param {string} text @returns {SavedView[]} */
function viewIn(text) {
  try {
    const view = JSON.parse(text);
    return typeof view.key === "string" ? [view] : [];
  } catch {
    return [];
  }
}

/** @returns {UrlState} */
export function readUrlState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const known = Object.keys(CHOICES).filter((name) => CHOICES[name].includes(given.get(name) ?? ""));
  return {
    select: given.get("select") ?? "",
    isChosen: given.has("select") && !given.has("auto"),
    command: Number(given.get("command")),
    finding: Number(given.get("finding")),
    added: given.getAll("add"),
    filter: given.get("filter") ?? "",
    folders: given.getAll("folder"),
    appearance: Object.fromEntries(known.map((name) => [name, given.get(name) ?? ""])),
    views: given.getAll("view").flatMap(viewIn),
  };
}

/** @param {UrlState} state */
function textOf({ select, isChosen, command, finding, added, filter, folders, appearance, views }) {
  const pairs = [
    ...Object.entries({ select, auto: select && !isChosen && 1, command, finding, filter, ...appearance }),
    ...added.map((key) => ["add", key]),
    ...folders.map((id) => ["folder", id]),
    ...views.map((view) => ["view", JSON.stringify(view)]),
  ];
  return `${new URLSearchParams(pairs.filter(([, value]) => value).map((pair) => pair.map(String)))}`;
}

/** Returns a function to call whenever the state may have changed. @param {() => UrlState} current */
export function urlWriter(current) {
  let [written, recent, isWaiting] = [location.hash.slice(1), 0, false];
  function write() {
    const text = textOf(current());
    isWaiting = text !== written && recent === BURST;
    if (text === written || isWaiting) return;
    try {
      history.replaceState(null, "", `#${(written = text)}`);
    } catch {
      // A saved report in another page's frame has no URL of its own.
    }
    if (recent++ === 0) setTimeout(countDown, PAUSE_MS);
  }
  function countDown() {
    if (--recent > 0) setTimeout(countDown, PAUSE_MS);
    if (isWaiting) write();
  }
  addEventListener("hashchange", () => location.reload());
  return write;
}
