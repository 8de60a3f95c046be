import {
  broadcastInDim,
  type DType,
  elementCount,
  fromBytes,
  type Tensor,
  toBytes,
} from "@refinery/tensor";
import type { Dim } from "../dims/dim.ts";
import { scalarType, type StaticTensorType, type Type } from "./types.ts";

export interface DenseAttribute {
  readonly kind: "dense";
  readonly type: StaticTensorType;
  /** As `fromBytes` reads them (a byte per i1). Bits, not values, so NaN payloads survive. */
  readonly bytes: Uint8Array;
  /** `bytes` holds one element, which every position repeats. */
  readonly splat: boolean;
  /** The name of the `dense_resource` it was read from. */
  readonly resource?: string | undefined;
}

export type Attribute =
  | { readonly kind: "unit" }
  | { readonly kind: "bool"; readonly value: boolean }
  | { readonly kind: "int"; readonly value: bigint; readonly type: Type }
  | { readonly kind: "float"; readonly value: number; readonly dtype: DType }
  /** Bytes that are not UTF-8 are held as the lone surrogates U+DC80 to U+DCFF. */
  | { readonly kind: "string"; readonly value: string }
  | { readonly kind: "symbol"; readonly name: string }
  | { readonly kind: "type"; readonly type: Type }
  | { readonly kind: "list"; readonly items: readonly Attribute[] }
  | { readonly kind: "dictionary"; readonly entries: Attributes }
  /** `array<i64: 1, 2>` and `array<i1: true>`, with booleans as 0 and 1. */
  | { readonly kind: "array"; readonly dtype: DType; readonly values: readonly number[] }
  /** Only in the sized form: integers of which some are formulas. */
  | { readonly kind: "sizes"; readonly dims: readonly Dim[] }
  | DenseAttribute
  /** A `dense_resource` whose data is not in the file. */
  | { readonly kind: "elided"; readonly name: string; readonly type: Type }
  /** `#stablehlo<precision HIGH>` has the name `stablehlo.precision`. */
  | { readonly kind: "enum"; readonly name: string; readonly value: string }
  /**
   * `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>` has the name `stablehlo.gather`.
   * Integer lists are `array`s, and an empty one may be left out. `stablehlo.conv` has the
   * spec's nine fields, from `input_batch_dimension` to `output_spatial_dimensions`.
   */
  | { readonly kind: "struct"; readonly name: string; readonly fields: Attributes }
  /** Anything else, as written. */
  | { readonly kind: "opaque"; readonly text: string };

export type Attributes = { readonly [name: string]: Attribute | undefined };

export const attr = {
  bool: (value: boolean): Attribute => ({ kind: "bool", value }),
  int: (value: number | bigint, dtype: DType = "i64"): Attribute => ({
    kind: "int",
    value: BigInt(value),
    type: scalarType(dtype),
  }),
  ints: (values: readonly number[]): Attribute => ({ kind: "array", dtype: "i64", values }),
  sizes: (dims: readonly Dim[]): Attribute => ({ kind: "sizes", dims }),
  string: (value: string): Attribute => ({ kind: "string", value }),
  symbol: (name: string): Attribute => ({ kind: "symbol", name }),
  list: (items: readonly Attribute[]): Attribute => ({ kind: "list", items }),
  dictionary: (entries: Attributes): Attribute => ({ kind: "dictionary", entries }),
  enum: (name: string, value: string): Attribute => ({ kind: "enum", name, value }),
  struct: (name: string, fields: Attributes): Attribute => ({ kind: "struct", name, fields }),
  dense: (tensor: Tensor): DenseAttribute => ({
    kind: "dense",
    type: { kind: "tensor", dtype: tensor.dtype, shape: tensor.shape },
    bytes: toBytes(tensor),
    splat: elementCount(tensor.shape) === 1,
  }),
  /** `scalar`, a tensor of one element, repeated over `shape`. */
  splat: (scalar: Tensor, shape: readonly number[]): DenseAttribute => ({
    kind: "dense",
    type: { kind: "tensor", dtype: scalar.dtype, shape },
    bytes: toBytes(scalar),
    splat: true,
  }),
};

/** A splat becomes a broadcast view, so it takes no memory. */
export function denseTensor({ type, bytes, splat }: DenseAttribute): Tensor {
  if (!splat) return fromBytes(type.dtype, type.shape, bytes);
  return broadcastInDim(fromBytes(type.dtype, [], bytes), type.shape, []);
}

// The readers below give undefined for an attribute that is absent or of another kind.

export function asInt(attribute: Attribute | undefined): number | undefined {
  return attribute?.kind === "int" ? Number(attribute.value) : undefined;
}

export function asBool(attribute: Attribute | undefined): boolean | undefined {
  return attribute?.kind === "bool" ? attribute.value : undefined;
}

/** The text of a string, the name of a symbol, or the case of an enum. */
export function asString(attribute: Attribute | undefined): string | undefined {
  if (attribute?.kind === "symbol") return attribute.name;
  return attribute?.kind === "string" || attribute?.kind === "enum" ? attribute.value : undefined;
}

/** The entries of a dictionary or the fields of a struct. */
export function asFields(attribute: Attribute | undefined): Attributes | undefined {
  if (attribute?.kind === "dictionary") return attribute.entries;
  return attribute?.kind === "struct" ? attribute.fields : undefined;
}

export function asList(attribute: Attribute | undefined): readonly Attribute[] | undefined {
  return attribute?.kind === "list" ? attribute.items : undefined;
}

/** No list of axes or replicas is longer, and a splat could claim any length. */
const MAX_INTS = 1 << 16;

/** An array, a list of integers, or a dense integer tensor flattened (as `padding` is). */
export function asInts(attribute: Attribute | undefined): readonly number[] | undefined {
  if (attribute?.kind === "array") return attribute.values;
  if (attribute?.kind === "list") {
    const values = attribute.items.map(asInt);
    return values.every((value) => value !== undefined) ? values : undefined;
  }
  if (attribute?.kind !== "dense") return undefined;
  const count = elementCount(attribute.type.shape);
  if (count > MAX_INTS) return undefined;
  const { data } = denseTensor(attribute);
  return Array.from({ length: count }, (_, i) => Number(data[attribute.splat ? 0 : i]));
}
