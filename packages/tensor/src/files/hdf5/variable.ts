import type { Tensor } from "../../tensor.ts";

/** An array of an HDF5 file. Such a file often holds more than a model takes, and not all numbers. */
export interface Variable extends Tensor {
  readonly variable: {
    /** Why it cannot be read. It is then empty. */
    readonly fault?: string | undefined;
    /** What its user should know. */
    readonly warning?: string | undefined;
    /** MATLAB has no array of under two axes, and drops any further ones of size 1. */
    readonly padded?: boolean | undefined;
  };
}

export const DAMAGED =
  "it is an HDF5 file that is damaged, cut short or still being written. Save it again.";

export function isVariable(tensor: Tensor): tensor is Variable {
  return "variable" in tensor;
}

const SIGNATURE = [0x89, 0x48, 0x44, 0x46, 0x0d, 0x0a, 0x1a, 0x0a];

/** The signature may follow a user block, in which MATLAB and JLD2 name themselves. */
export function isHdf5(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at = Math.max(512, 2 * at)) {
    if (SIGNATURE.every((byte, i) => bytes[at + i] === byte)) return true;
  }
  return false;
}
