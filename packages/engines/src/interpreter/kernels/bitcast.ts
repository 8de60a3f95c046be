import { type DType, DTYPES, fromBytes, type Tensor, toBytes } from "@refinery/tensor";
import { dtypeOf, type Kernels } from "../kernel.ts";

/** `toBytes` gives an element of under 8 bits a byte of its own; a bitcast sees them packed. */
function repack(bytes: Uint8Array, from: number, to: number): Uint8Array {
  if (from === to) return bytes;
  const bits = bytes.length * from;
  const result = new Uint8Array(bits / to);
  for (let bit = 0; bit < bits; bit++) {
    const value = (bytes[Math.floor(bit / from)] >> (bit % from)) & 1;
    result[Math.floor(bit / to)] |= value << (bit % to);
  }
  return result;
}

/** A narrower type adds a last axis and a wider one consumes it, lowest bits first. */
export function bitcast(operand: Tensor, dtype: DType): Tensor {
  const [from, to] = [DTYPES[operand.dtype].bits, DTYPES[dtype].bits];
  const { shape } = operand;
  const resultShape = to < from ? [...shape, from / to] : to > from ? shape.slice(0, -1) : shape;
  const bytes = repack(toBytes(operand), Math.min(from, 8), Math.min(to, 8));
  return fromBytes(dtype, resultShape, bytes);
}

export const BITCAST = {
  "stablehlo.bitcast_convert"(op) {
    const dtype = dtypeOf(op.results[0]);
    return ([operand]) => bitcast(operand, dtype);
  },
} satisfies Kernels;
