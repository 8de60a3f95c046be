// What the elementary functions are made of. They use no tables, so that one definition serves
// scalars and vectors. Fitted polynomials are Chebyshev interpolants (mpmath.chebyfit), lowest power first.
import type { Expr } from "./expr.ts";

export const FORMATS = {
  f32: { mantissa: 23, bias: 127, ln2: [0.693115234375, 3.1946184945309415e-5] },
  f64: { mantissa: 52, bias: 1023, ln2: [0.6931471803691238, 1.9082149292705877e-10] },
} as const;

export function formatOf(x: Expr): (typeof FORMATS)["f32" | "f64"] {
  return FORMATS[x.type as "f32" | "f64"];
}

export function byType<T>(x: Expr, choices: { f32: T; f64: T }): T {
  return x.type === "f32" ? choices.f32 : choices.f64;
}

/** Horner's rule in x² on the even and odd terms, which halves the chain of dependent ops. */
export function polynomial(x: Expr, coefficients: readonly number[]): Expr {
  const horner = (at: Expr, terms: readonly number[]): Expr =>
    terms.slice(0, -1).reduceRight((sum, c) => sum.fma(at, c), at.like(terms.at(-1)!));
  if (coefficients.length < 6) return horner(x, coefficients);
  const half = (parity: number): Expr =>
    horner(
      x.mul(x),
      coefficients.slice(1).filter((_, k) => k % 2 === parity),
    );
  return half(1).fma(x, half(0)).fma(x, coefficients[0]);
}

export const abs = (x: Expr): Expr => x.unary("abs");
export const widen = (x: Expr): Expr => (x.type === "f64" ? x : x.unary("promote_f32", "f64"));

export function narrowTo(type: Expr["type"], x: Expr): Expr {
  return type === x.type ? x : x.unary("demote_f64", "f32");
}

/** Keeps a NaN. */
export function clamp(x: Expr, min: number, max: number): Expr {
  return x.binary("pmax", min).binary("pmin", max);
}

export function signBit(x: Expr): Expr {
  return x.reinterpret().and(x.type === "f32" ? -(2 ** 31) : -(2n ** 63n));
}

/** `magnitude` must have no sign of its own. */
export function withSignOf(magnitude: Expr, x: Expr): Expr {
  return magnitude.reinterpret().or(signBit(x)).reinterpret();
}

/** One of `HOST_FUNCTIONS`, called lane by lane. */
export function hostMath(name: string, ...args: Expr[]): Expr {
  return narrowTo(args[0].type, args[0].pool.intern("call", "f64", args.map(widen), name, name));
}

/** A value and its rounding error. */
export type Pair = readonly [Expr, Expr];

export function twoSum(a: Expr, b: Expr): Pair {
  const sum = a.add(b);
  const fromB = sum.sub(a);
  return [sum, a.sub(sum.sub(fromB)).add(b.sub(fromB))];
}

/** Dekker's product. Its partial products are exact, so it holds whether or not they are fused. */
export function twoProduct(a: Expr, b: Expr): Pair {
  const [[a1, a2], [b1, b2]] = [a, b].map((x) => {
    const spread = x.mul(2 ** 27 + 1);
    const high = spread.sub(spread.sub(x));
    return [high, x.sub(high)];
  });
  const product = a.mul(b);
  return [product, a2.fma(b2, a2.fma(b1, a1.fma(b2, a1.fma(b1, product.neg()))))];
}

/** An integer nearest to `x * factor`, as a float and, with `offset` added, in an integer's low bits. */
export function nearestInteger(x: Expr, factor: number, offset = 0): [Expr, Expr] {
  const magic = 1.5 * 2 ** formatOf(x).mantissa + offset;
  const shifted = x.fma(factor, magic);
  return [shifted.sub(magic), shifted.reinterpret()];
}

/** A function of f64, for f32 as well. */
export function inDoubles(f: (x: Expr, y: Expr) => Expr): (x: Expr, y?: Expr) => Expr {
  return (x, y = x) => narrowTo(x.type, f(widen(x), widen(y)));
}

/** Whether the squares of numbers up to this size could overflow, or lose bits. True of a NaN. */
export function isExtreme(size: Expr): Expr {
  const moderate = size.gt(2 ** -450).or(size.eq(0));
  return moderate.and(size.lt(2 ** 450)).not();
}

/** √(a² + b²) without overflow or underflow on the way. */
export const hypot = inDoubles((a, b) => {
  const [x, y] = [abs(a), abs(b)];
  const norm = (u: Expr, v: Expr): Expr => u.mul(u).add(v.mul(v)).unary("sqrt");
  const size = x.add(y);
  const scale = size.gt(1).select(x.like(2 ** -600), 2 ** 600);
  const rescaled = norm(x.mul(scale), y.mul(scale)).div(scale);
  const endless = x.eq(Infinity).or(y.eq(Infinity));
  return isExtreme(size).rarely(endless.select(Infinity, rescaled), norm(a, b));
});

/** C's `fmod`, which is exact. */
export const remainder = inDoubles((x, y) => {
  const [a, b] = [abs(x), abs(y)];
  if (y.value === 1) return withSignOf(abs(a.sub(a.unary("trunc"))), x);
  // The quotient may be one too large. Its products with both halves of b are exact.
  const quotient = a.div(b).unary("trunc");
  const high = b
    .reinterpret()
    .and(-(2n ** 27n))
    .reinterpret();
  const rest = a.sub(quotient.mul(high)).sub(quotient.mul(b.sub(high)));
  const usual = withSignOf(rest.lt(0).select(rest.add(b), rest), x);
  const exact = quotient.lt(2 ** 26).and(a.add(b).lt(Infinity));
  return exact.not().rarely(hostMath("stablehlo.remainder", x, y), usual);
});
