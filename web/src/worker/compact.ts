import { contiguous, copy, type Tensor } from "@refinery/tensor";

/** Sending a view to the page would send all of the buffer behind it. */
export function compact(tensor: Tensor): Tensor {
  const dense = contiguous(tensor);
  return dense.data.byteLength === dense.data.buffer.byteLength ? dense : copy(dense);
}
