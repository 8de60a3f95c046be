import type { SliderRange } from "../store/document.ts";

export const MAX_POINTS = 1000;

/** Evenly spaced, or in equal ratios, with both ends. Whole numbers appear once each. */
export function sweepPoints(
  { min, max, log }: SliderRange,
  count: number,
  whole: boolean,
): number[] {
  const points = Array.from({ length: count }, (_, i) => {
    const t = i / (count - 1);
    const value = log && min > 0 && max > 0 ? min * (max / min) ** t : min + (max - min) * t;
    // Fourteen digits give 0.3 where the sum gave 0.30000000000000004.
    return whole ? Math.round(value) : Number(value.toPrecision(14));
  });
  return [...new Set(points)];
}
