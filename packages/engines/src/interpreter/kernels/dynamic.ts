import { fromValues, type Tensor, zeros } from "@refinery/tensor";
import { demand, dtypeOf, type Kernels, numbersOf, scalarOf, showShape } from "../kernel.ts";
import { narrow } from "../rows.ts";
import { broadcast, iota, pad, reshapeTo, sliceWithin } from "./movement.ts";

export function shapeFrom(tensor: Tensor): number[] {
  const shape = numbersOf(tensor);
  demand(
    shape.every((size) => size >= 0),
    () =>
      `with these inputs it is asked for the shape ${showShape(shape)}, but no size can be negative.`,
  );
  return shape;
}

/** Ops that take their sizes from operands. Only a module whose sizes depend on data keeps any. */
export const DYNAMIC = {
  "stablehlo.get_dimension_size":
    (_, { dimension }) =>
    ([operand]) =>
      fromValues("i32", [], [operand.shape[dimension]]),

  "stablehlo.set_dimension_size"({ results: [{ type }] }, { dimension }) {
    const bound = type.kind === "tensor" ? type.bounds?.[dimension] : undefined;
    return ([operand, given]) => {
      const size = scalarOf(given);
      const present = operand.shape[dimension];
      const most = bound ?? present;
      demand(size >= 0 && size <= most, () => `the size ${size} is not between 0 and ${most}.`);
      if (size <= present) return narrow(operand, dimension, 0, size);
      const none = operand.shape.map(() => 0);
      return pad(
        operand,
        zeros(operand.dtype, []),
        none,
        none.with(dimension, size - present),
        none,
      );
    };
  },

  "stablehlo.dynamic_broadcast_in_dim":
    (_, { dimensions }) =>
    ([operand, shape]) =>
      broadcast(operand, shapeFrom(shape), dimensions),

  "stablehlo.dynamic_iota":
    ({ results }, { dimension }) =>
    ([shape]) =>
      iota(dtypeOf(results[0]), shapeFrom(shape), dimension),

  "stablehlo.dynamic_reshape":
    () =>
    ([operand, shape]) =>
      reshapeTo(operand, shapeFrom(shape)),

  "stablehlo.dynamic_pad":
    () =>
    ([operand, value, low, high, interior]) =>
      pad(operand, value, numbersOf(low), numbersOf(high), numbersOf(interior)),

  "stablehlo.real_dynamic_slice":
    () =>
    ([operand, start, limit, strides]) =>
      sliceWithin(operand, numbersOf(start), numbersOf(limit), numbersOf(strides)),
} satisfies Kernels;
