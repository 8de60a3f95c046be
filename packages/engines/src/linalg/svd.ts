import { diagonaliseBidiagonal } from "./bidiagonal.ts";
import { rotateColumns } from "./blas.ts";
import {
  applyReflectors,
  applyShiftedReflectors,
  type Bands,
  factorQr,
  reduceToBidiagonal,
} from "./householder.ts";
import {
  adjoint,
  column,
  copyInto,
  fill,
  get,
  identity,
  largestEntry,
  like,
  type Matrix,
  pickColumns,
  scale,
  unitScale,
} from "./matrix.ts";
import { givens, ZERO } from "./scalar.ts";

/** a = u diag(values) v^H, with the values descending. */
export interface Svd {
  readonly values: Float64Array;
  readonly u: Matrix | undefined;
  readonly v: Matrix | undefined;
}

function bidiagonalSvd(bands: Bands, lower: boolean, wantVectors: boolean): Svd | undefined {
  const { d, e } = bands;
  const n = d.length;
  const [u, v] = wantVectors ? [identity(n, n, false), identity(n, n, false)] : [];
  for (let i = 0; lower && i + 1 < n; i++) {
    const { c, s, r } = givens(d[i], e[i]);
    [d[i], e[i], d[i + 1]] = [r, s * d[i + 1], c * d[i + 1]];
    rotateColumns(u, i, i + 1, c, s);
  }
  if (!diagonaliseBidiagonal(bands, u, v)) return undefined;
  const takesSign = n === 1 ? u : v;
  d.forEach((value, i) => takesSign && value < 0 && scale(column(takesSign, i), -1));
  const order = [...d.keys()].sort((i, j) => Math.abs(d[j]) - Math.abs(d[i]));
  const values = Float64Array.from(order, (i) => Math.abs(d[i]));
  return { values, u: u && pickColumns(u, order), v: v && pickColumns(v, order) };
}

function decompose(a: Matrix, wantVectors: boolean, full: boolean): Svd | undefined {
  const wide = a.rows < a.cols;
  const tall = wide ? adjoint(a) : a;
  const { rows, cols } = tall;
  const isComplex = a.im !== undefined;
  const embed = (core: Matrix) => copyInto(identity(rows, full ? rows : cols, isComplex), core);
  const orient = ({ values, u, v }: Svd, long: (core: Matrix) => Matrix, short: typeof long) => ({
    values,
    u: u && (wide ? short : long)(u),
    v: v && (wide ? long : short)(v),
  });
  // From LAPACK's threshold on, a QR factorization first is the cheaper way.
  if (rows > cols && rows >= Math.floor(cols * (isComplex ? 17 / 9 : 11 / 6))) {
    const tau = factorQr(tall);
    const r = fill(like(a, cols, cols), (row, col) => (row <= col ? get(tall, row, col) : ZERO));
    const inner = decompose(wide ? adjoint(r) : r, wantVectors, false);
    return (
      inner &&
      orient(
        inner,
        (core) => applyReflectors(tall, tau, embed(core)),
        (core) => core,
      )
    );
  }
  const reduced = reduceToBidiagonal(tall);
  const inner = bidiagonalSvd(reduced, wide, wantVectors);
  return (
    inner &&
    orient(
      inner,
      (core) => applyReflectors(tall, reduced.tau, embed(core)),
      (core) =>
        applyShiftedReflectors(
          reduced.right,
          reduced.rightTau,
          copyInto(like(reduced.right), core),
        ),
    )
  );
}

/**
 * Overwrites `a`. Undefined when an entry is not finite. The steps are those that LAPACK takes up
 * to min(m, n) = 25, so that the vectors have its signs there.
 */
export function svd(a: Matrix, wantVectors: boolean, full: boolean): Svd | undefined {
  const largest = largestEntry(a);
  if (!Number.isFinite(largest)) return undefined;
  const factor = unitScale(largest);
  scale(a, factor);
  const result = decompose(a, wantVectors, full);
  return result && { ...result, values: result.values.map((value) => value / factor) };
}
