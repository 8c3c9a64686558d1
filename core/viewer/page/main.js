// Follows the debugger's state, and keeps the list, the timeline and the stage in step with it.

/** @import { Group, Row, State } from "./types.js" */
import { placeKeeper, readPlace } from "./address.js";
import { showControls } from "./controls.js";
import { byId, inputById, notice } from "./dom.js";
import { showState, switchTheme } from "./header.js";
import { bindKeys } from "./keys.js";
import { bindPanes } from "./layout.js";
import { List } from "./list.js";
import { isBad } from "./outline.js";
import { showHint } from "./readout.js";
import { reportBackend } from "./report.js";
import { Gone, Task, serverBackend } from "./requests.js";
import { Stage } from "./stage.js";
import { survey } from "./survey.js";
import { Timeline, firstBad } from "./timeline.js";

const POLL_MS = 120;
const MOST_CHOICES = 200;

/** @type {State} */
let state = { state: "busy" };
let moment = 0;
/** The last moment that is known to be over. */
let outdated = 0;
let rereadsFiles = false;
const place = readPlace();
/** Whether the stage has yet to show the row that the list has selected. */
let isSelectionPending = false;
/** Null until the list of this moment has come. @type {Group[] | null} */
let listed = null;

const stored = document.getElementById("report")?.textContent;
const ask = stored
  ? reportBackend(JSON.parse(stored))
  : serverBackend(
      () => moment,
      (stale) => (outdated = Math.max(outdated, stale)),
    );
notice(byId("list-notice"), "loading", "Looking for tensors…");
const palette = await ask("palette", {});
const list = new List();
const stage = new Stage(ask, palette, place.views);
const timeline = new Timeline();
const keepPlace = placeKeeper(() => ({
  ...place,
  select: list.selected,
  filter: inputById("filter").value,
  folders: [...list.toggled],
  views: stage.savedViews(),
}));

const allRows = () => list.groups.flatMap(({ rows }) => rows);
const currentRun = () => {
  const runs = list.groups.filter(({ kind }) => kind === "run" || kind === "hunt");
  return runs.find(({ rows }) => rows.some(({ key }) => key === list.selected)) ?? runs.at(-1);
};

function showSelection() {
  isSelectionPending = false;
  const against = allRows().find(({ key }) => key === list.selected)?.reference;
  stage.show(list.selected, { against, is_against_previous: stage.subject.is_against_previous && !against });
}

/** @param {string} key Empty for nothing. */
function select(key) {
  list.select(key);
  timeline.show(currentRun(), key);
  keepPlace();
  if (!stage.isFrozen && state.state !== "busy") return showSelection();
  isSelectionPending = key !== stage.subject.key;
  const when = state.state === "gone" ? "cannot be read without the server" : "is shown at the next stop";
  showHint(isSelectionPending && key !== "" ? `${key} ${when}` : "");
}

/** Until the user chooses: the finding or the first bad tensor, or else the first. */
function chooseForUser() {
  if (place.isChosen) return;
  const rows = allRows().filter((row) => row.health && !row.health.error);
  const run = currentRun();
  const kept = allRows().find((row) => row.key === list.selected && !row.error && !row.health?.error);
  const row =
    rows.find(({ is_at_stop, is_finding }) => is_at_stop && is_finding) ??
    (run && firstBad(run)?.row) ??
    (kept && (!kept.health || isBad(kept)) ? kept : rows.find(isBad)) ??
    kept ??
    rows[0];
  if (row && row.key !== list.selected) select(row.key);
}

function showList() {
  const known = new Set(listed?.flatMap(({ rows }) => rows.map(({ key }) => key)));
  const before = new Map(list.groups.find(({ kind }) => kind === "added")?.rows.map((row) => [row.key, row]));
  const rows = place.added
    .filter((key) => !known.has(key))
    .map((key) => before.get(key) ?? { name: key, key });
  list.groups = [{ kind: "added", title: "Added", rows, remarks: [], unchecked: [] }, ...(listed ?? [])];
  showProgress();
}

function showProgress() {
  list.update();
  timeline.show(currentRun(), list.selected);
  chooseForUser();
}

const surveying = new Task(
  async (signal) => {
    if (!listed) {
      const isFirst = list.groups.length === 0;
      listed = (await ask("list", {}, signal)).groups;
      list.groups = [];
      byId("rows").classList.remove("outdated");
      showList();
      // Its partner is known only now, or has changed with its file.
      const row = allRows().find(({ key }) => key === list.selected);
      if (row && !stage.view.reference && row.reference !== stage.subject.against) select(row.key);
      else if (isFirst) list.select(list.selected);
      if (!byId("modes").contains(document.activeElement)) showControls(stage);
    }
    await survey(ask, palette, list, showProgress, signal);
  },
  ({ message, wayOut }) => {
    listed = list.groups = [];
    list.update();
    notice(byId("list-notice"), "error", message, wayOut);
  },
);

