import { InputError, quoted } from "@refinery/tensor";
import { termsOf, variable } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate } from "../../dims/evaluate.ts";
import { formatDim } from "../../dims/spelling.ts";

// What a constant is as a function of the sizes and, in a table, of the position.

const BINARY = {
  add: { sign: " + ", level: 1, apply: (a: number, b: number) => a + b },
  subtract: { sign: " - ", level: 1, apply: (a: number, b: number) => a - b },
  multiply: { sign: "*", level: 2, apply: (a: number, b: number) => a * b },
  divide: { sign: "/", level: 2, apply: (a: number, b: number) => a / b },
  remainder: { sign: " % ", level: 2, apply: (a: number, b: number) => a % b },
  power: { sign: "^", level: 3, apply: (a: number, b: number) => a ** b },
};

/** By the name of the op, with the name in a formula. */
const UNARY = {
  sqrt: { name: "sqrt", apply: Math.sqrt },
  log: { name: "log", apply: Math.log },
  exponential: { name: "exp", apply: Math.exp },
  sine: { name: "sin", apply: Math.sin },
  cosine: { name: "cos", apply: Math.cos },
  ceil: { name: "ceil", apply: Math.ceil },
  floor: { name: "floor", apply: Math.floor },
};

export type Formula =
  | number
  | { readonly kind: "size"; readonly dim: Dim }
  | { readonly kind: "index"; readonly axis: number }
  | {
      readonly kind: "binary";
      readonly op: keyof typeof BINARY;
      readonly left: Formula;
      readonly right: Formula;
    }
  | { readonly kind: "unary"; readonly op: keyof typeof UNARY; readonly operand: Formula }
  /** `if(left < right, below, otherwise)`. */
  | {
      readonly kind: "if";
      readonly parts: readonly [left: Formula, right: Formula, below: Formula, otherwise: Formula];
    };

export const size = (dim: Dim): Formula => (typeof dim === "number" ? dim : { kind: "size", dim });
export const index = (axis: number): Formula => ({ kind: "index", axis });
export const unary = (op: keyof typeof UNARY, operand: Formula): Formula => ({
  kind: "unary",
  op,
  operand,
});

export const ifBelow = (...parts: [Formula, Formula, Formula, Formula]): Formula => ({
  kind: "if",
  parts,
});

export function binary(op: keyof typeof BINARY, left: Formula, right: Formula): Formula {
  if (op === "multiply" && (left === 0 || right === 0)) return 0;
  if (left === (op === "add" ? 0 : op === "multiply" ? 1 : NaN)) return right;
  if (right === (BINARY[op].level === 1 ? 0 : op === "remainder" ? NaN : 1)) return left;
  if (op === "add" && typeof right === "number" && right < 0)
    return binary("subtract", left, -right);
  return { kind: "binary", op, left, right };
}

/** The formula and all that it is made of. */
export function partsOf(formula: Formula): Formula[] {
  if (typeof formula === "number" || formula.kind === "size" || formula.kind === "index")
    return [formula];
  if (formula.kind === "if") return [formula, ...formula.parts.flatMap(partsOf)];
  return [
    formula,
    ...(formula.kind === "unary" ? [formula.operand] : [formula.left, formula.right]).flatMap(
      partsOf,
    ),
  ];
}

export function evaluateFormula(
  formula: Formula,
  sizes: Sizes,
  position: readonly number[] = [],
): number {
  if (typeof formula === "number") return formula;
  const of = (part: Formula) => evaluateFormula(part, sizes, position);
  switch (formula.kind) {
    case "size":
      return evaluate(formula.dim, sizes) ?? NaN;
    case "index":
      return position[formula.axis] ?? NaN;
    case "binary":
      return BINARY[formula.op].apply(of(formula.left), of(formula.right));
    case "unary":
      return UNARY[formula.op].apply(of(formula.operand));
    case "if":
      return of(formula.parts[of(formula.parts[0]) < of(formula.parts[1]) ? 2 : 3]);
  }
}

/** With the sizes put in, so that a long table does not work them out for each element. */
export function atSizes(formula: Formula, sizes: Sizes): Formula {
  if (typeof formula === "number" || formula.kind === "index") return formula;
  const at = (part: Formula) => atSizes(part, sizes);
  if (formula.kind === "size") return evaluateFormula(formula, sizes);
  if (formula.kind === "unary") return { ...formula, operand: at(formula.operand) };
  if (formula.kind === "binary")
    return { ...formula, left: at(formula.left), right: at(formula.right) };
  const [left, right, below, otherwise] = formula.parts.map(at);
  return ifBelow(left, right, below, otherwise);
}

