import { Expr, type ExprType, type Loop } from "./expr.ts";

/** Values that pass from each trip of a loop to the next. */
export interface Carry {
  readonly loop: Loop;
  readonly state: readonly Expr[];
  readonly first: readonly Expr[];
  readonly next: readonly Expr[];
  /** Set when the state is one value that may be combined in any order. */
  readonly monoid?: Monoid | undefined;
}

export interface Monoid {
  readonly identity: Expr;
  combine(a: Expr, b: Expr): Expr;
  /** A float sum is taken in blocks of this many terms, whose rounding errors are carried along. */
  readonly block?: number | undefined;
}

/** State is taken to vary with every enclosing loop, so that it has lanes wherever they do. */
function varyingAround(expr: Expr, loop: Loop | undefined): Expr {
  expr.varies = loop ? 2 ** (loop.depth + 1) - 1 : 0;
  expr.loop = loop;
  return expr;
}

export function stateOf(loop: Loop, type: ExprType): Expr {
  return varyingAround(new Expr(loop.index.pool, "state", type, [], undefined), loop);
}

/** Runs `step` once per trip of `loop`. `step` must make no loop that uses its state. */
export function fold(
  loop: Loop,
  first: readonly Expr[],
  step: (state: readonly Expr[]) => readonly Expr[],
  monoid?: Monoid,
): Expr[] {
  const { pool } = loop.index;
  const state = first.map(({ type }) => stateOf(loop, type));
  const carry: Carry = { loop, state, first, next: step(state), monoid };
  if (!monoid) loop.ordered = true;
  const whole = new Expr(pool, "fold", "i32", [...first, ...carry.next], carry);
  varyingAround(whole, loop.parent).generation++;
  return state.map(({ type }, i) => new Expr(pool, "folded", type, [whole], i));
}
