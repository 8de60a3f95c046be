import { denseTensor, fail, type Op, staticTensor } from "@refinery/ir";
import {
  broadcastInDim,
  copy,
  copyInto,
  type DType,
  elementCount,
  fromStorage,
  reshape,
  reverse,
  slice,
  type Tensor,
  transpose,
  zeros,
} from "@refinery/tensor";
import {
  clampIndex,
  demand,
  type Kernels,
  range,
  sameShape,
  scalarOf,
  showShape,
} from "../kernel.ts";
import { writable } from "../ownership.ts";
import { narrow } from "../rows.ts";
import { convert } from "../scalar/convert.ts";

type Sizes = readonly number[];

export function filled(scalar: Tensor, shape: Sizes): Tensor {
  return copy(broadcastInDim(scalar, shape, []));
}

export function iota(dtype: DType, shape: Sizes, dimension: number): Tensor {
  const line = new Uint32Array(shape[dimension]).map((_, i) => i);
  const converted = convert(fromStorage("ui32", [line.length], line), dtype);
  return broadcastInDim(converted, shape, [dimension]);
}

export function broadcast(operand: Tensor, shape: Sizes, dimensions: Sizes): Tensor {
  demand(
    operand.shape.every((size, axis) => size === 1 || size === shape[dimensions[axis]]),
    () => `shape ${showShape(operand.shape)} does not broadcast to ${showShape(shape)}.`,
  );
  return broadcastInDim(operand, shape, dimensions);
}

export function reshapeTo(operand: Tensor, shape: Sizes): Tensor {
  demand(
    elementCount(shape) === elementCount(operand.shape),
    () => `${showShape(operand.shape)} and ${showShape(shape)} differ in their number of elements.`,
  );
  // Adding and dropping axes of size 1 needs no copy, whatever the strides.
  const kept = range(operand.shape.length).filter((axis) => operand.shape[axis] !== 1);
  const sizes = kept.map((axis) => operand.shape[axis]);
  if (
    !sameShape(
      sizes,
      shape.filter((size) => size !== 1),
    )
  )
    return reshape(operand, shape);
  let next = 0;
  const strides = shape.map((size) => (size === 1 ? 0 : operand.strides[kept[next++]]));
  return { ...operand, shape, strides };
}

export function sliceWithin(operand: Tensor, start: Sizes, limit: Sizes, strides: Sizes): Tensor {
  operand.shape.forEach((size, axis) => {
    demand(
      start[axis] >= 0 && start[axis] <= limit[axis] && limit[axis] <= size && strides[axis] > 0,
      () =>
        `the slice ${start[axis]}:${limit[axis]}:${strides[axis]} does not lie within ` +
        `axis ${axis} of shape ${showShape(operand.shape)}.`,
    );
  });
  return slice(operand, start, limit, strides);
}

/** Negative edge padding removes elements. */
export function pad(
  operand: Tensor,
  value: Tensor,
  low: Sizes,
  high: Sizes,
  interior: Sizes,
): Tensor {
  if ([...low, ...high, ...interior].every((amount) => amount === 0)) return operand;
  const shape = operand.shape.map(
    (size, axis) => low[axis] + size + Math.max(size - 1, 0) * interior[axis] + high[axis],
  );
  demand(
    [...shape, ...interior].every((size) => size >= 0),
    () => `this padding would give the shape ${showShape(shape)}, or its interior is negative.`,
  );
  const result = filled(value, shape);
  let [source, target] = [operand, result];
  for (const [axis, size] of operand.shape.entries()) {
    const step = interior[axis] + 1;
    const first = Math.max(Math.ceil(-low[axis] / step), 0);
    const count = Math.max(Math.min(Math.ceil((shape[axis] - low[axis]) / step), size) - first, 0);
    source = narrow(source, axis, first, count);
    target = narrow(target, axis, low[axis] + first * step, count);
    target = { ...target, strides: target.strides.with(axis, target.strides[axis] * step) };
  }
  copyInto(target, source);
  return result;
}

export function concatenate(inputs: readonly Tensor[], dimension: number): Tensor {
  const [{ dtype, shape }] = inputs;
  const total = inputs.reduce((sum, input) => sum + input.shape[dimension], 0);
  const result = zeros(dtype, shape.with(dimension, total));
  let start = 0;
  for (const input of inputs) {
    const target = narrow(result, dimension, start, input.shape[dimension]);
    demand(
      sameShape(target.shape, input.shape),
      () =>
        `${showShape(shape)} and ${showShape(input.shape)} do not join along axis ${dimension}.`,
    );
    copyInto(target, input);
    start += input.shape[dimension];
  }
  return result;
}

/** Start indices are clamped, so that the window lies within the operand. */
export function windowAt(operand: Tensor, indices: readonly Tensor[], shape: Sizes): Tensor {
  let { offset } = operand;
  shape.forEach((size, axis) => {
    const room = operand.shape[axis] - size;
    demand(room >= 0, () => `${showShape(shape)} does not fit in ${showShape(operand.shape)}.`);
    offset += clampIndex(scalarOf(indices[axis]), room) * operand.strides[axis];
  });
  return { dtype: operand.dtype, shape, data: operand.data, strides: operand.strides, offset };
}

function resultType(op: Op) {
  return staticTensor(op.results[0].type);
}

export const MOVEMENT = {
  "stablehlo.constant"({ span }, { value }) {
    const message =
      "This constant's data was elided: it is not in the file. Supply the weights, or export with them.";
    const tensor =
      value.kind === "dense" ? denseTensor(value) : fail("elided-constant", message, span);
    return () => tensor;
  },

  "stablehlo.iota"(op, { dimension }) {
    const { dtype, shape } = resultType(op);
    return () => iota(dtype, shape, dimension);
  },

  "stablehlo.broadcast_in_dim"(op, { dimensions }) {
    const { shape } = resultType(op);
    return ([operand]) => broadcast(operand, shape, dimensions);
  },

  "stablehlo.reshape"(op) {
    const { shape } = resultType(op);
    return ([operand]) => reshapeTo(operand, shape);
  },

  "stablehlo.transpose":
    (_, { permutation }) =>
    ([operand]) =>
      transpose(operand, permutation),

  "stablehlo.reverse":
    (_, { dimensions }) =>
    ([operand]) =>
      reverse(operand, dimensions),

  "stablehlo.slice":
    (_, { starts, limits, strides }) =>
    ([operand]) =>
      sliceWithin(operand, starts, limits, strides),

  "stablehlo.pad":
    (_, { low, high, interior }) =>
    ([operand, value]) =>
      pad(operand, value, low, high, interior),

  "stablehlo.concatenate":
    (_, { dimension }) =>
    (inputs) =>
      concatenate(inputs, dimension),

  "stablehlo.dynamic_slice":
    (_, { sliceSizes }) =>
    ([operand, ...indices]) =>
      windowAt(operand, indices, sliceSizes),

  "stablehlo.dynamic_update_slice": () => (operands) => {
    const [, update, ...indices] = operands;
    const result = writable(operands, 0);
    copyInto(windowAt(result, indices, update.shape), update);
    return result;
  },
} satisfies Kernels;
