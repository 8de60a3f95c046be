import {
  calleesOf,
  checkCustomCall,
  customCallTarget,
  type Diagnostic,
  error,
  functionsByName,
  hasTrait,
  type Module,
  type Op,
  walk,
} from "@refinery/ir";
import type { CustomKernels } from "../custom-kernel.ts";
import { dtypeOf } from "./kernel.ts";
import { kernelFor } from "./kernels/index.ts";
import { ELEMENTWISE_OPS, scalarRow } from "./scalar/index.ts";

export function whyNoKernel(op: Op): string {
  if (customCallTarget(op) !== undefined) {
    return (
      checkCustomCall(op)[0]?.message ?? `@${customCallTarget(op)} needs operands of fixed size.`
    );
  }
  if (/\.(infeed|outfeed|send|recv)$/.test(op.name)) {
    return `${op.name} exchanges data with a host or another process, and there is none here. Pass the data as arguments and results instead.`;
  }
  if (/\.(all_|collective_|reduce_scatter|cross-replica)/.test(op.name)) {
    return `This ${op.name} needs several processes, and the browser runs one. Export the model for a single device.`;
  }
  return `${op.name} is not an op that the interpreter knows. Export the model with StableHLO and CHLO ops only.`;
}

function whyNot(op: Op, custom: CustomKernels | undefined): string | undefined {
  if (hasTrait(op, "terminator")) return undefined;
  if (!kernelFor(op, custom)) return whyNoKernel(op);
  if (ELEMENTWISE_OPS.has(op.name) && !scalarRow(op)) {
    return `${op.name} is not defined on ${dtypeOf(op.operands[0])}. Convert its operands first.`;
  }
  return undefined;
}

/** What keeps a lowered module's `@main` from running. Functions that it never calls do not. */
export function unsupportedIn(core: Module, custom?: CustomKernels): Diagnostic[] {
  const functions = functionsByName(core);
  const problems: Diagnostic[] = [];
  const reached = new Map<string, Op | undefined>([["main", undefined]]);
  for (const [name, caller] of reached) {
    const body = functions.get(name)?.body;
    if (!body?.ops.length) {
      const message = `The module does not define a function @${name}. Add its body.`;
      problems.push(error("undefined-function", message, caller?.span));
      continue;
    }
    walk(body, (op) => {
      const reason = whyNot(op, custom);
      if (reason) problems.push(error("unsupported-op", reason, op.span));
      for (const callee of calleesOf(op)) if (!reached.has(callee)) reached.set(callee, op);
    });
  }
  return problems;
}
