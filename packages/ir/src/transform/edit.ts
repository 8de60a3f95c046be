import type { Span } from "../core/module.ts";

/**
 * How far a formula can be trusted. `proved` follows from the shapes; `chosen` is the user's word;
 * `confirmed` also holds in an export that was not needed to find it; `fitted` does not.
 */
export type Basis = "proved" | "chosen" | "confirmed" | "fitted";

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
