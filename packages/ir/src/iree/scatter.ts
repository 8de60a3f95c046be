import { elementCount } from "@refinery/tensor";
import type { Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import { axes, omit } from "../ops/definition.ts";
import { attributesOf } from "../ops/registry.ts";
import type { Rewrite } from "../build/rewrite.ts";

export const shapeOf = (value: Value): readonly number[] => tensorOf(value).shape as number[];

/**
 * IREE takes few forms of scatter. This makes any scatter one of scalars
 * into a vector, with a spare last element for the windows that are out of bounds.
 */
export const flatScatter: Rewrite = (op, b) => {
  const count = op.results.length;
  const [inputs, updates] = [op.operands.slice(0, count), op.operands.slice(count + 1)];
  const [shape, outer] = [shapeOf(inputs[0]), shapeOf(updates[0])];
  const [length, total] = [elementCount(shape), elementCount(outer)];
  if (length === 0 || total === 0) return inputs;

  const { numbers } = attributesOf(op, "stablehlo.scatter");
  const { windowDims, operandBatchingDims: batching, indexVectorDim: vectorDim } = numbers;
  const scatterDims = omit(axes(outer.length), windowDims);
  const windowed = omit(axes(shape.length), [...numbers.collapsedDims, ...batching]);
  const indices = b.convert(op.operands[count], "i64");

  function startOn(axis: number): Value {
    if (batching.includes(axis)) {
      const dim = numbers.indicesBatchingDims[batching.indexOf(axis)];
      return b.iota("i64", outer, scatterDims[dim > vectorDim ? dim - 1 : dim]);
    }
    const k = numbers.indexMap.indexOf(axis);
    if (k < 0) return b.splat("i64", outer, 0);
    const column =
      vectorDim < shapeOf(indices).length ? b.sliceAxis(indices, vectorDim, k, k + 1) : indices;
    return b.broadcast(b.reshape(column, omit(shapeOf(indices), [vectorDim])), outer, scatterDims);
  }

  let [position, inside] = [b.splat("i64", outer, 0), b.splat("i1", outer, 1)];
  shape.forEach((size, axis) => {
    const start = startOn(axis);
    const dim = windowed.includes(axis) ? windowDims[windowed.indexOf(axis)] : undefined;
    const last = size - (dim === undefined ? 1 : outer[dim]);
    inside = b.math(
      "and",
      inside,
      b.math("and", b.compare("GE", start, 0), b.compare("LE", start, last)),
    );
    const index = dim === undefined ? start : b.plus(start, b.iota("i64", outer, dim));
    position = b.plus(b.times(position, size), index);
  });

  const vectors = inputs.map((input) =>
    b.concatenate([b.reshape(input, [length]), b.splat(tensorOf(input).dtype, [1], 0)], 0),
  );
  const wide = b.reshape(b.select(inside, position, length), [total, 1]);
  // IREE's compiler sometimes fails on 64-bit indices.
  const places = length < 2 ** 31 ? b.convert(wide, "i32") : wide;
  const flat = {
    ...numbers,
    windowDims: [],
    operandBatchingDims: [],
    indicesBatchingDims: [],
    collapsedDims: [0],
    indexMap: [0],
    indexVectorDim: 1,
  };
  const operands = [...vectors, places, ...updates.map((update) => b.reshape(update, [total]))];
  return b
    .makeAll("stablehlo.scatter", operands, { numbers: flat }, { regions: op.regions })
    .map((vector) => b.reshape(b.crop(vector, [length]), shape));
};
