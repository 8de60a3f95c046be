import type { Arithmetic } from "../arithmetic.ts";
import type { Wire } from "../graph.ts";

// Functions that ONNX lacks, or that ONNX Runtime lacks or gets inexact in f64.

const series = (count: number, term: (k: number) => number) =>
  Array.from({ length: count }, (_, k) => term(k));
const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));

/** Pi in pieces of 33 bits, whose multiples up to 2^20 are exact. */
const PI_PIECES = [
  3.1415926534682512, 1.2154201012607932e-10, 4.044532497423333e-21, 1.6956855320737799e-31,
];
const REDUCIBLE = 2 ** 20;

/** ONNX Runtime's f64 sine has no right digit near a multiple of pi, so that is taken off first. */
function wave(g: Arithmetic, x: Wire, op: "Sin" | "Cos"): Wire {
  if (x.dtype !== "f64") return g.apply(op, x);
  const turns = op === "Sin" ? g.round(g.div(x, Math.PI)) : g.floor(g.div(x, Math.PI));
  const multiple = op === "Sin" ? turns : g.add(turns, 0.5);
  const rest = PI_PIECES.reduce((left, piece) => g.sub(left, g.mul(multiple, piece)), x);
  const odd = g.sub(turns, g.mul(g.floor(g.mul(turns, 0.5)), 2));
  const sign = op === "Sin" ? g.sub(1, g.mul(odd, 2)) : g.sub(g.mul(odd, 2), 1);
  const size = g.abs(x);
  const isNear = g.and(g.lt(1, size), g.lt(size, REDUCIBLE));
  return g.where(isNear, g.mul(sign, g.apply("Sin", rest)), g.apply(op, x));
}

export const sin = (g: Arithmetic, x: Wire) => wave(g, x, "Sin");
export const cos = (g: Arithmetic, x: Wire) => wave(g, x, "Cos");

export function tan(g: Arithmetic, x: Wire): Wire {
  return x.dtype === "f64" ? g.div(sin(g, x), cos(g, x)) : g.apply("Tan", x);
}

/** In f64, the f32 answer plus the small angle that it leaves over. */
export function atan(g: Arithmetic, x: Wire): Wire {
  if (x.dtype !== "f64") return g.apply("Atan", x);
  const bounded = g.min(g.abs(x), 1e18);
  const rough = g.cast(g.apply("Atan", g.cast(bounded, "f32")), "f64");
  const [s, c] = [g.apply("Sin", rough), g.apply("Cos", rough)];
  const rest = g.div(g.sub(g.mul(bounded, c), s), g.add(c, g.mul(bounded, s)));
  return g.signed(g.add(rough, rest), g.signBit(x));
}

export function atan2(g: Arithmetic, y: Wire, x: Wire): Wire {
  const [rise, run] = [g.abs(y), g.abs(x)];
  const flat = g.and(g.eq(rise, 0), g.eq(run, 0));
  const ratio = g.where(flat, 0, g.where(g.eq(rise, run), 1, g.div(rise, run)));
  const angle = atan(g, ratio);
  return g.signed(g.where(g.signBit(x), g.sub(Math.PI, angle), angle), g.signBit(y));
}

export function expm1(g: Arithmetic, x: Wire): Wire {
  const terms = series(x.dtype === "f64" ? 15 : 8, (k) => 1 / factorial(k + 1));
  return g.where(g.le(0.5, g.abs(x)), g.sub(g.exp(x), 1), g.mul(x, g.polynomial(terms, x)));
}

/** Near 0 it is 2 atanh(x / (2 + x)). */
export function log1p(g: Arithmetic, x: Wire): Wire {
  const half = g.div(1, g.add(g.mul(x, 0.5), 1));
  const s = g.mul(g.mul(x, 0.5), half);
  const terms = series(x.dtype === "f64" ? 14 : 7, (k) => 1 / (2 * k + 1));
  const near = g.mul(g.mul(x, half), g.polynomial(terms, g.mul(s, s)));
  return g.where(g.le(0.4, g.abs(x)), g.log(g.add(x, 1)), near);
}

