import type { RoutineOptions } from "@refinery/ir";
import { addProduct, axpy } from "./blas.ts";
import {
  adjoint,
  block,
  column,
  copyInto,
  divideBy,
  get,
  largestRow,
  type Matrix,
  set,
  swapRows,
  transposed,
} from "./matrix.ts";
import { abs1, conj, divide, isZero, multiply, negate, real, subtract, ZERO } from "./scalar.ts";

// The factorizations halve their matrix, so that most of the work is in matrix products.

/** Below this order, plain column updates are quicker than halving. */
const SMALL = 8;

/** Overwrites `b` with a^-1 b, reading only one triangle of `a`. */
function solveLeft(a: Matrix, b: Matrix, lower: boolean, unit: boolean): void {
  const n = a.rows;
  if (n > SMALL) {
    const half = n >> 1;
    const [first, firstSize, second] = lower ? [0, half, half] : [n - half, half, 0];
    const solved = block(b, first, 0, firstSize);
    const rest = block(b, second, 0, n - half);
    solveLeft(block(a, first, first, half, half), solved, lower, unit);
    addProduct(rest, -1, block(a, second, first, n - half, half), solved);
    solveLeft(block(a, second, second, n - half, n - half), rest, lower, unit);
    return;
  }
  for (let step = 0; step < n; step++) {
    const i = lower ? step : n - 1 - step;
    const row = block(b, i, 0, 1);
    const top = lower ? i + 1 : 0;
    if (!unit) divideBy(row, get(a, i, i));
    addProduct(block(b, top, 0, n - 1 - step), -1, column(a, i, top, n - 1 - step), row);
  }
}

export type SolveOptions = Pick<
  RoutineOptions,
  "leftSide" | "lower" | "unitDiagonal" | "transpose"
>;

/** op(a) x = b, or x op(a) = b. May overwrite `b`. */
export function solveTriangular(a: Matrix, b: Matrix, options: SolveOptions): Matrix {
  const { leftSide, lower, unitDiagonal, transpose } = options;
  const plain = transpose === "NO_TRANSPOSE";
  const applied = plain ? a : transposed(a, transpose === "ADJOINT");
  if (leftSide) {
    solveLeft(applied, b, lower === plain, unitDiagonal);
    return b;
  }
  const x = transposed(b, false);
  solveLeft(transposed(applied, false), x, lower !== plain, unitDiagonal);
  return transposed(x, false);
}

/** The lower triangle of c loses a b. */
function subtractLower(c: Matrix, a: Matrix, b: Matrix): void {
  const n = c.rows;
  if (n <= SMALL) {
    for (let j = 0; j < n; j++) addProduct(column(c, j, j), -1, block(a, j, 0), column(b, j));
    return;
  }
  const half = n >> 1;
  const left = block(b, 0, 0, b.rows, half);
  subtractLower(block(c, 0, 0, half, half), block(a, 0, 0, half), left);
  addProduct(block(c, half, 0, n - half, half), -1, block(a, half, 0), left);
  subtractLower(block(c, half, half), block(a, half, 0), block(b, 0, half));
}

/**
 * Overwrites the lower triangle with L, where a = L L^H. Returns LAPACK's `info`: 0, or the order
 * of the first leading minor that is not positive.
 */
export function factorCholesky(a: Matrix): number {
  const n = a.rows;
  if (n <= SMALL) {
    for (let j = 0; j < n; j++) {
      const pivot = get(a, j, j).re;
      if (!(pivot > 0)) return j + 1;
      set(a, j, j, real(Math.sqrt(pivot)));
      divideBy(column(a, j, j + 1), get(a, j, j));
      for (let k = j + 1; k < n; k++)
        axpy(column(a, k, k), negate(conj(get(a, k, j))), column(a, j, k));
    }
    return 0;
  }
  const half = n >> 1;
  const leading = block(a, 0, 0, half, half);
  const early = factorCholesky(leading);
  if (early > 0) return early;
  const below = block(a, half, 0, n - half, half);
  const beside = adjoint(below);
  solveLeft(leading, beside, true, false);
  subtractLower(block(a, half, half), copyInto(below, adjoint(beside)), beside);
  const late = factorCholesky(block(a, half, half));
  return late > 0 ? half + late : 0;
}

