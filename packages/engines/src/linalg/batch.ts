import { elementCount, isComplex, roundMinifloat, DTYPES, type Tensor } from "@refinery/tensor";
import { indexOf, matrix, type Matrix } from "./matrix.ts";

export function batchCount(tensor: Tensor, batchRank: number): number {
  return elementCount(tensor.shape.slice(0, batchRank));
}

/** A copy of one batch element. A vector becomes a column, and a scalar serves every element. */
export function load(tensor: Tensor, batchRank: number, element: number): Matrix {
  const { shape, strides } = tensor;
  const data = tensor.data as Float64Array;
  let { offset } = tensor;
  for (let axis = Math.min(batchRank, shape.length) - 1; axis >= 0; axis--) {
    offset += (element % shape[axis]) * strides[axis];
    element = Math.floor(element / shape[axis]);
  }
  const result = matrix(shape[batchRank] ?? 1, shape[batchRank + 1] ?? 1, isComplex(tensor.dtype));
  const { rows, cols, re, im } = result;
  const down = strides[batchRank] ?? 0;
  const across = strides[batchRank + 1] ?? 0;
  for (let row = 0; row < rows; row++) {
    for (let col = 0, from = offset + row * down; col < cols; col++, from += across) {
      re[row + col * rows] = data[im ? 2 * from : from];
      if (im) im[row + col * rows] = data[2 * from + 1];
    }
  }
  return result;
}

/** Writes one batch element of a row-major tensor. A number fills all of it. */
export function store(
  tensor: Tensor,
  batchRank: number,
  element: number,
  value: Matrix | number,
): void {
  const { lanes, minifloat } = DTYPES[tensor.dtype];
  const data = tensor.data as Float64Array;
  const size = elementCount(tensor.shape.slice(batchRank)) * lanes;
  let to = element * size;
  if (typeof value === "number") return void data.fill(value, to, to + size);
  const { rows, cols, re, im } = value;
  for (let row = 0; row < rows; row++) {
    for (let col = 0; col < cols; col++) {
      const from = indexOf(value, row, col);
      data[to++] = minifloat ? roundMinifloat(minifloat, re[from]) : re[from];
      if (lanes === 2) data[to++] = im ? im[from] : 0;
    }
  }
}
