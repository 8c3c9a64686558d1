/** @import { Group, Row } from "./types.js" */
import { fillBox, freshContext, themeColors } from "./canvas.js";
import { byId, fillLine } from "./dom.js";
import { clamp, tickText } from "./numbers.js";
import { differs, firstBad, isUnchecked } from "./rows.js";

const [LEFT, RIGHT] = [54, 16];
const BEST_SNR = 150;
const [MODULES_TOP, STEPS_TOP, BAND] = [130, 144, 13];

/** Logarithmic on both sides of 0. @param {number} value */
const symlog = (value) => Math.sign(value) * Math.log10(1 + Math.abs(value));

/** Each stretch of rows that agree in `labelOf`. @param {Row[]} rows @param {(row: Row) => string} labelOf */
function stretches(rows, labelOf) {
  /** @type {{start: number, end: number, row: Row}[]} */
  const all = [];
  rows.forEach((row, i) => {
    if (i > 0 && labelOf(row) === labelOf(rows[i - 1])) all[all.length - 1].end++;
    else all.push({ start: i, end: i + 1, row });
  });
  return all;
}

const stepText = (/** @type {Row} */ { step }) => (step === undefined ? "" : `step ${step}`);

/** The operations of a run from left to right, with the range of each output and its error. */
export class Timeline {
  /** @type {Group | undefined} */
  #run;
  #selected = "";
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));

  /** @param {(row: Row) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.#canvas.onpointermove = (event) => this.#describe(this.#rowAt(event));
    this.#canvas.onpointerleave = () => this.#describe();
    this.#canvas.onclick = (event) => {
      const row = this.#rowAt(event);
      if (row) this.onSelect(row);
    };
    new ResizeObserver(() => this.draw()).observe(this.#canvas);
  }

  /** @param {Group | undefined} run @param {string} selected */
  show(run, selected) {
    this.#run = run;
    this.#selected = selected;
    byId("run").hidden = !run?.rows.length && !run?.unchecked.length;
    this.#canvas.classList.toggle("grouped", !!run?.rows.some((row) => row.module || stepText(row)));
    const first = run && firstBad(run);
    Object.assign(fillLine(byId("first-bad"), first ? `${first.label}: ${first.row.name}` : ""), {
      hidden: !first,
      onclick: () => first && this.onSelect(first.row),
    });
    byId("run-unchecked").hidden = !run || (run.unchecked.length === 0 && !run.rows.some(isUnchecked));
    byId("run-unchecked").title = run?.unchecked.join("\n") ?? "";
    this.#describe();
    this.draw();
  }

  #pitch() {
    return Math.min((this.#canvas.clientWidth - LEFT - RIGHT) / (this.#run?.rows.length ?? 1), 28);
  }

  /** @param {MouseEvent} event */
  #rowAt(event) {
    return this.#run?.rows[Math.floor((event.offsetX - LEFT) / this.#pitch())];
  }

  #describe(row = this.#run?.rows.find(({ key }) => key === this.#selected)) {
    const { range_text, difference } = row?.health ?? {};
    const facts = row
      ? [
          stepText(row),
          row.module !== row.name && row.module,
          row.name,
          range_text,
          difference?.result,
          difference?.text,
        ]
      : [`${this.#run?.rows.length} outputs`];
    fillLine(byId("run-text"), facts.filter(Boolean).join(" · "));
  }

  /** Two bands below the bars. A label is left out where it has no room. @param {CanvasRenderingContext2D} context @param {Row[]} rows */
  #drawGroups(context, rows) {
    const theme = themeColors();
    const pitch = this.#pitch();
    for (const top of [MODULES_TOP, STEPS_TOP]) {
      const labelOf = top === STEPS_TOP ? stepText : (/** @type {Row} */ row) => row.module ?? "";
      for (const { start, end, row } of stretches(rows, (one) => stepText(one) + labelOf(one))) {
        const [label, left, width] = [labelOf(row), LEFT + start * pitch, (end - start) * pitch];
        if (label === "") continue;
        fillBox(context, theme.line, left, top, width - Math.min(1, width / 4), BAND);
        if (top === STEPS_TOP && start > 0 && width > 3) fillBox(context, theme.line, left - 1, 0, 1, top);
        const names = [label, label.replace(/.*[. ]/, "")];
        const text = names.find((name) => context.measureText(name).width + 4 < width) ?? "";
        Object.assign(context, { fillStyle: theme.ink, textAlign: "center", textBaseline: "middle" });
        context.fillText(text, left + width / 2, top + BAND / 2 + 1);
      }
    }
  }

  draw() {
    if (!this.#run) return;
    const { rows } = this.#run;
    const context = freshContext(this.#canvas);
    const theme = themeColors();
    const pitch = this.#pitch();
    const hasErrors = rows.some((row) => row.reference);
    const [top, bottom] = [12, hasErrors ? 76 : 124];
    const [errorTop, errorBottom] = [90, 124];
    const low = rows.reduce((least, { health }) => Math.min(least, health?.range?.[0] ?? 0), 0);
    const high = rows.reduce((most, { health }) => Math.max(most, health?.range?.[1] ?? 0), 0);
    const yOf = (/** @type {number} */ value) =>
      bottom - ((bottom - top) * (symlog(value) - symlog(low))) / (symlog(high) - symlog(low) || 1);
    const xOf = (/** @type {number} */ i) => LEFT + (i + 0.5) * pitch;
    /** @param {number} i @param {number} from @param {number} to @param {string} color */
    const bar = (i, from, to, color, width = Math.max(pitch * 0.6, 1)) =>
      fillBox(context, color, xOf(i) - width / 2, from, width, Math.max(to - from, 1.5));
    /** @param {number} y @param {string} label */
    const rule = (y, label) => {
      fillBox(context, theme.line, LEFT, Math.round(y), this.#canvas.clientWidth - LEFT - RIGHT, 1);
      Object.assign(context, { fillStyle: theme.faint, textAlign: "right", textBaseline: "middle" });
      context.fillText(label, LEFT - 5, y, LEFT - 8);
    };
    for (const value of [low, high]) rule(yOf(value), tickText(value, 3));
    rule(yOf(0), yOf(0) - top > 10 && bottom - yOf(0) > 10 ? "0" : "");
    if (hasErrors) {
      rule(errorTop, "0 dB");
      rule(errorBottom, `${BEST_SNR} dB`);
    }

    this.#drawGroups(context, rows);

    const selected = rows.findIndex(({ key }) => key === this.#selected);
    context.globalAlpha = 0.2;
    if (selected >= 0) bar(selected, 0, errorBottom + 4, theme.accent, Math.max(pitch, 4));
    context.globalAlpha = 1;

    // What is bad comes last, so that no neighbour covers it.
    for (const drawsBad of [false, true]) {
      rows.forEach((row, i) => {
        const { range, is_bad = false, nan, difference } = row.health ?? {};
        const color = nan ? theme.bad : is_bad ? theme.warn : theme.accent;
        if (is_bad === drawsBad && range) bar(i, yOf(range[1]), yOf(range[0]), color);
        if (is_bad && drawsBad) bar(i, 6, 9, color);
        if (!difference || differs(row) !== drawsBad || difference.result === "not compared") return;
        const snr = clamp(difference.snr ?? (drawsBad ? 0 : BEST_SNR), 0, BEST_SNR);
        const y = errorTop + ((errorBottom - errorTop) * snr) / BEST_SNR;
        bar(i, y, errorBottom, drawsBad ? theme.bad : theme.faint);
      });
    }
    const first = firstBad(this.#run);
    if (!first) return;
    context.fillStyle = theme.bad;
    context.fill(new Path2D(`M${xOf(rows.indexOf(first.row)) - 5} 0h10l-5 6z`));
    bar(rows.indexOf(first.row), 0, errorBottom, theme.bad, 1);
  }
}
