import { axpy, dot } from "./blas.ts";
import {
  adjoint,
  block,
  column,
  copyInto,
  divideBy,
  get,
  identity,
  like,
  type Matrix,
  norm,
  scale,
  set,
  swapColumns,
  unitScale,
} from "./matrix.ts";
import {
  add,
  conj,
  isZero,
  multiply,
  negate,
  real,
  type Scalar,
  signOf,
  subtract,
  times,
  ZERO,
} from "./scalar.ts";

// A reflector is H = I - tau v v^H with v[0] = 1. As in LAPACK, the rest of v is stored in the
// column that H clears, and the entry that is left has the opposite sign to the one that was there.

/** Turns the column x into (beta, v[1:]), where H^H x = (beta, 0, ...) is real. Returns tau. */
export function makeReflector(x: Matrix): Scalar {
  const tail = column(x, 0, 1);
  if (norm(tail) === 0 && get(x, 0).im === 0) return ZERO;
  const size = norm(x);
  const factor = size < 2 ** -900 || (size > 2 ** 900 && size < Infinity) ? unitScale(size) : 1;
  if (factor !== 1) scale(x, factor);
  const alpha = get(x, 0);
  const beta = -signOf(alpha.re) * (factor === 1 ? size : norm(x));
  divideBy(tail, subtract(alpha, real(beta)));
  set(x, 0, 0, real(beta / factor));
  return { re: (beta - alpha.re) / beta, im: -alpha.im / beta };
}

/** The column y becomes H y. */
function reflect(v: Matrix, tau: Scalar, y: Matrix): void {
  if (isZero(tau)) return;
  const vTail = column(v, 0, 1);
  const yTail = column(y, 0, 1);
  const step = negate(multiply(tau, add(get(y, 0), dot(vTail, yTail))));
  set(y, 0, 0, add(get(y, 0), step));
  axpy(yTail, step, vTail);
}

function reflectLeft(v: Matrix, tau: Scalar, c: Matrix): void {
  for (let col = 0; col < c.cols; col++) reflect(v, tau, column(c, col));
}

/** c becomes c H. */
function reflectRight(c: Matrix, v: Matrix, tau: Scalar): void {
  if (isZero(tau)) return;
  const product = copyInto(like(c, c.rows, 1), column(c, 0));
  for (let col = 1; col < c.cols; col++) axpy(product, get(v, col), column(c, col));
  axpy(column(c, 0), negate(tau), product);
  for (let col = 1; col < c.cols; col++) {
    axpy(column(c, col), negate(multiply(tau, conj(get(v, col)))), product);
  }
}

/** This many reflectors stay in cache while they pass over each column. */
const PANEL = 32;

/** c becomes Q c or Q^H c, where Q is the product of the reflectors in the columns of `v`. */
export function applyReflectors(v: Matrix, tau: Matrix, c: Matrix, asAdjoint = false): Matrix {
  const count = tau.rows;
  for (let done = 0; done < count; done += PANEL) {
    for (let col = 0; col < c.cols; col++) {
      for (let step = done; step < Math.min(done + PANEL, count); step++) {
        const i = asAdjoint ? step : count - 1 - step;
        reflect(column(v, i, i), asAdjoint ? conj(get(tau, i)) : get(tau, i), column(c, col, i));
      }
    }
  }
  return c;
}

/** The same for reflectors stored one row down, as the reductions below leave them. */
export function applyShiftedReflectors(v: Matrix, tau: Matrix, c: Matrix): Matrix {
  applyReflectors(block(v, 1, 0), tau, block(c, 1, 0));
  return c;
}

/** The first `v.cols` columns of Q. */
export function reflectorProduct(v: Matrix, tau: Matrix): Matrix {
  const q = identity(v.rows, v.cols, v.im !== undefined);
  // Last panel first, so that each meets only the block that is no longer the identity's.
  for (let end = tau.rows; end > 0; end -= PANEL) {
    const first = Math.max(end - PANEL, 0);
    applyReflectors(
      block(v, first, first),
      column(tau, 0, first, end - first),
      block(q, first, first),
    );
  }
  return q;
}

function eliminateColumn(a: Matrix, i: number, lastColumn: number): Scalar {
  const tau = makeReflector(column(a, i, i));
  reflectLeft(column(a, i, i), conj(tau), block(a, i, i + 1, a.rows - i, lastColumn - i - 1));
  return tau;
}

/** Overwrites `a` with R and the reflectors of Q, and returns their taus. */
export function factorQr(a: Matrix): Matrix {
  const tau = like(a, Math.min(a.rows, a.cols), 1);
  for (let first = 0; first < tau.rows; first += PANEL) {
    const end = Math.min(first + PANEL, tau.rows);
    for (let i = first; i < end; i++) set(tau, i, 0, eliminateColumn(a, i, end));
    applyReflectors(
      block(a, first, first),
      column(tau, 0, first, end - first),
      block(a, first, end),
      true,
    );
  }
  return tau;
}