/**
 * LU with partial pivoting, in place. Row i was swapped with row `pivots[i]`, counted from 0.
 * Returns LAPACK's `info`: 0, or the position of the first zero on U's diagonal, counted from 1.
 */
export function factorLu(a: Matrix, pivots: Float64Array): number {
  const { rows, cols } = a;
  if (pivots.length === 0) return 0;
  if (pivots.length === 1) {
    pivots[0] = largestRow(column(a, 0));
    swapRows(a, 0, pivots[0]);
    if (isZero(get(a, 0, 0))) return 1;
    divideBy(column(a, 0, 1), get(a, 0, 0));
    return 0;
  }
  const half = pivots.length >> 1;
  const left = block(a, 0, 0, rows, half);
  const right = block(a, 0, half);
  const early = factorLu(left, pivots.subarray(0, half));
  for (let i = 0; i < half; i++) swapRows(right, i, pivots[i]);
  const beside = block(a, 0, half, half, cols - half);
  solveLeft(block(a, 0, 0, half, half), beside, true, true);
  addProduct(block(a, half, half), -1, block(left, half, 0), beside);
  const late = factorLu(block(a, half, half), pivots.subarray(half));
  for (let i = half; i < pivots.length; i++) {
    pivots[i] += half;
    swapRows(left, i, pivots[i]);
  }
  return early || (late && half + late);
}

/** Pivots out of range are skipped, as on a GPU. */
export function pivotsToPermutation(pivots: Float64Array, rows: number): Float64Array {
  const permutation = Float64Array.from({ length: rows }, (_, i) => i);
  pivots.forEach((j, i) => {
    if (j >= 0 && j < rows) [permutation[i], permutation[j]] = [permutation[j], permutation[i]];
  });
  return permutation;
}

/**
 * Gaussian elimination with partial pivoting. Row i is (dl[i], d[i], du[i]), and `b` becomes the
 * solution. Returns LAPACK's `info`: 0, or the position of a zero pivot, counted from 1.
 */
export function solveTridiagonal(dl: Matrix, d: Matrix, du: Matrix, b: Matrix): number {
  const n = d.rows;
  // After step i, dl[i + 1] holds row i's entry on the second diagonal that pivoting fills in.
  for (let i = 0; i < n; i++) {
    let upper = [get(d, i), i + 1 < n ? get(du, i) : ZERO, ZERO];
    if (i + 1 === n) {
      if (isZero(upper[0])) return n;
      break;
    }
    let lower = [get(dl, i + 1), get(d, i + 1), i + 2 < n ? get(du, i + 1) : ZERO];
    if (abs1(lower[0]) > abs1(upper[0])) {
      [upper, lower] = [lower, upper];
      swapRows(b, i, i + 1);
    }
    if (isZero(upper[0])) return i + 1;
    const factor = divide(lower[0], upper[0]);
    set(d, i, 0, upper[0]);
    set(du, i, 0, upper[1]);
    set(dl, i + 1, 0, upper[2]);
    set(d, i + 1, 0, subtract(lower[1], multiply(factor, upper[1])));
    if (i + 2 < n) set(du, i + 1, 0, subtract(lower[2], multiply(factor, upper[2])));
    for (let col = 0; col < b.cols; col++) {
      set(b, i + 1, col, subtract(get(b, i + 1, col), multiply(factor, get(b, i, col))));
    }
  }
  for (let col = 0; col < b.cols; col++) {
    for (let i = n - 1; i >= 0; i--) {
      let rest = get(b, i, col);
      if (i + 1 < n) rest = subtract(rest, multiply(get(du, i), get(b, i + 1, col)));
      if (i + 2 < n) rest = subtract(rest, multiply(get(dl, i + 1), get(b, i + 2, col)));
      set(b, i, col, divide(rest, get(d, i)));
    }
  }
  return 0;
}
