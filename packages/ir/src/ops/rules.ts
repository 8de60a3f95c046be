import type { Op } from "../core/module.ts";
import type { LibraryCall } from "../library/call.ts";
import type { Routine } from "../library/routines.ts";
import type { Dim } from "../dims/dim.ts";
import { attributesOf, type AttributesOf, type OpWith } from "./registry.ts";

/** The ops that are left of a static module after `refine` and `lower`. */
export type CoreOp = OpWith<"core">;

/** Says why a table has no rule for an op, in words that follow the op's name. */
export interface Refusal {
  readonly refused: string;
}

/**
 * A rule or a refusal for every core op, so that a missing one is a type error. With `Dim` it is a
 * table for the sized form. A file that holds some of them says `satisfies Partial<RuleTable<…>>`.
 */
export type RuleTable<Site, Result, Size extends Dim = number> = {
  readonly [Name in CoreOp | (Dim extends Size ? "refinery.sizes" : never)]:
    | ((site: Site, attributes: AttributesOf<Name, Size>) => Result)
    | Refusal;
};

/** Likewise for library calls, whichever library spells them. */
export type RoutineTable<Site, Result> = {
  readonly [Name in Routine]: ((site: Site, call: LibraryCall) => Result) | Refusal;
};

/** An entry of a table for each of `names`. */
export function each<const Name extends string, const Rule>(
  names: readonly Name[],
  rule: (name: Name) => Rule,
) {
  return Object.fromEntries(names.map((name) => [name, rule(name)])) as Record<Name, Rule>;
}

/** The table's rule for an op, with the op's attributes read. Undefined when it has no entry. */
export function ruleFor<Site, Result>(
  table: Partial<RuleTable<Site, Result>> | Partial<RuleTable<Site, Result, Dim>>,
  op: Op,
): ((site: Site) => Result) | Refusal | undefined {
  const rule = Object.hasOwn(table, op.name) ? table[op.name as CoreOp] : undefined;
  if (typeof rule !== "function") return rule;
  const attributes = attributesOf(op, op.name as CoreOp);
  return (site) => rule(site, attributes as never);
}
