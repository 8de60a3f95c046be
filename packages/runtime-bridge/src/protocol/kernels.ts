// Calls of the user's own native kernels. A stranger's module may make them, so all that the kernel
// cannot check for itself is checked here.
import {
  asString,
  attributesOf,
  backendConfig,
  calleesOf,
  customCallTarget,
  type Diagnostic,
  error,
  type Op,
} from "@refinery/ir";
import type { Kernel } from "./messages.ts";

const VIEW_ENTRY = /^operand\d+_(?:offset|shape|strides)$/;

/** `kernels` are those with the call's target, one per platform. */
export function checkKernelCall(
  op: Op,
  kernels: readonly Kernel[],
  platform: string,
): Diagnostic[] {
  const kernel = kernels.find((candidate) => candidate.platform === platform);
  const problem = kernel
    ? problemOf(op, kernel)
    : `has a kernel for ${kernels.map((k) => k.platform).join(" and ")}, but none for ${platform}. Choose another device`;
  return problem ? [error("kernel-call", `@${customCallTarget(op)} ${problem}.`, op.span)] : [];
}

function problemOf(op: Op, kernel: Kernel): string | undefined {
  const types = [...op.operands, ...op.results].map((value) => value.type);
  if (types.some((type) => type.kind !== "tensor")) return "may take and return only tensors";
  if (calleesOf(op).length > 0) return "may not call functions";
  if (asString(attributesOf(op, "stablehlo.custom_call").config)) {
    return "has a string as its backend_config, but a kernel takes a dictionary. Export it with jax.ffi.ffi_call";
  }
  const config = backendConfig(op);
  const missing = kernel.attributes.find((name) => !VIEW_ENTRY.test(name) && !config[name]);
  if (missing) return `needs the attribute ${missing} in its backend_config`;
  // A strided kernel reads wherever these point, so only the bridge writes them.
  const view = Object.keys(config).find((name) => VIEW_ENTRY.test(name));
  return view && `has the attribute ${view}, which only the bridge may set. Remove it`;
}
