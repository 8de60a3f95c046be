import { axesOf, dimsOf, isFixed, tensorOf } from "../../core/sized.ts";
import { axes } from "../../ops/definition.ts";
import { attributesFor } from "../../ops/registry.ts";
import { lowerEinsum } from "./einsum.ts";
import { byName, typesOf } from "./emit.ts";

export const lowerDeprecated = byName({
  "stablehlo.einsum": lowerEinsum,
  "stablehlo.unary_einsum": lowerEinsum,

  "stablehlo.broadcast": ({ operands: [x] }, b, { sizes }) => [
    b.broadcast(
      x,
      [...sizes, ...dimsOf(x)],
      axesOf(x).map((axis) => axis + sizes.length),
    ),
  ],

  "stablehlo.dot"({ operands: [lhs, rhs], results }, b) {
    const numbers = { lhsContracting: axesOf(lhs).slice(-1), rhsContracting: [0] };
    return [b.dot(lhs, rhs, numbers, tensorOf(results[0]).dtype)];
  },

  "stablehlo.torch_index_select"({ operands: [operand, index], results }, b, own) {
    const [dims, indexRank] = [dimsOf(operand), axesOf(index).length];
    const wrap = (axis: number, rank: number) => (axis < 0 ? axis + rank : axis);
    const [dim, batchCount] = [wrap(own.dim, dims.length), wrap(own.batchDims, indexRank)];
    const fromIndex = (axis: number) =>
      axis < batchCount || (axis >= dim && axis < dim + indexRank - batchCount);
    const numbers = {
      windowDims: axesOf(results[0]).filter((axis) => !fromIndex(axis)),
      collapsedDims: [dim],
      operandBatchingDims: axes(batchCount),
      indicesBatchingDims: axes(batchCount),
      indexMap: [dim],
      indexVectorDim: indexRank,
    };
    const slice = dims.map((size, axis) => (axis < batchCount || axis === dim ? 1 : size));
    if (isFixed(slice)) return [b.gather(operand, index, numbers, slice)];
    const name = "stablehlo.dynamic_gather";
    return b.add(
      name,
      [operand, index, b.shapeTensor(slice)],
      typesOf(results),
      attributesFor(name, { numbers }),
    );
  },
});
