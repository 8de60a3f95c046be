import { type DType, type DTypeKind, DTYPES } from "@refinery/tensor";
import type { Shape, TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import type { Fixed, Read, Schema } from "../core/fields.ts";
import type { Op } from "../core/module.ts";
import type { Element } from "../core/types.ts";
import { product } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import type { Piece } from "../syntax/op-syntax.ts";

/** A fixed number, or a least one. */
export type Count = number | { readonly least: number };
export const ANY: Count = { least: 0 };
export const SOME: Count = { least: 1 };

export type Trait =
  /** It may remain after `refine` and `lower`, so every table of rules must answer for it. */
  | "core"
  /** Each element of the result follows from the operands' elements at the same place. */
  | "elementwise"
  /** Also associative, up to rounding, so that a reduction may apply it in any order. */
  | "commutative"
  /** It must run even when nothing uses its results. Other ops are pure. */
  | "effects"
  /** Its shape rule reads the values of integer operands. */
  | "sized"
  /** Its FLOPs are calls of a function such as exp, which XLA counts apart. */
  | "transcendental"
  | "terminator";

/** All that is known of an op, apart from how to run it. */
export interface OpDef<Name extends string = string, S extends Schema = Schema, T = Trait> {
  readonly name: Name;
  readonly traits?: readonly T[];
  /** Those that mean something to it. Any others are kept as they are. */
  readonly attributes?: S;
  readonly operands: Count;
  /** One, unless stated. */
  readonly results?: Count;
  readonly regions?: Count;
  /** The printed form. Without one, the op has only the generic form. */
  readonly syntax?: readonly Piece[];
  /** The printed form is kept as text, as that of an unknown op is. */
  readonly keepsText?: boolean;
  /** The shape rule and the spec's constraints. The declared result types are checked after. */
  infer(c: Context, attributes: Read<S>): Shape | readonly Shape[];
  /** The one region that runs, given the first operand's value if the sizes settle it. */
  chooses?(selector: number | undefined, op: Op): number | undefined;
  /** Arithmetic operations, counted as XLA does. None, unless stated. */
  flops?(c: Costing, attributes: Fixed<Read<S>>): Dim;
  /** How often its regions run. Once, unless stated. */
  repeats?(c: Costing, attributes: Fixed<Read<S>>): Dim;
}

/** Keeps an op's name, attributes and traits in its type, from which the registry derives its own. */
export function define<Name extends string, S extends Schema = {}, T extends Trait = never>(
  definition: OpDef<Name, S, T>,
): OpDef<Name, S, T> {
  return definition;
}

export type Words<Text> = Text extends `${infer First} ${infer Rest}` ? First | Words<Rest> : Text;

export function words<const Text extends string>(text: Text): Words<Text>[] {
  return text.split(" ") as Words<Text>[];
}

export interface Costing {
  /** The sizes of each operand and result; empty for what is not a tensor. */
  readonly operands: readonly (readonly Dim[])[];
  readonly results: readonly (readonly Dim[])[];
}

export function tensor(
  element: Element,
  shape: readonly Dim[],
  contents?: readonly Dim[],
): TensorShape {
  const { dtype, quantization } = element;
  return { kind: "tensor", dtype, quantization, shape, contents };
}

export function scalar(dtype: DType, value?: Dim): TensorShape {
  return tensor({ dtype }, [], value === undefined ? undefined : [value]);
}

/** Element types that an op takes. Quantized types count as floats, which they stand for. */
export interface Family {
  readonly name: string;
  readonly kinds: readonly DTypeKind[];
}

export const FAMILIES = {
  any: { name: "numbers", kinds: ["boolean", "signed", "unsigned", "float", "complex"] },
  numeric: {
    name: "numbers other than booleans",
    kinds: ["signed", "unsigned", "float", "complex"],
  },
  signed: {
    name: "signed integers, floats or complex numbers",
    kinds: ["signed", "float", "complex"],
  },
  real: { name: "real numbers", kinds: ["boolean", "signed", "unsigned", "float"] },
  inexact: { name: "floats or complex numbers", kinds: ["float", "complex"] },
  float: { name: "floats", kinds: ["float"] },
  integer: { name: "integers", kinds: ["signed", "unsigned"] },
  bits: { name: "booleans or integers", kinds: ["boolean", "signed", "unsigned"] },
  boolean: { name: "booleans (i1)", kinds: ["boolean"] },
} as const satisfies Record<string, Family>;

export function isIn(element: Element, family: Family): boolean {
  return family.kinds.includes(element.quantization ? "float" : DTYPES[element.dtype].kind);
}

export function axes(rank: number): number[] {
  return Array.from({ length: rank }, (_, axis) => axis);
}

export function pick<T>(items: readonly T[], indices: readonly number[]): T[] {
  return indices.map((index) => items[index]);
}

export function omit<T>(items: readonly T[], indices: readonly number[]): T[] {
  return items.filter((_, index) => !indices.includes(index));
}

export function perResultElement({ results }: Costing): Dim {
  return product(results[0]);
}
