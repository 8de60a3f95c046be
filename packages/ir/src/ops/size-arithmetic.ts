import type { Arithmetic } from "./inference/contents.ts";
import {
  add,
  div,
  eq,
  ge,
  max,
  min,
  multiply,
  negate,
  product,
  rem,
  subtract,
} from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { and, lt, ne, not, or, select, sign } from "../dims/logic.ts";

// What elementwise ops do to integers that are formulas in the dimensions.

type Formula = (...elements: Dim[]) => Dim | undefined;

function either(onIntegers: Formula | undefined, onBooleans?: Formula, linear = false): Arithmetic {
  return {
    apply: (elements, dtype) => (dtype === "i1" ? onBooleans : onIntegers)?.(...elements),
    linear,
  };
}

function onNumbers(apply: (a: bigint, b: bigint) => bigint): Formula {
  return (a, b) => {
    const value =
      typeof a === "number" && typeof b === "number" ? Number(apply(BigInt(a), BigInt(b))) : NaN;
    return Number.isSafeInteger(value) ? value : undefined;
  };
}

const isSmall = (dim: Dim, most: number): dim is number =>
  typeof dim === "number" && dim >= 0 && dim <= most;

export const ARITHMETIC: Readonly<Record<string, Arithmetic | undefined>> = {
  add: either(add, or, true),
  subtract: either(subtract, undefined, true),
  negate: either(negate, undefined, true),
  multiply: either(multiply, and),
  divide: either((a, b) => (b === 0 ? undefined : div(a, b))),
  remainder: either((a, b) => (b === 0 ? undefined : rem(a, b))),
  maximum: either(max, or),
  minimum: either(min, and),
  abs: either((a) => max(a, negate(a))),
  sign: either(sign),
  power: either((a, b) => (isSmall(b, 16) ? product(Array<Dim>(b).fill(a)) : undefined)),
  shift_left: either((a, b) => (isSmall(b, 30) ? multiply(a, 2 ** b) : undefined)),
  and: either(
    onNumbers((a, b) => a & b),
    and,
  ),
  or: either(
    onNumbers((a, b) => a | b),
    or,
  ),
  xor: either(
    onNumbers((a, b) => a ^ b),
    ne,
  ),
  not: either(undefined, not),
  clamp: { apply: ([low, value, high]) => min(max(value, low), high) },
  select: { apply: ([predicate, onTrue, onFalse]) => select(predicate, onTrue, onFalse) },
};

export const COMPARISONS: Readonly<Record<string, (a: Dim, b: Dim) => Dim>> = {
  EQ: eq,
  NE: ne,
  GE: ge,
  GT: (a, b) => lt(b, a),
  LE: (a, b) => ge(b, a),
  LT: lt,
};

export function comparison(direction: string): Arithmetic {
  return { apply: ([a, b]) => COMPARISONS[direction](a, b) };
}

export function conversion(toBoolean: boolean): Arithmetic {
  return toBoolean
    ? { apply: ([a], from) => (from === "i1" ? a : ne(a, 0)) }
    : { apply: ([a]) => a, linear: true };
}
