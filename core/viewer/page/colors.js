/** @import { Color, Pair, Palette } from "./types.js" */
import { canvasOf, clamp, span } from "./dom.js";

/** @param {Color} color */
export const css = (color) => `rgb(${color.join(" ")})`;

/** @param {Color} color */
export const inkOn = ([red, green, blue]) =>
  0.299 * red + 0.587 * green + 0.114 * blue > 140 ? "#111" : "#fff";

/** @param {number} width @param {Color[]} colors */
export function imageOf(width, colors) {
  return new ImageData(new Uint8ClampedArray(colors.flatMap((color) => [...color, 255])), width);
}

/** A number on a scale or an axis. Those of the tensor itself come from the backend as text. @param {number} value */
export function tickText(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  if (!Number.isFinite(rounded)) return value.toExponential(digits - 1);
  return rounded !== 0 && (Math.abs(rounded) >= 1e6 || Math.abs(rounded) < 1e-4)
    ? rounded.toExponential()
    : `${rounded}`;
}

/** As many digits as tell the ends of a range apart. @param {Pair} range */
export function digitsFor([low, high]) {
  return low === high ? 4 : clamp(Math.ceil(Math.log10(Math.max(-low, high) / (high - low))) + 3, 4, 17);
}

/** Which colour stands for which value. A range about 0 has 0 in the middle of its palette. */
export class Scale {
  /** @param {Palette} palette @param {Pair} range */
  constructor(palette, range) {
    this.palette = palette;
    this.range = range;
    this.low = range[0];
    this.high = range[1];
    this.isDiverging = range[0] < 0 && range[1] > 0;
    this.ramp = this.isDiverging ? palette.diverging : palette.sequential;
    if (range.every((end) => end === 0)) this.ramp = [palette.diverging[palette.diverging.length >> 1]];
  }

  /** Null for a finite value. @param {number} value */
  special(value) {
    if (Number.isFinite(value)) return null;
    return Number.isNaN(value) ? this.palette.nan : value > 0 ? this.palette.posinf : this.palette.neginf;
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
      return this.special(value) ?? (value > high ? this.palette.above : this.palette.below);
    const fraction = this.isDiverging ? 0.5 + value / (value < 0 ? -low : high) / 2 : this.fraction(value);
    return this.ramp[Math.round(fraction * (this.ramp.length - 1))];
  }

  /** The key to those values' colours. @param {number[]} values @param {boolean} hasRamp */
  legend(values, hasRamp) {
    const [low, high] = this.range;
    /** @param {Color} color @param {string} label @param {(value: number) => boolean} test */
    const key = (color, label, test) =>
      values.some(test) && span("key", canvasOf(imageOf(1, [color])), label);
    const ends = this.range.map((end) => span("end", tickText(end, digitsFor(this.range))));
    const ramp = low === high ? [this.ramp[0]] : this.ramp;
    return [
      hasRamp &&
        values.some(Number.isFinite) &&
        span("key code", ends[0], canvasOf(imageOf(ramp.length, ramp), "ramp"), ends[1]),
      key(this.palette.nan, "NaN", Number.isNaN),
      key(this.palette.posinf, "+Inf", (value) => value === Infinity),
      key(this.palette.neginf, "-Inf", (value) => value === -Infinity),
      hasRamp && key(this.palette.below, "below", (value) => value < low && value > -Infinity),
      hasRamp && key(this.palette.above, "above", (value) => value > high && value < Infinity),
    ];
  }
}
