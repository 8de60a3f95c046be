import {
  contiguous,
  defaultTolerance,
  DTYPES,
  isComplex,
  isFloat,
  type Tensor,
} from "@refinery/tensor";
import { sameShape } from "../interpreter/kernel.ts";

/** How far a tensor is from its reference. */
export interface Difference {
  /** The largest difference of an element. Infinite where only one side is finite. */
  readonly absolute: number;
  /** That over the reference's largest finite magnitude, so that values near zero do not dominate. */
  readonly relative: number;
  /** The row-major position of that element; -1 when the tensors are equal or differ in shape. */
  readonly element: number;
  /** What `relative` was allowed. */
  readonly tolerance: number;
  readonly parted: boolean;
}

function distance(a: number | bigint, b: number | bigint): number {
  if (a === b || Object.is(a, b)) return 0;
  const apart = Math.abs(Number((a as number) - (b as number)));
  return Number.isNaN(apart) ? Infinity : apart;
}

/** Floats may differ by `given`, or else by what is usual for the narrower; integers not at all. */
export function differenceOf(actual: Tensor, reference: Tensor, given?: number): Difference {
  const usual = Math.max(...[actual, reference].map(({ dtype }) => defaultTolerance(dtype).rtol));
  const tolerance = isFloat(actual.dtype) || isComplex(actual.dtype) ? (given ?? usual) : 0;
  if (!sameShape(actual.shape, reference.shape)) {
    return { absolute: Infinity, relative: Infinity, element: -1, tolerance, parted: true };
  }
  const [got, wanted] = [contiguous(actual).data, contiguous(reference).data];
  const { lanes } = DTYPES[actual.dtype];
  let absolute = 0;
  let scale = 0;
  let element = -1;
  for (let i = 0; i < got.length; i++) {
    const size = Math.abs(Number(wanted[i]));
    if (size > scale && size < Infinity) scale = size;
    const apart = distance(got[i], wanted[i]);
    if (apart <= absolute) continue;
    absolute = apart;
    element = Math.floor(i / lanes);
  }
  const relative = absolute === 0 ? 0 : absolute / scale;
  return { absolute, relative, element, tolerance, parted: relative > tolerance };
}
