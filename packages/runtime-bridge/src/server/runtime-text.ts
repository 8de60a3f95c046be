// The text that a worker compiles, made from a module that has passed every check.
import {
  atFullPrecision,
  attr,
  type Attributes,
  attributesFor,
  attributesOf,
  backendConfig,
  customCallTarget,
  foldStrides,
  isHint,
  type Module,
  type Op,
  printChunks,
  rewriteModule,
  type Value,
} from "@refinery/ir";
import { ownAttributes, type Target } from "../protocol/admission.ts";

import type { Kernel } from "../protocol/messages.ts";
import { forIree } from "./iree-module.ts";
import type { Payload } from "./streams.ts";

/** Our own print of what we checked, never the client's text, which another parser might read differently. */
export function runtimeText(module: Module, target: Target): Payload {
  if (target.runtime === "iree") return printChunks(forRuntime(forIree(module), []));
  const kernels = target.kernels.filter(({ platform }) => platform === target.platform);
  const strided = new Set(kernels.flatMap((kernel) => (kernel.strided ? kernel.target : [])));
  return printChunks(forRuntime(foldStrides(module, strided), kernels), { locations: false });
}

/** Only what was checked, and at full precision. */
function forRuntime(module: Module, kernels: readonly Kernel[]): Module {
  const rewritten = rewriteModule(atFullPrecision(module), (op, b): readonly Value[] => {
    // What a hint says is in attributes that are not passed on, and without them XLA rejects it.
    if (isHint(op)) return op.operands.slice(0, 1);
    const kernel = kernels.find(({ target }) => target === customCallTarget(op));
    const attributes = kernel ? typedCall(op, kernel) : ownAttributes(op);
    b.ops.push({ ...op, attributes });
    return op.results;
  });
  const functions = rewritten.functions.map((func) => ({
    ...func,
    visibility: func.name === "main" ? ("public" as const) : ("private" as const),
    attributes: {},
    argumentAttributes: func.argumentAttributes.map(() => ({})),
    resultAttributes: func.resultAttributes.map(() => ({})),
  }));
  return { name: "refinery", attributes: {}, functions, others: [] };
}

/** One spelling for every call of a user's kernel: XLA's typed FFI. */
function typedCall(op: Op, kernel: Kernel): Attributes {
  const name = "stablehlo.custom_call";
  const { target, hasSideEffect, aliases, operandLayouts, resultLayouts } = attributesOf(op, name);
  // DLPack tensors and strided views are described as row-major, whatever the layout was.
  const laidOut = kernel.abi === "xla-ffi" && !kernel.strided;
  return attributesFor(name, {
    target,
    hasSideEffect,
    aliases,
    ...(laidOut && { operandLayouts, resultLayouts }),
    apiVersion: 4,
    config: attr.dictionary(backendConfig(op)),
  });
}
