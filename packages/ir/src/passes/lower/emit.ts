import { attr } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { type Extent, isStatic, tensorType } from "../../core/types.ts";
import type { Rewrite } from "../rewrite.ts";
import { axisSize, sizeValue } from "../size-ops.ts";

export type Rules = Readonly<Record<string, Rewrite>>;

export function byName(rules: Rules): Rewrite {
  const table = new Map(Object.entries(rules));
  return (op, b) => table.get(op.name)?.(op, b);
}

/** New values take the names of those they replace, so that the debugger still finds them. */
export function keepingNames(rewrite: Rewrite): Rewrite {
  return (op, b) => {
    const before = b.ops.length;
    const results = rewrite(op, b);
    if (!results) return undefined;
    const made = new Set(b.ops.slice(before).flatMap((added) => added.results));
    op.results.forEach(({ name, span }, i) => {
      if (made.has(results[i])) Object.assign(results[i], { name, span });
    });
    return results;
  };
}

export function typesOf(values: readonly Value[]): Value["type"][] {
  return values.map((value) => value.type);
}

export function axesOf(value: Value): number[] {
  return tensorOf(value).shape.map((_, axis) => axis);
}

/** The same op on other operands. */
export function withOperands(b: Builder, op: Op, operands: readonly Value[]): Value[] {
  return b.add(op.name, operands, typesOf(op.results), op.attributes, op.regions);
}

/** An elementwise op whose result has the type of its first operand. */
export function elementwise(b: Builder, name: string, ...operands: Value[]): Value {
  return b.op(name, operands, operands[0].type);
}

/** The size of an axis as an i64 scalar, read at run time if it is `?`. */
export function sizeOf(b: Builder, value: Value, axis: number): Value {
  return sizeValue(b, axisSize(b, value, axis));
}

export function shapeFrom(b: Builder, sizes: readonly Value[]): Value {
  const parts = sizes.map((size) => b.op("reshape", [size], tensorType("i64", [1])));
  return b.op("concatenate", parts, tensorType("i64", [sizes.length]), { dimension: attr.int(0) });
}

/** `sizes` is asked for only when `shape` has a `?`. */
export function broadcastTo(
  b: Builder,
  value: Value,
  dimensions: readonly number[],
  shape: readonly Extent[],
  sizes: () => readonly Value[],
): Value {
  const type = tensorType(tensorOf(value).dtype, shape);
  const attributes = { broadcast_dimensions: attr.ints(dimensions) };
  if (isStatic(type)) return b.op("broadcast_in_dim", [value], type, attributes);
  return b.op("dynamic_broadcast_in_dim", [value, shapeFrom(b, sizes())], type, attributes);
}

export function broadcastLike(
  b: Builder,
  value: Value,
  dimensions: readonly number[],
  like: Value,
): Value {
  const sizes = () => axesOf(like).map((axis) => sizeOf(b, like, axis));
  return broadcastTo(b, value, dimensions, tensorOf(like).shape, sizes);
}

/** A tensor of `like`'s type, filled with `scalar`. */
export function fill(b: Builder, like: Value, scalar: number): Value {
  const { dtype, shape } = tensorOf(like);
  if (shape.every((size) => size !== null)) return b.splat(dtype, shape, scalar);
  return broadcastLike(b, b.splat(dtype, [], scalar), [], like);
}

export function sum(b: Builder, value: Value, dimensions: readonly number[]): Value {
  if (dimensions.length === 0) return value;
  const { dtype, shape } = tensorOf(value);
  const scalar = tensorType(dtype, []);
  const body = b.region([scalar, scalar], (inner, args) => [inner.op("add", args, scalar)]);
  const kept = shape.filter((_, axis) => !dimensions.includes(axis));
  const operands = [value, b.splat(dtype, [], 0)];
  const attributes = { dimensions: attr.ints(dimensions) };
  return b.add("stablehlo.reduce", operands, [tensorType(dtype, kept)], attributes, [body])[0];
}
