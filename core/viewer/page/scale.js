/** @import { Color, Pair, Palette } from "./types.js" */
/** @import { Figure } from "./figure.js" */
import { canvasOf, imageOf } from "./canvas.js";
import { span } from "./dom.js";
import { tickText } from "./numbers.js";

/** Which colour stands for which value. A range about 0 has 0 in the middle of its palette. */
export class Scale {
  /** The backend's. @type {Palette} */
  static palette;

  /** @param {Pair} range @param {number} [digits] Of its ends. Without, they are shown in full. */
  constructor(range, digits) {
    const { palette } = Scale;
    this.range = range;
    this.digits = digits;
    this.low = range[0];
    this.high = range[1];
    this.isDiverging = range[0] < 0 && range[1] > 0;
    this.ramp = this.isDiverging ? palette.diverging : palette.sequential;
    if (range.every((end) => end === 0)) this.ramp = [palette.diverging[palette.diverging.length >> 1]];
  }

  /** Null for a finite value. @param {number} value */
  special(value) {
    if (Number.isFinite(value)) return null;
    return Number.isNaN(value) ? Scale.palette.nan : value > 0 ? Scale.palette.posinf : Scale.palette.neginf;
  }

  /** From 0 at the low end to 1 at the high one. @param {number} value */
  fraction(value) {
    const { low, high } = this;
    if (low === high) return 0;
    // Halves of the greatest numbers do not overflow, but those of the least would vanish.
    const unit = Number.isFinite(high - low) ? 1 : 2;
    return (value / unit - low / unit) / (high / unit - low / unit);
  }

  /** @param {number} value */
  color(value) {
    const { low, high } = this;
    if (!(value >= low && value <= high))
      return this.special(value) ?? (value > high ? Scale.palette.above : Scale.palette.below);
    const fraction = this.isDiverging ? 0.5 + value / (value < 0 ? -low : high) / 2 : this.fraction(value);
    return this.ramp[Math.round(fraction * (this.ramp.length - 1))];
  }

  /** As the legend has it, to start a fixed scale from. @returns {Pair} */
  roundedRange() {
    const [low, high] = this.range.map((end) => Number(end.toPrecision(this.digits)));
    return [low, low < high ? high : low + 1];
  }

  /** The key to those values' colours. @param {number[]} values @param {boolean} hasRamp */
  legend(values, hasRamp) {
    const [{ low, high }, { palette }] = [this, Scale];
    /** @param {Color} color @param {string} label @param {(value: number) => boolean} test */
    const key = (color, label, test) => values.some(test) && span("key", canvasOf(imageOf([color])), label);
    const ends = this.range.map((end) => span("end", tickText(end, this.digits)));
    const ramp = canvasOf(imageOf(low === high ? [this.ramp[0]] : this.ramp), "ramp");
    return [
      hasRamp && values.some(Number.isFinite) && span("key code", ends[0], ramp, ends[1]),
      key(palette.nan, "NaN", Number.isNaN),
      key(palette.posinf, "+Inf", (value) => value === Infinity),
      key(palette.neginf, "-Inf", (value) => value === -Infinity),
      hasRamp && key(palette.below, "below", (value) => value < low && value > -Infinity),
      hasRamp && key(palette.above, "above", (value) => value > high && value < Infinity),
    ];
  }
}

/** The one that a tensor and its reference share, and the error's. @param {Figure[]} figures */
export function automaticScales(figures) {
  /** @param {Figure[]} sharing @returns {Pair} */
  const rangeOf = (sharing) => {
    const last = sharing.at(-1)?.overview;
    if (last?.mode === "image" && sharing[0].description?.dtype === "uint8") return [0, 255];
    if (last?.mode !== "line") return last?.scale?.range ?? [0, 0];
    // A line cuts nothing off.
    const ends = sharing.flatMap(({ overview }) => overview?.ends ?? []);
    const [low, high] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 0];
    const margin = low === high ? Math.abs(low) || 1 : 0;
    return [Math.max(low - margin, -Number.MAX_VALUE), Math.min(high + margin, Number.MAX_VALUE)];
  };
  const [compared, [low, high]] = [figures.slice(0, 2), rangeOf(figures.slice(2))];
  const reach = Math.max(-low, high);
  return [
    new Scale(rangeOf(compared), compared.at(-1)?.overview?.scale?.digits),
    new Scale([-reach, reach], 4),
  ];
}