/** Columns with a nonzero `jpvt` go first. It ends as the order of the columns, counted from 1. */
export function factorPivotedQr(a: Matrix, jpvt: Float64Array): Matrix {
  const exchange = (i: number, j: number) => {
    swapColumns(a, i, j);
    [jpvt[i], jpvt[j]] = [jpvt[j], jpvt[i]];
  };
  let fixed = 0;
  for (let col = 0; col < a.cols; col++) {
    const leads = jpvt[col] !== 0;
    jpvt[col] = col + 1;
    if (leads) exchange(col, fixed++);
  }
  const tau = like(a, Math.min(a.rows, a.cols), 1);
  for (let i = 0; i < tau.rows; i++) {
    let [best, largest] = [i, -1];
    for (let col = i; col < a.cols && i >= fixed; col++) {
      const size = norm(column(a, col, i));
      if (size > largest) [best, largest] = [col, size];
    }
    exchange(i, best);
    set(tau, i, 0, eliminateColumn(a, i, a.cols));
  }
  return tau;
}

/** Overwrites `a` with Q^H a Q, which is upper Hessenberg, and with Q's reflectors below it. */
export function reduceToHessenberg(a: Matrix): Matrix {
  const taus = like(a, Math.max(a.rows - 1, 0), 1);
  for (let i = 0; i < taus.rows; i++) {
    const v = column(a, i, i + 1);
    const tau = makeReflector(v);
    reflectRight(block(a, 0, i + 1), v, tau);
    reflectLeft(v, conj(tau), block(a, i + 1, i + 1));
    set(taus, i, 0, tau);
  }
  return taus;
}

/** A real symmetric tridiagonal or bidiagonal matrix. */
export interface Bands {
  readonly d: Float64Array;
  readonly e: Float64Array;
}

function bands(a: Matrix, lower: boolean): Bands {
  const d = Float64Array.from({ length: a.cols }, (_, i) => get(a, i, i).re);
  const e = d.subarray(1).map((_, i) => (lower ? get(a, i + 1, i) : get(a, i, i + 1)).re);
  return { d, e };
}

/** The same for a Hermitian matrix, of which only the lower triangle is read and written. */
export function reduceToTridiagonal(a: Matrix): Bands & { tau: Matrix } {
  const taus = like(a, Math.max(a.rows - 1, 0), 1);
  for (let i = 0; i < taus.rows; i++) {
    const tau = makeReflector(column(a, i, i + 1));
    set(taus, i, 0, tau);
    if (isZero(tau)) continue;
    const rest = block(a, i + 1, i + 1);
    const n = rest.rows;
    const v = copyInto(like(a, n, 1), column(a, i, i + 1));
    set(v, 0, 0, real(1));
    // H^H A H = A - v w^H - w v^H, with w = p - tau (p^H v) v / 2 and p = tau A v.
    const product = like(v);
    for (let j = 0; j < n; j++) {
      const below = column(rest, j, j + 1);
      const own = add(times(get(v, j), get(rest, j, j).re), dot(below, column(v, 0, j + 1)));
      set(product, j, 0, add(get(product, j), own));
      axpy(column(product, 0, j + 1), get(v, j), below);
    }
    const w = like(v);
    axpy(w, tau, product);
    axpy(w, times(multiply(tau, dot(w, v)), -0.5), v);
    for (let j = 0; j < n; j++) {
      axpy(column(rest, j, j), negate(conj(get(w, j))), column(v, 0, j));
      axpy(column(rest, j, j), negate(conj(get(v, j))), column(w, 0, j));
    }
  }
  for (let i = 0; i < a.rows; i++) set(a, i, i, real(get(a, i, i).re));
  return { ...bands(a, true), tau: taus };
}

/**
 * For rows >= cols: a = Q B P^H with B upper bidiagonal. Q's reflectors stay in `a`, and P's are
 * in `right`, one row down.
 */
export function reduceToBidiagonal(
  a: Matrix,
): Bands & { tau: Matrix; right: Matrix; rightTau: Matrix } {
  const n = a.cols;
  const [tau, right, rightTau] = [like(a, n, 1), like(a, n, n), like(a, Math.max(n - 1, 0), 1)];
  for (let i = 0; i < n; i++) {
    set(tau, i, 0, eliminateColumn(a, i, n));
    if (i + 1 === n) break;
    const v = copyInto(column(right, i, i + 1), adjoint(block(a, i, i + 1, 1)));
    set(rightTau, i, 0, makeReflector(v));
    set(a, i, i + 1, get(v, 0));
    reflectRight(block(a, i + 1, i + 1), v, get(rightTau, i));
  }
  return { ...bands(a, false), tau, right, rightTau };
}
