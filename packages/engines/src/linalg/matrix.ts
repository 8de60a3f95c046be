import { abs1, divide, ONE, type Scalar } from "./scalar.ts";

/**
 * A column-major block of f64, whatever the tensor's type. The parts of a complex matrix are held
 * apart, so that one set of real loops serves both kinds.
 */
export interface Matrix {
  readonly rows: number;
  readonly cols: number;
  readonly re: Float64Array;
  readonly im: Float64Array | undefined;
  readonly offset: number;
  /** From one column to the next. */
  readonly stride: number;
}

export function matrix(rows: number, cols: number, isComplex: boolean): Matrix {
  const re = new Float64Array(rows * cols);
  const im = isComplex ? new Float64Array(rows * cols) : undefined;
  return { rows, cols, re, im, offset: 0, stride: rows };
}

export function like(a: Matrix, rows = a.rows, cols = a.cols): Matrix {
  return matrix(rows, cols, a.im !== undefined);
}

export function vector(re: Float64Array): Matrix {
  return { rows: re.length, cols: 1, re, im: undefined, offset: 0, stride: re.length };
}

export function identity(rows: number, cols: number, isComplex: boolean): Matrix {
  const result = matrix(rows, cols, isComplex);
  for (let i = 0; i < Math.min(rows, cols); i++) set(result, i, i, ONE);
  return result;
}

/** A view from (row, col), by default to the far corner. */
export function block(
  a: Matrix,
  row: number,
  col: number,
  rows = a.rows - row,
  cols = a.cols - col,
): Matrix {
  return { rows, cols, re: a.re, im: a.im, offset: indexOf(a, row, col), stride: a.stride };
}

/** A view of a column from `row` down. */
export function column(a: Matrix, col: number, row = 0, rows = a.rows - row): Matrix {
  return block(a, row, col, rows, 1);
}

export function indexOf(a: Matrix, row: number, col: number): number {
  return a.offset + row + col * a.stride;
}

export function get(a: Matrix, row: number, col = 0): Scalar {
  const at = indexOf(a, row, col);
  return { re: a.re[at], im: a.im ? a.im[at] : 0 };
}

export function set(a: Matrix, row: number, col: number, value: Scalar): void {
  const at = indexOf(a, row, col);
  a.re[at] = value.re;
  if (a.im) a.im[at] = value.im;
}

/** Sets every entry of `a` from its position, and returns it. */
export function fill(a: Matrix, entry: (row: number, col: number) => Scalar): Matrix {
  for (let col = 0; col < a.cols; col++) {
    for (let row = 0; row < a.rows; row++) set(a, row, col, entry(row, col));
  }
  return a;
}

export function copyInto(target: Matrix, source: Matrix): Matrix {
  fill(block(target, 0, 0, source.rows, source.cols), (row, col) => get(source, row, col));
  return target;
}

export function transposed(a: Matrix, conjugate: boolean): Matrix {
  const result = like(a, a.cols, a.rows);
  for (let col = 0; col < a.cols; col++) {
    let to = col;
    for (let row = 0, from = indexOf(a, 0, col); row < a.rows; row++, from++, to += a.cols) {
      result.re[to] = a.re[from];
      if (result.im && a.im) result.im[to] = conjugate ? -a.im[from] : a.im[from];
    }
  }
  return result;
}

export function adjoint(a: Matrix): Matrix {
  return transposed(a, true);
}

/** With the order of rows and of columns reversed, which turns an upper triangle into a lower. */
export function flipped(a: Matrix): Matrix {
  return fill(like(a), (row, col) => get(a, a.rows - 1 - row, a.cols - 1 - col));
}

export function reversedRows(a: Matrix): Matrix {
  return fill(like(a), (row, col) => get(a, a.rows - 1 - row, col));
}

export function pickColumns(a: Matrix, order: readonly number[]): Matrix {
  return fill(like(a), (row, col) => get(a, row, order[col]));
}

function swap(a: Matrix, first: number, second: number, count: number, step: number): void {
  for (const data of a.im ? [a.re, a.im] : [a.re]) {
    for (let i = 0; i < count * step; i += step) {
      const kept = data[first + i];
      data[first + i] = data[second + i];
      data[second + i] = kept;
    }
  }
}

export function swapRows(a: Matrix, i: number, j: number): void {
  if (i !== j) swap(a, indexOf(a, i, 0), indexOf(a, j, 0), a.cols, a.stride);
}

export function swapColumns(a: Matrix, i: number, j: number): void {
  if (i !== j) swap(a, indexOf(a, 0, i), indexOf(a, 0, j), a.rows, 1);
}

/** NaN if any entry is. */
export function largestEntry(a: Matrix): number {
  let largest = 0;
  for (let col = 0; col < a.cols; col++) {
    for (let at = indexOf(a, 0, col), end = at + a.rows; at < end; at++) {
      largest = Math.max(largest, Math.abs(a.re[at]), a.im ? Math.abs(a.im[at]) : 0);
    }
  }
  return largest;
}

/** A power of two that brings a finite `size` near 1, so that scaling by it is exact. */
export function unitScale(size: number): number {
  return size === 0 ? 1 : 2 ** Math.min(Math.max(-Math.round(Math.log2(size)), -1000), 1000);
}

export function scale(a: Matrix, factor: number): void {
  for (let col = 0; col < a.cols; col++) {
    for (let at = indexOf(a, 0, col), end = at + a.rows; at < end; at++) {
      a.re[at] *= factor;
      if (a.im) a.im[at] *= factor;
    }
  }
}

export function divideBy(a: Matrix, divisor: Scalar): void {
  fill(a, (row, col) => divide(get(a, row, col), divisor));
}

/** The Frobenius norm, without overflow or underflow. */
export function norm(a: Matrix): number {
  const largest = largestEntry(a);
  if (!Number.isFinite(largest)) return largest;
  const factor = unitScale(largest);
  let sum = 0;
  for (let col = 0; col < a.cols; col++) {
    for (let at = indexOf(a, 0, col), end = at + a.rows; at < end; at++) {
      const re = a.re[at] * factor;
      const im = a.im ? a.im[at] * factor : 0;
      sum += re * re + im * im;
    }
  }
  return Math.sqrt(sum) / factor;
}

/** The first row of a column whose entry is largest by `size`. */
export function largestRow(x: Matrix, size = abs1): number {
  let best = 0;
  let largest = size(get(x, 0));
  for (let row = 1; row < x.rows; row++) {
    const candidate = size(get(x, row));
    if (candidate > largest) [best, largest] = [row, candidate];
  }
  return best;
}
