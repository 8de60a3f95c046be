import { addProduct, axpy } from "./blas.ts";
import { applyShiftedReflectors, reduceToHessenberg } from "./householder.ts";
import {
  adjoint,
  block,
  column,
  copyInto,
  divideBy,
  fill,
  flipped,
  get,
  identity,
  largestEntry,
  largestRow,
  like,
  matrix,
  type Matrix,
  norm,
  scale,
  set,
  swapColumns,
  swapRows,
  transposed,
  unitScale,
} from "./matrix.ts";
import {
  abs1,
  conj,
  divide,
  hypot,
  isZero,
  multiply,
  negate,
  ONE,
  real,
  type Scalar,
  signOf,
  subtract,
  times,
  ZERO,
} from "./scalar.ts";
import { reduceToSchur } from "./schur.ts";
import { solveTriangular } from "./solve.ts";

/** The balanced matrix has row i of the original's `order[i]`, divided by `scales[i]`. */
interface Balance {
  readonly order: readonly number[];
  readonly scales: Float64Array;
}

/** Parlett and Reinsch's: sets aside eigenvalues that can be read off, then evens out the rest. */
function balance(a: Matrix, rescale: boolean): Balance {
  const order = Array.from({ length: a.rows }, (_, i) => i);
  const scales = new Float64Array(a.rows).fill(1);
  let [low, high] = [0, a.rows];
  const isolate = (i: number, to: number, entry: (j: number) => Scalar) => {
    for (let j = low; j < high; j++) if (j !== i && !isZero(entry(j))) return false;
    swapRows(a, i, to);
    swapColumns(a, i, to);
    [order[i], order[to]] = [order[to], order[i]];
    return true;
  };
  for (let before = -1; before !== high;) {
    before = high;
    for (let i = high - 1; i >= 0; i--) if (isolate(i, high - 1, (j) => get(a, i, j))) high--;
  }
  for (let before = -1; before !== low;) {
    before = low;
    for (let i = low; i < high; i++) if (isolate(i, low, (j) => get(a, j, i))) low++;
  }
  for (let changed = rescale; changed;) {
    changed = false;
    for (let i = low; i < high; i++) {
      const down = norm(column(a, i, low, high - low));
      const across = norm(block(a, i, low, 1, high - low));
      if (down === 0 || across === 0) continue;
      let factor = 1;
      while (down * factor < across / factor / 2 && scales[i] * factor < 2 ** 480) factor *= 2;
      while ((down * factor) / 2 >= across / factor && scales[i] * factor > 2 ** -480) factor /= 2;
      if (down * factor + across / factor >= 0.95 * (down + across)) continue;
      scales[i] *= factor;
      const diagonal = get(a, i, i);
      scale(block(a, i, 0, 1), 1 / factor);
      scale(column(a, i), factor);
      set(a, i, i, diagonal);
      changed = true;
    }
  }
  return { order, scales };
}

function unbalance(vectors: Matrix, { order, scales }: Balance, power: 1 | -1): Matrix {
  const result = like(vectors);
  order.forEach((row, i) =>
    scale(copyInto(block(result, row, 0, 1), block(vectors, i, 0, 1)), scales[i] ** power),
  );
  return result;
}

/** Whether a conjugate pair's block starts at row i. */
function startsPair(t: Matrix, i: number): boolean {
  return i >= 0 && i + 1 < t.rows && !isZero(get(t, i + 1, i));
}

/** Of a Schur form. A conjugate pair has its positive imaginary part first. */
function eigenvalues(t: Matrix): Matrix {
  const width = (i: number) =>
    Math.sqrt(abs1(get(t, i + 1, i))) * Math.sqrt(abs1(get(t, i, i + 1)));
  return fill(matrix(t.rows, 1, true), (i) => {
    if (startsPair(t, i)) return { re: get(t, i, i).re, im: width(i) };
    return startsPair(t, i - 1) ? { re: get(t, i, i).re, im: -width(i - 1) } : get(t, i, i);
  });
}

