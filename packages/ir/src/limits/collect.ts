import { type DType, DTYPES, integerRange, isInteger } from "@refinery/tensor";
import type { Analysis, Instance, TensorShape } from "../analysis/analysis.ts";
import { DiagnosticError, errorsOf, grouped } from "../core/diagnostic.ts";
import { customCallTarget, type Op, type Value, walk } from "../core/module.ts";
import { type LibraryCall, readLibraryCall } from "../custom-calls/index.ts";
import { workspaceOverflow } from "../custom-calls/workspace.ts";
import { keyOf, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { evaluate, evaluateExactly } from "../dims/evaluate.ts";
import { formatDim } from "../dims/spelling.ts";
import { leadingOperand } from "../library/routines.ts";
import { pick } from "../ops/definition.ts";
import { attributesOf } from "../ops/registry.ts";
import type { Limit } from "./limit.ts";

type ShapeOf = (value: Value | undefined) => TensorShape | undefined;

function wellFormedCall(op: Op): LibraryCall | undefined {
  try {
    return readLibraryCall(op);
  } catch (fault) {
    // The verifier has reported it.
    if (fault instanceof DiagnosticError) return undefined;
    throw fault;
  }
}

function workspaceLimit(op: Op, call: LibraryCall, dims: readonly Dim[]): Limit {
  const routine = call.target.routine.replaceAll("_", " ");
  return {
    code: "workspace-limit",
    label: `${routine}'s 32-bit workspace`,
    span: op.span,
    dims,
    breach(sizes, machine) {
      const sides = dims.map((dim) => evaluate(dim, sizes));
      if (!sides.every((side) => side !== undefined)) return undefined;
      const overflow = workspaceOverflow(call, sides, machine);
      const subject = `${routine} (@${call.target.name}) of a ${sides.map(grouped).join(" × ")} matrix`;
      return overflow && { ...overflow, problem: `${subject} ${overflow.problem}` };
    },
  };
}

/** Up to here, the type holds every whole number. */
function lastExact(dtype: DType): bigint | undefined {
  if (isInteger(dtype)) return integerRange(dtype)[1];
  const bits = { f16: 11n, bf16: 8n, f32: 24n }[dtype as string];
  return bits === undefined ? undefined : 1n << bits;
}

function indexLimit(op: Op, what: string, dtype: DType, largest: Dim, most: bigint): Limit {
  const wayRound = isInteger(dtype)
    ? "Export the model with 64-bit indices (in JAX, turn on jax_enable_x64)"
    : "Export the model with an integer or f64 range";
  return {
    code: "index-limit",
    label: `the range of ${dtype}`,
    span: op.span,
    dims: [largest],
    breach(sizes) {
      const value = evaluateExactly(largest, sizes);
      if (value === undefined || value <= most) return undefined;
      const problem =
        `${op.name} ${what} ${formatDim(largest)} = ${grouped(value)} in ${dtype}, ` +
        `which counts only to ${grouped(most)}`;
      return { problem, wayRound, certain: false };
    },
  };
}

/** The type that an op counts positions in, and the axes that it counts along. */
function positions(op: Op, shapeOf: ShapeOf): [DType | undefined, (Dim | undefined)[]] {
  const operand = shapeOf(op.operands[0])?.shape ?? [];
  switch (customCallTarget(op) ?? op.name) {
    case "stablehlo.iota":
    case "stablehlo.dynamic_iota": {
      const result = shapeOf(op.results[0]);
      return [result?.dtype, [result?.shape[attributesOf(op, "stablehlo.iota").dimension]]];
    }
    case "stablehlo.gather":
    case "stablehlo.dynamic_gather":
      return [
        shapeOf(op.operands[1])?.dtype,
        pick(operand, attributesOf(op, "stablehlo.dynamic_gather").numbers.indexMap),
      ];
    case "stablehlo.scatter": {
      const axes = pick(operand, attributesOf(op, "stablehlo.scatter").numbers.indexMap);
      return [shapeOf(op.operands[op.results.length])?.dtype, axes];
    }
    case "stablehlo.dynamic_slice":
    case "stablehlo.dynamic_update_slice":
      return [shapeOf(op.operands.at(-1))?.dtype, [...operand]];
    case "chlo.top_k":
    case "stablehlo.dynamic_top_k":
      return ["i32", [operand.at(-1)]];
    default:
      return [undefined, []];
  }
}

/** Refinement folds the sizes that these take, exactly, whatever their type. */
const TAKES_SIZES =
  /^func\.|\.(return|custom_call|dynamic_iota|real_dynamic_slice|dynamic_(reshape|pad|conv|gather))$/;

/** The sizes that an op computes with as ordinary data. */
function sizesAsData(op: Op, shapeOf: ShapeOf): TensorShape[] {
  if (TAKES_SIZES.test(op.name) || shapeOf(op.results[0])?.contents) return [];
  const data = op.name.endsWith("broadcast_in_dim") ? op.operands.slice(0, 1) : op.operands;
  return data.map(shapeOf).filter((shape): shape is TensorShape => shape?.contents !== undefined);
}

function collectFrom({ func, shapes }: Instance, limits: Map<string, Limit>): void {
  const shapeOf: ShapeOf = (value) => {
    const shape = value && shapes.get(value);
    return shape?.kind === "tensor" ? shape : undefined;
  };
  const bound = (op: Op, what: string, dtype: DType | undefined, largest: Dim) => {
    // A narrow type on an axis of fixed size is the author's own choice.
    if (typeof largest === "number" || !dtype || DTYPES[dtype].bits >= 64) return;
    const [key, most] = [`${dtype} ${largest.key}`, lastExact(dtype)];
    if (most && !limits.has(key)) limits.set(key, indexLimit(op, what, dtype, largest, most));
  };
  walk(func.body, (op) => {
    const call = wellFormedCall(op);
    const leading = call && leadingOperand(call.target.routine);
    const sides = leading?.coreRank === 2 && shapeOf(op.operands[leading.index])?.shape.slice(-2);
    if (call && sides) {
      const key = [call.target.routine, call.dtype, call.options.vectors, ...sides.map(keyOf)];
      const variant = /gesvd_/.test(call.target.name) ? call.target.name : "";
      if (!limits.has(key.join() + variant)) {
        limits.set(key.join() + variant, workspaceLimit(op, call, sides));
      }
    }
    const [indexType, axes] = positions(op, shapeOf);
    for (const size of axes) bound(op, "needs positions up to", indexType, subtract(size ?? 0, 1));
    for (const { dtype, contents = [] } of sizesAsData(op, shapeOf)) {
      for (const size of contents) bound(op, "computes with", dtype, size);
    }
  });
}

const collected = new WeakMap<Analysis, readonly Limit[]>();

/** Each distinct limit once, so that moving a slider evaluates only a few formulas. */
export function limitsOf(analysis: Analysis): readonly Limit[] {
  if (errorsOf(analysis.diagnostics).length > 0) return [];
  let limits = collected.get(analysis);
  if (!limits) {
    const distinct = new Map<string, Limit>();
    for (const instance of analysis.instances) collectFrom(instance, distinct);
    collected.set(analysis, (limits = [...distinct.values()]));
  }
  return limits;
}
