// The user's place, kept after the # of the URL, so that a reload or a copy of the URL has it.

/** @import { SavedView } from "./view.js" */

/**
 * @typedef {object} Place
 * @property {string} select
 * @property {boolean} isChosen False while the selection is the page's own.
 * @property {number} command The last command of the debugger that the page has followed,
 * @property {number} finding and the last finding.
 * @property {string[]} added
 * @property {string} filter
 * @property {string[]} folders Those that the user has opened or closed.
 * @property {Record<string, string>} look The theme, and the panes that the user has shown or folded.
 * @property {SavedView[]} views
 */

const LOOKS = { theme: ["light", "dark"], list: ["shown", "folded"], statistics: ["shown", "folded"] };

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

/** @returns {Place} */
export function readPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    select: given.get("select") ?? "",
    isChosen: given.has("select") && !given.has("auto"),
    command: Number(given.get("command")),
    finding: Number(given.get("finding")),
    added: given.getAll("add"),
    filter: given.get("filter") ?? "",
    folders: given.getAll("folder"),
    look: Object.fromEntries(
      Object.entries(LOOKS).flatMap(([name, values]) =>
        values.filter((value) => value === given.get(name)).map((value) => [name, value]),
      ),
    ),
    views: given.getAll("view").flatMap(viewIn),
  };
}

/** @param {Place} place */
function textOf({ select, isChosen, command, finding, added, filter, folders, look, views }) {
  const pairs = [
    ...Object.entries({ select, auto: select && !isChosen && 1, command, finding, filter, ...look }),
    ...added.map((key) => ["add", key]),
    ...folders.map((id) => ["folder", id]),
    ...views.map((view) => ["view", JSON.stringify(view)]),
  ];
  return `${new URLSearchParams(pairs.filter(([, value]) => value).map((pair) => pair.map(String)))}`;
}

/** Returns a function to call whenever the place may have changed. @param {() => Place} current */
export function placeKeeper(current) {
  let [written, recent, isWaiting] = [location.hash.slice(1), 0, false];
  function keep() {
    const text = textOf(current());
    isWaiting = text !== written && recent === BURST;
    if (text === written || isWaiting) return;
    try {
      history.replaceState(null, "", `#${(written = text)}`);
    } catch {
      // A saved report in another page's frame has no URL of its own.
    }
    if (recent++ === 0) setTimeout(relax, PAUSE_MS);
  }
  function relax() {
    if (--recent > 0) setTimeout(relax, PAUSE_MS);
    if (isWaiting) keep();
  }
  addEventListener("hashchange", () => location.reload());
  return keep;
}
