import { type DType, DTYPES, isWideInteger } from "@refinery/tensor";
import type { Row } from "../rows.ts";
import { type Binary, lift } from "./lift.ts";

type Table<T> = Readonly<Record<string, Binary<T> | undefined>>;

export const BOOLEAN: Table<number> = {
  "stablehlo.add": (x, y) => x | y,
  "stablehlo.and": (x, y) => x & y,
  "stablehlo.maximum": (x, y) => x | y,
  "stablehlo.minimum": (x, y) => x & y,
  "stablehlo.multiply": (x, y) => x & y,
  "stablehlo.not": (x) => x ^ 1,
  "stablehlo.or": (x, y) => x | y,
  "stablehlo.xor": (x, y) => x ^ y,
};

/**
 * The definitions, for any width; results wrap when they are stored. Where the spec is silent they
 * are XLA's: x / 0 has all bits set, x % 0 is x, and a shift by the width or more shifts all out.
 */
function exact(width: number): Table<bigint> {
  const bits = BigInt(width);
  const unsigned = (x: bigint) => BigInt.asUintN(width, x);
  const distance = (y: bigint) => (y < 0n || y > bits ? bits : y);
  return {
    "stablehlo.abs": (x) => (x < 0n ? -x : x),
    "stablehlo.add": (x, y) => x + y,
    "stablehlo.and": (x, y) => x & y,
    "stablehlo.count_leading_zeros": (x) =>
      x === 0n ? bits : bits - BigInt(unsigned(x).toString(2).length),
    "stablehlo.divide": (x, y) => (y === 0n ? -1n : x / y),
    "stablehlo.maximum": (x, y) => (x > y ? x : y),
    "stablehlo.minimum": (x, y) => (x < y ? x : y),
    "chlo.mulhi": (x, y) => (x * y) >> bits,
    "stablehlo.multiply": (x, y) => x * y,
    "stablehlo.negate": (x) => -x,
    "stablehlo.not": (x) => ~x,
    "stablehlo.or": (x, y) => x | y,
    "stablehlo.popcnt"(x) {
      let count = 0n;
      for (let rest = unsigned(x); rest > 0n; rest &= rest - 1n) count++;
      return count;
    },
    "stablehlo.power"(x, y) {
      if (y < 0n && x !== 1n && x !== -1n) return 0n;
      let result = 1n;
      for (let rest = y < 0n ? -y : y; rest > 0n; rest >>= 1n, x = unsigned(x * x)) {
        if (rest & 1n) result = unsigned(result * x);
      }
      return result;
    },
    "stablehlo.remainder": (x, y) => (y === 0n ? x : x % y),
    "stablehlo.shift_left": (x, y) => x << distance(y),
    "stablehlo.shift_right_arithmetic": (x, y) => BigInt.asIntN(width, x) >> distance(y),
    "stablehlo.shift_right_logical": (x, y) => unsigned(x) >> distance(y),
    "stablehlo.sign": (x) => (x > 0n ? 1n : x < 0n ? -1n : 0n),
    "stablehlo.subtract": (x, y) => x - y,
    "stablehlo.xor": (x, y) => x ^ y,
  };
}

/** The same for the common ops up to 32 bits, without bigints. */
function fast(width: number): Table<number> {
  const spare = 32 - width;
  return {
    "stablehlo.add": (x, y) => x + y,
    "stablehlo.and": (x, y) => x & y,
    "stablehlo.divide": (x, y) => (y === 0 ? -1 : Math.trunc(x / y)),
    "stablehlo.maximum": (x, y) => (x > y ? x : y),
    "stablehlo.minimum": (x, y) => (x < y ? x : y),
    "stablehlo.multiply": (x, y) => Math.imul(x, y),
    "stablehlo.negate": (x) => -x,
    "stablehlo.or": (x, y) => x | y,
    "stablehlo.remainder": (x, y) => (y === 0 ? x : x % y),
    "stablehlo.shift_left": (x, y) => (y >>> 0 < width ? x << y : 0),
    "stablehlo.shift_right_logical": (x, y) =>
      y >>> 0 < width ? ((x << spare) >>> spare) >>> y : 0,
    "stablehlo.subtract": (x, y) => x - y,
    "stablehlo.xor": (x, y) => x ^ y,
  };
}

export function integerRow(name: string, dtype: DType): Row | undefined {
  const { bits } = DTYPES[dtype];
  const f = exact(bits)[name];
  if (!f) return undefined;
  if (isWideInteger(dtype)) return lift(f, dtype);
  const small: Binary<number> = (x, y) => Number(BigInt.asIntN(32, f(BigInt(x), BigInt(y))));
  return lift(fast(bits)[name] ?? small, dtype);
}
