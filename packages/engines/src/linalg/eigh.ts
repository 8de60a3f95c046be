import { rotateColumns } from "./blas.ts";
import { applyShiftedReflectors, type Bands, reduceToTridiagonal } from "./householder.ts";
import {
  copyInto,
  fill,
  flipped,
  get,
  identity,
  largestEntry,
  like,
  type Matrix,
  pickColumns,
  reversedRows,
  scale,
  unitScale,
  vector,
} from "./matrix.ts";
import { givens, hypot, real, ROUNDOFF, signOf, ZERO } from "./scalar.ts";

/** Diagonalises rows i and i + 1, with the eigenvalue of larger magnitude first. */
function diagonalisePair({ d, e }: Bands, i: number, z: Matrix | undefined): void {
  const [a, b, c] = [d[i], e[i], d[i + 1]];
  const spread = hypot(a - c, 2 * b);
  const side = a + c < 0 ? -1 : 1;
  const lean = a < c ? -1 : 1;
  const [major, minor] = Math.abs(a) > Math.abs(c) ? [a, c] : [c, a];
  d[i] = (a + c + side * spread) / 2;
  // From the determinant, which does not cancel as the other root of the quadratic would.
  d[i + 1] = (major / d[i]) * minor - (b / d[i]) * b;
  e[i] = 0;
  const along = a - c + lean * spread;
  const steep = Math.abs(along) > Math.abs(2 * b);
  const { c: long, s: short } = steep ? givens(along, -2 * b) : givens(2 * b, -along);
  const [cosine, sine] = steep ? [short, long] : [long, short];
  if (side === lean) rotateColumns(z, i, i + 1, -sine, cosine);
  else rotateColumns(z, i, i + 1, cosine, sine);
}

/** One implicit QL step with Wilkinson's shift, from `far` to the end `near` that converges. */
function sweep({ d, e }: Bands, near: number, far: number, z: Matrix | undefined): void {
  const step = Math.sign(far - near);
  const link = step > 0 ? 0 : -1;
  const ratio = (d[near + step] - d[near]) / (2 * e[near + link]);
  let g = d[far] - d[near] + e[near + link] / (ratio + signOf(ratio) * hypot(ratio, 1));
  let [c, s, moved] = [1, 1, 0];
  for (let i = far - step; i !== near - step; i -= step) {
    const b = c * e[i + link];
    const rotation = givens(g, s * e[i + link]);
    ({ c, s } = rotation);
    if (i !== far - step) e[i + step + link] = rotation.r;
    g = d[i + step] - moved;
    const r = (d[i] - g) * s + 2 * c * b;
    moved = s * r;
    d[i + step] = g + moved;
    g = c * r - b;
    rotateColumns(z, i, i + step, c, -s);
  }
  d[near] -= moved;
  e[near + link] = g;
}

/** Leaves the eigenvalues in `d` and rotates `z`. False if it does not converge. */
function diagonalise(bands: Bands, z: Matrix | undefined): boolean {
  const { d, e } = bands;
  const splits = (i: number, floor: number) =>
    Math.abs(e[i]) <= ROUNDOFF * Math.sqrt(Math.abs(d[i])) * Math.sqrt(Math.abs(d[i + 1])) + floor;
  let budget = 30 * d.length;
  for (let first = 0, last = 0; first < d.length; first = ++last) {
    while (last < e.length && !splits(last, 1e-305)) last++;
    // Without a floor, entries beside a zero on the diagonal would have to underflow to vanish.
    const floor = 1e-150 * largestEntry(vector(e.subarray(first, last))) + 1e-305;
    // Graded matrices keep their small eigenvalues only if the small end converges first.
    const step = Math.abs(d[last]) < Math.abs(d[first]) ? -1 : 1;
    const [start, end, link] = step > 0 ? [first, last, 0] : [last, first, -1];
    for (let near = start; (end - near) * step > 0;) {
      let far = near;
      while (far !== end && !splits(far + link, floor)) far += step;
      if (far !== end) e[far + link] = 0;
      if (far === near + step) diagonalisePair(bands, Math.min(near, far), z);
      if (Math.abs(far - near) <= 1) near = far + step;
      else if (budget-- === 0) return false;
      else sweep(bands, near, far, z);
    }
  }
  return true;
}

/**
 * Ascending eigenvalues, and eigenvectors, of the Hermitian matrix in one triangle of `a`.
 * Undefined when an entry is not finite. The steps are those that LAPACK takes up to n = 25, so
 * that the vectors have its signs there.
 */
export function eigh(
  a: Matrix,
  lower: boolean,
  wantVectors: boolean,
): { values: Float64Array; vectors: Matrix | undefined } | undefined {
  const n = a.rows;
  const source = lower ? a : flipped(a);
  const work = fill(source, (row, col) => {
    if (row === col) return real(get(source, row, col).re);
    return row > col ? get(source, row, col) : ZERO;
  });
  const largest = largestEntry(work);
  if (!Number.isFinite(largest)) return undefined;
  const factor = unitScale(largest);
  scale(work, factor);
  const { d, e, tau } = reduceToTridiagonal(work);
  const z = wantVectors ? identity(n, n, false) : undefined;
  if (!diagonalise(lower ? { d, e } : { d: d.reverse(), e: e.reverse() }, z)) return undefined;
  const order = [...d.keys()].sort((i, j) => d[i] - d[j]);
  const values = Float64Array.from(order, (i) => d[i] / factor);
  if (!z) return { values, vectors: undefined };
  const sorted = copyInto(like(a), pickColumns(z, order));
  const vectors = applyShiftedReflectors(work, tau, lower ? sorted : reversedRows(sorted));
  return { values, vectors: lower ? vectors : reversedRows(vectors) };
}
