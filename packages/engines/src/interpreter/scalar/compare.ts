import { type DType, isComplex, isFloat } from "@refinery/tensor";
import type { Row } from "../rows.ts";
import { signBit } from "./float.ts";
import { type Binary, lift, liftComplex } from "./lift.ts";

const DIRECTIONS = new Map<string, Binary<number>>([
  ["EQ", (x, y) => (x === y ? 1 : 0)],
  ["NE", (x, y) => (x !== y ? 1 : 0)],
  ["GE", (x, y) => (x >= y ? 1 : 0)],
  ["GT", (x, y) => (x > y ? 1 : 0)],
  ["LE", (x, y) => (x <= y ? 1 : 0)],
  ["LT", (x, y) => (x < y ? 1 : 0)],
]);

/** Negative, zero or positive, in the order -NaN, -Inf, …, -0, +0, …, +Inf, +NaN. */
export function totalOrder(x: number, y: number): number {
  if (x < y) return -1;
  if (x > y) return 1;
  const rank = (value: number) => (signBit(value) ? -1 : 1) * (Number.isNaN(value) ? 2 : 1);
  return rank(x) - rank(y);
}

export function compareRow(dtype: DType, direction: string, type?: string): Row | undefined {
  const holds = DIRECTIONS.get(direction);
  if (!holds) return undefined;
  if (isComplex(dtype)) {
    // Complex numbers are ordered by real part, then by imaginary part.
    return liftComplex(
      (re, im, re2, im2, out, at) => void (out[at] = re === re2 ? holds(im, im2) : holds(re, re2)),
      dtype,
      "i1",
    );
  }
  const total = type === "TOTALORDER" && isFloat(dtype);
  return lift<number>(total ? (x, y) => holds(totalOrder(x, y), 0) : holds, "i1");
}