/** @param {string} key */
function add(key) {
  place.isChosen = true;
  if (!place.added.includes(key)) place.added.push(key);
  if (listed) showList();
}

/** What a command or a hunt has asked to see since the last moment. @param {State} next */
function followDebugger({ subject, finding = 0 }) {
  const isOfHunt = (/** @type {Group} */ { kind, rows }) =>
    kind === "hunt" && rows.some(({ key }) => key === list.selected);
  if (finding !== 0 && finding !== place.finding) {
    place.finding = finding;
    if (list.groups.some(isOfHunt)) place.isChosen = false;
  }
  if (!subject || subject.number === place.command) return;
  place.command = subject.number;
  place.isChosen = false;
  if (subject.key === "") return;
  add(subject.key);
  stage.viewOf(subject.key).reference = subject.against ? { against: subject.against } : null;
  list.select(subject.key);
  isSelectionPending = true;
}

/** @param {State} next */
function follow(next) {
  state = next;
  showState(next);
  if (next.state === "busy") return;
  if (next.state === "running" || next.state === "gone") {
    if (stage.isFrozen) return;
    surveying.stop();
    return stage.freeze(true);
  }
  if (next.moment !== moment || stage.isFrozen) {
    moment = next.moment ?? 0;
    surveying.stop();
    stage.freeze(false);
    listed = null;
    byId("rows").classList.add("outdated");
    followDebugger(next);
    if (!isSelectionPending) stage.reload();
  }
  if (isSelectionPending) select(list.selected);
}

/** @param {Row} row */
function choose({ key }) {
  place.isChosen = true;
  if (key !== list.selected) select(key);
}

list.onSelect = timeline.onSelect = choose;
list.onScroll = () => {
  keepPlace();
  if (listed && !stage.isLoading && !stage.isFrozen) surveying.request();
};
list.onRemove = ({ key }) => {
  place.added = place.added.filter((other) => other !== key);
  if (key === list.selected) {
    place.isChosen = false;
    select("");
  }
  if (listed) showList();
};
stage.onChange = keepPlace;
// The selected tensor's picture comes before the list's scans.
stage.onShown = () => surveying.request();
stage.choices = () => {
  const rows = allRows().filter(({ key }) => key !== list.selected);
  const own = allRows().find(({ key }) => key === list.selected)?.reference;
  return {
    references: [
      ...(own ? [own] : []),
      ...rows
        .filter((row) => row.has_values !== false)
        .slice(0, MOST_CHOICES)
        .map(({ key }) => key),
    ],
    hasPrevious: state.state !== "files" && state.state !== "report",
    mayType: state.state !== "report",
  };
};
for (const type of ["pointerdown", "wheel", "input"])
  document.querySelector("main")?.addEventListener(type, () => (place.isChosen ||= stage.hasPicture()), true);
addEventListener("keydown", () => (place.isChosen ||= stage.hasPicture()), true);
byId("add").onkeydown = (event) => {
  const key = inputById("add").value.trim();
  if (event.key !== "Enter" || key === "") return;
  inputById("add").value = "";
  add(key);
  select(key);
  byId("stage").focus();
};

function repaint() {
  stage.draw();
  timeline.draw();
}
const onTheme = () => {
  switchTheme(place.look);
  repaint();
};
byId("theme").onclick = onTheme;
matchMedia("(prefers-color-scheme: dark)").onchange = repaint;
const readAgain = () => {
  [outdated, rereadsFiles] = [moment, true];
};
bindKeys(list, stage, { readAgain, switchTheme: onTheme });

if (place.look.theme) document.documentElement.dataset.theme = place.look.theme;
bindPanes(place.look, keepPlace);
inputById("filter").value = place.filter;
list.toggled = new Set(place.folders);
list.selected = place.select;
isSelectionPending = true;

do {
  try {
    const request = { outdated, rereads_files: rereadsFiles };
    rereadsFiles = false;
    follow(await ask("state", request));
  } catch (error) {
    if (error instanceof Gone) follow({ state: "gone" });
    else reportError(error);
  }
  await new Promise((resolve) => setTimeout(resolve, state.state === "gone" ? 10 * POLL_MS : POLL_MS));
} while (state.state !== "report");
