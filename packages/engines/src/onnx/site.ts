import {
  type AttributesOf,
  type CoreOp,
  customCallTarget,
  type Dim,
  fail,
  type RuleTable,
} from "@refinery/ir";
import { sameDims, type SizedOp, type SizedRegion, type SizedValue } from "@refinery/ir/sized";
import { type DType, realPart } from "@refinery/tensor";
import type { Builder, Shaped } from "./builder.ts";
import type { Wire } from "./graph.ts";

/** A tensor of the model in the graph. */
export interface Held {
  /** One wire, or the real and the imaginary part. */
  readonly parts: readonly Wire[];
  readonly dims: readonly Dim[];
  /** The wires' own shape. A broadcast waits until an op needs it: this is empty, or has 1 for its axes. */
  readonly own: readonly Dim[];
}

/** An op, and what its rule needs to translate it. */
export interface Site {
  readonly g: Builder;
  readonly op: SizedOp;
  readonly operands: readonly Held[];
  /** Translates a region in place, and gives the `wanted` values: by default those that it returns. */
  readonly run: (
    region: SizedRegion,
    args: readonly Held[],
    wanted?: readonly SizedValue[],
  ) => Held[];
  readonly definitionOf: (value: SizedValue) => SizedOp | undefined;
}

export type Rule<Name extends CoreOp> = (
  s: Site,
  attributes: AttributesOf<Name, Dim>,
) => readonly Held[];
export type Rules = RuleTable<Site, readonly Held[], Dim>;

/** 16-bit floats are held as f32, and rounded after each op. */
export function carrierOf(dtype: DType): DType {
  return dtype === "f16" || dtype === "bf16" ? "f32" : realPart(dtype);
}

export function refuse(op: SizedOp, why: string): never {
  const target = customCallTarget(op);
  const message = `ONNX cannot express ${target ? `@${target}` : op.name}${why}. The wasm engine runs it, and so does XLA through the bridge.`;
  return fail("onnx-unsupported", message, op.span);
}

export function held(parts: readonly Wire[], dims: readonly Dim[]): Held {
  return { parts, dims, own: dims };
}

/** Each part, at the tensor's whole shape. */
export function whole(g: Builder, { parts, dims, own }: Held): Shaped[] {
  return parts.map((wire) => (sameDims(own, dims) ? { wire, dims } : g.expand(wire, dims)));
}

export function wiresOf(g: Builder, values: readonly Held[]): Wire[] {
  return values.flatMap((value) => whole(g, value).map(({ wire }) => wire));
}

/** The inverse of `wiresOf`, for tensors with as many parts as `like`. */
export function regroup(
  wires: readonly Wire[],
  like: readonly Held[],
  dims?: readonly Dim[],
): Held[] {
  let next = 0;
  return like.map((value) =>
    held(wires.slice(next, (next += value.parts.length)), dims ?? value.dims),
  );
}

/** For an op that treats the parts of its first operand alike. */
export function eachPart(s: Site, move: (x: Shaped, part: number) => Wire): Held[] {
  return [held(whole(s.g, s.operands[0]).map(move), s.op.results[0].dims)];
}
