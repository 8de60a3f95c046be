import { rebuild } from "./arithmetic.ts";
import type { Atom, Dim, Sizes } from "./dim.ts";

function sizeOf(sizes: Sizes, name: string): number | undefined {
  return Object.hasOwn(sizes, name) ? sizes[name] : undefined;
}

function evaluateAtom(atom: Atom, sizes: Sizes): bigint | undefined {
  if (atom.kind === "variable") {
    const size = sizeOf(sizes, atom.name);
    return size !== undefined && Number.isInteger(size) ? BigInt(size) : undefined;
  }
  const a = evaluateExactly(atom.left, sizes);
  const b = evaluateExactly(atom.right, sizes);
  if (a === undefined || b === undefined) return undefined;
  if (atom.kind === "min") return a < b ? a : b;
  if (atom.kind === "max") return a > b ? a : b;
  if (atom.kind === "ge") return BigInt(a >= b);
  if (atom.kind === "eq") return BigInt(a === b);
  if (b === 0n) return undefined;
  if (atom.kind === "div") return a / b;
  if (atom.kind === "rem") return a % b;
  const rest = ((a % b) + b) % b;
  return atom.kind === "mod" ? rest : (a - rest) / b;
}

/** Undefined when a size is missing, or on a division by zero. */
export function evaluateExactly(dim: Dim, sizes: Sizes): bigint | undefined {
  if (typeof dim === "number") return BigInt(dim);
  let total = 0n;
  for (const { coefficient, factors } of dim.terms) {
    let value = BigInt(coefficient);
    for (const atom of factors) {
      const factor = evaluateAtom(atom, sizes);
      if (factor === undefined) return undefined;
      value *= factor;
    }
    total += value;
  }
  return total;
}

/** Also undefined for a value that a double cannot hold. */
export function evaluate(dim: Dim, sizes: Sizes): number | undefined {
  const value = typeof dim === "number" ? dim : Number(evaluateExactly(dim, sizes));
  return Number.isSafeInteger(value) ? value : undefined;
}

/** Puts in the sizes that are given and leaves the other variables. */
export function substitute(dim: Dim, sizes: Sizes): Dim {
  return evaluate(dim, sizes) ?? rebuild(dim, (name) => sizeOf(sizes, name));
}

/** Undefined when the sizes do not settle it. */
export function holds(
  { left, relation, right }: { left: Dim; relation: "==" | ">=" | "!="; right: Dim },
  sizes: Sizes,
): boolean | undefined {
  const [a, b] = [evaluateExactly(left, sizes), evaluateExactly(right, sizes)];
  if (a === undefined || b === undefined) return undefined;
  return relation === ">=" ? a >= b : (a === b) === (relation === "==");
}
