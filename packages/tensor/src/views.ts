import { contiguous, fromStorage, type Tensor } from "./tensor.ts";

export function transpose(tensor: Tensor, permutation: readonly number[]): Tensor {
  return {
    ...tensor,
    shape: permutation.map((axis) => tensor.shape[axis]),
    strides: permutation.map((axis) => tensor.strides[axis]),
  };
}

export function slice(
  tensor: Tensor,
  start: readonly number[],
  limit: readonly number[],
  steps: readonly number[] = start.map(() => 1),
): Tensor {
  return {
    ...tensor,
    shape: start.map((first, axis) => Math.ceil((limit[axis] - first) / steps[axis])),
    strides: tensor.strides.map((stride, axis) => stride * steps[axis]),
    offset: start.reduce((sum, first, axis) => sum + first * tensor.strides[axis], tensor.offset),
  };
}

export function reverse(tensor: Tensor, dimensions: readonly number[]): Tensor {
  const strides = [...tensor.strides];
  let { offset } = tensor;
  for (const axis of dimensions) {
    offset += Math.max(tensor.shape[axis] - 1, 0) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return { ...tensor, strides, offset };
}

/** Axis `i` of the tensor becomes axis `dimensions[i]` of `shape`. */
export function broadcastInDim(
  tensor: Tensor,
  shape: readonly number[],
  dimensions: readonly number[],
): Tensor {
  const strides = shape.map(() => 0);
  dimensions.forEach((axis, i) => {
    if (tensor.shape[i] !== 1) strides[axis] = tensor.strides[i];
  });
  return { ...tensor, shape, strides };
}

/** Copies unless the tensor is already row-major. */
export function reshape(tensor: Tensor, shape: readonly number[]): Tensor {
  return fromStorage(tensor.dtype, shape, contiguous(tensor).data);
}
