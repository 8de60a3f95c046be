// Factorisations and solves of a known small size, as straight code without branches. A batch of
// them then runs in lanes, and one in a loop keeps its numbers in registers.
import type { Expr } from "../../expr/expr.ts";
import { range } from "../../graph/node.ts";
import { type Real, Scalar } from "../scalar.ts";

/** By row and then by column. */
export type Rows = Scalar<Expr>[][];

/** The x of a x = b. Only one triangle of `a` is read. */
export function substitute<R extends Real<R>>(
  a: readonly (readonly Scalar<R>[])[],
  b: readonly Scalar<R>[],
  lower: boolean,
  unitDiagonal: boolean,
): Scalar<R>[] {
  const x = [...b];
  const order = lower ? range(x.length) : range(x.length).reverse();
  order.forEach((j, step) => {
    if (!unitDiagonal) x[j] = x[j].div(a[j][j]);
    for (const i of order.slice(step + 1)) x[i] = x[i].sub(a[i][j].mul(x[j]));
  });
  return x;
}

/** LAPACK's `info`: the position of the first test that holds, counted from 1, or else 0. */
function firstOf(tests: readonly Expr[]): Expr {
  const { pool } = tests[0];
  return tests.reduceRight((later, test, i) => test.select(i + 1, later), pool.index(0));
}

/** The lower triangle becomes L, where a = L L^H. Gives `info`. */
export function cholesky(a: Rows): Expr {
  const failures = a.map((pivotRow, k) => {
    const pivot = pivotRow[k].re;
    const root = (pivotRow[k] = new Scalar(pivot.unary("sqrt")));
    for (let i = k + 1; i < a.length; i++) {
      a[i][k] = a[i][k].div(root);
      for (let j = k + 1; j <= i; j++) a[i][j] = a[i][j].sub(a[i][k].mul(a[j][k].conj()));
    }
    return pivot.gt(0).not();
  });
  return firstOf(failures);
}

/** Swaps item k with the one that `other` names, which is among `candidates`. */
function swap<Item>(
  items: Item[],
  k: number,
  other: Expr,
  candidates: readonly number[],
  choose: (test: Expr, onTrue: Item, onFalse: Item) => Item,
): void {
  const own = items[k];
  for (const i of candidates) {
    items[k] = choose(other.eq(i), items[i], items[k]);
    items[i] = choose(other.eq(i), own, items[i]);
  }
}

/** LU with partial pivoting, in place. The pivots are counted from 0. */
export function lu(a: Rows): { pivots: Expr[]; info: Expr } {
  const zeros: Expr[] = [];
  const pivots = range(Math.min(a.length, a[0].length)).map((k) => {
    const below = range(a.length - k - 1, k + 1);
    let largest = a[k][k].abs1();
    let row = largest.pool.index(k);
    for (const i of below) {
      const size = a[i][k].abs1();
      [row, largest] = [size.gt(largest).select(i, row), size.gt(largest).select(size, largest)];
    }
    swap(a, k, row, below, (test, x, y) => y.map((each, j) => each.unless(test, x[j])));
    zeros.push(a[k][k].isZero());
    // Below a zero pivot all is zero, and stays so.
    const divisor = a[k][k].unless(zeros[k], new Scalar(largest.like(1)));
    for (const i of below) {
      a[i][k] = a[i][k].div(divisor);
      for (let j = k + 1; j < a[i].length; j++) a[i][j] = a[i][j].sub(a[i][k].mul(a[k][j]));
    }
    return row;
  });
  return { pivots, info: firstOf(zeros) };
}

/** Pivots out of range are skipped, as on a GPU. */
export function permutation(pivots: readonly Expr[], count: number): Expr[] {
  const rows = range(count).map((i) => pivots[0].like(i));
  pivots.forEach((other, k) => {
    const candidates = range(count).filter((i) => i !== k);
    swap(rows, k, other, candidates, (test, x, y) => test.select(x, y));
  });
  return rows;
}
