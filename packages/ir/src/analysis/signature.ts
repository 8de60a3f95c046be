import { elementCount, InputError, isInteger } from "@refinery/tensor";
import { asList, asString, type Attributes } from "../core/attributes.ts";
import { calleeOf, type Func, functionsByName, type Module, type Value } from "../core/module.ts";
import { variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { ANY } from "../dims/ranges.ts";
import { isDimensionName, parseDim } from "../dims/spelling.ts";
import type { Hints, Shape } from "./analysis.ts";
import { smallShape } from "../ops/inference/contents.ts";
import { shapeOfType } from "../ops/inference/shapes.ts";
import type { Solver } from "../ops/inference/solver.ts";

// What exporters say of the entry function's arguments and results.

/** An integer argument longer than this is data, not a shape. */
const MAX_SHAPE_ARGUMENT = 8;

/** What `lift` and `batch` write on an argument: a formula for each axis, as `["3*n", "2"]`. */
export const SHAPE_ATTRIBUTE = "refinery.shape";

export function isPlatformIndex(func: Func, index: number): boolean {
  return asString(func.argumentAttributes[index]?.["jax.global_constant"]) === "_platform_index";
}

/** The position of an argument among those that hints describe. */
function hintIndex(func: Func, index: number): number {
  return index > 0 && isPlatformIndex(func, 0) ? index - 1 : index;
}

/** The exporter's formula for each axis, where it gives one. */
function statedSizes(func: Func, index: number, hints: Hints): readonly (string | undefined)[] {
  const own = asList(func.argumentAttributes[index]?.[SHAPE_ATTRIBUTE]);
  if (own) return own.map(asString);
  const sizes: string[] = [];
  for (const entry of asString(func.argumentAttributes[index]?.["onnx.dim_params"])?.split(",") ??
    []) {
    const [, axis, name] = /^(\d{1,2}):(.*)$/.exec(entry.trim()) ?? [];
    if (name && isDimensionName(name)) sizes[Number(axis)] = name;
  }
  return hints.argumentShapes?.[hintIndex(func, index)] ?? sizes;
}

function stated(text: string | undefined, solver: Solver, { span }: Value): Dim | undefined {
  try {
    const dim = text === undefined ? undefined : parseDim(text);
    if (dim !== undefined) for (const name of variablesOf(dim)) solver.named(name, span);
    return dim;
  } catch (fault) {
    // The ops imply the same sizes, only without their names.
    if (fault instanceof InputError) return undefined;
    throw fault;
  }
}

/** Gives an unknown to each `?`, and to each integer that may turn out to be a size. */
export function argumentShapes(
  func: Func,
  hints: Hints,
  solver: Solver,
  followsContents: boolean,
): Shape[] {
  return func.body.arguments.map((argument, index) => {
    const { type, span } = argument;
    const sizes = type.kind === "tensor" ? statedSizes(func, index, hints) : [];
    const open =
      type.kind === "tensor" ? type.shape.flatMap((size, axis) => (size === null ? axis : [])) : [];
    solver.span = span;
    const shape = shapeOfType(type, (bound) => {
      const dim = stated(sizes[open.shift() ?? -1], solver, argument) ?? solver.fresh("argument");
      if (bound !== null) solver.atLeast(bound, dim);
      return dim;
    });
    const small =
      followsContents && shape.kind === "tensor" && isInteger(shape.dtype)
        ? smallShape(shape)
        : undefined;
    if (
      shape.kind !== "tensor" ||
      !small ||
      small.length > 1 ||
      elementCount(small) > MAX_SHAPE_ARGUMENT
    )
      return shape;
    const name = asString(func.argumentAttributes[index]?.["jax.global_constant"]) ?? "";
    const element = (): Dim => {
      if (isPlatformIndex(func, index)) return solver.fresh("platform");
      if (small.length === 0 && isDimensionName(name)) return solver.named(name);
      return solver.fresh("content", shape.dtype.startsWith("u") ? [0, Infinity] : ANY);
    };
    return { ...shape, contents: Array.from({ length: elementCount(small) }, element) };
  });
}

function nameIn(attributes: Attributes = {}): string | undefined {
  const path = asList(attributes["tf_saved_model.index_path"])?.map(asString).join(".");
  const names = [
    "jax.result_info",
    "jax.arg_info",
    "onnx.name",
    "iree.abi.name",
    "jax.global_constant",
  ];
  return names.map((name) => asString(attributes[name])).find(Boolean) ?? (path || undefined);
}

/** What XLA calls a parameter that has no name, as in PyTorch/XLA's exports. */
const GENERATED_NAME = /^(?:(?:p|Arg_|arg)\d+\.\d+)?$/;

function ownName(func: Func, index: number): string | undefined {
  const { location } = func.body.arguments[index];
  return (
    nameIn(func.argumentAttributes[index]) ??
    (location?.kind === "name" && !GENERATED_NAME.test(location.name) ? location.name : undefined)
  );
}

/** JAX names the arguments on the function that `@main` wraps. */
export function argumentNames(module: Module, func: Func, hints: Hints): (string | undefined)[] {
  const functions = functionsByName(module);
  const call = func.body.ops.find((op) => calleeOf(op)?.startsWith("_wrapped_jax_export"));
  const wrapped = call && functions.get(calleeOf(call) ?? "");
  const positions = new Map(call?.operands.map((value, i) => [value, i]));
  return func.body.arguments.map((argument, index) => {
    const at = positions.get(argument) ?? Infinity;
    const inner = wrapped && at < wrapped.body.arguments.length ? ownName(wrapped, at) : undefined;
    const written = /^(?:arg)?\d+$/.test(argument.name ?? "0") ? undefined : argument.name;
    return (
      ownName(func, index) ?? inner ?? hints.argumentNames?.[hintIndex(func, index)] ?? written
    );
  });
}

export function resultNames(func: Func, hints: Hints): (string | undefined)[] {
  return func.resultTypes.map((_, i) => nameIn(func.resultAttributes[i]) ?? hints.resultNames?.[i]);
}
