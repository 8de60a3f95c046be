import type { Span } from "../../core/module.ts";
import type { Basis, Edit } from "../edit.ts";
import type { Requirement } from "../sized/form.ts";
import type { Formula } from "./formula.ts";

export type { Basis, Edit };

const BY_STRENGTH: readonly Basis[] = ["proved", "chosen", "confirmed", "fitted"];

export function weakest(bases: readonly Basis[]): Basis {
  return BY_STRENGTH.findLast((basis) => bases.includes(basis)) ?? "proved";
}

export interface Fit<T> {
  readonly formula: T;
  readonly basis: Basis;
  /** Where the exports show it to be right. */
  readonly needs?: readonly Requirement[] | undefined;
  /** How to show it, where the formula itself is unreadable. */
  readonly text?: string | undefined;
  readonly reason?: string;
}

export const SIMPLEST = "is the simplest formula that fits";
export const MORE_EXPORTS = "Add an export at another size";

/** A number of a lone export, which may or may not hide the size. */
export interface Question {
  /** `L12`, or `L12.limit0`. An answer to `L12` also settles all that start with `L12.`. */
  readonly id: string;
  readonly span: Span | undefined;
  readonly what: string;
  readonly value: string;
  /** A formula or `keep`; undefined for a table with no pattern. */
  readonly suggestion: string | undefined;
  readonly answer: string | undefined;
}

/** The answer that leaves a number as it is. */
export const KEEP = "keep";

/** One fit made of several, if all were found. */
export function combine(
  parts: readonly (Fit<Formula> | undefined)[],
  build: (formulas: Formula[]) => Formula,
): Fit<Formula> | undefined {
  if (!parts.every((part) => part !== undefined)) return undefined;
  return {
    formula: build(parts.map((part) => part.formula)),
    basis: weakest(["confirmed", ...parts.map((part) => part.basis)]),
    needs: parts.flatMap((part) => part.needs ?? []),
  };
}
