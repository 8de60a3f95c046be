import type { DType } from "@refinery/tensor";
import * as circular from "../expr/circular.ts";
import * as exponential from "../expr/exponential.ts";
import type { Expr } from "../expr/expr.ts";
import * as math from "../expr/math.ts";
import * as special from "../expr/special.ts";
import type { Element } from "../graph/node.ts";
import type { Scalar, Scalars } from "./integer.ts";

const { abs, widen, withSignOf } = math;

/** `min` and `max` take eight instructions on x86, and against a constant one or two do. */
function extreme(op: "min" | "max"): Scalar {
  return (x, y) => {
    const [other, bound] = x.value === undefined ? [x, y] : [y, x];
    if (bound.value === undefined || Number.isNaN(bound.value)) return x.binary(op, y);
    if (bound.value !== 0) return other.binary(`p${op}`, bound);
    return op === "max" && Object.is(bound.value, 0)
      ? other.binary("pmax", 0).add(0)
      : x.binary(op, y);
  };
}

/** Floats of one sign are in the order of their bits. */
export function nextAfter([x]: Element, [y]: Element): Element {
  const bits = x.reinterpret();
  const stepped = bits.add(x.lt(y).xor(x.lt(0)).select(bits.like(1), -1)).reinterpret();
  const next = x.eq(0).select(withSignOf(bits.like(1).reinterpret(), y), stepped);
  return [x.lt(y).or(y.lt(x)).select(next, x.eq(y).select(y, NaN))];
}

function roundAwayFromZero(x: Expr): Expr {
  const whole = abs(x).unary("trunc");
  return withSignOf(abs(x).sub(whole).lt(0.5).select(whole, whole.add(1)), x);
}

export const FLOAT: Scalars = {
  "chlo.acos": circular.acos,
  "chlo.acosh": exponential.acosh,
  "chlo.asin": circular.asin,
  "chlo.asinh": exponential.asinh,
  "chlo.atan": circular.atan,
  "chlo.atanh": exponential.atanh,
  "chlo.bessel_i1e": special.besselI1e,
  "chlo.cosh": exponential.cosh,
  "chlo.digamma": special.digamma,
  "chlo.erf": special.erf,
  "chlo.erf_inv": special.erfInv,
  "chlo.erfc": special.erfc,
  "chlo.lgamma": special.lgamma,
  "chlo.polygamma": (n, x) => math.hostMath("chlo.polygamma", n, x),
  "chlo.sinh": exponential.sinh,
  "chlo.zeta": (s, q) => math.hostMath("chlo.zeta", s, q),
  "stablehlo.abs": abs,
  "stablehlo.add": (x, y) => x.add(y),
  "stablehlo.atan2": circular.atan2,
  "stablehlo.cbrt": exponential.cbrt,
  "stablehlo.ceil": (x) => x.unary("ceil"),
  "stablehlo.cosine": circular.cos,
  "stablehlo.divide": (x, y) => x.div(y),
  "stablehlo.exponential": (x) => exponential.exp(x),
  "stablehlo.exponential_minus_one": exponential.expm1,
  "stablehlo.floor": (x) => x.unary("floor"),
  "stablehlo.imag": (x) => x.like(0),
  "stablehlo.is_finite": (x) => abs(x).lt(Infinity),
  "stablehlo.log": (x) => exponential.log(x),
  "stablehlo.log_plus_one": exponential.log1p,
  "stablehlo.logistic": exponential.logistic,
  "stablehlo.maximum": extreme("max"),
  "stablehlo.minimum": extreme("min"),
  "stablehlo.multiply": (x, y) => x.mul(y),
  "stablehlo.negate": (x) => x.neg(),
  "stablehlo.power": exponential.pow,
  "stablehlo.real": (x) => x,
  "stablehlo.remainder": math.remainder,
  "stablehlo.round_nearest_afz": roundAwayFromZero,
  "stablehlo.round_nearest_even": (x) => x.unary("nearest"),
  "stablehlo.rsqrt": (x) => x.like(1).div(x.unary("sqrt")),
  "stablehlo.sign": (x) =>
    abs(x)
      .gt(0)
      .select(withSignOf(x.like(1), x), x),
  "stablehlo.sine": circular.sin,
  "stablehlo.sqrt": (x) => x.unary("sqrt"),
  "stablehlo.subtract": (x, y) => x.sub(y),
  "stablehlo.tan": circular.tan,
  "stablehlo.tanh": exponential.tanh,
};

const HALVES: Partial<Record<DType, { digits: number; leastNormal: number; max: number }>> = {
  f16: { digits: 11, leastNormal: 2 ** -14, max: 65504 },
  bf16: { digits: 8, leastNormal: 2 ** -126, max: 2 ** 128 - 2 ** 120 },
};

/** Whether arithmetic on this float type is compiled. Those of 8 bits and under are only moved. */
export function isComputed(dtype: DType): boolean {
  return dtype === "f32" || dtype === "f64" || dtype in HALVES;
}

/** Rounds an f32 or f64 to a float type, to nearest and to even. */
export function roundTo(dtype: DType, x: Expr): Expr {
  const half = HALVES[dtype];
  if (!half) return dtype === "f64" ? widen(x) : math.narrowTo("f32", x);
  const magnitude = abs(widen(x)).binary("pmin", 2 * half.max);
  // Adding a number whose last digit is the result's last digit rounds the rest away.
  const binade = magnitude
    .reinterpret()
    .and(0x7ffn << 52n)
    .reinterpret();
  const shift = binade.binary("pmax", half.leastNormal).mul(2 ** (53 - half.digits));
  const rounded = magnitude.add(shift).sub(shift);
  const result = abs(math.narrowTo("f32", rounded.gt(half.max).select(Infinity, rounded)));
  return withSignOf(result, math.narrowTo("f32", x));
}
