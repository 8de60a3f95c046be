import { DTYPES } from "./dtype.ts";
import { contiguous, elementCount, type Tensor } from "./tensor.ts";

/** The last four are over the finite elements, and NaN when there are none. */
export interface Statistics {
  readonly count: number;
  readonly nans: number;
  readonly infinities: number;
  readonly min: number;
  readonly max: number;
  readonly mean: number;
  /** The population standard deviation, as numpy.std gives it. */
  readonly std: number;
}

/** Complex elements count by their magnitude. */
export function statistics(tensor: Tensor): Statistics {
  const { data } = contiguous(tensor);
  const count = elementCount(tensor.shape);
  const at =
    DTYPES[tensor.dtype].lanes === 2
      ? (i: number) => Math.hypot(Number(data[2 * i]), Number(data[2 * i + 1]))
      : (i: number) => Number(data[i]);
  let nans = 0;
  let infinities = 0;
  let min = Infinity;
  let max = -Infinity;
  for (let i = 0; i < count; i++) {
    const value = at(i);
    if (Number.isFinite(value)) {
      min = Math.min(min, value);
      max = Math.max(max, value);
    } else if (Number.isNaN(value)) nans++;
    else infinities++;
  }
  if (min > max) return { count, nans, infinities, min: NaN, max: NaN, mean: NaN, std: NaN };
  // Welford's method, in units of a power of two that keep the squares within range.
  const unit = 2 ** Math.min(Math.ceil(Math.log2(Math.max(-min, max) || 1)), 1023);
  let seen = 0;
  let mean = 0;
  let squares = 0;
  for (let i = 0; i < count; i++) {
    const value = at(i) / unit;
    if (!Number.isFinite(value)) continue;
    const step = value - mean;
    mean += step / ++seen;
    squares += step * (value - mean);
  }
  const std = Math.sqrt(squares / seen) * unit;
  return { count, nans, infinities, min, max, mean: mean * unit, std };
}
