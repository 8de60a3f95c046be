import { InputError } from "@refinery/tensor";
import type { Atom, Dim, Operator, Polynomial, Term } from "./dim.ts";

/** A size that cannot be held exactly, or a formula too long to be of use. */
export class SizeOverflow extends InputError {}

const MAX_KEY_LENGTH = 4096;
const MAX_PRODUCT_TERMS = 4096;

function exact(value: number): number {
  if (Number.isSafeInteger(value)) return value + 0;
  throw new SizeOverflow("A size or element count here passes 2^53. Choose smaller sizes.");
}

export function keyOf(dim: Dim): string {
  return typeof dim === "number" ? String(dim) : dim.key;
}

export function same(a: Dim, b: Dim): boolean {
  return a === b || (typeof a !== "number" && typeof b !== "number" && a.key === b.key);
}

export function termsOf(dim: Dim): readonly Term[] {
  if (typeof dim !== "number") return dim.terms;
  return dim === 0 ? [] : [{ coefficient: dim, factors: [], key: "" }];
}

const byKey = (a: { key: string }, b: { key: string }): number =>
  a.key < b.key ? -1 : a.key > b.key ? 1 : 0;

export function fromTerms(unsorted: readonly Term[]): Dim {
  const merged: Term[] = [];
  for (const term of unsorted.toSorted(byKey)) {
    const last = merged.at(-1);
    if (last?.key !== term.key) merged.push(term);
    else
      merged[merged.length - 1] = {
        ...last,
        coefficient: exact(last.coefficient + term.coefficient),
      };
  }
  const terms = merged.filter((term) => term.coefficient !== 0);
  if (terms.length === 0) return 0;
  if (terms.length === 1 && terms[0].key === "") return terms[0].coefficient;
  const key = terms.map((term) => `${term.coefficient}*${term.key}`).join("+");
  if (key.length > MAX_KEY_LENGTH * Math.min(terms.length, 16)) {
    throw new SizeOverflow("The formula for a size here is too long to follow.");
  }
  return { terms, key };
}

export function term(coefficient: number, atoms: readonly Atom[]): Term {
  // A comparison is 0 or 1, and so equals its own square.
  const factors = atoms
    .toSorted(byKey)
    .filter((atom, i, all) => !(isComparison(atom) && all[i - 1]?.key === atom.key));
  return { coefficient: exact(coefficient), factors, key: factors.map((f) => f.key).join("*") };
}

function isComparison(atom: Atom): boolean {
  return atom.kind === "ge" || atom.kind === "eq";
}

export function fromAtom(atom: Atom): Polynomial {
  return { terms: [{ coefficient: 1, factors: [atom], key: atom.key }], key: `1*${atom.key}` };
}

/** The atom that `dim` is, if it is just one. */
export function atomOf(dim: Dim): Atom | undefined {
  if (typeof dim === "number" || dim.terms.length !== 1) return undefined;
  const [{ coefficient, factors }] = dim.terms;
  return coefficient === 1 && factors.length === 1 ? factors[0] : undefined;
}

export function variable(name: string): Polynomial {
  return fromAtom({ kind: "variable", name, key: name });
}

export function variableName(dim: Dim): string | undefined {
  const atom = atomOf(dim);
  return atom?.kind === "variable" ? atom.name : undefined;
}

export function variablesOf(dim: Dim, into = new Set<string>()): Set<string> {
  for (const { factors } of termsOf(dim)) {
    for (const atom of factors) {
      if (atom.kind === "variable") into.add(atom.name);
      else variablesOf(atom.right, variablesOf(atom.left, into));
    }
  }
  return into;
}

export function add(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number") return exact(a + b);
  if (a === 0 || b === 0) return a === 0 ? b : a;
  return fromTerms([...termsOf(a), ...termsOf(b)]);
}

export function multiply(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number") return exact(a * b);
  if (a === 1 || b === 1) return a === 1 ? b : a;
  if (termsOf(a).length * termsOf(b).length > MAX_PRODUCT_TERMS) {
    throw new SizeOverflow("The formula for a size here is too long to follow.");
  }
  return fromTerms(
    termsOf(a).flatMap((x) =>
      termsOf(b).map((y) => term(x.coefficient * y.coefficient, [...x.factors, ...y.factors])),
    ),
  );
}

export const negate = (a: Dim): Dim => multiply(a, -1);
export const subtract = (a: Dim, b: Dim): Dim => (same(a, b) ? 0 : add(a, negate(b)));
export const sum = (dims: readonly Dim[]): Dim => fromTerms(dims.flatMap(termsOf));
export const product = (dims: readonly Dim[]): Dim => dims.reduce(multiply, 1);

export function constantTerm(dim: Dim): number {
  if (typeof dim === "number") return dim;
  return dim.terms[0].key === "" ? dim.terms[0].coefficient : 0;
}

function divideTerm(dividend: Term, divisor: Term): Term | undefined {
  if (dividend.coefficient % divisor.coefficient !== 0) return undefined;
  const factors = [...dividend.factors];
  for (const { key } of divisor.factors) {
    const at = factors.findIndex((atom) => atom.key === key);
    if (at < 0) return undefined;
    factors.splice(at, 1);
  }
  return term(dividend.coefficient / divisor.coefficient, factors);
}

function leading(dim: Dim): Term {
  return termsOf(dim).reduce((best, next) =>
    (next.factors.length - best.factors.length || byKey(best, next)) > 0 ? next : best,
  );
}

