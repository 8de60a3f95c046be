import { type DType, DTYPES, isWideInteger, type Storage } from "./dtype.ts";
import { roundMinifloat } from "./minifloat.ts";

/**
 * A strided view of a typed array. `strides` and `offset` count elements, so a complex element
 * `i` is at `data[2 * i]` and `data[2 * i + 1]`. Strides may be zero or negative.
 * Plain data, so that it crosses to and from workers as it is.
 */
export interface Tensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly data: Storage;
  readonly strides: readonly number[];
  readonly offset: number;
}

export function elementCount(shape: readonly number[]): number {
  let count = 1;
  for (const size of shape) count *= size;
  return count;
}

export function rowMajorStrides(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

/** Wraps row-major storage without copying it. */
export function fromStorage(dtype: DType, shape: readonly number[], data: Storage): Tensor {
  return { dtype, shape, data, strides: rowMajorStrides(shape), offset: 0 };
}

export function zeros(dtype: DType, shape: readonly number[]): Tensor {
  const { storage, lanes } = DTYPES[dtype];
  return fromStorage(dtype, shape, new storage(elementCount(shape) * lanes));
}

/** Row-major values, complex ones as (real, imaginary) pairs. Floats are rounded to the type. */
export function fromValues(
  dtype: DType,
  shape: readonly number[],
  values: ArrayLike<number | bigint>,
): Tensor {
  const result = zeros(dtype, shape);
  const { data } = result;
  if (values.length !== data.length) {
    throw new RangeError(`${dtype}[${shape.join(", ")}] takes ${data.length} values`);
  }
  const { minifloat } = DTYPES[dtype];
  const wide = isWideInteger(dtype);
  for (let i = 0; i < data.length; i++) {
    if (wide) data[i] = BigInt(values[i]);
    else data[i] = minifloat ? roundMinifloat(minifloat, Number(values[i])) : Number(values[i]);
  }
  return result;
}

export function isContiguous({ shape, strides }: Tensor): boolean {
  let expected = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    if (shape[axis] !== 1 && strides[axis] !== expected) return shape.includes(0);
    expected *= shape[axis];
  }
  return true;
}

/** The same values with `data` holding exactly them, row-major. Copies only when it must. */
export function contiguous(tensor: Tensor): Tensor {
  const { dtype, shape, data, offset } = tensor;
  if (!isContiguous(tensor)) return copy(tensor);
  const { lanes } = DTYPES[dtype];
  const length = elementCount(shape) * lanes;
  if (offset === 0 && data.length === length) return tensor;
  return fromStorage(dtype, shape, data.subarray(offset * lanes, offset * lanes + length));
}

/** A row-major copy with storage of its own. */
export function copy(tensor: Tensor): Tensor {
  const result = zeros(tensor.dtype, tensor.shape);
  copyInto(result, tensor);
  return result;
}

/** Writes `source` through the view `target`, which has the same shape and element type. */
export function copyInto(target: Tensor, source: Tensor): void {
  const { shape } = source;
  if (shape.includes(0)) return;
  const { lanes } = DTYPES[source.dtype];
  // Both arrays have one type; this spares a copy of the loop for bigints.
  const to = target.data as Float64Array;
  const from = source.data as Float64Array;
  const last = shape.length - 1;
  const count = shape[last] ?? 1;
  const toStep = (target.strides[last] ?? 1) * lanes;
  const fromStep = (source.strides[last] ?? 1) * lanes;
  const visit = (axis: number, t: number, s: number): void => {
    if (axis < last) {
      for (let i = 0; i < shape[axis]; i++) {
        visit(axis + 1, t + i * target.strides[axis] * lanes, s + i * source.strides[axis] * lanes);
      }
    } else if (count > 32 && toStep === lanes && fromStep === lanes) {
      to.set(from.subarray(s, s + count * lanes), t);
    } else {
      for (let i = 0; i < count; i++, t += toStep, s += fromStep) {
        to[t] = from[s];
        if (lanes === 2) to[t + 1] = from[s + 1];
      }
    }
  };
  visit(0, target.offset * lanes, source.offset * lanes);
}

/** The inverse of `fromValues`. */
export function toValues(tensor: Tensor): (number | bigint)[] {
  return Array.from<number | bigint>(contiguous(tensor).data);
}
