import { type DType, DTYPES, integerRange, isWideInteger } from "./dtype.ts";
import { InputError } from "./errors.ts";
import { describeElement } from "./format.ts";
import { roundMinifloat } from "./minifloat.ts";
import { contiguous, elementCount, type Tensor, zeros } from "./tensor.ts";

export interface Conversion {
  readonly tensor: Tensor;
  /** Set when values were rounded. It must reach the user. */
  readonly note?: string | undefined;
}

function toIntegers(source: Tensor, dtype: DType): Tensor {
  const result = zeros(dtype, source.shape);
  const { lanes } = DTYPES[source.dtype];
  const [least, greatest] = integerRange(dtype);
  const wide = isWideInteger(dtype);
  for (let i = 0; i < result.data.length; i++) {
    const value = source.data[i * lanes];
    const whole = typeof value === "bigint" || Number.isInteger(value);
    if (!whole || value < least || value > greatest) {
      throw new InputError(
        `${describeElement(source, i)} does not fit ${dtype}, which holds whole numbers from ${least} to ${greatest}.`,
      );
    }
    result.data[i] = wide ? BigInt(value) : Number(value);
  }
  return result;
}

function toFloats(source: Tensor, dtype: DType): Conversion {
  const tensor = zeros(dtype, source.shape);
  const { lanes, minifloat } = DTYPES[dtype];
  const sourceLanes = DTYPES[source.dtype].lanes;
  // A format without infinities saturates, which is as much a loss as an overflow.
  const ceiling = minifloat?.specials === "finite" ? roundMinifloat(minifloat, Infinity) : Infinity;
  const count = elementCount(source.shape);
  let rounded = 0;
  let worst = 0;
  for (let i = 0; i < count; i++) {
    let changed = false;
    for (let lane = 0; lane < Math.min(lanes, sourceLanes); lane++) {
      const exact = source.data[i * sourceLanes + lane];
      const value = Number(exact);
      tensor.data[i * lanes + lane] = minifloat ? roundMinifloat(minifloat, value) : value;
      const kept = Number(tensor.data[i * lanes + lane]);
      const same = kept === value || Object.is(kept, value);
      if (same && (typeof exact === "number" || BigInt(kept) === exact)) continue;
      if (!Number.isFinite(kept) || !(Math.abs(value) <= ceiling)) {
        throw new InputError(
          `${describeElement(source, i)} is outside the range of ${dtype}. Rescale the values.`,
        );
      }
      const error = typeof exact === "bigint" ? Number(BigInt(kept) - exact) : kept - exact;
      worst = Math.max(worst, Math.abs(error / value));
      changed = true;
    }
    if (changed) rounded++;
  }
  if (rounded === 0) return { tensor };
  const how = worst === 1 ? "some to zero" : `by a relative ${worst.toExponential(1)} at most`;
  return { tensor, note: `${rounded} of ${count} values were rounded to ${dtype}, ${how}.` };
}

/**
 * The same values in another element type. Rounding a float is reported in `note`. Any other loss
 * (a fraction, an overflow, an imaginary part) is an InputError that names the element.
 */
export function convertExactly(tensor: Tensor, dtype: DType): Conversion {
  if (tensor.dtype === dtype) return { tensor };
  const source = contiguous(tensor);
  const { kind } = DTYPES[dtype];
  if (DTYPES[source.dtype].kind === "complex" && kind !== "complex") {
    const at = source.data.findIndex((part, i) => i % 2 === 1 && part !== 0);
    if (at >= 0) {
      throw new InputError(
        `${describeElement(source, (at - 1) / 2)} has an imaginary part, which ${dtype} cannot hold.`,
      );
    }
  }
  if (kind === "float" || kind === "complex") return toFloats(source, dtype);
  return { tensor: toIntegers(source, dtype) };
}
