import { elementCount } from "@refinery/tensor";
import { asFields, asInt, asInts, attr } from "../core/attributes.ts";
import type { Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import { tensorType } from "../core/types.ts";
import { axes, omit } from "../ops/definition.ts";
import { elementwise } from "../passes/lower/emit.ts";
import type { Rewrite } from "../passes/rewrite.ts";
import { compare, convert } from "../passes/size-ops.ts";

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

  const fields = asFields(op.attributes.scatter_dimension_numbers) ?? {};
  const list = (name: string): readonly number[] => asInts(fields[name]) ?? [];
  const vectorDim = asInt(fields.index_vector_dim) ?? 0;
  const [windowDims, batching] = [list("update_window_dims"), list("input_batching_dims")];
  const scatterDims = omit(axes(outer.length), windowDims);
  const windowed = omit(axes(shape.length), [...list("inserted_window_dims"), ...batching]);

  const reshape = (x: Value, to: readonly number[]): Value =>
    b.op("reshape", [x], tensorType(tensorOf(x).dtype, to));
  const slice = (x: Value, axis: number, start: number, limit: number): Value =>
    b.op("slice", [x], tensorType(tensorOf(x).dtype, shapeOf(x).with(axis, limit - start)), {
      start_indices: attr.ints(shapeOf(x).map((_, i) => (i === axis ? start : 0))),
      limit_indices: attr.ints(shapeOf(x).with(axis, limit)),
      strides: attr.ints(shapeOf(x).map(() => 1)),
    });
  const type = tensorType("i64", outer);
  const all = (scalar: number): Value => b.splat("i64", outer, scalar);
  const iota = (dim: number): Value => b.op("iota", [], type, { iota_dimension: attr.int(dim) });
  const indices = convert(b, op.operands[count], "i64");

  function startOn(axis: number): Value {
    if (batching.includes(axis)) {
      const dim = list("scatter_indices_batching_dims")[batching.indexOf(axis)];
      return iota(scatterDims[dim > vectorDim ? dim - 1 : dim]);
    }
    const k = list("scatter_dims_to_operand_dims").indexOf(axis);
    if (k < 0) return all(0);
    const column =
      vectorDim < shapeOf(indices).length ? slice(indices, vectorDim, k, k + 1) : indices;
    const starts = reshape(column, omit(shapeOf(indices), [vectorDim]));
    return b.op("broadcast_in_dim", [starts], type, {
      broadcast_dimensions: attr.ints(scatterDims),
    });
  }

  let [position, inside] = [all(0), b.splat("i1", outer, 1)];
  shape.forEach((size, axis) => {
    const start = startOn(axis);
    const dim = windowed.includes(axis) ? windowDims[windowed.indexOf(axis)] : undefined;
    const last = size - (dim === undefined ? 1 : outer[dim]);
    const fits = elementwise(
      b,
      "and",
      compare(b, "GE", start, all(0)),
      compare(b, "LE", start, all(last)),
    );
    inside = elementwise(b, "and", inside, fits);
    const index = dim === undefined ? start : elementwise(b, "add", start, iota(dim));
    position = elementwise(b, "add", elementwise(b, "multiply", position, all(size)), index);
  });

  const vectors = inputs.map((input) => {
    const { dtype } = tensorOf(input);
    const parts = [reshape(input, [length]), b.splat(dtype, [1], 0)];
    return b.op("concatenate", parts, tensorType(dtype, [length + 1]), { dimension: attr.int(0) });
  });
  const wide = reshape(b.op("select", [inside, position, all(length)], type), [total, 1]);
  // IREE's compiler sometimes fails on 64-bit indices.
  const places = length < 2 ** 31 ? convert(b, wide, "i32") : wide;
  const scatter_dimension_numbers = attr.struct("stablehlo.scatter", {
    inserted_window_dims: attr.ints([0]),
    scatter_dims_to_operand_dims: attr.ints([0]),
    index_vector_dim: attr.int(1),
  });
  const operands = [...vectors, places, ...updates.map((update) => reshape(update, [total]))];
  const types = vectors.map((vector) => vector.type);
  return b
    .add(op.name, operands, types, { scatter_dimension_numbers }, op.regions)
    .map((vector) => reshape(slice(vector, 0, 0, length), shape));
};
