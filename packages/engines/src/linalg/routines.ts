import type { Role, Routine, RoutineOptions } from "@refinery/ir";
import { eig, schur } from "./eig.ts";
import { eigh } from "./eigh.ts";
import {
  applyReflectors,
  factorPivotedQr,
  factorQr,
  reduceToHessenberg,
  reduceToTridiagonal,
  reflectorProduct,
} from "./householder.ts";
import {
  adjoint,
  fill,
  flipped,
  get,
  matrix,
  type Matrix,
  reversedRows,
  vector,
} from "./matrix.ts";
import { multiply, real } from "./scalar.ts";
import {
  factorCholesky,
  factorLu,
  pivotsToPermutation,
  solveTriangular,
  solveTridiagonal,
} from "./solve.ts";
import { svd } from "./svd.ts";

/** One batch element's results by role. A function spares the work that a spelling does not ask for. */
export type Outputs = Partial<
  Record<Role, Matrix | number | (() => Matrix | undefined) | undefined>
>;

/**
 * Takes one batch element's operands, vectors as columns, and may overwrite them. `rows` is the
 * length of the first result's last axis. Undefined means that it failed.
 */
export type Kernel = (
  operands: Matrix[],
  options: RoutineOptions,
  rows: number,
) => Outputs | undefined;

function eigenvalueParts(w: Matrix): Outputs {
  return { w, wr: vector(w.re), wi: w.im && vector(w.im) };
}

export const KERNELS: Readonly<Record<Exclude<Routine, "threefry">, Kernel>> = {
  eigh([a], { lower, vectors }) {
    const result = eigh(a, lower, vectors);
    return result && { values: vector(result.values), vectors: result.vectors };
  },
  eig([a], { leftVectors, vectors }) {
    const result = eig(a, leftVectors, vectors);
    if (!result) return undefined;
    const { w, vl, vr } = result;
    const packed = (of: Matrix) =>
      fill(matrix(of.rows, of.cols, false), (row, col) =>
        real(get(w, col).im < 0 ? -get(of, row, col).im : get(of, row, col).re),
      );
    return { ...eigenvalueParts(w), vl, vr, vr_packed: () => vr && packed(vr) };
  },
  schur([a], { vectors }) {
    const result = schur(a, vectors);
    return result && { a, vectors: result.vectors, ...eigenvalueParts(result.w) };
  },
  svd([a], { vectors, full }) {
    const result = svd(a, vectors, full);
    return (
      result && {
        ...result,
        values: vector(result.values),
        vt: () => result.v && adjoint(result.v),
      }
    );
  },
  qr: ([a]) => ({ tau: factorQr(a), a }),
  pivoted_qr: ([a, jpvt]) => ({ tau: factorPivotedQr(a, jpvt.re), a, jpvt }),
  householder_product: ([a, tau]) => ({ a: reflectorProduct(a, tau) }),
  householder_apply([a, tau, b], { leftSide, transpose }) {
    const asAdjoint = transpose !== "NO_TRANSPOSE";
    if (leftSide) return { b: applyReflectors(a, tau, b, asAdjoint) };
    return { b: adjoint(applyReflectors(a, tau, adjoint(b), !asAdjoint)) };
  },
  hessenberg: ([a]) => ({ tau: reduceToHessenberg(a), a }),
  tridiagonal([a], { lower }) {
    const work = lower ? a : flipped(a);
    const { d, e, tau } = reduceToTridiagonal(work);
    if (lower) return { a, d: vector(d), e: vector(e), tau };
    return {
      a: flipped(work),
      d: vector(d.reverse()),
      e: vector(e.reverse()),
      tau: reversedRows(tau),
    };
  },
  lu([a]) {
    const pivots = new Float64Array(Math.min(a.rows, a.cols));
    return {
      info: factorLu(a, pivots),
      a,
      pivots: vector(pivots.map((row) => row + 1)),
      pivots_from_zero: vector(pivots),
      permutation: () => vector(pivotsToPermutation(pivots, a.rows)),
    };
  },
  pivots_to_permutation: ([pivots], _, rows) => ({
    permutation: vector(pivotsToPermutation(pivots.re, rows)),
  }),
  cholesky([a], { lower }) {
    const work = lower ? a : adjoint(a);
    return { info: factorCholesky(work), a: lower ? work : adjoint(work) };
  },
  triangular_solve([a, b, alpha], options) {
    if (alpha) fill(b, (row, col) => multiply(get(alpha, 0), get(b, row, col)));
    return { b: solveTriangular(a, b, options) };
  },
  tridiagonal_solve([dl, d, du, b]) {
    const info = solveTridiagonal(dl, d, du, b);
    // cuSPARSE's spelling has no `info`, so the solution itself must show the failure.
    if (info !== 0) fill(b, () => ({ re: NaN, im: NaN }));
    return { info, dl, d, du, b };
  },
};
