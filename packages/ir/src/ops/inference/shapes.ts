import type { Element, Type } from "../../core/types.ts";
import { keyOf } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { substitute } from "../../dims/evaluate.ts";
import { formatDim } from "../../dims/spelling.ts";
import { printElement, printType } from "../../syntax/attribute-printer.ts";

export interface TensorShape extends Element {
  readonly kind: "tensor";
  readonly shape: readonly Dim[];
  /** The elements of a small integer tensor, when they follow from the sizes. */
  readonly contents?: readonly Dim[] | undefined;
}

/** What inference knows of a value. */
export type Shape =
  | TensorShape
  | { readonly kind: "tuple"; readonly elements: readonly Shape[] }
  /** A token, or a type that inference has nothing to add to. */
  | { readonly kind: "other"; readonly type: Type };

/** `open` gives the size of each `?`. */
export function shapeOfType(type: Type, open: (bound: number | null) => Dim): Shape {
  if (type.kind === "tuple") {
    return { kind: "tuple", elements: type.elements.map((element) => shapeOfType(element, open)) };
  }
  if (type.kind === "scalar") {
    return {
      kind: "tensor",
      dtype: type.dtype,
      quantization: undefined,
      shape: [],
      contents: undefined,
    };
  }
  if (type.kind !== "tensor") return { kind: "other", type };
  const shape = type.shape.map((size, axis) => size ?? open(type.bounds?.[axis] ?? null));
  return {
    kind: "tensor",
    dtype: type.dtype,
    quantization: type.quantization,
    shape,
    contents: undefined,
  };
}

/** Quantized types may differ in their scales and zero points. */
export function sameElement(a: Element, b: Element): boolean {
  return a.dtype === b.dtype && a.quantization?.expressed === b.quantization?.expressed;
}

export function withoutContents(shape: Shape): Shape {
  if (shape.kind === "tuple")
    return { kind: "tuple", elements: shape.elements.map(withoutContents) };
  return shape.kind === "tensor" && shape.contents ? { ...shape, contents: undefined } : shape;
}

export function shapeLeaves(shape: Shape): Shape[] {
  return shape.kind === "tuple" ? shape.elements.flatMap(shapeLeaves) : [shape];
}

export function someSize(shape: Shape, test: (size: Dim) => boolean): boolean {
  if (shape.kind === "tuple") return shape.elements.some((element) => someSize(element, test));
  return shape.kind === "tensor" && shape.shape.some(test);
}

/** Equal for shapes that give a function the same instance. */
export function shapeKey(shape: Shape): string {
  if (shape.kind === "tuple") return `(${shape.elements.map(shapeKey).join(";")})`;
  if (shape.kind === "other") return "-";
  return `${shape.shape.map(keyOf).join(",")}|${shape.contents?.map(keyOf).join(",") ?? ""}`;
}

/** `f64[n, 3]`, with the sizes that are given put in. */
export function formatShape(shape: Shape, sizes?: Sizes): string {
  if (shape.kind === "other") return printType(shape.type);
  if (shape.kind === "tuple")
    return `(${shape.elements.map((element) => formatShape(element, sizes)).join(", ")})`;
  const dims = shape.shape.map((dim) => formatDim(sizes ? substitute(dim, sizes) : dim));
  return `${printElement(shape)}[${dims.join(", ")}]`;
}
