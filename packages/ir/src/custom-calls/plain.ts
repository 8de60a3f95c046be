import { isComplex, isFloat } from "@refinery/tensor";
import type { Builder } from "../build/builder.ts";
import { asBool, asInt } from "../core/attributes.ts";
import { readFields } from "../core/fields.ts";
import { customCallTarget, type Op, type Value } from "../core/module.ts";
import { dimsOf } from "../core/sized.ts";
import { type TensorType, tensorType } from "../core/types.ts";
import { approxTopKConfig, CALL } from "../library/attributes.ts";
import { dataOperandTypes, plainTensors, rejectCall, shapesAgree } from "../library/call.ts";
import { attributesFor } from "../ops/registry.ts";
import { calleesOf } from "../queries/effects.ts";

/** A target that is no library's: the compiler turns it into ordinary ops, and so can we. */
interface PlainTarget {
  /** The complaint, if the signature is wrong. */
  check(op: Op, operands: TensorType[], results: TensorType[]): string | undefined;
  expand(op: Op, b: Builder): readonly Value[];
}

function checkUnary(_: Op, operands: TensorType[], results: TensorType[]): string | undefined {
  const same =
    operands.length === 1 &&
    results.length === 1 &&
    operands[0].dtype === results[0].dtype &&
    shapesAgree(operands[0].shape, results[0].shape);
  return same ? undefined : "needs one operand and one result of the same type";
}

function elementwise(name: string): PlainTarget {
  return {
    check: (op, operands, results) =>
      checkUnary(op, operands, results) ??
      (isFloat(operands[0].dtype) || isComplex(operands[0].dtype) ? undefined : "needs floats"),
    expand: (op, b) => b.add(name, op.operands, [op.results[0].type]),
  };
}

/** Says where data should live, which does not change it. */
const hint: PlainTarget = { check: checkUnary, expand: (op) => op.operands };

/** Whether each result is its operand cut down along `axis`, all to one size. */
function isCut(operands: TensorType[], results: TensorType[], axis: number): boolean {
  const { shape } = operands[0];
  const kept = results[0].shape[axis];
  if (axis < 0 || axis >= shape.length || (kept ?? 0) > (shape[axis] ?? Infinity)) return false;
  return results.every(
    (result, i) =>
      result.dtype === operands[i].dtype &&
      shapesAgree(operands[i].shape, shape) &&
      shapesAgree(result.shape, shape.with(axis, kept)),
  );
}

const topK: PlainTarget = {
  check(op, operands, results) {
    const { k, largest } = readFields(CALL, op).mhloAttributes ?? {};
    if (operands.length !== 1 || results.length !== 2) return "needs one operand and two results";
    if (asBool(largest) === false) return "is known only with largest = true";
    const [input] = operands;
    const fits =
      isCut([input, tensorType("i32", input.shape)], results, input.shape.length - 1) &&
      asInt(k) === (results[0].shape.at(-1) ?? asInt(k));
    return fits ? undefined : "needs results of k values and k i32 indices along the last axis";
  },
  expand: (op, b) =>
    b.makeAll("chlo.top_k", op.operands, { k: asInt(readFields(CALL, op).mhloAttributes?.k) ?? 0 }),
};

/** Expanded exactly, as XLA does on every device but a TPU. */
const approxTopK: PlainTarget = {
  check(op, operands, results) {
    const count = results.length;
    if (count === 0 || operands.length !== 2 * count) {
      return "needs an input and an initial value for each result";
    }
    if (calleesOf(op).length !== 1) return "needs one comparator";
    const axis = approxTopKConfig(op).reductionDim;
    return isCut(operands, results, axis) ? undefined : "needs its inputs cut along reduction_dim";
  },
  expand(op, b) {
    const inputs = op.operands.slice(0, op.results.length);
    const call = attributesFor("func.call", { callee: calleesOf(op)[0] });
    const isBefore = (c: Builder, args: Value[]) =>
      c.add("func.call", args, [tensorType("i1", [])], call)[0];
    return b
      .sort(inputs, approxTopKConfig(op).reductionDim, isBefore)
      .map((sorted, i) => b.crop(sorted, dimsOf(op.results[i])));
  },
};

const allocateBuffer: PlainTarget = {
  check: (_, operands, results) =>
    operands.length === 0 && results.length === 1 ? undefined : "takes nothing and has one result",
  expand: (op, b) => [b.fill(op.results[0], 0)],
};

export const PLAIN_TARGETS: ReadonlyMap<string, PlainTarget> = new Map([
  ...["acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "sinh"].map(
    (name) => [`mhlo.${name}`, elementwise(`chlo.${name}`)] as const,
  ),
  ["mhlo.tan", elementwise("stablehlo.tan")],
  ["mhlo.topk", topK],
  ["ApproxTopK", approxTopK],
  ["AllocateBuffer", allocateBuffer],
  ["Sharding", hint],
  ["LayoutConstraint", hint],
  ["annotate_device_placement", hint],
  ["xla.sdy.FuncResultSharding", hint],
]);

export function isHint(op: Op): boolean {
  return PLAIN_TARGETS.get(customCallTarget(op) ?? "") === hint;
}

export function checkPlainCall(op: Op, target: PlainTarget): void {
  const results = op.results.map((value) => value.type);
  const problem = target.check(
    op,
    plainTensors(op, dataOperandTypes(op)),
    plainTensors(op, results),
  );
  if (problem) rejectCall(op, problem);
}

/** A `Rewrite` that turns a static call such as `@mhlo.erf` or `@ApproxTopK` into ordinary ops. */
export function expandCustomCall(op: Op, b: Builder): readonly Value[] | undefined {
  const target = PLAIN_TARGETS.get(customCallTarget(op) ?? "");
  if (!target) return undefined;
  checkPlainCall(op, target);
  return target.expand(op, b);
}
