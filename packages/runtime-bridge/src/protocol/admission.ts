// What a module must be before a native compiler sees it. The bridge enforces this; a client asks
// first, to refuse early and with its user's own line numbers.
import {
  asList,
  type Attribute,
  type Attributes,
  byteSize,
  checkCustomCall,
  customCallPlatform,
  customCallTarget,
  type Diagnostic,
  error,
  type Func,
  functionsByName,
  isStatic,
  leaves,
  LIMITS,
  type Module,
  type Op,
  type Span,
  type Type,
  walk,
} from "@refinery/ir";
import { ireeRefusal } from "./iree.ts";
import { checkKernelCall } from "./kernels.ts";
import type { IreeOptions, Kernel, RuntimeName } from "./messages.ts";

/** Where a module is to run. */
export interface Target {
  readonly runtime: RuntimeName;
  readonly platform: string;
  readonly kernels: readonly Kernel[];
  readonly iree: IreeOptions;
}

/** XLA aborts once a count overflows. Below this, a double holds every size exactly too. */
const MAX_TENSOR_BYTES = 2n ** 53n;

const DIALECTS = /^(?:(?:stablehlo|chlo)\.\w+|func\.(?:call|return))$/;

/** They wait for a host that the worker does not provide. */
const HOST_OPS = /^stablehlo\.(?:infeed|outfeed|send|recv)$/;

