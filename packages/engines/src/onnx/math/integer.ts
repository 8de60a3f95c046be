import { type DType, DTYPES, integerRange } from "@refinery/tensor";
import type { Arithmetic } from "../arithmetic.ts";
import type { Wire } from "../graph.ts";

// Integer ops with XLA's answers where C has none.

const bitsOf = (x: Wire) => DTYPES[x.dtype].bits;
const isSigned = (x: Wire) => DTYPES[x.dtype].kind === "signed";

export function unsigned(g: Arithmetic, x: Wire): Wire {
  return g.cast(x, `ui${bitsOf(x)}` as DType);
}

/** ONNX Runtime stops on a division by zero, and on the least integer over -1. */
export function divide(g: Arithmetic, a: Wire, b: Wire): Wire {
  if (b.literal !== undefined && b.literal > 0) return g.div(a, b);
  const isZero = g.eq(b, 0);
  const isFlip = isSigned(b) ? g.eq(b, -1) : isZero;
  const quotient = g.div(a, g.where(g.or(isZero, isFlip), 1, b));
  return g.where(isZero, -1, g.where(isFlip, g.neg(a), quotient));
}

/** Not Mod, which goes through doubles. */
export const remainder = (g: Arithmetic, a: Wire, b: Wire) => g.sub(a, g.mul(divide(g, a, b), b));

export function power(g: Arithmetic, base: Wire, exponent: Wire): Wire {
  const bits = unsigned(g, exponent);
  const isSet = (bit: number) => g.lt(0, g.and(bits, 1n << BigInt(bit)));
  const count =
    bits.literal === undefined ? bitsOf(base) : Math.max(bits.literal.toString(2).length, 1);
  let [result, square] = [g.scalar(base.dtype, 1), base];
  for (let bit = 0; bit < count; bit++, square = g.mul(square, square))
    result = g.where(isSet(bit), g.mul(result, square), result);
  if (!isSigned(base)) return result;
  return g.where(g.and(g.lt(exponent, 0), g.not(g.eq(g.abs(base), 1))), 0, result);
}

/** A shift by the width or more leaves zeros. */
export function shift(g: Arithmetic, x: Wire, direction: "LEFT" | "RIGHT", amount: Wire): Wire {
  const [by, width] = [unsigned(g, amount), bitsOf(x)];
  if (by.literal !== undefined && by.literal < width)
    return g.cast(g.shift(unsigned(g, x), direction, by), x.dtype);
  const moved = g.cast(g.shift(unsigned(g, x), direction, g.and(by, width - 1)), x.dtype);
  return g.where(g.lt(by, width), moved, 0);
}

export function shiftArithmetic(g: Arithmetic, x: Wire, amount: Wire): Wire {
  const signs = g.neg(shift(g, x, "RIGHT", g.scalar(x.dtype, bitsOf(x) - 1)));
  return g.xor(shift(g, g.xor(x, signs), "RIGHT", amount), signs);
}

export function popcount(g: Arithmetic, x: Wire): Wire {
  let sums = unsigned(g, x);
  const all = integerRange(sums.dtype)[1];
  for (let width = 1; width < bitsOf(x); width *= 2) {
    const mask = all / ((1n << BigInt(width)) + 1n);
    sums = g.add(g.and(sums, mask), g.and(g.shift(sums, "RIGHT", width), mask));
  }
  return g.cast(sums, x.dtype);
}

export function leadingZeros(g: Arithmetic, x: Wire): Wire {
  let smeared = unsigned(g, x);
  for (let width = 1; width < bitsOf(x); width *= 2)
    smeared = g.or(smeared, g.shift(smeared, "RIGHT", width));
  return g.cast(popcount(g, g.not(smeared)), x.dtype);
}

/** The upper half of a product, from the products of the halves of its factors. */
export function multiplyHigh(g: Arithmetic, a: Wire, b: Wire): Wire {
  const half = bitsOf(a) / 2;
  const low = (x: Wire) => g.and(x, (1n << BigInt(half)) - 1n);
  const high = (x: Wire) => g.shift(x, "RIGHT", half);
  const [x, y] = [unsigned(g, a), unsigned(g, b)];
  const first = g.add(g.mul(high(x), low(y)), high(g.mul(low(x), low(y))));
  const second = g.add(g.mul(low(x), high(y)), low(first));
  const top = g.cast(g.add(g.mul(high(x), high(y)), g.add(high(first), high(second))), a.dtype);
  return isSigned(a)
    ? g.sub(top, g.add(g.where(g.lt(a, 0), b, 0), g.where(g.lt(b, 0), a, 0)))
    : top;
}

/** Towards zero, saturating, with NaN as 0. */
export function fromFloat(g: Arithmetic, x: Wire, dtype: DType): Wire {
  const [least, greatest] = integerRange(dtype);
  const isOver = g.le(Number(greatest + 1n), x);
  const safe = g.where(g.or(isOver, g.isNaN(x)), 0, g.max(x, Number(least)));
  return g.where(isOver, greatest, g.cast(safe, dtype));
}
