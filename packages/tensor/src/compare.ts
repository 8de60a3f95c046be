import { type DType, DTYPES, realPart } from "./dtype.ts";
import { describeElement, formatElement, formatTensorType } from "./format.ts";
import { contiguous, elementCount, type Tensor } from "./tensor.ts";

/** As in NumPy: floats agree when `|actual - expected| <= atol + rtol * |expected|`. */
export interface Tolerance {
  readonly rtol: number;
  readonly atol: number;
}

export interface Comparison {
  readonly equal: boolean;
  /** What differs, naming the worst element; empty when equal. */
  readonly message: string;
  readonly mismatches: number;
  readonly maxAbsoluteError: number;
  /** Over the elements whose expected value is not zero. */
  readonly maxRelativeError: number;
}

/** What two correct runs may differ by when they sum in different orders. */
export function defaultTolerance(dtype: DType): Tolerance {
  const { kind, minifloat } = DTYPES[realPart(dtype)];
  if (kind !== "float") return { rtol: 0, atol: 0 };
  const rtol = minifloat
    ? 2 ** (1 - minifloat.mantissaBits)
    : realPart(dtype) === "f32"
      ? 1e-4
      : 1e-9;
  return { rtol, atol: rtol / 10 };
}

function distance(a: number | bigint, b: number | bigint): number {
  if (a === b || Object.is(a, b)) return 0;
  const difference = Math.abs(Number((a as number) - (b as number)));
  return Number.isNaN(difference) ? Infinity : difference;
}

/** Types and shapes must match and integers be equal. NaN agrees with NaN alone. */
export function compareTensors(
  actual: Tensor,
  expected: Tensor,
  /** `atol` may have an entry for each element. */
  tolerance: { rtol: number; atol: number | Float64Array } = defaultTolerance(expected.dtype),
): Comparison {
  const count = elementCount(expected.shape);
  if (formatTensorType(actual) !== formatTensorType(expected)) {
    return {
      equal: false,
      message: `got ${formatTensorType(actual)}, expected ${formatTensorType(expected)}`,
      mismatches: count,
      maxAbsoluteError: Infinity,
      maxRelativeError: Infinity,
    };
  }
  const { kind, lanes } = DTYPES[expected.dtype];
  const { rtol, atol } = kind === "float" || kind === "complex" ? tolerance : { rtol: 0, atol: 0 };
  const got = contiguous(actual).data;
  const want = contiguous(expected).data;
  let mismatches = 0;
  let maxAbsoluteError = 0;
  let maxRelativeError = 0;
  let worst = { at: 0, error: 0 };
  for (let i = 0; i < count; i++) {
    let error = distance(got[i * lanes], want[i * lanes]);
    let size = Math.abs(Number(want[i * lanes]));
    if (lanes === 2) {
      error = Math.hypot(error, distance(got[2 * i + 1], want[2 * i + 1]));
      size = Math.hypot(size, Number(want[2 * i + 1]));
    }
    if (error === 0) continue;
    maxAbsoluteError = Math.max(maxAbsoluteError, error);
    if (size !== 0) {
      maxRelativeError = Math.max(maxRelativeError, size < Infinity ? error / size : Infinity);
    }
    if (size < Infinity && error <= (typeof atol === "number" ? atol : atol[i]) + rtol * size)
      continue;
    mismatches++;
    if (error > worst.error) worst = { at: i, error };
  }
  const message =
    mismatches === 0
      ? ""
      : `${mismatches} of ${count} values differ; the worst is ${describeElement(actual, worst.at)}, expected ${formatElement(expected, worst.at)}`;
  return { equal: mismatches === 0, message, mismatches, maxAbsoluteError, maxRelativeError };
}
