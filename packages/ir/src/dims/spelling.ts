import { InputError } from "@refinery/tensor";
import { add, multiply, negate, OPERATORS, subtract, variable } from "./arithmetic.ts";
import type { Atom, Dim, Term } from "./dim.ts";

// Dims as JAX spells them: `2*n^2 + floordiv(w, 2) - 1`.

function formatAtom(atom: Atom): string {
  // Sizes that depend on data have internal names that start with `?`.
  if (atom.kind === "variable") return atom.name.startsWith("?") ? "?" : atom.name;
  return `${atom.kind}(${formatDim(atom.left)}, ${formatDim(atom.right)})`;
}

function formatTerm({ coefficient, factors }: Term): string {
  const parts =
    Math.abs(coefficient) === 1 && factors.length > 0 ? [] : [`${Math.abs(coefficient)}`];
  for (let i = 0; i < factors.length;) {
    const { key } = factors[i];
    const power = factors.findLastIndex((atom) => atom.key === key) + 1 - i;
    parts.push(formatAtom(factors[i]) + (power > 1 ? `^${power}` : ""));
    i += power;
  }
  return parts.join("*");
}

export function formatDim(dim: Dim): string {
  if (typeof dim === "number") return String(dim);
  return dim.terms
    .toSorted(
      (a, b) =>
        b.factors.length - a.factors.length || Math.sign(b.coefficient) - Math.sign(a.coefficient),
    )
    .map(
      (term, i) => (term.coefficient < 0 ? (i ? " - " : "-") : i ? " + " : "") + formatTerm(term),
    )
    .join("");
}

const FUNCTIONS = ["floordiv", "mod", "min", "max"] as const;
const MAX_LENGTH = 1000;
const MAX_POWER = 16;

export function isDimensionName(name: string): boolean {
  return /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !FUNCTIONS.some((word) => word === name);
}

/** Also takes Python's `//`, `%` and `**`. */
export function parseDim(text: string): Dim {
  const refuse = (why: string): never => {
    throw new InputError(
      `Cannot read the size '${text.slice(0, 60)}': ${why}. Sizes look like 3*n + 1.`,
    );
  };
  if (text.length > MAX_LENGTH) refuse("it is too long");
  const tokens = text.match(/\d+|[\p{L}_][\p{L}\p{N}_]*|\/\/|\*\*|\S/gu) ?? [];
  let at = 0;
  const eat = (token: string): boolean => tokens[at] === token && ++at > 0;
  const expect = (token: string): boolean => eat(token) || refuse(`'${token}' is missing`);
  const primary = (): Dim => {
    const token = tokens[at++] ?? refuse("it ends too soon");
    if (/^\d/.test(token)) return add(Number(token), 0);
    if (isDimensionName(token)) return variable(token);
    const name = FUNCTIONS.find((word) => word === token);
    if (name) expect("(");
    else if (token !== "(") refuse(`'${token}' is out of place`);
    let result = terms();
    if (name && expect(",")) result = OPERATORS[name](result, terms());
    expect(")");
    return result;
  };
  const factor = (): Dim => {
    if (eat("-")) return negate(factor());
    const base = primary();
    if (!eat("^") && !eat("**")) return base;
    const power = Number(tokens[at++]);
    if (!(power <= MAX_POWER)) refuse(`a power is a number up to ${MAX_POWER}`);
    return Array.from({ length: power }).reduce<Dim>((result) => multiply(result, base), 1);
  };
  const factors = (): Dim => {
    for (let result = factor(); ;) {
      if (eat("*")) result = multiply(result, factor());
      else if (eat("//")) result = OPERATORS.floordiv(result, factor());
      else if (eat("%")) result = OPERATORS.mod(result, factor());
      else return result;
    }
  };
  const terms = (): Dim => {
    for (let result = factors(); ;) {
      if (eat("+")) result = add(result, factors());
      else if (eat("-")) result = subtract(result, factors());
      else return result;
    }
  };
  const dim = terms();
  return at < tokens.length ? refuse(`'${tokens[at]}' is out of place`) : dim;
}
