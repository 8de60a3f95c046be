import {
  add,
  atomOf,
  eq,
  floordiv,
  ge,
  max,
  min,
  mod,
  multiply,
  negate,
  rem,
  same,
  subtract,
} from "./arithmetic.ts";
import type { Dim } from "./dim.ts";

// Booleans are the Dims 0 and 1.

export function not(a: Dim): Dim {
  const atom = atomOf(a);
  return atom?.kind === "ge" ? ge(-1, atom.left) : subtract(1, a);
}

export const and = multiply;
export const or = (a: Dim, b: Dim): Dim => not(and(not(a), not(b)));
export const ne = (a: Dim, b: Dim): Dim => not(eq(a, b));
export const lt = (a: Dim, b: Dim): Dim => ge(subtract(b, 1), a);
export const sign = (a: Dim): Dim => subtract(lt(0, a), lt(a, 0));

/** Recognises the selects with which exporters spell floordiv, mod, min and max. */
export function select(predicate: Dim, onTrue: Dim, onFalse: Dim): Dim {
  if (typeof predicate === "number") return predicate ? onTrue : onFalse;
  const gap = subtract(onTrue, onFalse);
  const otherwise = atomOf(onFalse);
  if (otherwise?.kind === "div" && gap === -1) {
    const { left: a, right: b } = otherwise;
    if (same(predicate, and(ne(sign(a), sign(b)), ne(rem(a, b), 0)))) return floordiv(a, b);
  }
  if (otherwise?.kind === "rem" && same(gap, otherwise.right)) {
    const { left: a, right: b } = otherwise;
    if (same(predicate, and(ne(lt(onFalse, 0), lt(b, 0)), ne(onFalse, 0)))) return mod(a, b);
  }
  if (same(predicate, ge(gap, 0)) || same(predicate, ge(gap, 1))) return max(onTrue, onFalse);
  const loss = negate(gap);
  if (same(predicate, ge(loss, 0)) || same(predicate, ge(loss, 1))) return min(onTrue, onFalse);
  return add(onFalse, multiply(predicate, gap));
}
