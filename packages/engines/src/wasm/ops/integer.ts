// Where the spec is silent these follow XLA: x / 0 has all bits set, x % 0 is x, and a shift by
// the width or more shifts everything out.
import { type DType, DTYPES } from "@refinery/tensor";
import type { Expr } from "../expr/expr.ts";

export type Scalar = (x: Expr, y: Expr) => Expr;
export type Scalars = Readonly<Record<string, Scalar | undefined>>;

export const BOOLEAN: Scalars = {
  "stablehlo.add": (x, y) => x.or(y),
  "stablehlo.and": (x, y) => x.and(y),
  "stablehlo.maximum": (x, y) => x.or(y),
  "stablehlo.minimum": (x, y) => x.and(y),
  "stablehlo.multiply": (x, y) => x.and(y),
  "stablehlo.not": (x) => x.not(),
  "stablehlo.or": (x, y) => x.or(y),
  "stablehlo.xor": (x, y) => x.xor(y),
};

function lowBits(x: Expr, bits: number): Expr {
  return bits < 32 ? x.and(2 ** bits - 1) : x;
}

/** Brings an i32 back into the range of a narrower type. */
export function wrap(dtype: DType, x: Expr): Expr {
  const { bits, kind } = DTYPES[dtype];
  if (bits >= 32 || kind === "unsigned") return lowBits(x, bits);
  return x.binary("shl", 32 - bits).binary("shr_s", 32 - bits);
}

/** Undoes `wrap`, for an op whose low bits depend only on its operands' low bits. */
function unwrapped(bits: number, x: Expr): Expr {
  const [inner, by] = x.args;
  if (bits >= 32) return x;
  if (x.op === "and" && by.value === 2 ** bits - 1) return inner;
  const isExtension = x.op === "shr_s" && by.value === 32 - bits && inner.op === "shl";
  return isExtension && inner.args[1] === by ? inner.args[0] : x;
}

export function integerOps(dtype: DType): Scalars {
  const { bits, kind } = DTYPES[dtype];
  const signed = kind === "signed";
  const suffix = signed ? "s" : "u";
  const less = (x: Expr, y: Expr): Expr => x.compare(`lt_${suffix}`, y);
  const negate = (x: Expr): Expr => wrap(dtype, x.like(0).sub(x));
  const modular =
    (op: "add" | "sub" | "mul"): Scalar =>
    (x, y) =>
      wrap(dtype, unwrapped(bits, x).binary(op, unwrapped(bits, y)));
  const fits = (count: Expr): Expr => count.compare("lt_u", bits);
  return {
    "stablehlo.abs": (x) => (signed ? x.lt(0).select(negate(x), x) : x),
    "stablehlo.add": modular("add"),
    "stablehlo.and": (x, y) => x.and(y),
    "stablehlo.count_leading_zeros": (x) =>
      wrap(
        dtype,
        lowBits(x, bits)
          .unary("clz")
          .sub(Math.max(32 - bits, 0)),
      ),
    "stablehlo.divide"(x, y) {
      // WebAssembly traps on the least integer over -1.
      const flips = signed ? y.eq(-1) : x.pool.constant("bool", 0);
      const quotient = x.binary(`div_${suffix}`, y.eq(0).or(flips).select(1, y));
      return y.eq(0).select(wrap(dtype, x.like(-1)), flips.select(negate(x), quotient));
    },
    "stablehlo.maximum": (x, y) =>
      bits > 32 ? less(x, y).select(y, x) : x.binary(`max_${suffix}`, y),
    "stablehlo.minimum": (x, y) =>
      bits > 32 ? less(x, y).select(x, y) : x.binary(`min_${suffix}`, y),
    "stablehlo.multiply": modular("mul"),
    "stablehlo.negate": negate,
    "stablehlo.not": (x) => wrap(dtype, x.not()),
    "stablehlo.or": (x, y) => x.or(y),
    "stablehlo.popcnt": (x) => wrap(dtype, lowBits(x, bits).unary("popcnt")),
    "stablehlo.power"(x, y) {
      // By squaring. Few exponents have more than three bits.
      let [square, power, low] = [x, x.like(1), x];
      for (let bit = 0; bit < bits; bit++, square = square.mul(square)) {
        power = y.binary("shr_u", bit).and(1).eq(0).select(power, power.mul(square));
        if (bit <= 2) low = power;
      }
      const vanishes = y
        .lt(0)
        .and(x.eq(1).or(x.eq(-1)).not())
        .and(+signed);
      return wrap(dtype, y.compare("lt_u", 8).not().rarely(vanishes.select(0, power), low));
    },
    "stablehlo.remainder": (x, y) =>
      y.eq(0).select(x, x.binary(`rem_${suffix}`, y.eq(0).select(1, y))),
    "stablehlo.shift_left": (x, y) => fits(y).select(wrap(dtype, x.binary("shl", y)), 0),
    "stablehlo.shift_right_arithmetic"(x, y) {
      const extended = signed || bits >= 32 ? x : wrap(`i${bits}` as DType, x);
      const shifted = extended.binary("shr_s", fits(y).select(y, bits - 1));
      return signed ? shifted : wrap(dtype, shifted);
    },
    "stablehlo.shift_right_logical": (x, y) =>
      fits(y).select(wrap(dtype, lowBits(x, bits).binary("shr_u", y)), 0),
    "stablehlo.sign": (x) => x.eq(0).select(x, signed ? x.lt(0).select(x.like(-1), 1) : 1),
    "stablehlo.subtract": modular("sub"),
    "stablehlo.xor": (x, y) => x.xor(y),
  };
}
