import type { Region } from "@refinery/ir";
import {
  contiguous,
  DTYPES,
  elementCount,
  isFloat,
  type Tensor,
  transpose,
  zeros,
} from "@refinery/tensor";
import { combiner } from "../combiner.ts";
import {
  demand,
  type Kernels,
  otherAxes,
  sameShape,
  type Scope,
  showShape,
  type Work,
} from "../kernel.ts";
import { CHUNK, cursorOf } from "../rows.ts";
import { totalOrder } from "../scalar/compare.ts";
import { iota } from "./movement.ts";

/** Whether the element at row-major position `a` goes strictly before the one at `b`. */
type Before = (a: number, b: number) => boolean;

/** Merge sort of each row's positions. Always stable, and safe with an inconsistent comparator. */
function* sortedPositions(count: number, length: number, before: Before): Work<Int32Array> {
  let from = new Int32Array(count).map((_, i) => i);
  let to = new Int32Array(count);
  for (let width = 1; width < length; width *= 2) {
    for (let row = 0; row < count; row += length) {
      for (let start = row; start < row + length; start += 2 * width) {
        const middle = Math.min(start + width, row + length);
        const end = Math.min(middle + width, row + length);
        for (let o = start, i = start, j = middle; o < end; o++) {
          const right = i === middle || (j < end && before(from[j], from[i]));
          to[o] = right ? from[j++] : from[i++];
          if (o % CHUNK === CHUNK - 1) yield;
        }
      }
    }
    [from, to] = [to, from];
  }
  return from;
}

/** Sorts along an axis and keeps the first `k`. `order` sees the inputs with that axis last. */
function* sortAlong(
  inputs: readonly Tensor[],
  dimension: number,
  k: number,
  order: (rows: readonly Tensor[]) => Before,
): Work<Tensor[]> {
  const { shape } = inputs[0];
  const length = shape[dimension];
  demand(
    k >= 0 && k <= length,
    () => `k = ${k}, but there are only ${length} elements to choose from.`,
  );
  demand(
    inputs.every((input) => sameShape(input.shape, shape)),
    () =>
      `its operands need one shape, but have ${inputs.map((t) => showShape(t.shape)).join(", ")}.`,
  );
  const axes = [...otherAxes(shape.length, [dimension]), dimension];
  const rows = inputs.map((input) => contiguous(transpose(input, axes)));
  const positions = yield* sortedPositions(elementCount(shape), length, order(rows));
  return rows.map(({ dtype, data, shape: turned }) => {
    const result = zeros(dtype, turned.with(-1, k));
    const { lanes } = DTYPES[dtype];
    for (let row = 0, o = 0; row < positions.length; row += length) {
      for (let i = row; i < row + k; i++) {
        for (let lane = 0; lane < lanes; lane++)
          result.data[o++] = data[positions[i] * lanes + lane];
      }
    }
    return transpose(
      result,
      axes.map((_, axis) => axes.indexOf(axis)),
    );
  });
}

export function sort(
  inputs: readonly Tensor[],
  dimension: number,
  k: number,
  comparator: Region,
  scope: Scope,
): Work<Tensor[]> {
  const compare = combiner(comparator, scope);
  return sortAlong(inputs, dimension, k, (rows) => {
    const pairs = rows.flatMap((row) => [cursorOf(row, 1), cursorOf(row, 1)]);
    const cursors = [cursorOf(zeros("i1", [])), ...pairs];
    return (a, b) => {
      for (let i = 0; i < pairs.length; i++) pairs[i].at = (i % 2 === 0 ? a : b) * pairs[i].step;
      compare(1, cursors);
      return cursors[0].data[0] === 1;
    };
  });
}

/** Floats are in total order, and of equal elements the earlier comes first. */
export function topK(operand: Tensor, k: number): Work<Tensor[]> {
  const last = operand.shape.length - 1;
  const inputs = [operand, iota("i32", operand.shape, last)];
  return sortAlong(inputs, last, k, ([{ data, dtype }]) => {
    return isFloat(dtype)
      ? (a, b) => totalOrder(data[a] as number, data[b] as number) > 0
      : (a, b) => data[a] > data[b];
  });
}

export const SORT = {
  "stablehlo.sort"({ regions }, { dimension: given }) {
    return (inputs, scope) => {
      const { shape } = inputs[0];
      const dimension = given < 0 ? given + shape.length : given;
      return sort(inputs, dimension, shape[dimension], regions[0], scope);
    };
  },

  "chlo.top_k":
    (_, { k }) =>
    ([operand]) =>
      topK(operand, k),
} satisfies Kernels;
