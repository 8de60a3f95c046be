// Triangular solves, Cholesky and LU. Each halves its matrix until it is small, so that nearly all
// the work is in products, of blocks that suit every cache.
import { range } from "../../graph/node.ts";
import { substitute } from "../small/solve.ts";
import { forEach, when } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import { type At, entry, type List, type Matrix } from "../trace/memory.ts";
import { int, type Value, variable } from "../trace/value.ts";
import { divide, pivotRow, swapRows } from "./basic.ts";
import { addColumn, addProduct, addUpperProduct } from "./product.ts";

/** A triangle of up to this order is solved by straight code. */
const WRITTEN_OUT = 4;
/** A factorisation of up to this many columns takes them one by one. */
const NARROW = 8;

/** About half, in whole tiles. */
function halve(count: Value): Value {
  return count.add(7).div(8).mul(4);
}

/** b becomes a^-1 b. Only one triangle of `a` is read. */
export const solveTriangular = procedure(
  (a: Matrix, b: Matrix, lower: boolean, unitDiagonal: boolean): void => {
    for (const order of range(WRITTEN_OUT, 1)) {
      when(a.rows.eq(order), () => {
        const rows = range(order);
        const triangle = rows.map((i) => rows.map((j) => a.get(i, j)));
        const solve = (col: At): void => {
          const given = rows.map((i) => b.get(i, col));
          substitute(triangle, given, lower, unitDiagonal).forEach((x, i) => b.set(i, col, x));
        };
        if (b.transposed) inLanes(b.cols, b, solve);
        else forEach(0, b.cols, (col) => solve(col));
        finish();
      });
    }
    const half = halve(a.rows);
    const halves = [
      { at: int(0), size: half },
      { at: half, size: a.rows.sub(half) },
    ];
    const [first, second] = (lower ? halves : halves.toReversed()).map(({ at, size }) => ({
      at,
      a: a.block(at, at, size, size),
      b: b.block(at, 0, size),
    }));
    solveTriangular(first.a, first.b, lower, unitDiagonal);
    addProduct(second.b, -1, a.block(second.at, first.at, second.a.rows, first.a.rows), first.b);
    solveTriangular(second.a, second.b, lower, unitDiagonal);
  },
);

/**
 * The upper triangle becomes U, where a = U^H U. Returns LAPACK's `info`: 0, or the order of the
 * first leading minor that is not positive.
 */
export const factorCholesky = returning("i32", (a: Matrix): Value => {
  when(a.rows.le(NARROW), () => {
    forEach(0, a.rows, (k) => {
      const pivot = a.get(k, k).re;
      when(pivot.gt(0).not(), () => finish(k.add(1)));
      const root = entry(pivot.sqrt());
      a.set(k, k, root);
      forEach(k.add(1), a.rows, (j) => {
        const factor = a.get(k, j).div(root);
        a.set(k, j, factor);
        forEach(k.add(1), j.add(1), (i) =>
          a.update(i, j, (old) => old.sub(a.get(k, i).conj().mul(factor))),
        );
      });
    });
    finish(int(0));
  });
  const half = halve(a.rows);
  const [leading, beside, rest] = [
    a.block(0, 0, half, half),
    a.block(0, half, half),
    a.block(half, half),
  ];
  const early = factorCholesky(leading);
  when(early.ne(0), () => finish(early));
  solveTriangular(leading.adjoint(), beside, true, false);
  addUpperProduct(rest, -1, beside.adjoint(), beside);
  const late = factorCholesky(rest);
  return late.eq(0).select(late, late.add(half));
});

/** A column at a time, which is how they lie in memory. */
const applyPivots = procedure((a: Matrix, pivots: List, count: Value): void =>
  forEach(0, a.cols, (j) => forEach(0, count, (i) => a.swap(i, pivots.get(i), j))),
);

/** Crout's order, in which each long column is read and written once. */
function factorNarrowLu(a: Matrix, pivots: List): Value {
  const info = variable(int(0));
  forEach(0, a.cols, (k) => {
    const column = a.column(k, k);
    addColumn(column, -1, a.block(k, 0, undefined, k), a.column(k, 0, k));
    const row = k.add(pivotRow(column));
    pivots.set(k, row);
    swapRows(a, k, row);
    const pivot = a.get(k, k);
    when(
      pivot.isZero(),
      () => info.set(info.eq(0).select(k.add(1), info)),
      () => divide(column.block(1, 0), pivot),
    );
    forEach(0, k, (i) => {
      const factor = a.get(k, i);
      forEach(k.add(1), a.cols, (j) => a.update(k, j, (old) => old.sub(factor.mul(a.get(i, j)))));
    });
  });
  return info;
}

/**
 * LU with partial pivoting, in place. Row i was swapped with row `pivots[i]`, counted from 0.
 * Returns LAPACK's `info`: 0, or the position of the first zero on U's diagonal, counted from 1.
 */
export const factorLu = returning("i32", (a: Matrix, pivots: List): Value => {
  const count = a.rows.min(a.cols);
  when(a.cols.le(a.rows.min(NARROW)), () => finish(factorNarrowLu(a, pivots)));
  // A wide matrix is split after its square part.
  const half = a.cols.gt(a.rows).select(count, halve(count));
  const [left, right] = [a.block(0, 0, undefined, half), a.block(0, half)];
  const early = factorLu(left, pivots);
  applyPivots(right, pivots, half);
  const beside = right.block(0, 0, half);
  solveTriangular(left.block(0, 0, half), beside, true, true);
  when(half.eq(count), () => finish(early));
  const [below, rest] = [left.block(half, 0), right.block(half, 0)];
  addProduct(rest, -1, below, beside);
  const late = factorLu(rest, pivots.from(half));
  applyPivots(below, pivots.from(half), count.sub(half));
  forEach(half, count, (i) => pivots.set(i, pivots.get(i).add(half)));
  return early.ne(0).or(late.eq(0)).select(early, late.add(half));
});

/** Pivots out of range are skipped, as on a GPU. */
export function pivotsToPermutation(permutation: Matrix, pivots: List, count: Value): void {
  const rows = permutation.list();
  forEach(0, permutation.rows, (i) => rows.set(i, i));
  forEach(0, count, (i) => {
    const other = pivots.get(i);
    when(other.ge(0).and(other.lt(permutation.rows)), () => rows.swap(i, other));
  });
}
