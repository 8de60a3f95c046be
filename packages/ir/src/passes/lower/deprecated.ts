import { asInt, asInts, attr } from "../../core/attributes.ts";
import { tensorOf } from "../../core/sized.ts";
import { lowerEinsum } from "./einsum.ts";
import { axesOf, broadcastTo, byName, shapeFrom, sizeOf } from "./emit.ts";

export const lowerDeprecated = byName({
  "stablehlo.einsum": lowerEinsum,
  "stablehlo.unary_einsum": lowerEinsum,

  "stablehlo.broadcast"({ operands: [operand], results, attributes }, b) {
    const leading = asInts(attributes.broadcast_sizes) ?? [];
    const dimensions = axesOf(operand).map((axis) => axis + leading.length);
    const sizes = () => [
      ...leading.map((size) => b.splat("i64", [], size)),
      ...axesOf(operand).map((axis) => sizeOf(b, operand, axis)),
    ];
    return [broadcastTo(b, operand, dimensions, tensorOf(results[0]).shape, sizes)];
  },

  "stablehlo.dot"({ operands, results, attributes }, b) {
    const dot_dimension_numbers = attr.struct("stablehlo.dot", {
      lhs_contracting_dimensions: attr.ints(axesOf(operands[0]).slice(-1)),
      rhs_contracting_dimensions: attr.ints([0]),
    });
    return [
      b.op("dot_general", operands, results[0].type, { ...attributes, dot_dimension_numbers }),
    ];
  },

  "stablehlo.torch_index_select"({ operands: [operand, index], results, attributes }, b) {
    const { shape } = tensorOf(operand);
    const indexRank = axesOf(index).length;
    const wrap = (axis: number, rank: number) => (axis < 0 ? axis + rank : axis);
    const dim = wrap(asInt(attributes.dim) ?? 0, shape.length);
    const batchCount = wrap(asInt(attributes.batch_dims) ?? 0, indexRank);
    const batch = attr.ints(axesOf(operand).slice(0, batchCount));
    const fromIndex = (axis: number) =>
      axis < batchCount || (axis >= dim && axis < dim + indexRank - batchCount);
    const dimension_numbers = attr.struct("stablehlo.gather", {
      offset_dims: attr.ints(axesOf(results[0]).filter((axis) => !fromIndex(axis))),
      collapsed_slice_dims: attr.ints([dim]),
      operand_batching_dims: batch,
      start_indices_batching_dims: batch,
      start_index_map: attr.ints([dim]),
      index_vector_dim: attr.int(indexRank),
    });
    const slice = shape.map((size, axis) => (axis < batchCount || axis === dim ? 1 : size));
    const { type } = results[0];
    if (slice.every((size) => size !== null)) {
      const slice_sizes = attr.ints(slice);
      return [b.op("gather", [operand, index], type, { dimension_numbers, slice_sizes })];
    }
    const sizes = slice.map((size, axis) =>
      size === null ? sizeOf(b, operand, axis) : b.splat("i64", [], size),
    );
    const operands = [operand, index, shapeFrom(b, sizes)];
    return [b.op("dynamic_gather", operands, type, { dimension_numbers })];
  },
});
