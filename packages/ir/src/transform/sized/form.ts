import type { Attributes } from "../../core/attributes.ts";
import type { Func, Op, Region, Value } from "../../core/module.ts";
import type { TensorType } from "../../core/types.ts";
import type { Dim } from "../../dims/dim.ts";

// The sized form is a static module with formulas for numbers. It has no `dynamic_*` op and no size
// arithmetic, so a pass over it needs one rule per op, whether the sizes are fixed or not.

export interface SizedValue extends Value {
  /** Has `?` wherever `dims` has a formula. */
  readonly type: TensorType;
  readonly dims: readonly Dim[];
}

export type SizedAttributes = Readonly<Record<string, readonly Dim[]>>;

export interface SizedOp extends Op {
  readonly operands: readonly SizedValue[];
  readonly results: readonly SizedValue[];
  readonly regions: readonly SizedRegion[];
  /** The attributes that `SIZED_ATTRIBUTES` lists, which stand here and not in `attributes`. */
  readonly sizes: SizedAttributes;
}

export interface SizedRegion extends Region {
  readonly arguments: readonly SizedValue[];
  readonly ops: readonly SizedOp[];
}

export interface SizedFunc extends Func {
  readonly body: SizedRegion;
}

export interface Requirement {
  readonly left: Dim;
  readonly relation: "==" | ">=" | "!=";
  readonly right: Dim;
}

export interface SizedModule {
  readonly name?: string | undefined;
  /** The entry comes first. Each function is called at one signature. */
  readonly functions: readonly SizedFunc[];
  readonly dimensions: readonly string[];
  readonly requirements: readonly Requirement[];
  /** The elements of each argument of the entry that is itself a size. */
  readonly contents: ReadonlyMap<number, readonly Dim[]>;
}

/** An integer tensor whose elements are `sizes.value`. */
export const SIZES_OP = "refinery.sizes";

export const SIZED_ATTRIBUTES: ReadonlyMap<string, readonly string[]> = new Map([
  ["stablehlo.slice", ["start_indices", "limit_indices", "strides"]],
  ["stablehlo.pad", ["edge_padding_low", "edge_padding_high", "interior_padding"]],
  ["stablehlo.gather", ["slice_sizes"]],
  ["stablehlo.dynamic_slice", ["slice_sizes"]],
  ["stablehlo.convolution", ["padding"]],
  ["stablehlo.reduce_window", ["window_dimensions", "window_strides", "padding"]],
  ["stablehlo.select_and_scatter", ["padding"]],
  ["stablehlo.fft", ["fft_length"]],
  ["chlo.top_k", ["k"]],
]);

export function isFixed(dims: readonly Dim[]): dims is readonly number[] {
  return dims.every((dim) => typeof dim === "number");
}

export function sizedValue(
  { dtype, quantization }: Pick<TensorType, "dtype" | "quantization">,
  dims: readonly Dim[],
  like?: Value,
): SizedValue {
  const shape = dims.map((dim) => (typeof dim === "number" ? dim : null));
  const type: TensorType = { kind: "tensor", dtype, shape, ...(quantization && { quantization }) };
  return { name: like?.name, span: like?.span, location: like?.location, type, dims };
}

export function returned(region: SizedRegion): readonly SizedValue[] {
  return region.ops.at(-1)?.operands ?? [];
}

export function walkSized(region: SizedRegion, visit: (op: SizedOp) => void): void {
  for (const op of region.ops) {
    visit(op);
    for (const nested of op.regions) walkSized(nested, visit);
  }
}

export function omitAttributes(attributes: Attributes, names: readonly string[]): Attributes {
  return Object.fromEntries(Object.entries(attributes).filter(([name]) => !names.includes(name)));
}
