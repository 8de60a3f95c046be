import {
  add,
  atomOf,
  floordiv,
  fromAtom,
  fromTerms,
  max,
  min,
  mod,
  multiply,
  negate,
  OPERATORS,
  subtract,
  termsOf,
} from "./arithmetic.ts";
import type { Atom, Dim, Operator } from "./dim.ts";

/** Inclusive; either end may be infinite. */
export type Range = readonly [low: number, high: number];
export type Ranges = (variable: string) => Range;

export const ANY: Range = [-Infinity, Infinity];

function times([a, b]: Range, [c, d]: Range): Range {
  const corners = [a * c, a * d, b * c, b * d].map((corner) => corner || 0);
  return [Math.min(...corners), Math.max(...corners)];
}

function atomRange(atom: Atom, ranges: Ranges): Range {
  if (atom.kind === "variable") return ranges(atom.name);
  if (atom.kind === "ge" || atom.kind === "eq") return [0, 1];
  const [a, b] = plainRange(atom.left, ranges);
  const [c, d] = plainRange(atom.right, ranges);
  if (atom.kind === "min") return [Math.min(a, c), Math.min(b, d)];
  if (atom.kind === "max") return [Math.max(a, c), Math.max(b, d)];
  if (c < 1) return ANY;
  if (atom.kind === "mod") return [0, d - 1];
  if (atom.kind === "rem") return [a >= 0 ? 0 : 1 - d, d - 1];
  const round = atom.kind === "div" ? Math.trunc : Math.floor;
  return [round(a / (a < 0 ? c : d)) || 0, b < 0 ? 0 : round(b / c)];
}

function plainRange(dim: Dim, ranges: Ranges): Range {
  let [low, high] = [0, 0];
  for (const { coefficient, factors } of termsOf(dim)) {
    const own: Range = [coefficient, coefficient];
    const [a, b] = factors.reduce((range, atom) => times(range, atomRange(atom, ranges)), own);
    low += a;
    high += b;
  }
  // Past 2^53 the sums above are rounded, so they prove nothing.
  return [
    low >= -(2 ** 53) ? Math.min(low, 2 ** 52) : -Infinity,
    high <= 2 ** 53 ? Math.max(high, -(2 ** 52)) : Infinity,
  ];
}

/**
 * A number that `dim` never falls below. Ranges alone cannot see that `n - min(n, 4)` or
 * `n - floordiv(n, 2)` is never negative, so one such atom at a time is opened up.
 */
export function lowerBound(dim: Dim, ranges: Ranges, depth = 3): number {
  const plain = plainRange(dim, ranges)[0];
  const terms = termsOf(dim);
  if (depth === 0 || terms.length < 2) return plain;
  for (const { coefficient, factors } of terms) {
    const [atom] = factors;
    if (factors.length !== 1 || atom.kind === "variable") continue;
    const rest = subtract(dim, multiply(fromAtom(atom), coefficient));
    const replaced = (by: Dim): number =>
      lowerBound(add(rest, multiply(by, coefficient)), ranges, depth - 1);
    if (atom.kind === "min" || atom.kind === "max") {
      const either = (atom.kind === "max") === coefficient > 0 ? Math.max : Math.min;
      return Math.max(plain, either(replaced(atom.left), replaced(atom.right)));
    }
    if (atom.kind === "mod" && coefficient < 0 && plainRange(atom.right, ranges)[0] >= 1) {
      return Math.max(plain, replaced(subtract(atom.right, 1)));
    }
    if (atom.kind === "floordiv" && typeof atom.right === "number" && atom.right > 0) {
      const numerator = coefficient > 0 ? subtract(atom.left, atom.right - 1) : atom.left;
      const scaled = add(multiply(rest, atom.right), multiply(numerator, coefficient));
      return Math.max(plain, Math.ceil(lowerBound(scaled, ranges, depth - 1) / atom.right));
    }
  }
  // n*m - n is n*(m - 1).
  const common = terms[0].factors.find(({ key }) =>
    terms.every((t) => t.factors.some((f) => f.key === key)),
  );
  if (common && atomRange(common, ranges)[0] >= 0) {
    const quotient = floordiv(fromTerms(terms), fromAtom(common));
    if (!atomOf(quotient) && lowerBound(quotient, ranges, depth - 1) >= 0)
      return Math.max(plain, 0);
  }
  return plain;
}

/** Applies an operator, leaving it out where the variables' ranges settle it. */
export function applyWithin(kind: Operator, a: Dim, b: Dim, ranges: Ranges): Dim {
  const atLeast = (x: Dim, y: Dim): boolean => lowerBound(subtract(x, y), ranges) >= 0;
  const below = (x: Dim, y: Dim): boolean => atLeast(y, add(x, 1));
  if (kind === "min" || kind === "max") {
    if (atLeast(a, b)) return kind === "max" ? a : b;
    if (atLeast(b, a)) return kind === "max" ? b : a;
  } else if (kind === "ge") {
    if (atLeast(a, b)) return 1;
    if (below(a, b)) return 0;
  } else if (kind === "eq") {
    if (below(a, b) || below(b, a)) return 0;
  } else if (atLeast(b, 1) && atLeast(a, 0)) {
    const quotient = kind === "div" || kind === "floordiv";
    if (below(a, b)) return quotient ? 0 : a;
    return quotient ? floordiv(a, b) : mod(a, b);
  } else if (kind === "div" && atLeast(b, 1) && atLeast(0, a)) {
    return negate(floordiv(negate(a), b));
  }
  return OPERATORS[kind](a, b);
}

/** Like `applyWithin`, but the result holds only the operators of JAX's shape expressions. */
export function applyInJaxTerms(kind: Operator, a: Dim, b: Dim, ranges: Ranges): Dim {
  const result = applyWithin(kind, a, b, ranges);
  if (atomOf(result)?.kind !== kind) return result;
  const magnitude = (x: Dim): Dim => applyWithin("max", x, negate(x), ranges);
  const signum = (x: Dim): Dim => applyWithin("min", applyWithin("max", x, -1, ranges), 1, ranges);
  if (kind === "ge") return min(max(add(subtract(a, b), 1), 0), 1);
  if (kind === "eq") return subtract(1, min(magnitude(subtract(a, b)), 1));
  if (kind === "rem") return multiply(signum(a), mod(magnitude(a), magnitude(b)));
  if (kind !== "div") return result;
  return multiply(multiply(signum(a), signum(b)), floordiv(magnitude(a), magnitude(b)));
}
