// Elementary functions without branches or tables, so that one definition serves scalars and
// vectors. Fitted polynomials are Chebyshev interpolants (mpmath.chebyfit), lowest power first.
import type { Expr } from "./expr.ts";

const FORMATS = {
  f32: { mantissa: 23, bias: 127, ln2: [0.693115234375, 3.1946184945309415e-5] },
  f64: { mantissa: 52, bias: 1023, ln2: [0.6931471803691238, 1.9082149292705877e-10] },
} as const;

function formatOf(x: Expr): (typeof FORMATS)["f32" | "f64"] {
  return FORMATS[x.type as "f32" | "f64"];
}

/** (e^r - 1 - r) / r² on |r| ≤ ln(2) / 2. */
const EXP = {
  f32: [
    0.5000000013463886, 0.16666666681621095, 0.041666464944505696, 0.008333310927615311,
    0.0013933647862928863, 0.00019890988455544567,
  ],
  f64: [
    0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326136, 0.001388888888888375,
    0.00019841269874815834, 2.480158732554432e-5, 2.7557255406285044e-6, 2.7557273647451087e-7,
    2.5105214474751413e-8, 2.0914685161418067e-9,
  ],
};

/** (tanh(x) / x - 1) / x² in x², on |x| ≤ 0.625. */
const TANH = {
  f32: [
    -0.33333328944134255, 0.13332769736976327, -0.05385090957851358, 0.020997178999074752,
    -0.006096714165908197,
  ],
  f64: [
    -0.3333333333333333, 0.13333333333333042, -0.05396825396789699, 0.021869488519008305,
    -0.008863235103240878, 0.0035921217511549622, -0.0014557754120478055, 0.0005896606577757043,
    -0.0002375906496055562, 9.257116129556769e-5, -3.12011014257974e-5, 6.485163482793113e-6,
  ],
};

/** erf(x) / x - 1 in x², on |x| ≤ 1. */
const ERF = {
  f32: [
    0.12837916584835093, -0.37612626666720334, 0.11283594715160218, -0.026854212010626412,
    0.005189087423433974, -0.000801686428716587, 7.875875062685488e-5,
  ],
  f64: [
    0.1283791670955126, -0.3761263890318375, 0.11283791670954879, -0.026866170645076792,
    0.0052239776248180145, -0.000854832698083379, 0.0001205533111164271, -1.4925595266831182e-5,
    1.6461000484121368e-6, -1.6350312701054695e-7, 1.4659775274047436e-8, -1.1372848856791674e-9,
    5.957176147748911e-11,
  ],
};

/** e^(x²) erfc(x) in (x - 2) / (x + 2), from 1 to where erf rounds to 1. */
const ERFC = {
  f32: [
    0.25539567631050575, -0.4271859897684867, 0.2416582015255602, -0.07896830612793473,
    0.0037323717589395444, 0.006811140131085635, -0.0008379754387023134,
  ],
  f64: [
    0.25539567631050575, -0.4271858474139585, 0.24165819424246585, -0.07897858101570611,
    0.0037328924043978336, 0.006997461736971578, -0.00084714325299195, -0.0009819769411038642,
    4.355558686575482e-5, 0.00017435947400205157, 2.7527175557227246e-5, -2.7562209161129353e-5,
    -1.3998283772784976e-5, 1.3058577122278017e-6, 4.011749647325067e-6, 1.272567661840228e-6,
    -1.1352571477273627e-6,
  ],
};

/** π/2 in parts of 33 bits, whose products with a quotient below 2^20 are exact. */
const HALF_PI = [
  1.5707963267341256, 6.077100506303966e-11, 2.0222662487111665e-21, 8.4784276603689e-32,
];

function pick<T>(x: Expr, choices: { f32: T; f64: T }): T {
  return x.type === "f32" ? choices.f32 : choices.f64;
}

function series(count: number, term: (k: number) => number): number[] {
  return Array.from({ length: count }, (_, k) => term(k));
}

function factorial(n: number): number {
  return n < 2 ? 1 : n * factorial(n - 1);
}

