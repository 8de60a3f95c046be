import { rotate, rotateColumns } from "./blas.ts";
import { makeReflector } from "./householder.ts";
import { block, get, indexOf, type Matrix, set, vector } from "./matrix.ts";
import {
  abs1,
  add,
  conj,
  divide,
  givens,
  hypot,
  isZero,
  multiply,
  real,
  type Scalar,
  signOf,
  sqrt,
  subtract,
  times,
  ZERO,
} from "./scalar.ts";

const ULP = Number.EPSILON;
const TINY = 2 ** -960;

/** Ahues and Tisseur's test of whether h[k, k - 1] may be taken as zero. */
function negligible(h: Matrix, k: number): boolean {
  const below = abs1(get(h, k, k - 1));
  if (below <= TINY) return true;
  const [before, own] = [get(h, k - 1, k - 1), get(h, k, k)];
  const neighbours = () =>
    (k > 1 ? abs1(get(h, k - 1, k - 2)) : 0) + (k + 1 < h.rows ? abs1(get(h, k + 1, k)) : 0);
  if (below > ULP * (abs1(before) + abs1(own) || neighbours())) return false;
  const above = abs1(get(h, k - 1, k));
  const gap = abs1(subtract(before, own));
  const size = Math.max(abs1(own), gap) + Math.max(below, above);
  return below * (above / size) <= Math.max(TINY, ULP * gap * (abs1(own) / size));
}

/** The eigenvalue of the trailing 2 by 2 block nearer to its last entry, or a way out of a cycle. */
function shiftFor(h: Matrix, top: number, last: number, sweeps: number): Scalar {
  if (sweeps % 10 === 0) {
    const [corner, k] = sweeps % 20 === 0 ? [last, last] : [top, top + 1];
    const next = corner === last ? k - 1 : k + 1;
    const size = abs1(get(h, k, k - 1)) + (h.im ? 0 : abs1(get(h, next, next - 1)));
    return add(get(h, corner, corner), {
      re: 0.75 * size,
      im: h.im ? 0 : Math.sqrt(0.4375) * size,
    });
  }
  const own = get(h, last, last);
  const half = times(subtract(get(h, last - 1, last - 1), own), 0.5);
  const coupling = multiply(sqrt(get(h, last - 1, last)), sqrt(get(h, last, last - 1)));
  if (isZero(coupling)) return own;
  const size = Math.max(abs1(half), abs1(coupling));
  const [x, u] = [divide(half, real(size)), divide(coupling, real(size))];
  const root = sqrt(add(multiply(x, x), multiply(u, u)));
  const away = x.re * root.re + x.im * root.im < 0 ? subtract(x, root) : add(x, root);
  return subtract(own, multiply(coupling, divide(u, away)));
}

/** Applies I - tau (1, v1, v2)(1, v1, v2)^T to `count` triples, or pairs when v2 is undefined. */
function reflectReal(
  data: Float64Array,
  at: number,
  apart: number,
  count: number,
  step: number,
  tau: number,
  v1: number,
  v2: number | undefined,
): void {
  if (v2 === undefined) {
    for (const end = at + count * step; at < end; at += step) {
      const sum = tau * (data[at] + v1 * data[at + apart]);
      data[at] -= sum;
      data[at + apart] -= sum * v1;
    }
    return;
  }
  for (const end = at + count * step; at < end; at += step) {
    const sum = tau * (data[at] + v1 * data[at + apart] + v2 * data[at + 2 * apart]);
    data[at] -= sum;
    data[at + apart] -= sum * v1;
    data[at + 2 * apart] -= sum * v2;
  }
}

/** Francis's step with a shift and its conjugate at once, in real arithmetic. */
function doubleSweep(
  h: Matrix,
  z: Matrix | undefined,
  top: number,
  last: number,
  shift: Scalar,
): void {
  const at = (row: number, col: number) => h.re[indexOf(h, row, col)];
  const bulge = new Float64Array(3);
  // Start below two small subdiagonal entries if there are any: the shift would blur there.
  let start = last - 2;
  for (; ; start--) {
    const offset = at(start, start) - shift.re;
    const size = Math.abs(offset) + Math.abs(shift.im) + Math.abs(at(start + 1, start));
    const below = at(start + 1, start) / size;
    bulge[0] =
      below * at(start, start + 1) + offset * (offset / size) + shift.im * (shift.im / size);
    bulge[1] = below * (offset + at(start + 1, start + 1) - shift.re);
    bulge[2] = below * at(start + 2, start + 1);
    if (start === top) break;
    const spill = Math.abs(at(start, start - 1)) * (Math.abs(bulge[1]) + Math.abs(bulge[2]));
    const diagonal = [-1, 0, 1].reduce((sum, i) => sum + Math.abs(at(start + i, start + i)), 0);
    if (spill < ULP * Math.abs(bulge[0]) * diagonal) break;
  }
  for (let k = start; k < last; k++) {
    const v = bulge.subarray(0, Math.min(3, last - k + 1));
    const source = indexOf(h, k, k - 1);
    if (k > start) v.set(h.re.subarray(source, source + v.length));
    const tau = makeReflector(vector(v)).re;
    if (k > start) h.re.fill(0, source, source + v.length)[source] = v[0];
    else if (start > top) h.re[source] *= 1 - tau;
    const v2 = v.at(2);
    reflectReal(h.re, indexOf(h, k, k), 1, h.cols - k, h.stride, tau, v[1], v2);
    reflectReal(h.re, indexOf(h, 0, k), h.stride, Math.min(k + 3, last) + 1, 1, tau, v[1], v2);
    if (z) reflectReal(z.re, indexOf(z, 0, k), z.stride, z.rows, 1, tau, v[1], v2);
  }
}

