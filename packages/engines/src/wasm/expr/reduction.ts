import { Expr, type Loop } from "./expr.ts";

/** The `data` of a "reduce", whose arguments are the term and the identity of `op`. */
export interface Reduction {
  readonly loop: Loop;
  readonly op: string;
  /** Sums in short blocks and carries their rounding errors along. */
  readonly compensated: boolean;
}

/** The `data` of a "fold", whose arguments are the first values of `state`, then the next. */
export interface Fold {
  readonly loop: Loop;
  readonly state: readonly Expr[];
}

/** Makes `expr` the result of running `loop`, and so independent of it. */
function close(expr: Expr, loop: Loop): Expr {
  expr.varies &= ~(1 << loop.depth);
  // The loop's body may only be placed within its parent.
  if (loop.parent) expr.varies |= 1 << loop.parent.depth;
  expr.loop = loop.parent;
  expr.generation = Math.max(...expr.args.map((arg) => arg.generation)) + 1;
  return expr;
}

/** Combines `term` over a loop with an associative and commutative op, in any order. */
export function reduce(reduction: Reduction, term: Expr, identity: Expr): Expr {
  const { loop, op, compensated } = reduction;
  const tag = `${op} ${compensated} ${loop.index.id}`;
  return close(term.pool.intern("reduce", term.type, [term, identity], tag, reduction), loop);
}

/** Runs `step` once per trip of `loop`, in order. `step` must make no loop that uses its state. */
export function fold(
  loop: Loop,
  first: readonly Expr[],
  step: (state: readonly Expr[]) => readonly Expr[],
): Expr[] {
  const { pool } = loop.index;
  const state = first.map(({ type }) => pool.within(loop, "state", type, []));
  const data: Fold = { loop, state };
  const whole = close(new Expr(pool, "fold", "i32", [...first, ...step(state)], data), loop);
  return state.map(({ type }, i) => pool.intern("folded", type, [whole], `${i}`, i));
}
