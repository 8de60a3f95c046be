import type { Span } from "../../core/module.ts";
import type { Requirement } from "../sized/form.ts";

/**
 * How far a formula can be trusted. `proved` follows from the shapes; `chosen` is the user's word;
 * `confirmed` also holds in an export that was not needed to find it; `fitted` does not.
 */
export type Basis = "proved" | "chosen" | "confirmed" | "fitted";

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

/** One number of the first export that became a formula, or one op that got a batch axis. */
export interface Edit {
  readonly span: Span | undefined;
  readonly what: string;
  /** Its value in each export. */
  readonly values: string;
  readonly formula: string;
  readonly basis: Basis;
  readonly reason: string;
  /** It merely follows from the others, so a short report counts it and no more. */
  readonly isRoutine?: boolean | undefined;
}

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
