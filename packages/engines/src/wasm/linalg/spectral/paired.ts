// eigh of two small matrices at once, one in each lane, with every entry in a local. Jacobi's
// method would suit lanes better, but its vectors would not have LAPACK's signs. So these are the
// steps of ql.ts for a matrix that never splits in the middle, and one that does is left to that.
import { range } from "../../graph/node.ts";
import { unitScale } from "../dense/basic.ts";
import { Scalar, sum } from "../scalar.ts";
import { makeReflector, reflect } from "../small/householder.ts";
import { forEach, when } from "../trace/control.ts";
import { returning } from "../trace/function.ts";
import { type Entry, entry, type Matrix } from "../trace/memory.ts";
import { pairOf, real, type Value, type Variable, variable } from "../trace/value.ts";
import { eigenPair, QlSweep, shifted } from "./ql.ts";
import { rotated, type Rotation, ROUNDOFF } from "./rotation.ts";

const MAX_SWEEPS = 30;
const both = (value: number): Value => real(value).spread("f64x2");

/** As `reduceToTridiagonal`, on the columns of a lower triangle. Gives the taus. */
function reduce(a: Entry[][]): Entry[] {
  const at = (i: number, j: number): Entry =>
    i > j ? a[j][i] : i < j ? a[i][j].conj() : a[i][i].real();
  return range(a.length - 1).map((k) => {
    const tau = makeReflector(a[k], k + 1, (x) => x.sign());
    const rest = range(a.length - k - 1, k + 1);
    const v = [new Scalar(both(1)), ...a[k].slice(k + 2)];
    const p = rest.map((i) => sum(rest.map((j, n) => at(i, j).mul(v[n]))).mul(tau));
    const dot = sum(p.map((x, n) => x.conj().mul(v[n])));
    const share = dot.mul(tau).times(0.5);
    const w = p.map((x, n) => x.sub(v[n].mul(share)));
    rest.forEach((j, n) =>
      rest.forEach((i, m) => {
        if (i >= j) a[j][i] = a[j][i].sub(v[m].mul(w[n].conj())).sub(w[m].mul(v[n].conj()));
      }),
    );
    return tau;
  });
}

/** The diagonal, and under each of its entries the column of eigenvectors, if those are wanted. */
type Columns = Variable[][];

function exchangeIf(test: Value, first: readonly Variable[], second: readonly Variable[]): void {
  first.forEach((x, row) => {
    const own = x.fixed();
    x.set(test.select(second[row], own));
    second[row].set(test.select(own, second[row]));
  });
}

function rotate(first: readonly Variable[], second: readonly Variable[], by: Rotation): void {
  for (const row of range(first.length - 1, 1)) {
    const pair = [first[row], second[row]];
    rotated(pair.map(entry), by).forEach(({ re }, i) => pair[i].set(re));
  }
}

/** Solves the bands. Marks the lanes for which these steps are not the right ones as `irregular`. */
function iterate(columns: Columns, e: readonly Variable[], irregular: Variable): void {
  const d = columns.map(([value]) => value);
  const last = d.length - 1;
  function negligible(i: number): Value {
    const beside = d[i].mul(d[i + 1]).abs();
    return e[i].square().le(beside.mul(ROUNDOFF ** 2).add(1e-300));
  }
  const noteSplits = (first: number): void =>
    range(last - first, first).forEach((i) => irregular.set(irregular.or(negligible(i))));
  noteSplits(0);
  const upward = d[last].abs().lt(d[0].abs());
  for (let i = 0; 2 * i < last; i++) exchangeIf(upward, columns[i], columns[last - i]);
  for (let i = 0; 2 * i < last - 1; i++) exchangeIf(upward, [e[i]], [e[last - 1 - i]]);

  for (const near of range(last - 1)) {
    forEach(0, MAX_SWEEPS, (_, exit) => {
      const active = negligible(near).or(irregular).not();
      when(active.any().not(), exit);
      const keep = (x: Variable, value: Value): void => x.set(active.select(value, x));
      const sweep = new QlSweep(shifted(d[last], d[near], d[near + 1], e[near]));
      for (let i = last - 1; i >= near; i--) {
        const { link, diagonal, rotation } = sweep.step(d[i], e[i], d[i + 1]);
        if (i + 1 < last) keep(e[i + 1], link);
        keep(d[i + 1], diagonal);
        rotate(columns[i], columns[i + 1], {
          c: active.select(rotation.c, 1),
          s: active.and(rotation.s),
        });
      }
      keep(d[near], d[near].sub(sweep.moved));
      keep(e[near], sweep.g);
      noteSplits(near + 1);
    });
    irregular.set(irregular.or(negligible(near).not()));
  }
  const [first, second] = columns.slice(-2);
  exchangeIf(upward, first, second);
  const { values, rotation } = eigenPair(first[0].fixed(), e[last - 1], second[0].fixed());
  [first, second].forEach(([value], i) => value.set(values[i]));
  rotate(first, second, rotation);
}

export interface Eigenproblem {
  readonly a: Matrix;
  readonly values: Matrix;
  readonly vectors: Matrix | undefined;
}

/** Reads the lower triangles, of order 2 or more. Bit i of its result says that lane i's are void. */
export const pairedEigh = returning("i32", (pair: readonly Eigenproblem[], n: number): Value => {
  const given = range(n).map((j) =>
    range(n).map((i) => {
      if (i < j) return new Scalar(both(0));
      const [first, second] = pair.map(({ a }) => a.get(i, j).parts);
      return Scalar.of(first.map((part, k) => pairOf(part, second[k])));
    }),
  );
  const total = sum(given.flat().map((x) => new Scalar(x.abs1()))).re;
  const irregular = variable(total.lt(Infinity).not());
  const factor = unitScale(total);
  const a = given.map((column) => column.map((x) => x.times(factor)));
  const taus = reduce(a);
  const rows = range(pair[0].vectors ? n : 0);
  const columns = a.map((column, j) =>
    [column[j].re, ...rows.map((i) => both(Number(i === j)))].map(variable),
  );
  iterate(
    columns,
    range(n - 1).map((j) => variable(a[j][j + 1].re)),
    irregular,
  );
  for (let end = n - 1; end > 0; end--)
    for (const j of range(end))
      exchangeIf(columns[j + 1][0].lt(columns[j][0]), columns[j], columns[j + 1]);

  columns.forEach(([value, ...z], j) => {
    const vector = z.map((x) => new Scalar<Value>(x));
    if (z.length > 0) for (let k = n - 2; k >= 0; k--) reflect(a[k], k + 1, taus[k], vector);
    const unscaled = value.div(factor);
    pair.forEach(({ values, vectors }, lane) => {
      values.set(j, 0, new Scalar(unscaled.lane(lane)));
      vector.forEach((x, i) =>
        vectors!.set(
          i,
          j,
          x.map((part) => part.lane(lane)),
        ),
      );
    });
  });
  const [first, second] = pair.map((_, lane) => irregular.and(1).lane(lane).ne(0));
  return first.add(second.mul(2));
});
