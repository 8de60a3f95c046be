// Copies, scalings and norms.
import { PRECISION } from "../scalar.ts";
import { forEach, when } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { foldLanes, inLanes, sumLanes } from "../trace/lanes.ts";
import { type At, type Entry, entry, type Field, Matrix, type Stored } from "../trace/memory.ts";
import { real, type Value, variable } from "../trace/value.ts";

/** Sets every entry, in lanes. `value` may read other matrices that lie the same way. */
function assign(a: Matrix, value: (row: At, col: Value) => Entry): void {
  forEach(0, a.cols, (j) => inLanes(a.rows, a, (i) => a.set(i, j, value(i, j))));
}

export const fill = procedure((a: Matrix, value: Entry): void =>
  assign(a.transposed ? a.transpose() : a, () => value),
);

export const setIdentity = procedure((a: Matrix): void => {
  fill(a, entry(0));
  forEach(0, a.rows.min(a.cols), (i) => a.set(i, i, entry(1)));
});

/** Into the leading block of `to`. */
export const copy = procedure((to: Matrix, from: Matrix): void => {
  if (to.transposed) return copy(to.transpose(), from.transpose());
  const target = to.block(0, 0, from.rows, from.cols);
  if (!from.transposed && from.type === to.type) return assign(target, (i, j) => from.get(i, j));
  forEach(0, from.cols, (j) => forEach(0, from.rows, (i) => to.set(i, j, from.get(i, j))));
});

export function scratchCopy(from: Matrix, field: Field = from): Matrix {
  const to = Matrix.scratch(field, from.rows, from.cols);
  copy(to, from);
  return to;
}

export const scale = procedure((a: Matrix, factor: Entry): void =>
  assign(a, (i, j) => a.get(i, j).mul(factor)),
);

/** Multiplying by the reciprocal would be quicker, but x / x would not always be 1. */
export function divide(x: Matrix, divisor: Entry): void {
  inLanes(x.rows, x, (i) => x.update(i, 0, (old) => old.div(divisor)));
}

export function swapRows(a: Matrix, first: Value, second: Value): void {
  forEach(0, a.cols, (j) => a.swap(first, second, j));
}

/** Of the real and imaginary parts. NaN if any of them is not finite. */
export const largestPart = returning("f64", (a: Matrix): Value => {
  const [largest, poison] = [variable(real(0)), variable(real(0))];
  forEach(0, a.cols, (j) => {
    const sizes = (i: At): Value[] => a.get(i, j).parts.map((part) => part.abs());
    for (const size of foldLanes(a.rows, a, [largest, (x, y) => x.max(y)], sizes))
      largest.set(largest.max(size));
    // Zero times a number is zero just if the number is finite.
    const [zero] = sumLanes(a.rows, a, (i) => [a.get(i, j).times(0)]);
    poison.set(poison.add(zero.abs1()));
  });
  return largest.add(poison);
});

/** A power of two that brings `size` near 1, so that scaling by it is exact, and that fits `type`. */
export function unitScale(size: Value, type: Stored = "f64"): Value {
  const limit = type === "f32" ? 2 ** 126 : 2 ** 1000;
  const power = size.binade().min(limit);
  return real(1).div(power.max(1 / limit));
}

/** A column's length, without overflow or underflow. */
export const norm = returning("f64", (x: Matrix): Value => {
  const squares = (factor?: Value): Value => {
    const at = (i: At): Entry => (factor ? x.get(i).times(factor) : x.get(i));
    return sumLanes(x.rows, x, (i) => [entry(at(i).squaredNorm())], factor ? 1 : 4)[0].re;
  };
  const [plain, range] = [squares().sqrt(), PRECISION[x.type].safe];
  when(plain.gt(1 / range).and(plain.lt(range)), () => finish(plain));
  const factor = unitScale(largestPart(x), x.type);
  return squares(factor).sqrt().div(factor);
});

/** The first row of a column whose entry is largest, as LAPACK measures it. */
export const pivotRow = returning("i32", (x: Matrix): Value => {
  const size = (i: At): Value => x.get(i).abs1();
  const [largest] = foldLanes(x.rows, x, [size(0), (a, b) => a.max(b)], (i) => [size(i)], 2);
  // In lanes, |re| + |im| was rounded to f32.
  const enough = x.complex && x.type === "f32" ? largest.mul(1 - 2 ** -23) : largest;
  forEach(0, x.rows, (i) => when(size(i).ge(enough), () => finish(i)));
  return x.rows.like(0);
});
