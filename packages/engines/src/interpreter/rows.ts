import { DTYPES, elementCount, type Storage, type Tensor } from "@refinery/tensor";
import { demand, sameShape, showShape, type Work } from "./kernel.ts";

/** Evenly spaced elements. `at` and `step` count storage slots, of which a complex number has two. */
export interface Cursor {
  data: Storage;
  at: number;
  step: number;
}

/**
 * A scalar function applied along a row: results first in `cursors`, then operands. Each element
 * is finished before the next is read, so a result that is also an operand, with step 0, is a fold.
 */
export type Row = (count: number, cursors: readonly Cursor[]) => void;

export function cursorOf({ data, dtype, offset }: Tensor, stride = 0): Cursor {
  const { lanes } = DTYPES[dtype];
  return { data, at: offset * lanes, step: stride * lanes };
}

interface Loop {
  size: number;
  /** One per tensor, in storage slots. */
  steps: number[];
}

/** As few loops as the strides allow, with a long one innermost. */
function loopsOver(tensors: readonly Tensor[]): Loop[] {
  const loops: Loop[] = [];
  tensors[0].shape.forEach((size, axis) => {
    if (size === 1) return;
    const steps = tensors.map(({ strides, dtype }) => strides[axis] * DTYPES[dtype].lanes);
    const outer = loops.at(-1);
    if (outer?.steps.every((step, t) => step === steps[t] * size)) {
      outer.size *= size;
      outer.steps = steps;
    } else loops.push({ size, steps });
  });
  const inner = loops.at(-1);
  if (inner && inner.size < 8) {
    // Folds keep their order: only the last loop that folds, or one that does not, may move.
    const lastFold = loops.findLast((loop) => loop.steps[0] === 0);
    const movable = loops.filter((loop) => loop.steps[0] !== 0 || loop === lastFold);
    const longest = movable.reduce((best, loop) => (loop.size >= best.size ? loop : best));
    loops.push(...loops.splice(loops.indexOf(longest), 1));
  }
  return loops;
}

function demandOneShape(tensors: readonly Tensor[]): void {
  const { shape } = tensors[0];
  for (const other of tensors) {
    demand(
      sameShape(shape, other.shape),
      () =>
        `its operands need one shape, but have ${showShape(shape)} and ${showShape(other.shape)}.`,
    );
  }
}

/** Runs `row` over every element of views of one shape. */
export function apply(row: Row, tensors: readonly Tensor[]): void {
  demandOneShape(tensors);
  const count = elementCount(tensors[0].shape);
  const cursors = tensors.map((tensor) => cursorOf(tensor));
  if (count <= 1) return row(count, cursors);
  const loops = loopsOver(tensors);
  const last = loops.length - 1;
  cursors.forEach((cursor, t) => (cursor.step = loops[last].steps[t]));
  const visit = (depth: number): void => {
    const { size, steps } = loops[depth];
    if (depth === last) return row(size, cursors);
    for (let i = 0; i < size; i++) {
      visit(depth + 1);
      for (let t = 0; t < cursors.length; t++) cursors[t].at += steps[t];
    }
    for (let t = 0; t < cursors.length; t++) cursors[t].at -= steps[t] * size;
  };
  visit(0);
}

/** Elements between two chances to cancel: a few milliseconds of the slowest functions. */
export const CHUNK = 1 << 16;

/** `apply`, a chunk at a time. */
export function* sweep(row: Row, tensors: readonly Tensor[]): Work<void> {
  const { shape } = tensors[0];
  const count = elementCount(shape);
  if (count <= CHUNK) return apply(row, tensors);
  demandOneShape(tensors);
  const axis = shape.findIndex((size) => size > 1);
  const length = Math.max(Math.floor((CHUNK * shape[axis]) / count), 1);
  for (let start = 0; start < shape[axis]; start += length) {
    const part = Math.min(length, shape[axis] - start);
    const parts = tensors.map((tensor) => narrow(tensor, axis, start, part));
    yield* sweep(row, parts);
    yield;
  }
}

/** The view of `length` elements along one axis. */
export function narrow(tensor: Tensor, axis: number, start: number, length: number): Tensor {
  const offset = tensor.offset + start * tensor.strides[axis];
  return { ...tensor, shape: tensor.shape.with(axis, length), offset };
}

/** The view that keeps `axes`, in that order, at index 0 of the others. */
export function alongAxes(tensor: Tensor, axes: readonly number[]): Tensor {
  const shape = axes.map((axis) => tensor.shape[axis]);
  return { ...tensor, shape, strides: axes.map((axis) => tensor.strides[axis]) };
}

/** The distance from a view's first element to each of its elements, in row-major order. */
export function offsetsOf({ shape, strides }: Pick<Tensor, "shape" | "strides">): Int32Array {
  const offsets = new Int32Array(elementCount(shape));
  if (offsets.length === 0) return offsets;
  let filled = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const end = filled * shape[axis];
    for (let i = filled; i < end; i++) offsets[i] = offsets[i - filled] + strides[axis];
    filled = end;
  }
  return offsets;
}

/** The index of the element at a row-major position. */
export function indexAt(shape: readonly number[], position: number): number[] {
  const index = shape.map(() => 0);
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    index[axis] = position % shape[axis];
    position = Math.floor(position / shape[axis]);
  }
  return index;
}
