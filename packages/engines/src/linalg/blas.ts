import { indexOf, type Matrix } from "./matrix.ts";
import type { Scalar } from "./scalar.ts";

// The loops where the time goes. Operands are all real or all complex.

function realDot(x: Float64Array, i: number, y: Float64Array, j: number, count: number): number {
  // Independent sums, so that one addition need not wait for the last.
  let even = 0;
  let odd = 0;
  const end = i + count;
  for (; i + 3 < end; i += 4, j += 4) {
    even += x[i] * y[j] + x[i + 2] * y[j + 2];
    odd += x[i + 1] * y[j + 1] + x[i + 3] * y[j + 3];
  }
  for (; i < end; i++, j++) even += x[i] * y[j];
  return even + odd;
}

/** x^H y, for columns. */
export function dot(x: Matrix, y: Matrix): Scalar {
  const { offset: i, rows } = x;
  const j = y.offset;
  const re = realDot(x.re, i, y.re, j, rows);
  if (!x.im || !y.im) return { re, im: 0 };
  return {
    re: re + realDot(x.im, i, y.im, j, rows),
    im: realDot(x.re, i, y.im, j, rows) - realDot(x.im, i, y.re, j, rows),
  };
}

/** y += factor x, for columns. */
export function axpy(y: Matrix, factor: Scalar, x: Matrix): void {
  const { re: a, im: b } = factor;
  const { re: xr, im: xi } = x;
  const { re: yr, im: yi } = y;
  const end = x.offset + x.rows;
  let i = x.offset;
  let j = y.offset;
  if (xi && yi) {
    for (; i < end; i++, j++) {
      const re = xr[i];
      const im = xi[i];
      yr[j] += a * re - b * im;
      yi[j] += a * im + b * re;
    }
    return;
  }
  for (; i + 3 < end; i += 4, j += 4) {
    yr[j] += a * xr[i];
    yr[j + 1] += a * xr[i + 1];
    yr[j + 2] += a * xr[i + 2];
    yr[j + 3] += a * xr[i + 3];
  }
  for (; i < end; i++, j++) yr[j] += a * xr[i];
}

/** (x, y) becomes (c x + s y, c y - s x), for two runs of `count` real numbers `step` apart. */
export function rotate(
  data: Float64Array,
  x: number,
  y: number,
  count: number,
  step: number,
  c: number,
  s: number,
): void {
  for (const end = x + count * step; x < end; x += step, y += step) {
    const first = data[x];
    const second = data[y];
    data[x] = c * first + s * second;
    data[y] = c * second - s * first;
  }
}

/** For a real matrix; does nothing without one. */
export function rotateColumns(
  a: Matrix | undefined,
  i: number,
  j: number,
  c: number,
  s: number,
): void {
  if (a) rotate(a.re, indexOf(a, 0, i), indexOf(a, 0, j), a.rows, 1, c, s);
}

/** A tile of the left factor, 128 KiB, stays in cache while every column of the right passes. */
const TILE = { rows: 256, depth: 64 };

/** z += sign x y, where z, x and y are one part each of c, a and b. */
function addRealProduct(
  c: Matrix,
  z: Float64Array,
  sign: number,
  a: Matrix,
  x: Float64Array,
  b: Matrix,
  y: Float64Array,
): void {
  const step = a.stride;
  for (let top = 0; top < c.rows; top += TILE.rows) {
    const count = Math.min(TILE.rows, c.rows - top);
    for (let first = 0; first < a.cols; first += TILE.depth) {
      const last = Math.min(first + TILE.depth, a.cols);
      const quads = first + ((last - first) & ~3);
      // Two columns by four terms, so that each load feeds several products.
      for (let col = 0; col + 1 < c.cols; col += 2) {
        for (let p = first; p < quads; p += 4) {
          const u = indexOf(b, p, col);
          const v = u + b.stride;
          const u0 = sign * y[u],
            u1 = sign * y[u + 1],
            u2 = sign * y[u + 2],
            u3 = sign * y[u + 3];
          const v0 = sign * y[v],
            v1 = sign * y[v + 1],
            v2 = sign * y[v + 2],
            v3 = sign * y[v + 3];
          let left = indexOf(c, top, col);
          let right = left + c.stride;
          for (let i = indexOf(a, top, p), end = i + count; i < end; i++) {
            const x0 = x[i],
              x1 = x[i + step],
              x2 = x[i + 2 * step],
              x3 = x[i + 3 * step];
            z[left++] += x0 * u0 + x1 * u1 + (x2 * u2 + x3 * u3);
            z[right++] += x0 * v0 + x1 * v1 + (x2 * v2 + x3 * v3);
          }
        }
      }
      for (let col = 0; col < c.cols; col++) {
        for (let p = col < (c.cols & ~1) ? quads : first; p < last; p++) {
          const factor = sign * y[indexOf(b, p, col)];
          let to = indexOf(c, top, col);
          for (let i = indexOf(a, top, p), end = i + count; i < end; i++) z[to++] += factor * x[i];
        }
      }
    }
  }
}

/** c += sign a b. Here `a` may be real when the others are complex. */
export function addProduct(c: Matrix, sign: 1 | -1, a: Matrix, b: Matrix): void {
  addRealProduct(c, c.re, sign, a, a.re, b, b.re);
  if (!c.im || !b.im) return;
  addRealProduct(c, c.im, sign, a, a.re, b, b.im);
  if (!a.im) return;
  addRealProduct(c, c.re, -sign, a, a.im, b, b.im);
  addRealProduct(c, c.im, sign, a, a.im, b, b.re);
}
