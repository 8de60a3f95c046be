import type { Func, Op, RuleTable, Value } from "@refinery/ir";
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

/** The op's results, or undefined to leave it to the interpreter. */
export type Results = Node | readonly Node[] | undefined;
export type Rule = (site: Site) => Results;
export type Rules = Partial<RuleTable<Site, Results>>;

/** Indices are i32. */
export const MAX_INDEX = 2 ** 31 - 1;
