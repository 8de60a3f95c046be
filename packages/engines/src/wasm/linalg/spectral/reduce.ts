// Reflections from both sides that leave two or three bands. With vectors of 128 bits, arithmetic
// and not memory sets their pace, so LAPACK's blocked forms would gain nothing.
import { range } from "../../graph/node.ts";
import { copy, fill, scale } from "../dense/basic.ts";
import { eliminateColumn, makeReflector, reflect } from "../dense/householder.ts";
import { addColumn, groupWidth, inColumnGroups, workOf } from "../dense/product.ts";
import { sum } from "../scalar.ts";
import { forEach, inGroups, when } from "../trace/control.ts";
import { finish, procedure } from "../trace/function.ts";
import { inLanes, sumLanes } from "../trace/lanes.ts";
import { type Entry, entry, Matrix } from "../trace/memory.ts";
import type { Value } from "../trace/value.ts";
import type { Bands } from "./rotation.ts";

type Outer = readonly [x: Matrix, y: Matrix];

/** c loses x y^H for each pair. If `lower`, most of what lies above the diagonal is left out. */
const subtractOuter = inColumnGroups(
  (c: Matrix, first: Value, width: number, pairs: readonly Outer[], lower: boolean): void => {
    const top = lower ? first : 0;
    const target = c.block(top, first);
    const xs = pairs.map(([x]) => x.block(top, 0));
    const factors = range(width).map((j) => pairs.map(([, y]) => y.get(first.add(j)).conj()));
    inLanes(target.rows, c, (i) => {
      const entries = xs.map((x) => x.get(i));
      factors.forEach((own, j) =>
        target.update(i, j, (old) => old.sub(sum(entries.map((x, k) => x.mul(own[k]))))),
      );
    });
  },
);

/** p gains a v, for a Hermitian `a` of which each entry of the lower triangle is read once. */
const addHermitian = procedure((p: Matrix, a: Matrix, v: Matrix): void =>
  inGroups(a.cols, groupWidth(a), (first, width) => {
    const [cols, end] = [range(width), first.add(width)];
    const [corner, below] = [a.block(first, first), a.block(end, first)];
    const [pBelow, vBelow] = [p.block(end, 0), v.block(end, 0)];
    const factors = cols.map((j) => v.get(first.add(j)));
    const mirrored = sumLanes(below.rows, a, (i) => {
      const [entries, weight] = [cols.map((j) => below.get(i, j)), vBelow.get(i).conj()];
      pBelow.update(i, 0, (old) => old.add(sum(entries.map((x, j) => x.mul(factors[j])))));
      return entries.map((x) => x.mul(weight));
    });
    const at = (i: number, j: number): Entry =>
      i > j ? corner.get(i, j) : i < j ? corner.get(j, i).conj() : corner.get(i, i).real();
    for (const i of cols) {
      const own = sum(cols.map((j) => at(i, j).mul(factors[j])));
      p.update(first.add(i), 0, (old) => old.add(own).add(mirrored[i].conj()));
    }
  }),
);

/** Q^H a Q for a Hermitian `a` in its lower triangle. Q's reflectors stay there, one row down. */
export const reduceToTridiagonal = procedure((a: Matrix, tau: Matrix, { d, e }: Bands): void => {
  const vectors = Matrix.scratch(a, a.rows, 2);
  forEach(0, tau.rows, (i) => {
    const next = i.add(1);
    const [column, rest] = [a.column(i, next), a.block(next, next)];
    makeReflector(column, tau.block(i, 0));
    e.set(i, column.get(0).re);
    const own = tau.get(i);
    when(own.isZero().not(), () => {
      // H^H A H = A - v w^H - w v^H, with w = p - tau (p^H v) v / 2 and p = tau A v.
      const [v, w] = [vectors.column(0, next), vectors.column(1, next)];
      copy(v, column);
      v.set(0, 0, entry(1));
      fill(w, entry(0));
      addHermitian(w, rest, v);
      scale(w, own);
      const [dot] = sumLanes(v.rows, v, (k) => [w.get(k).conj().mul(v.get(k))]);
      const share = dot.mul(own).times(0.5);
      inLanes(v.rows, v, (k) => w.update(k, 0, (old) => old.sub(v.get(k).mul(share))));
      const pairs: Outer[] = [
        [v, w],
        [w, v],
      ];
      subtractOuter(rest, workOf(v.rows, v.rows), pairs, true);
    });
  });
  forEach(0, a.rows, (i) => d.set(i, a.get(i, i).re));
});

/** Reflectors, in the columns of `v` from the diagonal down. */
export interface Reflectors {
  readonly v: Matrix;
  readonly tau: Matrix;
}

/** c becomes c H. */
const reflectRight = procedure((c: Matrix, v: Matrix, tau: Entry): void => {
  when(tau.isZero(), () => finish());
  const [product, beta] = [Matrix.scratch(c, c.rows), v.get(0)];
  v.set(0, 0, entry(1));
  fill(product, entry(0));
  addColumn(product, 1, c, v);
  scale(product, tau);
  subtractOuter(c, workOf(c.rows, c.cols), [[product, v]], false);
  v.set(0, 0, beta);
});

/** Q^H a Q, which is upper Hessenberg. Q's reflectors stay below it. */
export const reduceToHessenberg = procedure((a: Matrix, tau: Matrix): void =>
  forEach(0, tau.rows, (i) => {
    const next = i.add(1);
    const v = a.column(i, next);
    makeReflector(v, tau.block(i, 0));
    reflectRight(a.block(0, next), v, tau.get(i));
    reflect(v, tau.get(i).conj(), a.block(next, next));
  }),
);

/**
 * For rows >= cols: a = Q B P^H with B upper bidiagonal. `a` is `left.v`, where Q's reflectors
 * stay. P's leave the first row and column alone, so `right` has one of each fewer.
 */
export const reduceToBidiagonal = procedure(
  ({ v: a, tau }: Reflectors, right: Reflectors, { d, e }: Bands): void =>
    forEach(0, a.cols, (i, exit) => {
      eliminateColumn(a, tau, i);
      d.set(i, a.get(i, i).re);
      const next = i.add(1);
      when(next.eq(a.cols), exit);
      const v = right.v.column(i, i);
      copy(v, a.block(i, next, 1).adjoint());
      makeReflector(v, right.tau.block(i, 0));
      e.set(i, v.get(0).re);
      reflectRight(a.block(next, next), v, right.tau.get(i));
    }),
);