/** (x, y) becomes (c x + s y, c y - conj(s) x) for the two columns, or the two rows, of `pair`. */
function rotateComplex(pair: Matrix, byRows: boolean, c: number, s: Scalar): void {
  const { re, im = re } = pair;
  const [apart, step, count] = byRows ? [1, pair.stride, pair.cols] : [pair.stride, 1, pair.rows];
  for (let x = pair.offset, end = x + count * step; x < end; x += step) {
    const xr = re[x],
      xi = im[x],
      yr = re[x + apart],
      yi = im[x + apart];
    re[x] = c * xr + s.re * yr - s.im * yi;
    im[x] = c * xi + s.re * yi + s.im * yr;
    re[x + apart] = c * yr - s.re * xr - s.im * xi;
    im[x + apart] = c * yi - s.re * xi + s.im * xr;
  }
}

function singleSweep(
  h: Matrix,
  z: Matrix | undefined,
  top: number,
  last: number,
  shift: Scalar,
): void {
  for (let k = top; k < last; k++) {
    const from = Math.max(k - 1, top);
    const f = k === top ? subtract(get(h, k, k), shift) : get(h, k, from);
    const g = get(h, k + 1, from);
    const phase = (of: Scalar) => {
      const { c, s } = givens(of.re, of.im);
      return times({ re: c, im: s }, of.re < 0 ? -1 : 1);
    };
    const { c, s: size } = givens(hypot(f.re, f.im), hypot(g.re, g.im));
    const s = times(multiply(phase(f), conj(phase(g))), size);
    rotateComplex(block(h, k, from, 2), true, c, s);
    if (k > top) set(h, k + 1, from, ZERO);
    rotateComplex(block(h, 0, k, Math.min(k + 2, last) + 1, 2), false, c, conj(s));
    if (z) rotateComplex(block(z, 0, k, z.rows, 2), false, c, conj(s));
  }
}

/** Makes the real block at (k, k) triangular, or gives a conjugate pair's block equal diagonals. */
function standardisePair(h: Matrix, z: Matrix | undefined, k: number): void {
  const [ia, ic, ib, id] = [0, 1, h.stride, h.stride + 1].map((i) => indexOf(h, k, k) + i);
  const data = h.re;
  const turn = (c: number, s: number) => {
    rotate(data, ia, ic, h.cols - k, h.stride, c, s);
    rotateColumns(block(h, 0, 0, k + 2), k, k + 1, c, s);
    rotateColumns(z, k, k + 1, c, s);
  };
  const triangulate = (x: number, y: number, first: number, second: number) => {
    const above = data[ib] - data[ic];
    turn(x / hypot(x, y), y / hypot(x, y));
    [data[ia], data[ib], data[ic], data[id]] = [first, above, 0, second];
  };
  let [a, b, c] = [data[ia], data[ib], data[ic]];
  const d = data[id];
  if (b === 0) return triangulate(0, 1, d, a);
  const half = (a - d) / 2;
  const size = Math.max(Math.abs(half), Math.abs(b), Math.abs(c));
  const discriminant = (half / size) ** 2 + (b / size) * (c / size);
  if (discriminant >= 4 * ULP) {
    const far = half + signOf(half) * size * Math.sqrt(discriminant);
    return triangulate(far, c, d + far, d - (b / far) * c);
  }
  if (half !== 0) {
    const radius = hypot(b + c, a - d);
    const cosine = Math.sqrt((1 + Math.abs(b + c) / radius) / 2);
    turn(cosine, (-half / (radius * cosine)) * signOf(b + c));
    [a, b, c] = [(data[ia] + data[id]) / 2, data[ib], data[ic]];
    data[ia] = data[id] = a;
  }
  if (c === 0 || (b !== 0 && signOf(b) !== signOf(c))) return;
  const [x, y] = [Math.sqrt(Math.abs(b)), Math.sqrt(Math.abs(c))];
  triangulate(x, y, a + signOf(c) * x * y, a - signOf(c) * x * y);
}

/**
 * The QR algorithm. Overwrites a Hessenberg matrix of norm about 1 with its Schur form, which for
 * a real one has a 2 by 2 block per conjugate pair, and rotates `z`. False if it does not converge.
 */
export function reduceToSchur(h: Matrix, z: Matrix | undefined): boolean {
  for (let last = h.rows - 1, sweeps = 0; last > 0;) {
    let top = last;
    while (top > 0 && !negligible(h, top)) top--;
    if (top > 0) set(h, top, top - 1, ZERO);
    if (top === last || (top === last - 1 && !h.im)) {
      if (top < last) standardisePair(h, z, top);
      [last, sweeps] = [top - 1, 0];
    } else if (++sweeps > 30 * Math.max(10, h.rows)) {
      return false;
    } else {
      (h.im ? singleSweep : doubleSweep)(h, z, top, last, shiftFor(h, top, last, sweeps));
    }
  }
  return true;
}
