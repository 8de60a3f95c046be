import { Builder } from "../../build/builder.ts";
import type { Op, Region, Value } from "../../core/module.ts";
import type { Dim } from "../../dims/dim.ts";
import {
  attributesFor,
  type AttributesOf,
  type NewAttributes,
  type OpName,
} from "../../ops/registry.ts";

/** An op whose sizes are now numbers or, for the sized form, formulas. */
export interface Twinning {
  readonly b: Builder;
  readonly op: Op;
  /** New values with those sizes, which a rule may take for its own results. */
  readonly results: readonly Value[];
  /** What stands for the operands now. Ask only for those that the new ops use. */
  readonly operands: (count?: number) => Value[];
  /** The elements of an integer operand, unless they depend on data. */
  readonly known: (operand: number) => readonly Dim[] | undefined;
  /** The body of the function that the shape rule followed. */
  readonly calleeBody: () => Region;
}

/** Undefined keeps the op. */
export type Twin<Attributes = unknown> = (
  t: Twinning,
  attributes: Attributes,
) => readonly Value[] | undefined;

export type Twins = { readonly [Name in OpName]?: Twin<AttributesOf<Name, Dim>> };

/** The op `name` on the first `count` operands, with the same results. */
export function become<Name extends OpName>(
  { b, operands, results }: Twinning,
  name: Name,
  count: number,
  values: NewAttributes<Name>,
  regions?: readonly Region[],
) {
  return b.push(name, operands(count), results, attributesFor(name, values), regions);
}

export const identity: Twin = ({ operands }) => operands(1);
