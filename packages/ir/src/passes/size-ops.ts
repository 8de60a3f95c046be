import { fromValues } from "@refinery/tensor";
import { attr } from "../core/attributes.ts";
import type { Builder } from "../build/builder.ts";
import type { Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import { type TensorType, tensorType } from "../core/types.ts";

// The size arithmetic of dynamic StableHLO, in the forms that upstream's refinement folds.

/** A number, or a `tensor<i64>` that holds one. */
export type Size = number | Value;

export { tensorOf };

export const SIZE_TYPE = tensorType("i64", []);

export function sizeValue(b: Builder, size: Size): Value {
  return typeof size === "number" ? b.splat("i64", [], size) : size;
}

export function convert(b: Builder, value: Value, dtype: TensorType["dtype"]): Value {
  const type = tensorOf(value);
  return type.dtype === dtype ? value : b.op("convert", [value], tensorType(dtype, type.shape));
}

export function axisSize(b: Builder, value: Value, axis: number): Size {
  const attributes = { dimension: attr.int(axis) };
  return (
    tensorOf(value).shape[axis] ??
    convert(b, b.op("get_dimension_size", [value], tensorType("i32", []), attributes), "i64")
  );
}

/** Joins scalars, or vectors, of one element type into a vector. */
export function join(b: Builder, values: readonly Value[]): Value {
  const { dtype } = tensorOf(values[0]);
  const parts = values.map((value) =>
    tensorOf(value).shape.length === 1 ? value : b.op("reshape", [value], tensorType(dtype, [1])),
  );
  if (parts.length === 1) return parts[0];
  const length = parts.reduce((total, part) => total + (tensorOf(part).shape[0] ?? 0), 0);
  return b.op("concatenate", parts, tensorType(dtype, [length]), { dimension: attr.int(0) });
}

export function sizeVector(b: Builder, sizes: readonly Size[]): Value {
  const constant = (values: number[]) => b.constant(fromValues("i64", [values.length], values));
  if (sizes.every((size) => typeof size === "number")) return constant([...sizes]);
  return join(
    b,
    sizes.map((size) => (typeof size === "number" ? constant([size]) : size)),
  );
}

export function compare(b: Builder, direction: string, left: Value, right: Value): Value {
  return b.op("compare", [left, right], tensorType("i1", tensorOf(left).shape), {
    comparison_direction: attr.enum("stablehlo.comparison_direction", direction),
  });
}