/** Solves (t - value) x = x in rows `top` and `top + 1`, pivoting fully. */
function solvePair(t: Matrix, top: number, value: Scalar, x: Matrix, floor: number): void {
  const entry = (i: number, j: number) =>
    subtract(get(t, top + i, top + j), i === j ? value : ZERO);
  const sizes = [entry(0, 0), entry(0, 1), entry(1, 0), entry(1, 1)].map(abs1);
  const best = sizes.indexOf(Math.max(...sizes));
  const [i, j] = [best >> 1, best & 1];
  const factor = divide(entry(1 - i, j), entry(i, j));
  const pivot = subtract(entry(1 - i, 1 - j), multiply(factor, entry(i, 1 - j)));
  const own = get(x, top + i);
  const other = divide(
    subtract(get(x, top + 1 - i), multiply(factor, own)),
    abs1(pivot) < floor ? real(floor) : pivot,
  );
  set(x, top + 1 - j, 0, other);
  set(x, top + j, 0, divide(subtract(own, multiply(entry(i, 1 - j), other)), entry(i, j)));
}

/** The right eigenvectors of a Schur form, by back substitution, in the order of `eigenvalues`. */
function schurEigenvectors(form: Matrix): Matrix {
  const n = form.rows;
  const t = copyInto(matrix(n, n, true), form);
  const values = eigenvalues(form);
  const vectors = like(t);
  for (let k = 0; k < n; k++) {
    const x = column(vectors, k);
    if (startsPair(t, k - 1)) {
      fill(x, (row) => conj(get(vectors, row, k - 1)));
      continue;
    }
    const value = get(values, k);
    // A repeated eigenvalue is moved by a rounding error, to have something to divide by.
    const floor = Math.max(Number.EPSILON * abs1(value), 2 ** -500);
    set(x, k, 0, ONE);
    if (startsPair(t, k)) {
      const [above, below] = [get(t, k, k + 1).re, get(t, k + 1, k).re];
      const upright = Math.abs(above) >= Math.abs(below);
      set(x, k, 0, real(upright ? 1 : -value.im / below));
      set(x, k + 1, 0, { re: 0, im: upright ? value.im / above : 1 });
    }
    for (let top = k; top > 0;) {
      for (let col = top; col <= (startsPair(t, top) ? top + 1 : top); col++) {
        axpy(x, negate(get(x, col)), column(t, col, 0, top));
      }
      top -= startsPair(t, top - 2) ? 2 : 1;
      if (startsPair(t, top)) {
        solvePair(t, top, value, x, floor);
      } else {
        const gap = subtract(get(t, top, top), value);
        set(x, top, 0, divide(get(x, top), abs1(gap) < floor ? real(floor) : gap));
      }
      const size = abs1(get(x, top)) + abs1(get(x, top + 1));
      if (size > 2 ** 100) scale(x, unitScale(size));
    }
  }
  return vectors;
}

/** To length 1, with the largest entry real. LAPACK makes it positive only for complex input. */
function normalise(vectors: Matrix, positive: boolean): Matrix {
  for (let col = 0; col < vectors.cols; col++) {
    const x = column(vectors, col);
    divideBy(x, real(norm(x)));
    const row = largestRow(x, (z) => hypot(z.re, z.im));
    const entry = get(x, row);
    const size = hypot(entry.re, entry.im) * (positive ? 1 : signOf(entry.re));
    divideBy(x, times(entry, 1 / size));
    set(x, row, 0, real(size));
  }
  return vectors;
}

interface Reduced {
  readonly balanced: Balance;
  /** What the matrix was multiplied by. */
  readonly factor: number;
  readonly z: Matrix | undefined;
}

/** Overwrites `a` with a scaled Schur form. */
function reduce(a: Matrix, wantVectors: boolean, rescale: boolean): Reduced | undefined {
  if (!Number.isFinite(largestEntry(a))) return undefined;
  const balanced = balance(a, rescale);
  const factor = unitScale(largestEntry(a));
  scale(a, factor);
  const tau = reduceToHessenberg(a);
  const z = wantVectors
    ? applyShiftedReflectors(a, tau, identity(a.rows, a.rows, a.im !== undefined))
    : undefined;
  fill(a, (row, col) => (row > col + 1 ? ZERO : get(a, row, col)));
  return reduceToSchur(a, z) ? { balanced, factor, z } : undefined;
}

