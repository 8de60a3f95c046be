import type { DenseAttribute } from "@refinery/ir";
import { DTYPES } from "@refinery/tensor";

/**
 * Whether a constant travels as bytes beside the text, so that weights are not bound by the longest
 * string. Types under 8 bits stay in the text, since MLIR's releases pack them differently.
 */
export function isBulky({ bytes, splat, type }: DenseAttribute): boolean {
  return !splat && bytes.length >= 4096 && DTYPES[type.dtype].bits >= 8;
}
