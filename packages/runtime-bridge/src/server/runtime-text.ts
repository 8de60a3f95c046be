// The text that a worker compiles, made from a module that has passed every check.
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import {
  atFullPrecision,
  attr,
  type Attributes,
  customCallTarget,
  type DenseAttribute,
  foldStrides,
  isHint,
  type Module,
  type Op,
  printModule,
  rewriteModule,
  type Value,
} from "@refinery/ir";
import { ownAttributes, type Target } from "../protocol/admission.ts";
import { kernelAttributes } from "../protocol/kernels.ts";
import type { Kernel } from "../protocol/messages.ts";
import { isBulky } from "../protocol/resources.ts";
import { forIree } from "./iree-module.ts";
import type { Payload } from "./streams.ts";

export function runtimeText(module: Module, target: Target): Payload {
  if (target.runtime === "iree") return textOf(forRuntime(forIree(module), []), true);
  const kernels = target.kernels.filter(({ platform }) => platform === target.platform);
  const strided = new Set(kernels.flatMap((kernel) => (kernel.strided ? kernel.target : [])));
  return textOf(forRuntime(foldStrides(module, strided), kernels), false);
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
  const { call_target_name, has_side_effect, output_operand_aliases } = op.attributes;
  const { operand_layouts, result_layouts } = op.attributes;
  // DLPack tensors and strided views are described as row-major, whatever the layout was.
  const laidOut = kernel.abi === "xla-ffi" && !kernel.strided;
  return {
    call_target_name,
    has_side_effect,
    output_operand_aliases,
    ...(laidOut && { operand_layouts, result_layouts }),
    api_version: attr.int(4, "i32"),
    backend_config: attr.dictionary(kernelAttributes(op)),
  };
}

const HEX_CHUNK = 2 ** 20;

/**
 * Our own print of what we checked, never the client's text, which another parser might read
 * differently. Large constants are turned into hex only on their way out.
 */
function textOf(module: Module, locations: boolean): Payload {
  // Unguessable, so that no string in the module can pass for a constant's place.
  const mark = `c${randomUUID().replaceAll("-", "")}_`;
  const constants: Uint8Array[] = [];
  const fold = (dense: DenseAttribute): string | undefined =>
    isBulky(dense) ? `${mark}${constants.push(dense.bytes) - 1}` : undefined;
  const pieces = printModule(module, { locations, fold })
    .split(new RegExp(`dense_resource<${mark}(\\d+)>`))
    .map((piece, i, all) =>
      i % 2 === 1
        ? constants[Number(piece)]
        : Buffer.from(`${i > 0 ? '">' : ""}${piece}${i < all.length - 1 ? 'dense<"0x' : ""}`),
    );
  function* chunks(): Generator<Uint8Array> {
    for (const [i, piece] of pieces.entries()) {
      if (i % 2 === 0) yield piece;
      else {
        for (let at = 0; at < piece.length; at += HEX_CHUNK) {
          yield Buffer.from(Buffer.from(piece.subarray(at, at + HEX_CHUNK)).toString("hex"));
        }
      }
    }
  }
  const length = pieces.reduce((sum, piece, i) => sum + piece.length * (1 + (i % 2)), 0);
  return { length, chunks: { [Symbol.iterator]: chunks } };
}
