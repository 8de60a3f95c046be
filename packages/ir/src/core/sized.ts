import { same, variable } from "../dims/arithmetic.ts";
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

let unknowns = 0;

/** The sizes of any tensor. A `?` with no formula gets an unknown of its own. */
export function dimsOf(value: Value & { readonly dims?: readonly Dim[] }): readonly Dim[] {
  const { shape } = tensorOf(value);
  if (!shape.includes(null)) return shape as readonly number[];
  return shape.map((size, axis) => size ?? value.dims?.[axis] ?? variable(`?open${unknowns++}`));
}

export function tensorOf({ type, span }: Value): TensorType {
  if (type.kind === "tensor") return type;
  return fail("unranked", "This value needs a tensor type of known rank.", span);
}
