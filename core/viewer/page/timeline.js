/** @import { Group, Row } from "./types.js" */
import { tickText } from "./colors.js";
import { byId, clamp, fillLine, freshContext, inks } from "./dom.js";
import { isUnchecked } from "./outline.js";

const [LEFT, RIGHT] = [54, 16];
const BEST_SNR = 150;

/** Logarithmic on both sides of 0. @param {number} value */
const squash = (value) => Math.sign(value) * Math.log10(1 + Math.abs(value));

/** A hunt knows which values are meant, such as a mask's. A trace does not. @param {Group} run */
export function firstBad({ kind, rows }) {
  /** @type {[string, (row: Row) => unknown][]} */
  const tests = [
    ["First finding", (row) => row.is_finding],
    ["First difference", (row) => row.health?.difference?.result === "differs"],
    ["First NaN", (row) => row.health?.nan],
    ["First infinity", (row) => kind === "run" && row.health?.inf],
  ];
  for (const [label, test] of tests) {
    const row = rows.find(test);
    if (row) return { label, row };
  }
  return null;
}

/** The operations of a run from left to right, with the range of each output and its error. */
export class Timeline {
  /** @type {(row: Row) => void} */
  onSelect = () => {};

  /** @type {Group | undefined} */
  #run;
  #selected = "";
  #canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));

  constructor() {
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
    byId("run").hidden = !run;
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
      ? [row.name, range_text, difference?.result, difference?.text]
      : [`${this.#run?.rows.length} outputs`];
    fillLine(byId("run-text"), facts.filter(Boolean).join(" · "));
  }

  draw() {
    if (!this.#run) return;
    const { rows } = this.#run;
    const context = freshContext(this.#canvas);
    const ink = inks();
    const pitch = this.#pitch();
    const width = Math.max(pitch * 0.6, 1);
    const hasErrors = rows.some((row) => row.reference);
    const [top, bottom] = [12, hasErrors ? 76 : 124];
    const [errorTop, errorBottom] = [90, 124];
    const low = rows.reduce((least, { health }) => Math.min(least, health?.range?.[0] ?? 0), 0);
    const high = rows.reduce((most, { health }) => Math.max(most, health?.range?.[1] ?? 0), 0);
    const yOf = (/** @type {number} */ value) =>
      bottom - ((bottom - top) * (squash(value) - squash(low))) / (squash(high) - squash(low) || 1);
    /** @param {number} i @param {number} from @param {number} to @param {string} color */
    const bar = (i, from, to, color) => {
      context.fillStyle = color;
      context.fillRect(LEFT + (i + 0.5) * pitch - width / 2, from, width, Math.max(to - from, 1.5));
    };
    /** @param {number} y @param {string} label */
    const rule = (y, label) => {
      context.fillStyle = ink.line;
      context.fillRect(LEFT, Math.round(y), this.#canvas.clientWidth - LEFT - RIGHT, 1);
      Object.assign(context, { fillStyle: ink.faint, textAlign: "right", textBaseline: "middle" });
      context.fillText(label, LEFT - 5, y, LEFT - 8);
    };
    for (const value of [low, high]) rule(yOf(value), tickText(value, 3));
    rule(yOf(0), yOf(0) - top > 10 && bottom - yOf(0) > 10 ? "0" : "");
    if (hasErrors) {
      rule(errorTop, "0 dB");
      rule(errorBottom, `${BEST_SNR} dB`);
    }

    const selected = rows.findIndex(({ key }) => key === this.#selected);
    context.globalAlpha = 0.2;
    context.fillStyle = ink.accent;
    if (selected >= 0)
      context.fillRect(
        LEFT + (selected + 0.5) * pitch - Math.max(pitch, 4) / 2,
        0,
        Math.max(pitch, 4),
        errorBottom + 4,
      );
    context.globalAlpha = 1;

    // What is bad comes last, so that no neighbour covers it.
    for (const drawsBad of [false, true]) {
      rows.forEach(({ health }, i) => {
        const { range, is_bad = false, nan, difference } = health ?? {};
        const color = nan ? ink.bad : is_bad ? ink.warn : ink.accent;
        if (is_bad === drawsBad && range) bar(i, yOf(range[1]), yOf(range[0]), color);
        if (is_bad && drawsBad) bar(i, 6, 9, color);
        const differs = difference?.result === "differs";
        if (!difference || differs !== drawsBad || difference.result === "not compared") return;
        const snr = clamp(difference.snr ?? (differs ? 0 : BEST_SNR), 0, BEST_SNR);
        bar(
          i,
          errorTop + ((errorBottom - errorTop) * snr) / BEST_SNR,
          errorBottom,
          differs ? ink.bad : ink.faint,
        );
      });
    }
    const first = firstBad(this.#run);
    if (!first) return;
    const x = LEFT + (rows.indexOf(first.row) + 0.5) * pitch;
    context.fillStyle = ink.bad;
    context.fill(new Path2D(`M${x - 5} 0h10l-5 6z`));
    context.fillRect(x - 0.5, 0, 1, errorBottom);
  }
}