function levelOf(formula: Formula): number {
  if (typeof formula === "number") return formula < 0 ? 2 : 4;
  if (formula.kind === "binary") return BINARY[formula.op].level;
  if (formula.kind !== "size") return 4;
  return termsOf(formula.dim).length > 1 ? 1 : /[*^-]/.test(formatDim(formula.dim)) ? 2 : 4;
}

export function formatFormula(formula: Formula): string {
  if (typeof formula === "number") return String(formula);
  if (formula.kind === "size") return formatDim(formula.dim);
  if (formula.kind === "index") return `i${formula.axis}`;
  if (formula.kind === "unary")
    return `${UNARY[formula.op].name}(${formatFormula(formula.operand)})`;
  if (formula.kind === "if") {
    const [left, ...rest] = formula.parts.map(formatFormula);
    return `if(${left} < ${rest.join(", ")})`;
  }
  const { sign, level } = BINARY[formula.op];
  const side = (part: Formula, least: number) =>
    levelOf(part) < least ? `(${formatFormula(part)})` : formatFormula(part);
  return (
    side(formula.left, formula.op === "power" ? 4 : level) + sign + side(formula.right, level + 1)
  );
}

const MAX_LENGTH = 1000;

/** Reads what `formatFormula` writes, and `pi`, `**` and `//`. */
export function parseFormula(text: string, names: readonly string[]): Formula {
  const refuse = (why: string): never => {
    throw new InputError(
      `Cannot read the formula ${quoted(text)}: ${why}. Formulas look like 1/(${names[0]} - 1).`,
    );
  };
  if (text.length > MAX_LENGTH) refuse("it is too long");
  const tokens =
    text.match(/(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[\p{L}_][\p{L}\p{N}_]*|\*\*|\/\/|\S/giu) ?? [];
  let at = 0;
  const eat = (token: string) => tokens[at] === token && ++at > 0;
  const before = (token: string): Formula => {
    const inner = terms();
    return eat(token) ? inner : refuse(`'${token}' is missing`);
  };
  const quotient = (left: Formula, right: Formula) => unary("floor", binary("divide", left, right));
  const call = (name: string): Formula => {
    if (name === "if") return ifBelow(before("<"), before(","), before(","), before(")"));
    if (name === "floordiv") return quotient(before(","), before(")"));
    if (name === "mod" || name === "min" || name === "max") {
      const [a, b] = [before(","), before(")")];
      if (name === "mod") return binary("subtract", a, binary("multiply", b, quotient(a, b)));
      return name === "min" ? ifBelow(a, b, a, b) : ifBelow(a, b, b, a);
    }
    const op = (Object.keys(UNARY) as (keyof typeof UNARY)[]).find(
      (key) => UNARY[key].name === name,
    );
    return op ? unary(op, before(")")) : refuse(`there is no function ${name}`);
  };
  const primary = (): Formula => {
    const token = tokens[at++] ?? refuse("it ends too soon");
    if (token === "(") return before(")");
    if (/^\.?\d/.test(token)) return Number(token);
    if (names.includes(token)) return size(variable(token));
    if (/^i\d+$/.test(token)) return index(Number(token.slice(1)));
    if (token === "pi") return Math.PI;
    return eat("(") ? call(token) : refuse(`'${token}' is not a dimension`);
  };
  const factor = (): Formula => {
    if (eat("-")) {
      const operand = factor();
      return typeof operand === "number" ? -operand : binary("multiply", -1, operand);
    }
    const base = primary();
    return eat("^") || eat("**") ? binary("power", base, factor()) : base;
  };
  const factors = (): Formula => {
    for (let result = factor(); ;) {
      if (eat("*")) result = binary("multiply", result, factor());
      else if (eat("/")) result = binary("divide", result, factor());
      else if (eat("//")) result = quotient(result, factor());
      else if (eat("%")) result = binary("remainder", result, factor());
      else return result;
    }
  };
  const terms = (): Formula => {
    for (let result = factors(); ;) {
      if (eat("+")) result = binary("add", result, factors());
      else if (eat("-")) result = binary("subtract", result, factors());
      else return result;
    }
  };
  const formula = terms();
  return at < tokens.length ? refuse(`'${tokens[at]}' is out of place`) : formula;
}
