import type { Arithmetic } from "../arithmetic.ts";
import type { Wire } from "../graph.ts";
import { atan2, cos, cosh, expm1, hypot, log1p, sin, sinh } from "./elementary.ts";

/** The real and the imaginary part. */
export type Complex = readonly Wire[];

export function multiply(g: Arithmetic, [a, b]: Complex, [c, d]: Complex): Complex {
  return [g.sub(g.mul(a, c), g.mul(b, d)), g.add(g.mul(a, d), g.mul(b, c))];
}

/** Smith's method, which squares nothing. */
function divide(g: Arithmetic, [a, b]: Complex, [c, d]: Complex): Complex {
  const isWide = g.le(g.abs(d), g.abs(c));
  const [large, small] = [g.where(isWide, c, d), g.where(isWide, d, c)];
  const ratio = g.where(g.eq(small, 0), 0, g.div(small, large));
  const bottom = g.add(large, g.mul(small, ratio));
  const real = g.where(isWide, g.add(a, g.mul(b, ratio)), g.add(g.mul(a, ratio), b));
  const imag = g.where(isWide, g.sub(b, g.mul(a, ratio)), g.sub(g.mul(b, ratio), a));
  return [g.div(real, bottom), g.div(imag, bottom)];
}

const inverse = (g: Arithmetic, z: Complex) =>
  divide(
    g,
    [1, 0].map((part) => g.scalar(z[0].dtype, part)),
    z,
  );

/** `size * factor`, where a factor of 0 wins over an infinite size. */
const scaled = (g: Arithmetic, size: Wire, factor: Wire) =>
  g.where(g.eq(factor, 0), 0, g.mul(size, factor));

function exp(g: Arithmetic, [a, b]: Complex): Complex {
  const size = g.exp(a);
  return [g.mul(size, cos(g, b)), scaled(g, size, sin(g, b))];
}

/** Near the unit circle, log |z| comes from |z|^2 - 1, given as `excess`. */
function logarithm(g: Arithmetic, [a, b]: Complex, excess: Wire): Complex {
  const size = g.where(
    g.lt(g.abs(excess), 0.5),
    g.mul(log1p(g, excess), 0.5),
    g.log(hypot(g, a, b)),
  );
  return [size, atan2(g, b, a)];
}

function log(g: Arithmetic, z: Complex): Complex {
  const [a, b] = z.map(g.abs);
  const [large, small] = [g.max(a, b), g.min(a, b)];
  return logarithm(g, z, g.add(g.mul(g.sub(large, 1), g.add(large, 1)), g.mul(small, small)));
}

function sqrt(g: Arithmetic, [a, b]: Complex): Complex {
  const large = g.sqrt(g.add(g.mul(g.abs(a), 0.5), g.mul(hypot(g, a, b), 0.5)));
  const small = g.where(g.eq(large, 0), 0, g.div(g.abs(b), g.mul(large, 2)));
  const isLeft = g.lt(a, 0);
  return [g.where(isLeft, small, large), g.signed(g.where(isLeft, large, small), g.signBit(b))];
}

/** Beyond 40 the real part changes the answer by less than a rounding, and would overflow f32. */
function tanh(g: Arithmetic, [a, b]: Complex): Complex {
  const bounded = g.clamp(a, -40, 40);
  const [s, c] = [sinh(g, bounded), cos(g, b)];
  const bottom = g.add(g.mul(s, s), g.mul(c, c));
  return [g.div(g.mul(s, cosh(g, bounded)), bottom), g.div(g.mul(sin(g, b), c), bottom)];
}

function power(g: Arithmetic, z: Complex, w: Complex): Complex {
  const isZero = ([a, b]: Complex) => g.and(g.eq(a, 0), g.eq(b, 0));
  const vanishes = g.and(isZero(z), g.lt(0, w[0]));
  return exp(g, multiply(g, w, log(g, z))).map((part, i) =>
    g.where(isZero(w), 1 - i, g.where(vanishes, 0, part)),
  );
}

export const COMPLEX: Readonly<Record<string, (g: Arithmetic, z: Complex, w: Complex) => Complex>> =
  {
    add: (g, z, w) => z.map((part, i) => g.add(part, w[i])),
    subtract: (g, z, w) => z.map((part, i) => g.sub(part, w[i])),
    negate: (g, z) => z.map(g.neg),
    multiply,
    divide,
    power,
    sqrt,
    tanh,
    log,
    exponential: exp,
    abs: (g, [a, b]) => [hypot(g, a, b)],
    rsqrt: (g, z) => inverse(g, sqrt(g, z)),
    sign: (g, z) =>
      z.map((part) => g.where(g.eq(hypot(g, z[0], z[1]), 0), 0, g.div(part, hypot(g, z[0], z[1])))),
    sine: (g, [a, b]) => [scaled(g, cosh(g, b), sin(g, a)), g.mul(cos(g, a), sinh(g, b))],
    cosine: (g, [a, b]) => [g.mul(cos(g, a), cosh(g, b)), g.neg(scaled(g, sinh(g, b), sin(g, a)))],
    sinh: (g, [a, b]) => [g.mul(sinh(g, a), cos(g, b)), scaled(g, cosh(g, a), sin(g, b))],
    cosh: (g, [a, b]) => [g.mul(cosh(g, a), cos(g, b)), scaled(g, sinh(g, a), sin(g, b))],
    tan: (g, [a, b]) => tanh(g, [b, a]).toReversed(),
    log_plus_one: (g, [a, b]) =>
      logarithm(g, [g.add(a, 1), b], g.add(g.mul(a, g.add(a, 2)), g.mul(b, b))),
    exponential_minus_one(g, [a, b]) {
      const half = sin(g, g.mul(b, 0.5));
      return [g.sub(g.mul(expm1(g, a), cos(g, b)), g.mul(g.mul(half, half), 2)), exp(g, [a, b])[1]];
    },
    logistic(g, z) {
      const [a, b] = exp(g, z.map(g.neg));
      return inverse(g, [g.add(a, 1), b]);
    },
  };
