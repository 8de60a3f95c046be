import type { DType } from "@refinery/tensor";
import type { Expr } from "../expr/expr.ts";
import * as math from "../expr/math.ts";
import type { Element } from "../graph/node.ts";
import { HOST_FUNCTIONS } from "../expr/host.ts";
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

function remainder(x: Expr, y: Expr): Expr {
  // By 1 it is the fractional part, which is exact.
  return y.value === 1
    ? withSignOf(abs(x.sub(x.unary("trunc"))), x)
    : math.hostMath("stablehlo.remainder", x, y);
}

function roundAwayFromZero(x: Expr): Expr {
  const whole = abs(x).unary("trunc");
  return withSignOf(abs(x).sub(whole).lt(0.5).select(whole, whole.add(1)), x);
}

const hosted = Object.entries(HOST_FUNCTIONS).map(([name, { arity }]): [string, Scalar] => [
  name,
  (x, y) => math.hostMath(name, ...[x, y].slice(0, arity)),
]);

export const FLOAT: Scalars = {
  ...Object.fromEntries(hosted),
  "chlo.erf": math.erf,
  "stablehlo.abs": abs,
  "stablehlo.add": (x, y) => x.add(y),
  "stablehlo.ceil": (x) => x.unary("ceil"),
  "stablehlo.cosine": math.cos,
  "stablehlo.divide": (x, y) => x.div(y),
  "stablehlo.exponential": (x) => math.exp(x),
  "stablehlo.exponential_minus_one": math.expm1,
  "stablehlo.floor": (x) => x.unary("floor"),
  "stablehlo.imag": (x) => x.like(0),
  "stablehlo.is_finite": (x) => abs(x).lt(Infinity),
  "stablehlo.log": (x) => math.log(x),
  "stablehlo.log_plus_one": math.log1p,
  "stablehlo.logistic": math.logistic,
  "stablehlo.maximum": extreme("max"),
  "stablehlo.minimum": extreme("min"),
  "stablehlo.multiply": (x, y) => x.mul(y),
  "stablehlo.negate": (x) => x.unary("neg"),
  "stablehlo.power": math.pow,
  "stablehlo.real": (x) => x,
  "stablehlo.remainder": remainder,
  "stablehlo.round_nearest_afz": roundAwayFromZero,
  "stablehlo.round_nearest_even": (x) => x.unary("nearest"),
  "stablehlo.rsqrt": (x) => x.like(1).div(x.unary("sqrt")),
  "stablehlo.sign": (x) =>
    abs(x)
      .gt(0)
      .select(withSignOf(x.like(1), x), x),
  "stablehlo.sine": math.sin,
  "stablehlo.sqrt": (x) => x.unary("sqrt"),
  "stablehlo.subtract": (x, y) => x.sub(y),
  "stablehlo.tanh": math.tanh,
};

export function complexProduct([a, b]: Element, [c, d]: Element): Element {
  return [a.mul(c).sub(b.mul(d)), a.mul(d).add(b.mul(c))];
}

/** `divide` of special/complex.ts, without branches. In f64. */
function complexQuotient([re, im]: Element, [p, q]: Element): Element {
  const larger = (x: Expr, y: Expr): Expr => abs(x).binary("max", abs(y));
  const scaling = (size: Expr): Expr =>
    size
      .gt(2 ** 1022)
      .select(size.like(0.5), size.lt(2 ** -968).select(size.like(2 ** 106), size.like(1)));
  const turned = abs(q).gt(abs(p));
  const [top, bottom] = [scaling(larger(re, im)), scaling(larger(p, q))];
  const turn = (x: Expr, y: Expr, scale: Expr): Expr[] => [
    turned.select(y, x).mul(scale),
    turned.select(x.unary("neg"), y).mul(scale),
  ];
  const [[a, b], [c, d]] = [turn(re, im, top), turn(p, q, bottom)];
  const ratio = d.div(c);
  const share = (x: Expr): Expr => ratio.eq(0).select(d.mul(x.div(c)), x.mul(ratio));
  const divisor = c.add(d.mul(ratio));
  const parts = [d.eq(0).select(a, a.add(share(b))), d.eq(0).select(b, b.sub(share(a)))];
  const vanishes = abs(p).eq(Infinity).or(abs(q).eq(Infinity)).and(larger(re, im).lt(Infinity));
  return [re, im].map((part, i) =>
    larger(p, q)
      .eq(0)
      .select(
        part.div(p),
        vanishes.select(part.like(0), parts[i].div(divisor).mul(bottom.div(top))),
      ),
  );
}

export const COMPLEX: Readonly<Record<string, ((x: Element, y: Element) => Element) | undefined>> =
  {
    "stablehlo.abs": ([a, b]) => [math.hypot(a, b)],
    "stablehlo.add": (x, y) => x.map((part, i) => part.add(y[i])),
    "stablehlo.divide": (x, y) =>
      complexQuotient(x.map(widen), y.map(widen)).map((part) => math.narrowTo(x[0].type, part)),
    "stablehlo.imag": ([, b]) => [b],
    "stablehlo.multiply"(x, y) {
      // In f32 the two products could cancel, or overflow when their difference does not.
      return complexProduct(x.map(widen), y.map(widen)).map((part) =>
        math.narrowTo(x[0].type, part),
      );
    },
    "stablehlo.negate": (x) => x.map((part) => part.unary("neg")),
    "stablehlo.real": ([a]) => [a],
    "stablehlo.subtract": (x, y) => x.map((part, i) => part.sub(y[i])),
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
