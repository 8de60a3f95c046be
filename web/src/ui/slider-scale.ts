import type { SliderRange } from "../store/document.ts";

const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

function isLog({ min, log }: SliderRange): boolean {
  return log === true && min > 0;
}

export function fractionOf(range: SliderRange, value: number): number {
  const { min, max } = range;
  const fraction = isLog(range)
    ? Math.log(value / min) / Math.log(max / min)
    : (value - min) / (max - min);
  return clamp(fraction || 0, 0, 1);
}

/** With no more digits than a position on a track can tell. */
export function valueAt(range: SliderRange, fraction: number, whole: boolean): number {
  const { min, max } = range;
  if (fraction <= 0 || fraction >= 1) return fraction <= 0 ? min : max;
  let value: number;
  if (isLog(range)) value = Number((min * (max / min) ** fraction).toPrecision(3));
  else {
    const unit = 10 ** Math.floor(Math.log10((max - min) / 100));
    value = Number((Math.round((min + (max - min) * fraction) / unit) * unit).toPrecision(15));
  }
  return clamp(whole ? Math.round(value) : value || 0, min, max);
}

/** A step is a hundredth of the track. One step of a whole number is 1. */
export function stepFrom(range: SliderRange, value: number, steps: number, whole: boolean): number {
  const next = valueAt(range, fractionOf(range, value) + steps / 100, whole);
  if (!whole || (Math.abs(steps) > 1 && next !== value)) return next;
  return clamp(value + Math.sign(steps), range.min, range.max);
}

export function including(range: SliderRange, value: number): SliderRange {
  if (!(value < range.min || value > range.max)) return range;
  return { ...range, min: Math.min(range.min, value), max: Math.max(range.max, value) };
}
