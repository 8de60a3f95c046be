import { fill, get, matrix, type Matrix } from "../../src/linalg/matrix.ts";

// Plain dense arithmetic that shares no loop with the routines under test, and awkward matrices.

export const build = (rows, cols, complex, entry) =>
  fill(matrix(rows, cols, complex), (i, j) => {
    const value = entry(i, j);
    return typeof value === "number" ? { re: value, im: 0 } : value;
  });

export const clone = (a: Matrix) => build(a.rows, a.cols, !!a.im, (i, j) => get(a, i, j));
export const eye = (n) => build(n, n, false, (i, j) => Number(i === j));
export const diagonal = (w: Matrix, rows = w.rows, cols = rows) =>
  build(rows, cols, true, (i, j) => (i === j ? get(w, i) : 0));
export const masked = (a: Matrix, keep, rows = a.rows, cols = a.cols) =>
  build(rows, cols, !!a.im, (i, j) => (keep(i, j) ? get(a, i, j) : 0));
export const scaled = (a: Matrix, by) =>
  build(a.rows, a.cols, !!a.im, (i, j) => {
    const factor = typeof by === "number" ? by : by(i, j);
    return { re: get(a, i, j).re * factor, im: get(a, i, j).im * factor };
  });
export const dagger = (a: Matrix, sign = -1) =>
  build(a.cols, a.rows, !!a.im, (i, j) => ({ re: get(a, j, i).re, im: sign * get(a, j, i).im }));

/** Read out once, since the products take most of these tests' time. */
const line = (length, entry) => build(length, 1, true, entry);

function dot(x, y) {
  let [re, im] = [0, 0];
  for (let k = 0; k < x.rows; k++) {
    re += x.re[k] * y.re[k] - x.im[k] * y.im[k];
    im += x.re[k] * y.im[k] + x.im[k] * y.re[k];
  }
  return { re, im };
}

export const product = (...factors: Matrix[]) =>
  factors.reduce((a, b) => {
    const rows = Array.from({ length: a.rows }, (_, i) => line(a.cols, (k) => get(a, i, k)));
    const columns = Array.from({ length: b.cols }, (_, j) => line(a.cols, (k) => get(b, k, j)));
    return build(a.rows, b.cols, !!(a.im ?? b.im), (i, j) => dot(rows[i], columns[j]));
  });

export const size = (a: Matrix) =>
  a.re.reduce((most, re, i) => Math.max(most, Math.hypot(re, a.im?.[i] ?? 0)), 0);

/** The largest difference, in units of `scale` times the order times the unit roundoff. */
export function residual(a: Matrix, b: Matrix, scale: number, epsilon = Number.EPSILON): number {
  if (a.rows !== b.rows || a.cols !== b.cols) return Infinity;
  const gap = build(a.rows, a.cols, true, (i, j) => ({
    re: get(a, i, j).re - get(b, i, j).re,
    im: get(a, i, j).im - get(b, i, j).im,
  }));
  return size(gap) === 0 ? 0 : size(gap) / scale / Math.max(a.rows, a.cols) / epsilon;
}

export function random(rows, cols, complex, seed = 1) {
  const next = () => ((seed = (seed * 48271) % 2147483647) / 2147483647) * 2 - 1;
  next();
  return build(rows, cols, complex, () => ({ re: next(), im: next() }));
}

/** A Householder reflection, which is unitary and Hermitian. */
function reflection(n, complex) {
  const v = random(n, 1, complex, 7);
  const outer = product(v, dagger(v));
  const length = n ? get(product(dagger(v), v), 0).re : 1;
  return build(n, n, complex, (i, j) => ({
    re: Number(i === j) - (2 * get(outer, i, j).re) / length,
    im: (-2 * get(outer, i, j).im) / length,
  }));
}

const withSpectrum = (value) => (m, n, complex) =>
  product(
    reflection(m, complex),
    build(m, n, complex, (i, j) => (i === j ? value(i) : 0)),
    reflection(n, complex),
  );
const pattern = (entry) => (m, n, complex) => build(m, n, complex, (i, j) => entry(i, j, m));

type Family = (m: number, n: number, complex: boolean) => Matrix;

/** `span` is the share of f64's range of exponents that they may use. */
export const families = (span = 1): Record<string, Family> => ({
  random,
  zero: pattern(() => 0),
  identity: pattern((i, j) => Number(i === j)),
  "all ones": pattern(() => 1),
  "rank two": (m, n, complex) => product(random(m, 2, complex), random(2, n, complex, 3)),
  "repeated eigenvalues": withSpectrum((i) => (i % 3) - 1),
  "clustered eigenvalues": withSpectrum((i) => 1 + i * 1e-15),
  "spectrum over 40 decades": withSpectrum((i) => 10 ** -((i * 7) % 41)),
  Hilbert: pattern((i, j) => 1 / (i + j + 1)),
  Wilkinson: pattern((i, j, m) =>
    i === j ? Math.abs(i - (m - 1) / 2) : Number(Math.abs(i - j) === 1),
  ),
  "Jordan block": pattern((i, j) => (i === j ? 2 : Number(i === j + 1))),
  "cyclic shift": pattern((i, j, m) => Number(i === (j + 1) % m)),
  huge: (m, n, complex) => scaled(random(m, n, complex), 1e300 ** span),
  tiny: (m, n, complex) => scaled(random(m, n, complex), 1e-290 ** span),
  "graded down": (m, n, complex) =>
    scaled(random(m, n, complex), (i, j) => 1e-110 ** ((span * (i + j)) / Math.max(m, n, 37))),
  "graded up": (m, n, complex) =>
    scaled(random(m, n, complex), (i, j) => 1e110 ** ((span * (i + j)) / Math.max(m, n, 37))),
  "rows out of scale": (m, n, complex) =>
    scaled(random(m, n, complex), (i) => 1e20 ** (span * ((i % 5) - 2))),
});