/** `a / b` when that is a polynomial. */
export function divideExactly(a: Dim, b: Dim): Dim | undefined {
  if (b === 0) return undefined;
  let quotient: Dim = 0;
  let rest = a;
  for (let steps = 0; rest !== 0; steps++) {
    const step = steps < 64 ? divideTerm(leading(rest), leading(b)) : undefined;
    if (!step) return undefined;
    quotient = add(quotient, fromTerms([step]));
    rest = subtract(rest, multiply(fromTerms([step]), b));
  }
  return quotient;
}

function operator(kind: Operator, left: Dim, right: Dim): Dim {
  const key = `${kind}(${keyOf(left)},${keyOf(right)})`;
  if (key.length > MAX_KEY_LENGTH) {
    throw new SizeOverflow("The formula for a size here is too long to follow.");
  }
  return fromAtom({ kind, left, right, key });
}

function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

function floorMod(a: number, b: number): number {
  const rest = a % b;
  return rest !== 0 && rest < 0 !== b < 0 ? rest + b : rest + 0;
}

/** Splits `a` as `whole * b + rest`, with each coefficient of `rest` in [0, b). */
function split(a: Dim, b: number): [whole: Dim, rest: Dim] {
  const rests = termsOf(a).map((t) => ({ ...t, coefficient: floorMod(t.coefficient, b) }));
  const wholes = termsOf(a).map((t, i) => {
    return { ...t, coefficient: (t.coefficient - rests[i].coefficient) / b };
  });
  return [fromTerms(wholes), fromTerms(rests)];
}

export function floordiv(a: Dim, b: Dim): Dim {
  if (typeof b !== "number" || b === 0) return divideExactly(a, b) ?? operator("floordiv", a, b);
  if (typeof a === "number") return (a - floorMod(a, b)) / b + 0;
  if (b < 0) return floordiv(negate(a), -b);
  const [whole, rest] = split(a, b);
  if (typeof rest === "number") return whole;
  const offset = constantTerm(rest);
  const varying = subtract(rest, offset);
  const common = termsOf(varying).reduce((g, t) => gcd(g, t.coefficient), b);
  if (common > 1) return add(whole, floordiv(split(rest, common)[0], b / common));
  // floordiv(floordiv(x, c) + k, b) is floordiv(x + k*c, b*c), which keeps pooled sizes short.
  const inner = atomOf(varying);
  if (inner?.kind === "floordiv" && typeof inner.right === "number" && inner.right > 0) {
    return add(whole, floordiv(add(inner.left, offset * inner.right), exact(b * inner.right)));
  }
  // Only the constant stays reduced: floordiv(- n, 2) reads better than floordiv(n, 2) - n,
  // and is floordiv(n + 1, 2) negated.
  if (termsOf(subtract(a, constantTerm(a))).every((t) => t.coefficient < 0)) {
    return negate(floordiv(add(negate(a), b - 1), b));
  }
  return add(whole, operator("floordiv", rest, b));
}

export function mod(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number" && b !== 0) return floorMod(a, b);
  if (typeof b !== "number" || b <= 0)
    return divideExactly(a, b) === undefined ? operator("mod", a, b) : 0;
  const rest = split(a, b)[1];
  return typeof rest === "number" ? rest : operator("mod", rest, b);
}

export const ceildiv = (a: Dim, b: Dim): Dim => floordiv(add(a, subtract(b, 1)), b);

/** Rounds towards zero, as `stablehlo.divide` does. */
export function div(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number" && b !== 0) return (a - (a % b)) / b + 0;
  return divideExactly(a, b) ?? operator("div", a, b);
}

export function rem(a: Dim, b: Dim): Dim {
  if (typeof a === "number" && typeof b === "number" && b !== 0) return (a % b) + 0;
  return divideExactly(a, b) === undefined ? operator("rem", a, b) : 0;
}

function extreme(kind: "min" | "max", a: Dim, b: Dim): Dim {
  const difference = subtract(a, b);
  if (typeof difference === "number") return difference >= 0 === (kind === "max") ? a : b;
  const swap = typeof a === "number" || (typeof b !== "number" && b.key < a.key);
  return swap ? operator(kind, b, a) : operator(kind, a, b);
}

export const min = (a: Dim, b: Dim): Dim => extreme("min", a, b);
export const max = (a: Dim, b: Dim): Dim => extreme("max", a, b);

/** 1 where `a >= b`, else 0. */
export function ge(a: Dim, b: Dim): Dim {
  const difference = subtract(a, b);
  return typeof difference === "number" ? Number(difference >= 0) : operator("ge", difference, 0);
}

/** 1 where `a == b`, else 0. */
export function eq(a: Dim, b: Dim): Dim {
  const difference = subtract(a, b);
  if (typeof difference === "number") return Number(difference === 0);
  return operator("eq", leading(difference).coefficient < 0 ? negate(difference) : difference, 0);
}

export const OPERATORS: Readonly<Record<Operator, (a: Dim, b: Dim) => Dim>> = {
  floordiv,
  mod,
  min,
  max,
  div,
  rem,
  ge,
  eq,
};

/** Rebuilds `dim` from the inside out. */
export function rebuild(
  dim: Dim,
  onVariable: (name: string) => Dim | undefined,
  onOperator: (kind: Operator, left: Dim, right: Dim) => Dim = (kind, a, b) =>
    OPERATORS[kind](a, b),
): Dim {
  const onAtom = (atom: Atom): Dim =>
    atom.kind === "variable"
      ? (onVariable(atom.name) ?? fromAtom(atom))
      : onOperator(atom.kind, visit(atom.left), visit(atom.right));
  const visit = (inner: Dim): Dim => {
    if (typeof inner === "number") return inner;
    const terms = inner.terms.map((t) => multiply(product(t.factors.map(onAtom)), t.coefficient));
    return terms.length === 1 ? terms[0] : sum(terms);
  };
  return visit(dim);
}
