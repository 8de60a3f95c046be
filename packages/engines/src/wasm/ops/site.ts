import { asInt, asInts, type Attributes, type Func, type Op, type Value } from "@refinery/ir";
import type { Graph, NodeType } from "../graph/graph.ts";
import type { Node } from "../graph/node.ts";

/** An op where it is being added to the graph. */
export interface Site {
  readonly graph: Graph;
  readonly op: Op;
  readonly operands: readonly Node[];
  readonly types: readonly NodeType[];
  readonly functions: ReadonlyMap<string, Func>;
  /** A value from outside that one of the op's regions uses. */
  readonly outer: (value: Value) => Node | undefined;
}

/** Gives the op's results, or undefined to leave it to the interpreter. */
export type Rule = (site: Site) => Node | readonly Node[] | undefined;
export type Rules = Readonly<Record<string, Rule>>;

/** Indices are i32. */
export const MAX_INDEX = 2 ** 31 - 1;

export function intOf(attributes: Attributes | undefined, name: string, absent = 0): number {
  return asInt(attributes?.[name]) ?? absent;
}

export function intsOf(attributes: Attributes | undefined, name: string): readonly number[] {
  return asInts(attributes?.[name]) ?? [];
}
