import { type IndexingNumbers, pick } from "@refinery/ir";
import { contiguous, DTYPES, elementCount, type Tensor, transpose, zeros } from "@refinery/tensor";
import { combiner } from "../combiner.ts";
import {
  clampIndex,
  demand,
  type Kernels,
  numbersOf,
  otherAxes,
  sameShape,
  showShape,
  type Work,
} from "../kernel.ts";
import { writable } from "../ownership.ts";
import { alongAxes, CHUNK, cursorOf, narrow, offsetsOf } from "../rows.ts";

function windowAxes(operand: Tensor, numbers: IndexingNumbers): number[] {
  return otherAxes(operand.shape.length, [
    ...numbers.collapsedDims,
    ...numbers.operandBatchingDims,
  ]);
}

/**
 * For each index vector, where its window starts in the operand's storage. `place` maps a start
 * index and its greatest valid value to the one to use, or to NaN to leave the window out.
 */
function windowStarts(
  operand: Tensor,
  indices: Tensor,
  sliceSizes: readonly number[],
  numbers: IndexingNumbers,
  place: (index: number, max: number) => number,
): { batchShape: number[]; starts: Float64Array } {
  const { indexVectorDim, indexMap, operandBatchingDims, indicesBatchingDims } = numbers;
  const batchAxes = otherAxes(indices.shape.length, [indexVectorDim]);
  const batchShape = pick(indices.shape, batchAxes);
  demand(
    sameShape(pick(operand.shape, operandBatchingDims), pick(indices.shape, indicesBatchingDims)),
    () =>
      `${showShape(operand.shape)} and ${showShape(indices.shape)} differ in a batching dimension.`,
  );
  const strides = batchAxes.map((axis) => {
    const paired = indicesBatchingDims.indexOf(axis);
    return paired < 0 ? 0 : operand.strides[operandBatchingDims[paired]];
  });
  const starts = new Float64Array(offsetsOf({ shape: batchShape, strides }));
  indexMap.forEach((axis, k) => {
    const column =
      indexVectorDim < indices.shape.length ? narrow(indices, indexVectorDim, k, 1) : indices;
    const { data } = contiguous(column);
    const max = operand.shape[axis] - sliceSizes[axis];
    for (let i = 0; i < starts.length; i++) {
      starts[i] += place(Number(data[i]), max) * operand.strides[axis];
    }
  });
  return { batchShape, starts };
}

function* gather(
  operand: Tensor,
  indices: Tensor,
  sliceSizes: readonly number[],
  numbers: IndexingNumbers,
): Work<Tensor> {
  demand(
    sliceSizes.every((size, axis) => size >= 0 && size <= operand.shape[axis]),
    () => `slices of ${showShape(sliceSizes)} do not fit in ${showShape(operand.shape)}.`,
  );
  const { batchShape, starts } = windowStarts(operand, indices, sliceSizes, numbers, clampIndex);
  const window = alongAxes({ ...operand, shape: sliceSizes }, windowAxes(operand, numbers));
  const result = zeros(operand.dtype, [...batchShape, ...window.shape]);
  const { lanes } = DTYPES[operand.dtype];
  const offsets = offsetsOf(operand.shape.includes(0) ? { shape: [0], strides: [0] } : window);
  const period = Math.ceil(CHUNK / offsets.length);
  for (let i = 0, o = 0; i < starts.length; i++) {
    for (let k = 0; k < offsets.length; k++) {
      const at = (operand.offset + starts[i] + offsets[k]) * lanes;
      result.data[o++] = operand.data[at];
      if (lanes === 2) result.data[o++] = operand.data[at + 1];
    }
    if (i % period === period - 1) yield;
  }
  const order = [...otherAxes(result.shape.length, numbers.windowDims), ...numbers.windowDims];
  return transpose(
    result,
    order.map((_, axis) => order.indexOf(axis)),
  );
}

/** As in XLA, a window that is partly out of bounds is dropped whole. */
function dropIndex(index: number, max: number): number {
  return index >= 0 && index <= max ? index : NaN;
}

export const INDEXING = {
  "stablehlo.gather":
    (_, { numbers, sliceSizes }) =>
    ([operand, indices]) =>
      gather(operand, indices, sliceSizes, numbers),

  "stablehlo.dynamic_gather":
    (_, { numbers }) =>
    ([operand, indices, sizes]) =>
      gather(operand, indices, numbersOf(sizes), numbers),

  "stablehlo.scatter"({ regions, results: { length: count } }, { numbers }) {
    return function* (operands, scope) {
      const update = combiner(regions[0], scope);
      const results = operands.slice(0, count).map((_, i) => writable(operands, i));
      const { shape } = operands[count + 1];
      const order = [...otherAxes(shape.length, numbers.windowDims), ...numbers.windowDims];
      const updates = operands.slice(count + 1).map((u) => contiguous(transpose(u, order)));
      const axes = windowAxes(results[0], numbers);
      const sizes = results[0].shape.map(
        (_, axis) => shape[numbers.windowDims[axes.indexOf(axis)]] ?? 1,
      );
      const { batchShape, starts } = windowStarts(
        results[0],
        operands[count],
        sizes,
        numbers,
        dropIndex,
      );
      const window = alongAxes({ ...results[0], shape: sizes }, axes);
      demand(
        updates.every((u) => sameShape(u.shape, [...batchShape, ...window.shape])) &&
          results.every((result) => sameShape(result.shape, results[0].shape)),
        () => `updates of shape ${showShape(shape)} do not match the indices and the inputs.`,
      );
      if (sizes.some((size, axis) => size > results[0].shape[axis])) return results;

      const length = window.shape.at(-1) ?? 1;
      const rows = offsetsOf({ ...window, shape: window.shape.slice(0, -1) });
      const targets = results.map((result) => cursorOf(result, window.strides.at(-1)));
      const sources = updates.map((u) => cursorOf(u, 1));
      const cursors = [...targets, ...targets, ...sources];
      const period = Math.ceil(CHUNK / elementCount(window.shape));
      for (let i = 0; i < starts.length; i++) {
        if (i % period === period - 1) yield;
        if (Number.isNaN(starts[i])) continue;
        for (let row = 0; row < rows.length; row++) {
          for (let t = 0; t < count; t++) {
            const lanes = sources[t].step;
            targets[t].at = (starts[i] + rows[row]) * lanes;
            sources[t].at = (i * rows.length + row) * length * lanes;
          }
          update(length, cursors);
        }
      }
      return results;
    };
  },
} satisfies Kernels;
