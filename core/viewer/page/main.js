// Keeps the list, the timeline and the tensor's pane in step with each other, and with the debugger.

/** @import { Group, Row, State } from "./types.js" */
import { bindAppearance } from "./appearance.js";
import { pollState, query } from "./backend.js";
import { showControls } from "./controls.js";
import { byId, inputById, notice } from "./dom.js";
import { showFinding } from "./finding.js";
import { showState } from "./header.js";
import { bindKeys } from "./keys.js";
import { List } from "./list.js";
import { showHint } from "./readout.js";
import { loadRows } from "./row_loader.js";
import { defaultRow } from "./rows.js";
import { Scale } from "./scale.js";
import { Task } from "./task.js";
import { TensorPane } from "./tensor_pane.js";
import { Timeline } from "./timeline.js";
import { readUrlState, urlWriter } from "./url_state.js";
import { RecentViews } from "./view.js";

const MOST_CHOICES = 200;

/** @type {State["state"]} */
let state = "busy";
/** Whether the pane has yet to show the row that the list has selected. */
let isSelectionPending = true;
/** Null until the list of this state has come. @type {Group[] | null} */
let listed = null;

Scale.palette = await query("palette", {});
const url = readUrlState();
const views = new RecentViews(url.views);
const list = new List(url);
const pane = new TensorPane();
const { plot } = pane;
const timeline = new Timeline(choose);
const saveUrl = urlWriter(() => ({ ...url, ...list.saved(), views: views.saved() }));

const allRows = () => list.groups.flatMap(({ rows }) => rows);
const isSelected = (/** @type {Row} */ { key }) => key === list.selected;
const currentRun = () => {
  const runs = list.groups.filter(({ kind }) => kind === "run" || kind === "hunt");
  return runs.find(({ rows }) => rows.some(isSelected)) ?? runs.at(-1);
};

/** @param {string} key Empty for nothing. */
function select(key) {
  list.select(key);
  timeline.show(currentRun(), key);
  saveUrl();
  if (state === "hunt") return;
  const canRead = !plot.isFrozen && state !== "busy";
  isSelectionPending = !canRead && key !== plot.subject.key;
  if (canRead) {
    const against = allRows().find(isSelected)?.reference;
    pane.show(views.use(key), { against, is_against_previous: plot.subject.is_against_previous && !against });
  } else {
    const when = state === "gone" ? "cannot be read without the server" : "is shown at the next stop";
    showHint(isSelectionPending && key !== "" ? `${key} ${when}` : "");
  }
}

/** @param {Row} row */
function choose(row) {
  url.isChosen = true;
  if (!isSelected(row)) select(row.key);
}

function showList() {
  if (!listed) return;
  const known = new Set(listed.flatMap(({ rows }) => rows.map(({ key }) => key)));
  const before = new Map(list.groups.find(({ kind }) => kind === "added")?.rows.map((row) => [row.key, row]));
  const rows = url.added.filter((key) => !known.has(key)).map((key) => before.get(key) ?? { name: key, key });
  list.groups = [{ kind: "added", title: "Added", rows, remarks: [], unchecked: [] }, ...listed];
  showProgress();
}

function showProgress() {
  list.update();
  showFinding(list.groups.find(({ finding }) => finding)?.finding, state === "hunt");
  timeline.show(currentRun(), list.selected);
  const row = !url.isChosen && defaultRow(allRows(), currentRun(), list.selected);
  if (row && !isSelected(row)) select(row.key);
}

const listing = new Task(
  async (signal) => {
    if (!listed) {
      const isFirst = list.groups.length === 0;
      listed = (await query("list", {}, signal)).groups;
      list.groups = [];
      byId("rows").classList.remove("outdated");
      showList();
      // Its partner is known only now, or has changed with its file.
      const row = allRows().find(isSelected);
      if (row && !plot.view.reference && row.reference !== plot.subject.against) select(row.key);
      else if (isFirst) list.select(list.selected);
      if (!byId("modes").contains(document.activeElement)) showControls(pane);
    }
    await loadRows(list, showProgress, signal);
  },
  ({ message, wayOut }) => {
    listed = list.groups = [];
    list.update();
    notice(byId("list-notice"), "error", message, wayOut);
  },
);

/** @param {string} key */
function add(key) {
  url.isChosen = true;
  if (!url.added.includes(key)) url.added.push(key);
  showList();
}

/** What a command or a hunt has asked to see since the last state. @param {State} next */
function followDebugger({ subject, finding = 0 }) {
  if (finding !== 0 && finding !== url.finding) {
    url.finding = finding;
    if (list.groups.some(({ kind, rows }) => kind === "hunt" && rows.some(isSelected))) url.isChosen = false;
  }
  if (!subject || subject.number === url.command) return;
  url.command = subject.number;
  url.isChosen = false;
  if (subject.key === "") return;
  add(subject.key);
  views.use(subject.key).reference = subject.against ? { against: subject.against } : null;
  list.select(subject.key);
  isSelectionPending = true;
}

/** @param {State} next @param {boolean} hasChanged */
function follow(next, hasChanged) {
  state = next.state;
  showState(next);
  if (state === "busy") return;
  if (state === "hunt") return listing.request();
  if (state === "running" || state === "gone") {
    if (plot.isFrozen) return;
    listing.stop();
    return pane.freeze(true);
  }
  if (hasChanged || plot.isFrozen) {
    listing.stop();
    pane.freeze(false);
    listed = null;
    byId("rows").classList.add("outdated");
    followDebugger(next);
    if (!isSelectionPending) pane.reload();
  }
  if (isSelectionPending) select(list.selected);
}

list.onSelect = choose;
list.onScroll = () => {
  saveUrl();
  if (listed && !pane.isLoading && !plot.isFrozen) listing.request();
};
list.onRemove = (row) => {
  url.added = url.added.filter((key) => key !== row.key);
  if (isSelected(row)) {
    url.isChosen = false;
    select("");
  }
  showList();
};
plot.onDraw = saveUrl;
// The selected tensor's picture comes before the list's scans.
pane.onShown = () => listing.request();
pane.choices = () => {
  const own = allRows().find(isSelected)?.reference;
  const others = allRows().filter((row) => !isSelected(row) && row.has_values !== false);
  return {
    references: [...(own ? [own] : []), ...others.slice(0, MOST_CHOICES).map(({ key }) => key)],
    hasPrevious: state !== "files" && state !== "report",
    mayType: state !== "report",
  };
};
const keepSelection = () => (url.isChosen ||= plot.figures.length > 0);
for (const type of ["pointerdown", "wheel", "input"])
  document.querySelector("main")?.addEventListener(type, keepSelection, true);
addEventListener("keydown", keepSelection, true);
byId("add").onkeydown = (event) => {
  const key = inputById("add").value.trim();
  if (event.key !== "Enter" || key === "") return;
  inputById("add").value = "";
  add(key);
  select(key);
  byId("stage").focus();
};
bindKeys(list, pane);
bindAppearance(url.appearance, saveUrl, () => [plot, timeline].forEach((drawing) => drawing.draw()));
await pollState(follow);
