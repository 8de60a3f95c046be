import { InputError, quoted, type Tensor } from "@refinery/tensor";

/** An entry of a call's `backend_config`. Integers past 2⁵³ are bigints. */
export type KernelAttribute =
  | number
  | bigint
  | boolean
  | string
  | Tensor
  | readonly KernelAttribute[]
  | { readonly [name: string]: KernelAttribute };

export interface KernelCall {
  /** To be read only. Row-major with offset 0, unless the kernel is `strided`. */
  readonly operands: readonly Tensor[];
  /** Row-major and zeroed, in the call's result types, for the kernel to fill. */
  readonly results: readonly Tensor[];
  readonly attributes: Readonly<Record<string, KernelAttribute>>;
}

/** The user's own code for a `stablehlo.custom_call`. */
export interface CustomKernel {
  /** Takes operands with any strides and offset, which spares their copies. */
  readonly strided?: boolean | undefined;
  run(call: KernelCall): void | Promise<void>;
}

/** By call target. */
export type CustomKernels = ReadonlyMap<string, CustomKernel>;

const EXAMPLE = "export default { my_target: { run({ operands, results, attributes }) { … } } }";

/** Checks the default export of a kernel file. */
export function kernelsFrom(exported: unknown): CustomKernels {
  const entries = typeof exported === "object" ? Object.entries(exported ?? {}) : [];
  if (entries.length === 0) throw new InputError(`it exports no kernels. Write: ${EXAMPLE}`);
  for (const [target, kernel] of entries) {
    if (typeof kernel?.run !== "function") {
      throw new InputError(`${quoted(target)} has no run function. Write: ${EXAMPLE}`);
    }
  }
  return new Map(entries);
}