/** Text that we pass on unread must be unable to open a string, a comment or an op. */
const INERT_TEXT = /^[\w#!.,:=<>[\] +-]*$/;

/** Every op, in the order by which a `Finding` counts them. */
export function opsOf(module: Module): Op[] {
  const ops: Op[] = [];
  for (const func of module.functions) walk(func.body, (op) => ops.push(op));
  return ops;
}

/**
 * The attributes that reach the runtime. Dialect attributes (`mhlo.sharding`, `tf.aliasing_output`)
 * steer the compiler past our checks, so only a custom call's configuration is kept of them.
 */
export function ownAttributes(op: Op): Attributes {
  const configured = op.name === "stablehlo.custom_call";
  return Object.fromEntries(
    Object.entries(op.attributes).filter(
      ([name]) =>
        !name.includes(".") ||
        (configured && /^mhlo\.(?:backend_config|attributes|version)$/.test(name)),
    ),
  );
}

/** Why a native runtime may not be given the module; empty when it may. */
export function refusals(module: Module, target: Target): Diagnostic[] {
  const main = functionsByName(module).get("main");
  if (!main || main.body.ops.length === 0) {
    return [error("no-entry", "The module has no @main. Refine it first.")];
  }
  const found = checkCalls(module);
  const signature = [...main.body.arguments.map((value) => value.type), ...main.resultTypes];
  if (signature.some((type) => type.kind !== "tensor" || type.quantization)) {
    const message = "@main may take and return only plain tensors. Refine the module first.";
    found.push(error("signature", message, main.span));
  }
  for (const func of module.functions) {
    const types = [...func.body.arguments.map((value) => value.type), ...func.resultTypes];
    found.push(...checkTypes(types, `@${func.name}`, func.span));
  }
  for (const op of opsOf(module)) {
    // One cause tends to show in every op after it.
    if (found.length >= 20) break;
    found.push(...checkOp(op, target));
  }
  return found;
}

function checkOp(op: Op, target: Target): readonly Diagnostic[] {
  if (!DIALECTS.test(op.name) || HOST_OPS.test(op.name)) {
    const message = `The bridge does not run ${op.name}. Remove it, or use an engine of the browser.`;
    return [error("unsupported-op", message, op.span)];
  }
  const unread = Object.entries(ownAttributes(op)).find(([, value]) => !isInert(value));
  if (unread) {
    const message =
      unread[1]?.kind === "elided"
        ? "This constant is elided: the exporter left its data out. Supply the weights, or export them too."
        : `The bridge cannot check the attribute ${unread[0]} of ${op.name}. Remove it.`;
    return [error("unsupported-attribute", message, op.span)];
  }
  const values = [...op.results, ...op.regions.flatMap((region) => region.arguments)];
  const types = values.map((value) => value.type);
  const faults = checkTypes(types, op.name, op.span);
  if (faults.length > 0) return faults;
  const unfit = target.runtime === "iree" ? ireeRefusal(op, target) : undefined;
  if (unfit) return [error("unsupported-op", unfit, op.span)];
  return op.name === "stablehlo.custom_call" ? checkTarget(op, target) : [];
}

function checkTarget(op: Op, { kernels, platform }: Target): readonly Diagnostic[] {
  const name = customCallTarget(op) ?? "";
  const own = kernels.filter((kernel) => kernel.target === name);
  if (own.length > 0) return checkKernelCall(op, own, platform);
  const faults = checkCustomCall(op);
  const home = customCallPlatform(name) ?? platform;
  if (faults.length > 0 || home === platform) return faults;
  const message = `@${name} runs only on ${home}, and the device is ${platform}. Refine the module for ${platform}, or choose another device.`;
  return [error("custom-call-platform", message, op.span)];
}

function checkTypes(types: readonly Type[], owner: string, span: Span | undefined): Diagnostic[] {
  for (const type of types.flatMap(leaves)) {
    if (type.kind === "token") continue;
    if (!isStatic(type)) {
      const message = `${owner} has a size that is still unknown. The bridge runs only static modules: set every dimension, or use the interpreter where sizes depend on data.`;
      return [error("dynamic-shape", message, span)];
    }
    if (type.kind !== "tensor" || type.encoding !== undefined) {
      return [error("unsupported-type", `${owner} has a type that is no dense tensor.`, span)];
    }
    // Strides overflow even when another axis is empty.
    const extents = type.shape.map((size) => size || 1);
    if (byteSize(type.dtype, extents) >= MAX_TENSOR_BYTES) {
      const message = `${owner} has a ${type.dtype}[${type.shape.join(", ")}], which is more than any device can address. Choose smaller sizes.`;
      return [error("element-count", message, span)];
    }
  }
  return [];
}

function isInert(attribute: Attribute | undefined): boolean {
  switch (attribute?.kind) {
    case "opaque":
      return INERT_TEXT.test(attribute.text);
    case "elided":
      return false;
    case "type":
    case "int":
    case "dense":
      return isInertType(attribute.type);
    case "list":
      return attribute.items.every(isInert);
    case "dictionary":
      return Object.values(attribute.entries).every(isInert);
    case "struct":
      return Object.values(attribute.fields).every(isInert);
    default:
      return true;
  }
}

function isInertType(type: Type): boolean {
  if (type.kind === "function") return [...type.inputs, ...type.results].every(isInertType);
  if (type.kind === "tuple") return type.elements.every(isInertType);
  if (type.kind === "tensor") return INERT_TEXT.test(type.encoding ?? "");
  return type.kind !== "opaque" || INERT_TEXT.test(type.text);
}

/** XLA overflows its stack on a cycle or a long chain, and inlines every call. */
function checkCalls(module: Module): Diagnostic[] {
  const functions = functionsByName(module);
  const measured = new Map<Func, { depth: number; ops: number } | "open">();
  const found: Diagnostic[] = [];

  const measure = (func: Func, level: number): { depth: number; ops: number } => {
    const size = { depth: 1, ops: 0 };
    measured.set(func, "open");
    walk(func.body, (op) => {
      size.ops++;
      for (const name of calleesOf(op)) {
        if (found.length > 0) return;
        const callee = functions.get(name);
        const known = callee && measured.get(callee);
        if (!callee || callee.body.ops.length === 0) {
          found.push(error("unknown-function", `@${name} is called but not defined.`, op.span));
        } else if (known === "open") {
          const message = `@${name} calls itself, directly or through others. Write the recursion as a stablehlo.while.`;
          found.push(error("call-cycle", message, op.span));
        } else if (level + (known?.depth ?? 1) > LIMITS.callDepth) {
          const message = `Calls nest more than ${LIMITS.callDepth} deep. Inline some of them.`;
          found.push(error("call-depth", message, op.span));
        } else {
          const inner = known ?? measure(callee, level + 1);
          size.depth = Math.max(size.depth, inner.depth + 1);
          size.ops += inner.ops;
        }
      }
    });
    if (size.ops > LIMITS.ops && found.length === 0) {
      const message = `@${func.name} has more than ${LIMITS.ops} ops once its calls are inlined. Use a loop for what repeats.`;
      found.push(error("op-count", message, func.span));
    }
    measured.set(func, size);
    return size;
  };

  for (const func of module.functions) if (!measured.has(func)) measure(func, 1);
  return found;
}

/** Any symbol counts: a call's, a composite's, or a custom call's `called_computations`. */
function calleesOf(op: Op): string[] {
  return Object.values(ownAttributes(op))
    .flatMap((value) => asList(value) ?? value ?? [])
    .flatMap((value) => (value.kind === "symbol" ? value.name : []));
}
