// Follows the debugger's state, and keeps the list, the timeline and the stage in step with it.

/** @import { Group, Row, State, Subject } from "./types.js" */
import { showControls } from "./controls.js";
import { byId, inputById, notice } from "./dom.js";
import { showState, switchTheme } from "./header.js";
import { showNotice } from "./inspector.js";
import { bindKeys } from "./keys.js";
import { List } from "./list.js";
import { isBad } from "./outline.js";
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
let subjectNumber = 0;
/** The last moment that is known to be over. */
let outdated = 0;
/** False while the page's own choice stands. */
let hasChosen = false;
/** The operands that the user has typed. @type {string[]} */
let added = [];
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
const stage = new Stage(ask, palette);
const timeline = new Timeline();

const allRows = () => list.groups.flatMap(({ rows }) => rows);
const currentRun = () => {
  const runs = list.groups.filter(({ kind }) => kind === "run" || kind === "hunt");
  return runs.find(({ rows }) => rows.some(({ key }) => key === list.selected)) ?? runs.at(-1);
};

/** @param {Subject} subject */
function select(subject) {
  stage.show(subject);
  list.select(subject.key);
  timeline.show(currentRun(), subject.key);
}

/** @param {Row} row */
function selectRow({ key, reference }) {
  if (key === list.selected) return;
  select({ key, against: reference, is_against_previous: stage.subject.is_against_previous && !reference });
}

/** Until the user chooses: the first bad tensor, or else the first. */
function chooseForUser() {
  if (hasChosen) return;
  const rows = allRows().filter((row) => row.health && !row.health.error);
  const run = currentRun();
  const kept = rows.find(({ key }) => key === list.selected);
  const row =
    (run && firstBad(run)?.row) ?? (kept && isBad(kept) ? kept : rows.find(isBad)) ?? kept ?? rows[0];
  if (row) selectRow(row);
}

function showList() {
  const known = new Set(listed?.flatMap(({ rows }) => rows.map(({ key }) => key)));
  const before = new Map(list.groups.find(({ kind }) => kind === "added")?.rows.map((row) => [row.key, row]));
  const rows = added.filter((key) => !known.has(key)).map((key) => before.get(key) ?? { name: key, key });
  list.groups = [{ kind: "added", title: "Added", rows, remarks: [] }, ...(listed ?? [])];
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
      listed = (await ask("list", {}, signal)).groups;
      list.groups = [];
      byId("rows").classList.remove("outdated");
      showList();
      if (!byId("controls").contains(document.activeElement)) showControls(stage);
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
  hasChosen = true;
  if (!added.includes(key)) added.push(key);
  if (listed) showList();
}

/** @param {State} next */
function follow(next) {
  state = next;
  showState(next);
  if (next.moment === undefined || next.moment === moment) return;
  moment = next.moment;
  surveying.stop();
  if (next.state === "running") return stage.pause();
  listed = null;
  byId("rows").classList.add("outdated");
  const { number = 0, key = "", against = "" } = next.subject ?? {};
  if (number !== subjectNumber) hasChosen = false;
  if (number !== subjectNumber && key) {
    add(key);
    select({ key, against: against || undefined });
  } else {
    stage.reload();
  }
  subjectNumber = number;
}

/** @param {Row} row */
function choose(row) {
  hasChosen = true;
  selectRow(row);
}

list.onSelect = timeline.onSelect = choose;
list.onScroll = () => listed && !stage.isLoading && surveying.request();
list.onRemove = ({ key }) => {
  added = added.filter((other) => other !== key);
  showList();
};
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
for (const type of ["pointerdown", "keydown", "wheel"])
  byId("stage").addEventListener(type, () => (hasChosen = true));
for (const id of ["controls", "axes"]) byId(id).onclick = () => (hasChosen = true);
byId("add").onkeydown = (event) => {
  const key = inputById("add").value.trim();
  if (event.key !== "Enter" || key === "") return;
  inputById("add").value = "";
  select({ key });
  add(key);
  list.select(key);
  byId("stage").focus();
};

function repaint() {
  stage.draw();
  timeline.draw();
}
const onTheme = () => {
  switchTheme();
  repaint();
};
byId("theme").onclick = onTheme;
matchMedia("(prefers-color-scheme: dark)").onchange = repaint;
bindKeys(list, stage, { readAgain: () => (outdated = moment), switchTheme: onTheme });
notice(byId("stage-notice"), "empty", "No tensor is selected", "Pick one in the list.");
showNotice("statistics", "empty", "", "No statistics");

do {
  try {
    follow(await ask("state", { outdated }));
  } catch (error) {
    if (error instanceof Gone) follow({ state: "gone" });
    else reportError(error);
  }
  await new Promise((resolve) => setTimeout(resolve, state.state === "gone" ? 10 * POLL_MS : POLL_MS));
} while (state.state !== "report");
