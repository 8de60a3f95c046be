import { ticks, tickStep } from "d3-array";
import type { Interval } from "./figure.ts";

/** The least and greatest value that a scale can show; undefined when there is none. */
export function extent(
  values: ArrayLike<number>,
  log = false,
  first = 0,
  step = 1,
): Interval | undefined {
  let low = Infinity;
  let high = -Infinity;
  const floor = log ? 0 : -Infinity;
  for (let i = first; i < values.length; i += step) {
    const value = values[i];
    if (!(value > floor && value < Infinity)) continue;
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return low <= high ? [low, high] : undefined;
}

export function union(intervals: readonly (Interval | undefined)[]): Interval | undefined {
  return extent(intervals.flatMap((interval) => interval ?? []));
}

/** An interval of some width that holds `interval`, with `margin` of it to spare at each end. */
export function widen(interval: Interval | undefined, log = false, margin = 0): Interval {
  const [low, high] = interval ?? (log ? [1, 10] : [0, 1]);
  const flat = high - low <= 4 * Number.EPSILON * Math.abs(high);
  if (log) {
    const factor = flat ? 2 : 10 ** ((Math.log10(high) - Math.log10(low)) * margin);
    return [Math.max(low / factor, Number.MIN_VALUE), Math.min(high * factor, Number.MAX_VALUE)];
  }
  const spare = flat ? Math.abs(high) / 10 || 1 : high * margin - low * margin;
  return [Math.max(low - spare, -Number.MAX_VALUE), Math.min(high + spare, Number.MAX_VALUE)];
}

export interface Tick {
  readonly value: number;
  readonly label: string;
}

function label(value: number, step: number, largest: number): string {
  if (value === 0) return "0";
  const last = Math.floor(Math.log10(step) + 1e-9);
  const digits = Math.min(Math.floor(Math.log10(Math.abs(value)) + 1e-9) - last, 16);
  const text =
    largest >= 1e6 || largest < 1e-3
      ? value.toExponential(Math.max(digits, 0)).replace(/\.?0*e\+?/, "e")
      : value.toFixed(Math.min(Math.max(-last, 0), 20));
  return text.replace(/^-/, "−");
}

export function ticksOf([from, to]: Interval, log: boolean, count: number, whole = false): Tick[] {
  const [low, high] = from < to ? [from, to] : [to, from];
  if (log && high / low >= 8) {
    const powers = ticks(Math.log10(low), Math.log10(high), count).filter(Number.isInteger);
    const sparse = high / low < 200;
    const decades = sparse ? [-1, 0, 1, 2].map((k) => (powers[0] ?? 0) + k) : powers;
    const values = decades.flatMap((p) =>
      (sparse ? [1, 2, 5] : [1]).map((m) => Number(`${m}e${p}`)),
    );
    return values
      .filter((value) => value >= low && value <= high)
      .map((value) => ({ value, label: label(value, value, value) }));
  }
  // Tenths keep the width finite for values near the largest double.
  const shrink = Number.isFinite(high - low) ? 1 : 10;
  const step = tickStep(low / shrink, high / shrink, count) * shrink;
  const largest = Math.max(-low, high);
  return ticks(low / shrink, high / shrink, count)
    .map((value) => value * shrink)
    .filter((value) => !whole || Number.isInteger(value))
    .map((value) => ({ value, label: label(value, whole ? Math.max(step, 1) : step, largest) }));
}

/** Maps data to pixels. A value that it cannot show maps to something that is not finite. */
export class Scale {
  private readonly log: boolean;
  private readonly origin: number;
  private readonly factor: number;
  private readonly start: number;

  constructor([low, high]: Interval, [start, end]: Interval, log = false) {
    this.log = log;
    this.start = start;
    this.origin = this.flatten(low);
    this.factor = (end - start) / (this.flatten(high) - this.origin);
  }

  /** Halved, so that the difference of two doubles cannot overflow. */
  private flatten(value: number): number {
    return this.log ? Math.log(value) : value / 2;
  }

  at(value: number): number {
    return this.start + (this.flatten(value) - this.origin) * this.factor;
  }

  invert(pixel: number): number {
    const flat = (pixel - this.start) / this.factor + this.origin;
    return this.log ? Math.exp(flat) : flat * 2;
  }
}