/** exp(size) / 2, which overflows no sooner than it must. */
function halfExp(g: Arithmetic, size: Wire): Wire {
  const root = g.exp(g.mul(size, 0.5));
  return g.mul(g.mul(root, 0.5), root);
}

export function sinh(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const t = expm1(g, size);
  const near = g.mul(g.add(t, g.div(t, g.add(t, 1))), 0.5);
  return g.signed(g.where(g.lt(20, size), halfExp(g, size), near), g.signBit(x));
}

export function cosh(g: Arithmetic, x: Wire): Wire {
  const half = halfExp(g, g.abs(x));
  return g.add(half, g.div(0.25, half));
}

export function asinh(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const square = g.mul(size, size);
  const near = log1p(g, g.add(size, g.div(square, g.add(g.sqrt(g.add(square, 1)), 1))));
  return g.signed(g.where(g.lt(1e9, size), g.add(g.log(size), Math.LN2), near), g.signBit(x));
}

export function acosh(g: Arithmetic, x: Wire): Wire {
  const above = g.sub(x, 1);
  const near = log1p(g, g.add(above, g.mul(g.sqrt(above), g.sqrt(g.add(x, 1)))));
  return g.where(g.lt(1e9, x), g.add(g.log(x), Math.LN2), near);
}

export const atanh = (g: Arithmetic, x: Wire) => g.mul(g.sub(log1p(g, x), log1p(g, g.neg(x))), 0.5);

const cathetus = (g: Arithmetic, x: Wire) => g.sqrt(g.mul(g.sub(1, x), g.add(x, 1)));
export const asin = (g: Arithmetic, x: Wire) => atan2(g, x, cathetus(g, x));
export const acos = (g: Arithmetic, x: Wire) => atan2(g, cathetus(g, x), x);

/** A third is not a float, so a step of Newton's method mends the power. */
export function cbrt(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const rough = g.apply("Pow", size, 1 / 3);
  const better = g.sub(rough, g.div(g.sub(rough, g.div(size, g.mul(rough, rough))), 3));
  return g.signed(g.where(g.isNaN(better), rough, better), g.signBit(x));
}

export const logistic = (g: Arithmetic, x: Wire) => g.div(1, g.add(g.exp(g.neg(x)), 1));

export function hypot(g: Arithmetic, x: Wire, y: Wire): Wire {
  const [a, b] = [g.abs(x), g.abs(y)];
  const large = g.max(a, b);
  const ratio = g.div(g.min(a, b), large);
  const length = g.mul(large, g.sqrt(g.add(g.mul(ratio, ratio), 1)));
  return g.where(g.or(g.isInf(a), g.isInf(b)), Infinity, g.where(g.eq(large, 0), 0, length));
}

export function roundAway(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const down = g.floor(size);
  return g.signed(g.where(g.le(0.5, g.sub(size, down)), g.add(down, 1), down), g.signBit(x));
}

/** Zeros and NaN are their own sign. */
export const sign = (g: Arithmetic, x: Wire) => g.where(g.lt(0, x), 1, g.where(g.lt(x, 0), -1, x));

/** Max and Min give either of 0 and -0, where IEEE 754 puts -0 first. */
function ordered(g: Arithmetic, x: Wire, y: Wire, plain: Wire, ofZeros: Wire): Wire {
  if (x.literal || y.literal) return plain;
  return g.select(g.and(g.eq(x, 0), g.eq(y, 0)), ofZeros, plain);
}

export function maximum(g: Arithmetic, x: Wire, y: Wire): Wire {
  const isRectifier = Object.is(x.literal, 0) || Object.is(y.literal, 0);
  return isRectifier ? g.abs(g.max(x, y)) : ordered(g, x, y, g.max(x, y), g.add(x, y));
}

export const minimum = (g: Arithmetic, x: Wire, y: Wire) =>
  ordered(g, x, y, g.min(x, y), g.neg(g.sub(g.neg(x), y)));