/** Horner's rule in x² on the even and odd terms, which halves the chain of dependent ops. */
function polynomial(x: Expr, coefficients: readonly number[]): Expr {
  const horner = (at: Expr, terms: readonly number[]): Expr =>
    terms.slice(0, -1).reduceRight((sum, c) => sum.mul(at).add(c), at.like(terms.at(-1)!));
  if (coefficients.length < 6) return horner(x, coefficients);
  const half = (parity: number): Expr =>
    horner(
      x.mul(x),
      coefficients.slice(1).filter((_, k) => k % 2 === parity),
    );
  return half(1).mul(x).add(half(0)).mul(x).add(coefficients[0]);
}

export const abs = (x: Expr): Expr => x.unary("abs");
export const isNaN = (x: Expr): Expr => x.compare("ne", x);
export const widen = (x: Expr): Expr => (x.type === "f64" ? x : x.unary("promote_f32", "f64"));

export function narrowTo(type: Expr["type"], x: Expr): Expr {
  return type === x.type ? x : x.unary("demote_f64", "f32");
}

/** Keeps a NaN. */
function clamp(x: Expr, min: number, max: number): Expr {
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
type Pair = readonly [Expr, Expr];

export function twoSum(a: Expr, b: Expr): Pair {
  const sum = a.add(b);
  const fromB = sum.sub(a);
  return [sum, a.sub(sum.sub(fromB)).add(b.sub(fromB))];
}

/** Dekker's product: WebAssembly has no fused multiply-add with a fixed result. */
function twoProduct(a: Expr, b: Expr): Pair {
  const [[a1, a2], [b1, b2]] = [a, b].map((x) => {
    const spread = x.mul(2 ** 27 + 1);
    const high = spread.sub(spread.sub(x));
    return [high, x.sub(high)];
  });
  const product = a.mul(b);
  return [product, a1.mul(b1).sub(product).add(a1.mul(b2)).add(a2.mul(b1)).add(a2.mul(b2))];
}

/** The integer nearest to x, as a float and in the low bits of an integer. */
function nearestInteger(x: Expr): [Expr, Expr] {
  const magic = 1.5 * 2 ** formatOf(x).mantissa;
  const shifted = x.add(magic);
  return [shifted.sub(magic), shifted.reinterpret()];
}

/** 2^k, from the low bits of `k`. */
function powerOfTwo(k: Expr, like: Expr): Expr {
  const { mantissa, bias } = formatOf(like);
  return k.add(bias).binary("shl", mantissa).reinterpret();
}

/** e^(x + tail) = 2^k (1 + r + rest), with |r| ≤ ln(2) / 2. */
function reduceExp(x: Expr, tail?: Expr): { k: Expr; r: Expr; rest: Expr } {
  const { ln2 } = formatOf(x);
  const [whole, k] = nearestInteger(x.mul(Math.LOG2E));
  const high = x.sub(whole.mul(ln2[0]));
  const low = tail ? whole.mul(ln2[1]).sub(tail) : whole.mul(ln2[1]);
  const r = high.sub(low);
  return { k, r, rest: r.mul(r).mul(polynomial(r, pick(x, EXP))) };
}

export function exp(x: Expr, tail?: Expr): Expr {
  const limit = pick(x, { f32: 105, f64: 750 });
  const { k, r, rest } = reduceExp(clamp(x, -limit, limit), tail);
  // Two factors reach the subnormals and overflow, which one exponent field cannot.
  const half = k.binary("shr_u", 1);
  return r
    .add(rest)
    .add(1)
    .mul(powerOfTwo(half, x))
    .mul(powerOfTwo(k.sub(half), x));
}

/** For arguments whose result is a normal number. */
function moderateExp(x: Expr): Expr {
  const { k, r, rest } = reduceExp(x);
  return r.add(rest).add(1).mul(powerOfTwo(k, x));
}

export function expm1(x: Expr): Expr {
  const { ln2 } = formatOf(x);
  const bounded = clamp(x, -40, pick(x, { f32: 89, f64: 710 }));
  const { k, r, rest } = reduceExp(bounded);
  const [whole] = nearestInteger(bounded.mul(Math.LOG2E));
  const lost = bounded.sub(whole.mul(ln2[0])).sub(r).sub(whole.mul(ln2[1]));
  // Halved throughout, since 2^k may overflow when the result does not.
  const scale = powerOfTwo(k.sub(1), x);
  const [sum, error] = twoSum(scale.sub(0.5), scale.mul(r));
  const result = sum.add(error.add(scale.mul(rest.add(lost)))).mul(2);
  return abs(x)
    .lt(2 ** -60)
    .select(x, result);
}

/** A positive x as 2^k (1 + f), with 1 + f between √½ and √2. */
function reduceLog(x: Expr): { k: Expr; f: Expr } {
  const { mantissa, bias } = formatOf(x);
  const subnormal = x.lt(2 ** (1 - bias));
  const bits = subnormal.select(x.mul(2 ** mantissa), x).reinterpret();
  const root = x.like(Math.SQRT1_2).reinterpret();
  const shifted = bits.add(x.like(1).reinterpret().sub(root));
  const fraction = shifted.and((1n << BigInt(mantissa)) - 1n).add(root);
  // Set into the mantissa of a power of two, the exponent field reads as a float.
  const carrier = x.like(2 ** mantissa);
  const exponent = shifted.binary("shr_u", mantissa).or(carrier.reinterpret()).reinterpret();
  const zero = 2 ** mantissa + bias;
  return {
    k: exponent.sub(subnormal.select(x.like(zero + mantissa), zero)),
    f: fraction.reinterpret().sub(1),
  };
}

/** log(x) + tail, by log(1 + f) = 2 atanh(s) with s = f / (2 + f). */
export function log(x: Expr, tail?: Expr): Expr {
  const { ln2 } = formatOf(x);
  const { k, f } = reduceLog(x);
  const s = f.div(f.add(2));
  const z = s.mul(s);
  const terms = series(pick(x, { f32: 4, f64: 10 }), (n) => 2 / (2 * n + 3));
  const halfSquare = f.mul(f).mul(0.5);
  const low = tail ? k.mul(ln2[1]).add(tail) : k.mul(ln2[1]);
  const small = s.mul(halfSquare.add(z.mul(polynomial(z, terms)))).add(low);
  const result = k.mul(ln2[0]).add(f.sub(halfSquare.sub(small)));
  const special = x.eq(0).select(-Infinity, x.lt(0).select(NaN, x));
  return x.gt(0).and(x.lt(Infinity)).select(result, special);
}

export function log1p(x: Expr): Expr {
  const [sum, error] = twoSum(x, x.like(1));
  return abs(x)
    .lt(2 ** -60)
    .select(x, log(sum, error.div(sum)));
}

export function tanh(x: Expr): Expr {
  const a = abs(x).binary("pmin", 20);
  const z = a.mul(a);
  const small = a.add(a.mul(z).mul(polynomial(z, pick(x, TANH))));
  const large = a.like(1).sub(a.like(2).div(moderateExp(a.add(a)).add(1)));
  return withSignOf(a.lt(0.625).select(small, large), x);
}

export function logistic(x: Expr): Expr {
  const small = exp(abs(x).unary("neg"));
  return x.lt(0).select(small, 1).div(small.add(1));
}

export function erf(x: Expr): Expr {
  const a = abs(x).binary("pmin", pick(x, { f32: 4, f64: 6 }));
  const z = a.mul(a);
  const small = a.add(a.mul(polynomial(z, pick(x, ERF))));
  const scaledTail = polynomial(a.sub(2).div(a.add(2)), pick(x, ERFC));
  const large = a.like(1).sub(moderateExp(z.unary("neg")).mul(scaledTail));
  return withSignOf(a.lt(1).select(small, large), x);
}

/** sin(x + turns π/2), in f64. */
function shiftedSine(given: Expr, turns: 0 | 1): Expr {
  const x = widen(given);
  const [whole, k] = nearestInteger(x.mul(2 / Math.PI));
  const [p1, p2, p3, p4] = HALF_PI.map((part) => whole.mul(-part));
  const precise = given.type === "f64";
  const [partial, firstError] = twoSum(x.add(p1), p2);
  const [r, secondError] = twoSum(partial, p3);
  const tail = firstError.add(secondError).add(p4);
  const z = r.mul(r);
  const taylor = (first: number, count: number): Expr =>
    polynomial(
      z,
      series(count, (n) => (-1) ** (n + (first >> 1)) / factorial(2 * n + first)),
    );
  const odd = r.mul(z).mul(taylor(3, precise ? 8 : 4));
  const even = z.mul(z).mul(taylor(4, precise ? 7 : 4));
  const halfSquare = z.mul(0.5);
  const lead = r.like(1).sub(halfSquare);
  const sine = r.add(precise ? odd.add(tail.mul(lead)) : odd);
  const lost = r.like(1).sub(lead).sub(halfSquare);
  const cosine = lead.add(precise ? lost.add(even.sub(r.mul(tail))) : even);
  const quadrant = k.add(turns);
  const magnitude = quadrant.and(1).eq(0).select(sine, cosine).reinterpret();
  const result = magnitude.xor(quadrant.and(2).binary("shl", 62)).reinterpret();
  const name = turns ? "stablehlo.cosine" : "stablehlo.sine";
  const usual = turns ? result : x.eq(0).select(x, result);
  // Past 2^20 the quotient is too long for the parts of π/2.
  return abs(x)
    .gt(2 ** 20)
    .rarely(hostMath(name, x), usual);
}

export const sin = (x: Expr): Expr => narrowTo(x.type, shiftedSine(x, 0));
export const cos = (x: Expr): Expr => narrowTo(x.type, shiftedSine(x, 1));

/** log(x) of a finite positive f64 to about 66 bits. */
function preciseLog(x: Expr): Pair {
  const { ln2 } = FORMATS.f64;
  const { k, f } = reduceLog(x);
  const divisor = f.add(2);
  const divisorError = f.sub(divisor.sub(2));
  const s = f.div(divisor);
  const [back, backError] = twoProduct(s, divisor);
  const sError = f.sub(back).sub(backError).sub(s.mul(divisorError)).div(divisor);
  const [z, zError] = twoProduct(s, s);
  const [cube, cubeError] = twoProduct(z, s);
  const [third, thirdError] = twoProduct(cube, x.like(2 / 3));
  const terms = series(11, (n) => 2 / (2 * n + 5));
  const twoThirdsError = 2 ** -53 / 3;
  const small = thirdError
    .add(cubeError.add(zError.mul(s)).mul(2 / 3))
    .add(cube.mul(twoThirdsError))
    .add(sError.mul(z.mul(z).add(z).add(1)).mul(2))
    .add(k.mul(ln2[1]))
    .add(cube.mul(z).mul(polynomial(z, terms)));
  const [partial, firstError] = twoSum(k.mul(ln2[0]), s.mul(2));
  const [sum, secondError] = twoSum(partial, third);
  return twoSum(sum, firstError.add(secondError).add(small));
}

export function pow(base: Expr, exponent: Expr): Expr {
  if (exponent.value === 1) return base;
  if (exponent.value === 2) return base.mul(base);
  if (exponent.value === -1) return base.like(1).div(base);
  const [x, y] = [widen(base), widen(exponent)];
  const a = abs(x);
  let magnitude: Expr;
  if (base.type === "f32") {
    magnitude = exp(y.mul(log(a)));
  } else {
    // Beyond this the result is 0, 1 or infinite all the same, and the product cannot overflow.
    const bounded = clamp(y, -(2 ** 70), 2 ** 70);
    const [high, low] = preciseLog(a);
    const [product, error] = twoProduct(bounded, high);
    const tail = abs(product)
      .lt(750)
      .select(error.add(bounded.mul(low)), 0);
    const extreme = a.eq(0).select(-Infinity, a).mul(y);
    magnitude = exp(a.gt(0).and(a.lt(Infinity)).select(product, extreme), tail);
  }
  magnitude = a.eq(1).select(1, magnitude);
  const integer = y.unary("trunc").eq(y);
  const odd = integer.and(y.mul(0.5).unary("trunc").compare("ne", y.mul(0.5)));
  const signed = odd.select(withSignOf(magnitude, x), magnitude);
  const undefinedRoot = x.lt(0).and(a.lt(Infinity)).and(integer.not());
  return narrowTo(base.type, y.eq(0).select(1, undefinedRoot.select(NaN, signed)));
}

/** √(a² + b²) without overflow or underflow on the way. */
export function hypot(a: Expr, b: Expr): Expr {
  const [x, y] = [abs(widen(a)), abs(widen(b))];
  const larger = x.binary("pmax", y);
  const scale =
    a.type === "f32"
      ? x.like(1)
      : larger.gt(2 ** 500).select(2 ** -600, larger.lt(2 ** -500).select(x.like(2 ** 600), 1));
  const [u, v] = [x.mul(scale), y.mul(scale)];
  const result = u.mul(u).add(v.mul(v)).unary("sqrt").div(scale);
  return narrowTo(a.type, x.eq(Infinity).or(y.eq(Infinity)).select(Infinity, result));
}
