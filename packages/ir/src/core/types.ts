import { type DType, DTYPES } from "@refinery/tensor";

/** `null` stands for `?`. */
export type Extent = number | null;

/** A `!quant.uniform` element type. The tensor's own `dtype` is the storage type. */
export interface Quantization {
  readonly expressed: DType;
  readonly min: number;
  readonly max: number;
  /** The quantized axis, or null for one scale per tensor. */
  readonly dimension: number | null;
  readonly scales: readonly number[];
  readonly zeroPoints: readonly number[];
}

export interface Element {
  readonly dtype: DType;
  readonly quantization?: Quantization | undefined;
}

export interface TensorType extends Element {
  readonly kind: "tensor";
  readonly shape: readonly Extent[];
  /** From `#stablehlo.bounds`. */
  readonly bounds?: readonly Extent[] | undefined;
  /** Any other encoding, as written. */
  readonly encoding?: string | undefined;
}

export interface FunctionType {
  readonly kind: "function";
  readonly inputs: readonly Type[];
  readonly results: readonly Type[];
}

export type Type =
  | TensorType
  | (Element & { readonly kind: "unranked" })
  | { readonly kind: "token" }
  | { readonly kind: "tuple"; readonly elements: readonly Type[] }
  /** A bare `index`, `i32` or `f64`, as in attributes and the arith dialect. */
  | { readonly kind: "scalar"; readonly dtype: DType }
  | FunctionType
  /** Anything else, as written: `tf32`, `none`, `!shape.witness`. */
  | { readonly kind: "opaque"; readonly text: string };

export const TOKEN: Type = { kind: "token" };

export function tensorType(dtype: DType, shape: readonly Extent[]): TensorType {
  return { kind: "tensor", dtype, shape };
}

export function scalarType(dtype: DType): Type {
  return { kind: "scalar", dtype };
}

export function isStatic(type: Type): boolean {
  if (type.kind === "tensor") return !type.shape.includes(null);
  return type.kind === "tuple" ? type.elements.every(isStatic) : type.kind !== "unranked";
}

export interface StaticTensorType extends TensorType {
  readonly shape: readonly number[];
}

/** For code that runs after refinement, where anything else is a bug. */
export function staticTensor(type: Type): StaticTensorType {
  if (type.kind !== "tensor" || !isStatic(type)) throw new Error("expected a static tensor type");
  return type as StaticTensorType;
}

/** The tensors and tokens of a type, with tuples flattened. */
export function leaves(type: Type): Type[] {
  return type.kind === "tuple" ? type.elements.flatMap(leaves) : [type];
}

/** Exact, however large. */
export function byteSize(dtype: DType, shape: readonly number[]): bigint {
  return shape.reduce((product, size) => product * BigInt(size), BigInt(DTYPES[dtype].bytes));
}
