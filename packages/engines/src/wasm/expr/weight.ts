import type { Expr, ExprOp } from "./expr.ts";

const all = (weight: number, ...ops: ExprOp[]) => ops.map((op) => [op, weight] as const);
const WEIGHTS = new Map<ExprOp, number>([
  ...all(0, "constant", "index", "state", "fold", "folded", "reinterpret"),
  ...all(6, "div", "sqrt", "div_s", "div_u", "rem_s", "rem_u"),
  ["quotient", 3],
  ["rotl", 3],
  ["call", 100],
  ["shared", 60],
]);

/** Roughly what an expression costs beyond its arguments, in additions. */
export const weightOf = ({ op }: Expr): number => WEIGHTS.get(op) ?? 1;

/** Roughly how many cycles pass before its value is ready. */
export function latencyOf(expr: Expr): number {
  const slow = expr.type[0] === "f" && expr.op !== "select" && expr.op !== "rarely";
  return weightOf(expr) * (slow ? 3 : 1);
}

/** Visits the expressions beneath `roots` that are computed as a rule. */
export function visitUsual(roots: readonly Expr[], visitor: (expr: Expr) => void): void {
  const seen = new Set(roots);
  for (const expr of seen) {
    visitor(expr);
    expr.args.forEach((arg, i) => (expr.op === "rarely" && i === 1) || seen.add(arg));
  }
}
