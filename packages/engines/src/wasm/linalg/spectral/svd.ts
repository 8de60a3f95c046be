import { copy, fill, setIdentity } from "../dense/basic.ts";
import { applyReflectors, factorQr } from "../dense/householder.ts";
import { forEach, when } from "../trace/control.ts";
import { finish, returning } from "../trace/function.ts";
import { entry, List, Matrix } from "../trace/memory.ts";
import { int, type Value, variable } from "../trace/value.ts";
import { type Bases, iterateQr } from "./bidiagonal.ts";
import {
  failIf,
  MAX_ITERATED,
  normalise,
  pickColumns,
  scratchBands,
  scratchBasis,
  sortValues,
} from "./common.ts";
import { merge } from "./merge.ts";
import { reduceToBidiagonal } from "./reduce.ts";
import { type Bands, givens, part, rotate } from "./rotation.ts";

/** Rotates away the entry in a column beyond the last row, whose column of `v` ends as a null vector. */
function dropLastColumn({ n, d, e }: Bands, v: Matrix): void {
  const stray = variable(e.get(n.sub(1)));
  const step = (i: Value): void => {
    const rotation = givens(d.get(i), stray);
    d.set(i, rotation.r);
    rotate(v, i, n, rotation);
    when(i.gt(0), () => {
      const above = e.get(i.sub(1));
      stray.set(above.mul(rotation.s).neg());
      e.set(i.sub(1), above.mul(rotation.c));
    });
  };
  forEach(n.sub(1), -1, step, -1);
}

/**
 * The identities become the singular vectors. Taking out the middle row leaves two such problems.
 * The upper one has a column more than it has rows, as the whole may: `v` is then larger than `u`.
 */
const divideAndConquer = returning("i32", (bands: Bands, { u, v }: Bases): Value => {
  const { n, d, e } = bands;
  const isWide = v.rows.gt(n);
  when(n.le(MAX_ITERATED), () => {
    when(isWide, () => dropLastColumn(bands, v));
    finish(iterateQr(bands, { u, v }));
  });
  const middle = n.div(2);
  const split = middle.add(1);
  const [alpha, beta] = [d.get(middle), e.get(middle)];
  const upper = { u: u.block(0, 0, middle, middle), v: v.block(0, 0, split, split) };
  const lower = { u: u.block(split, split), v: v.block(split, split) };
  const failed = divideAndConquer(part(bands, int(0), middle), upper).or(
    divideAndConquer(part(bands, split, n.sub(split)), lower),
  );
  when(failed, () => finish(failed));
  const weights = List.scratch("f64", v.cols);
  forEach(0, split, (j) => weights.set(j, v.get(middle, j).re.mul(alpha)));
  forEach(split, v.cols, (j) => weights.set(j, v.get(split, j).re.mul(beta)));
  // Of the halves' two null vectors, one combination is the whole's.
  when(isWide, () => {
    const rotation = givens(weights.get(middle), weights.get(n));
    weights.set(middle, rotation.r);
    rotate(v, middle, n, rotation);
  });
  d.set(middle, 0);
  merge({
    n,
    split,
    values: d,
    weights,
    bases: [v.block(0, 0, undefined, n), u],
    weightRow: middle,
  });
  return int(0);
});

/** As LAPACK solves the transpose of these bands: it rotates them to the other side first. */
function iterateTransposed(bands: Bands, { u, v }: Bases): Value {
  const { n, d, e } = bands;
  forEach(1, n, (next) => {
    const i = next.sub(1);
    const [rotation, below] = [givens(d.get(i), e.get(i)), d.get(next)];
    d.set(i, rotation.r);
    e.set(i, below.mul(rotation.s));
    d.set(next, below.mul(rotation.c));
    rotate(v, i, next, rotation);
  });
  return iterateQr(bands, { u: v, v: u });
}

/** a = u diag(values) v^H, with the values descending. Either basis may be left out. */
export interface Svd {
  readonly values: Matrix;
  readonly u: Matrix | undefined;
  readonly v: Matrix | undefined;
}

/** What is known of the shape while tracing. */
export interface SvdPlan {
  /** Whether `a` is the adjoint of the user's matrix, on which LAPACK's signs depend. */
  readonly wide: boolean;
  readonly small: boolean;
  readonly qrFirst: boolean;
}

export function planSvd(rows: number, cols: number, complex: boolean): SvdPlan {
  const [long, short] = [Math.max(rows, cols), Math.min(rows, cols)];
  // From LAPACK's threshold on, reducing R alone saves more than the QR factorisation costs.
  const qrFirst = long > short && long >= Math.floor(short * (complex ? 17 / 9 : 11 / 6));
  return { wide: rows < cols, small: short <= MAX_ITERATED, qrFirst };
}

/** `u` must be the identity to begin with. Returns whether it failed. */
function viaBands(a: Matrix, { values, u, v }: Svd, factor: Value, plan: SvdPlan): Value {
  const [n, fewer] = [a.cols, a.cols.sub(1)];
  const bands = scratchBands(n);
  const left = { v: a, tau: Matrix.scratch(a, n) };
  const right = { v: Matrix.scratch(a, fewer, fewer), tau: Matrix.scratch(a, fewer) };
  reduceToBidiagonal(left, right, bands);
  const bases = (u ?? v) && { u: scratchBasis(a, n), v: scratchBasis(a, n) };
  const solve = plan.small ? (plan.wide ? iterateTransposed : iterateQr) : divideAndConquer;
  const failed = bases ? solve(bands, bases) : iterateQr(bands, undefined);
  forEach(0, n, (i) => bands.d.set(i, bands.d.get(i).neg()));
  const order = sortValues(values, bands, factor.neg());
  if (u && bases) {
    pickColumns(u, bases.u, order);
    applyReflectors(left.v, left.tau, u, false);
  }
  if (v && bases) {
    pickColumns(v, bases.v, order);
    applyReflectors(right.v, right.tau, v.block(1, 0), false);
  }
  return failed;
}

function viaQr(a: Matrix, { values, u, v }: Svd, factor: Value, plan: SvdPlan): Value {
  const n = a.cols;
  const [tau, square] = [Matrix.scratch(a, n), Matrix.scratch(a, n, n)];
  factorQr(a, tau);
  fill(square, entry(0));
  const r = plan.wide ? square.adjoint() : square;
  forEach(0, n, (j) => copy(r.column(j), a.column(j, 0, j.add(1))));
  const top = u?.block(0, 0, n, n);
  const inner = plan.wide ? { values, u: v, v: top } : { values, u: top, v };
  const failed = viaBands(square, inner, factor, { ...plan, wide: false });
  if (u) applyReflectors(a, tau, u, false);
  return failed;
}

/** Of a matrix with at least as many rows as columns, which it overwrites. Returns `info`. */
export const svd = returning("i32", (a: Matrix, results: Svd, plan: SvdPlan): Value => {
  const all = [results.values, results.u, results.v];
  const factor = normalise(a, all);
  if (results.u) setIdentity(results.u);
  failIf((plan.qrFirst ? viaQr : viaBands)(a, results, factor, plan), all);
  return int(0);
});
