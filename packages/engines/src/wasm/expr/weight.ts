import type { Expr } from "./expr.ts";

const WEIGHTS = new Map([
  ...["constant", "index", "state", "fold", "folded"].map((op) => [op, 0] as const),
  ...["div", "sqrt", "div_s", "div_u", "rem_s", "rem_u"].map((op) => [op, 6] as const),
  ["quotient", 3],
  ["call", 100],
]);

/** Roughly what an expression costs beyond its arguments, in additions. */
export function weightOf({ op }: Expr): number {
  return WEIGHTS.get(op) ?? (op.startsWith("reinterpret") ? 0 : 1);
}
