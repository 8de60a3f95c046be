import {
  copy,
  type DType,
  DTYPES,
  elementCount,
  type Storage,
  type Tensor,
} from "@refinery/tensor";

/**
 * A tensor whose every holder the machine counts, so that it can be updated in place when it has
 * none. Without this a loop that fills n rows, as `jax.lax.scan` does, would copy n² of them.
 */
class Owned implements Tensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly data: Storage;
  readonly strides: readonly number[];
  readonly offset = 0;
  holders = 0;

  constructor(tensor: Tensor) {
    ({
      dtype: this.dtype,
      shape: this.shape,
      data: this.data,
      strides: this.strides,
    } = copy(tensor));
  }
}

export function isOwned(tensor: Tensor): boolean {
  return tensor instanceof Owned;
}

export function hold(tensor: Tensor | undefined, change: 1 | -1): void {
  if (tensor instanceof Owned) tensor.holders += change;
}

/** Operand `index` itself if nothing will read it again, else a copy. */
export function writable(operands: readonly Tensor[], index: number): Tensor {
  const tensor = operands[index];
  const free = tensor instanceof Owned && tensor.holders === 0;
  const once = operands.indexOf(tensor) === operands.lastIndexOf(tensor);
  return free && once ? tensor : new Owned(tensor);
}

/** A view would see later updates: a small one is copied, and a large one stops the updates. */
export function detachViews(operands: readonly Tensor[], results: Tensor[]): void {
  for (const operand of operands) {
    if (!(operand instanceof Owned) || operand.holders === Infinity) continue;
    results.forEach((result, i) => {
      if (result === operand || result.data.buffer !== operand.data.buffer) return;
      const slots = elementCount(result.shape) * DTYPES[result.dtype].lanes;
      if (2 * slots <= operand.data.length) results[i] = copy(result);
      else operand.holders = Infinity;
    });
  }
}

/** For a tensor that leaves the machine: plain data that no later op overwrites. */
export function release(tensor: Tensor): Tensor {
  if (!(tensor instanceof Owned)) return tensor;
  tensor.holders = Infinity;
  const { dtype, shape, data, strides, offset } = tensor;
  return { dtype, shape, data, strides, offset };
}