/** Overwrites `a` with T, where a = vectors T vectors^H. Undefined when an entry is not finite. */
export function schur(
  a: Matrix,
  wantVectors: boolean,
): { w: Matrix; vectors: Matrix | undefined } | undefined {
  const reduced = reduce(a, wantVectors, false);
  if (!reduced) return undefined;
  const w = eigenvalues(a);
  for (const result of [a, w]) scale(result, 1 / reduced.factor);
  return { w, vectors: reduced.z && unbalance(reduced.z, reduced.balanced, 1) };
}

/**
 * Undoing a strong balance can leave a vector with no correct digit (Watkins 2006), as it does in
 * LAPACK. Each column whose residual shows this is found again by inverse iteration on `a` itself.
 */
function repair(a: Matrix, values: Matrix, vectors: Matrix): Matrix {
  const n = a.rows;
  const factor = unitScale(largestEntry(a));
  const t = copyInto(matrix(n, n, true), a);
  const w = copyInto(like(values), values);
  for (const each of [t, w]) scale(each, factor);
  const residuals = fill(like(vectors), (row, col) =>
    multiply(get(vectors, row, col), get(w, col)),
  );
  addProduct(residuals, -1, t, vectors);
  const wrong = [...w.re.keys()].filter(
    (col) => largestEntry(column(residuals, col)) > 8 * n * Number.EPSILON,
  );
  const form = wrong.length > 0 ? schur(t, true) : undefined;
  if (!form?.vectors) return vectors;
  for (const col of wrong) {
    for (let i = 0; i < n; i++) {
      const gap = subtract(get(form.w, i), get(w, col));
      set(t, i, i, abs1(gap) < Number.EPSILON ? real(Number.EPSILON) : gap);
    }
    // The two solves together magnify the direction whose residual is least.
    const y = fill(matrix(n, 1, true), (row) => real(1 / (row + 1)));
    for (const transpose of ["ADJOINT", "NO_TRANSPOSE"] as const) {
      solveTriangular(t, y, { leftSide: true, lower: false, unitDiagonal: false, transpose });
      scale(y, unitScale(largestEntry(y)));
    }
    if (!Number.isFinite(largestEntry(y))) continue;
    const x = fill(column(vectors, col), () => ZERO);
    addProduct(x, 1, form.vectors, y);
    normalise(x, a.im !== undefined);
    if (a.im) continue;
    // A real matrix has real vectors and conjugate pairs, exactly.
    if (get(w, col).im === 0) divideBy(x, real(norm(fill(x, (row) => real(get(x, row).re)))));
    else if (col > 0 && isZero(subtract(get(w, col), conj(get(w, col - 1))))) {
      fill(x, (row) => conj(get(vectors, row, col - 1)));
    }
  }
  return vectors;
}

/** Complex eigenvalues and eigenvectors. Overwrites `a`. Undefined when an entry is not finite. */
export function eig(
  a: Matrix,
  wantLeft: boolean,
  wantRight: boolean,
): { w: Matrix; vl: Matrix | undefined; vr: Matrix | undefined } | undefined {
  const given = wantLeft || wantRight ? copyInto(like(a), a) : a;
  const reduced = reduce(a, wantLeft || wantRight, true);
  if (!reduced) return undefined;
  const { balanced, factor, z } = reduced;
  const w = eigenvalues(a);
  scale(w, 1 / factor);
  const restore = (x: Matrix, power: 1 | -1) => {
    const product = like(x);
    if (z) addProduct(product, 1, z, x);
    const vectors = normalise(unbalance(product, balanced, power), a.im !== undefined);
    if (balanced.scales.every((each) => each === 1)) return vectors;
    if (power === 1) return repair(given, w, vectors);
    return repair(adjoint(given), transposed(adjoint(w), false), vectors);
  };
  return {
    w,
    // Left eigenvectors are the right ones of the adjoint, which is a Schur form once flipped.
    vl: wantLeft ? restore(flipped(schurEigenvectors(flipped(adjoint(a)))), -1) : undefined,
    vr: wantRight ? restore(schurEigenvectors(a), 1) : undefined,
  };
}
