import { keyOf, same, variable } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { fail } from "./diagnostic.ts";
import type { Op, Region, Value } from "./module.ts";
import type { TensorType } from "./types.ts";

// The sized form is a static module with formulas for numbers. It has no `dynamic_*` op and no size
// arithmetic, so a pass over it needs one rule per op, whether the sizes are fixed or not.

export interface SizedValue extends Value {
  /** Has `?` wherever `dims` has a formula. */
  readonly type: TensorType;
  readonly dims: readonly Dim[];
}

export interface SizedOp extends Op {
  readonly operands: readonly SizedValue[];
  readonly results: readonly SizedValue[];
  readonly regions: readonly SizedRegion[];
}

export interface SizedRegion extends Region {
  readonly arguments: readonly SizedValue[];
  readonly ops: readonly SizedOp[];
}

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

export function sameDims(a: readonly Dim[], b: readonly Dim[]): boolean {
  return a.length === b.length && a.every((dim, axis) => same(dim, b[axis]));
}

const sources = new WeakMap<object, { value: Value; axis: number }>();
let unknowns = 0;

/** The sizes of any tensor. Outside the sized form, each `?` gets an unknown of its own. */
export function dimsOf(value: Value & { readonly dims?: readonly Dim[] }): readonly Dim[] {
  const { shape } = tensorOf(value);
  if (!shape.includes(null)) return shape as readonly number[];
  return shape.map((size, axis) => {
    const known = size ?? value.dims?.[axis];
    if (known !== undefined && !keyOf(known).includes("?open")) return known;
    const unknown = variable(`?open${unknowns++}`);
    sources.set(unknown, { value, axis });
    return unknown;
  });
}

/** The axis that such an unknown stands for. */
export function sourceOf(dim: Dim): { value: Value; axis: number } | undefined {
  return typeof dim === "number" ? undefined : sources.get(dim);
}

export function axesOf(value: Value): number[] {
  return tensorOf(value).shape.map((_, axis) => axis);
}

export function tensorOf({ type, span }: Value): TensorType {
  if (type.kind === "tensor") return type;
  return fail("unranked", "This value needs a tensor type of known rank.", span);
}
