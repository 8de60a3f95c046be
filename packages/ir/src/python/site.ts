import type { SizedOp, SizedRegion, SizedValue } from "../core/sized.ts";
import type { Dim } from "../dims/dim.ts";
import type { RuleTable } from "../ops/rules.ts";
import type { Code } from "./code.ts";
import { typed } from "./numbers.ts";
import type { ArrayType, Term, Terms } from "./term.ts";

/** What a rule is given. */
export interface Site {
  readonly w: Terms;
  readonly op: SizedOp;
  /** Arrays, never Python numbers. */
  readonly operands: readonly Term[];
  /** The first operand. */
  readonly x: Term;
  readonly types: readonly ArrayType[];
  /** The first result's. */
  readonly type: ArrayType;
  /** What a region returns for these arguments, in the current scope. */
  readonly run: (region: SizedRegion, args: readonly Term[]) => Term[];
  /** The term that a value had when its op was last run. */
  readonly termOf: (value: SizedValue) => Term;
  /** A call of one of the module's functions. */
  readonly called: (name: string, operands: readonly Term[]) => Code;
}

export type Made = Term | readonly Term[];
export type Rules = RuleTable<Site, Made, Dim>;

export function arrayType({ type, dims }: SizedValue): ArrayType {
  return { dtype: type.dtype, dims };
}

export function parametersFor(w: Terms, region: SizedRegion): Term[] {
  return region.arguments.map((value) => w.parameter(arrayType(value)));
}

/** A region as a function. It takes its arguments one by one, or in `groups` tuples of equal length. */
export function closureOf(
  { w, run }: Site,
  region: SizedRegion,
  hint: string,
  groups?: number,
): Term {
  return w.closure(hint, () => {
    const all = parametersFor(w, region);
    const count = groups === undefined ? 1 : all.length / groups;
    const parameters = all.flatMap((_, i) => (i % count === 0 ? [all.slice(i, i + count)] : []));
    return { parameters, results: run(region, all).map((term) => typed(w, term)) };
  });
}
