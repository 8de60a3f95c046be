// Exponentials, logarithms and powers.
import type { Expr } from "./expr.ts";
import {
  abs,
  byType,
  clamp,
  formatOf,
  FORMATS,
  hostMath,
  inDoubles,
  narrowTo,
  nearestInteger,
  type Pair,
  polynomial,
  twoProduct,
  twoSum,
  widen,
  withSignOf,
} from "./math.ts";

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

/** (2 atanh(s) / s - 2) / s² in s², on |s| ≤ 3 - √8. */
const LOG = {
  f32: [0.6666668505722507, 0.3998877334331246, 0.2958027715380554],
  f64: [
    0.666666666666667, 0.3999999999989931, 0.2857142862606338, 0.22222211120449298,
    0.1818289017031397, 0.15331686868638428, 0.14616878919029822,
  ],
};

/** The power of two whose exponent field is in the low bits of `field`. */
function powerOfTwo(field: Expr, like: Expr): Expr {
  return field.binary("shl", formatOf(like).mantissa).reinterpret();
}

/** e^(x + tail) = 2^whole (1 + r + r² q), with |r| ≤ ln(2) / 2. `field` is `whole + offset`. */
function reduceExp(x: Expr, offset: number, tail?: Expr) {
  const { ln2 } = formatOf(x);
  const [whole, field] = nearestInteger(x, Math.LOG2E, offset);
  const high = whole.fma(-ln2[0], x);
  const r = tail ? high.add(whole.fma(-ln2[1], tail)) : whole.fma(-ln2[1], high);
  const q = polynomial(r, byType(x, EXP));
  return { whole, field, high, r, q, fraction: r.mul(r).fma(q, r).add(1) };
}

export function exp(x: Expr, tail?: Expr): Expr {
  const limit = byType(x, { f32: 105, f64: 750 });
  const { field, fraction } = reduceExp(clamp(x, -limit, limit), 2 * formatOf(x).bias, tail);
  // Two factors reach the subnormals and overflow, which one exponent field cannot.
  const half = field.binary("shr_u", 1);
  return fraction.mul(powerOfTwo(half, x)).mul(powerOfTwo(field.sub(half), x));
}

/** For arguments whose result is a normal number. */
export function moderateExp(x: Expr): Expr {
  const { field, fraction } = reduceExp(x, formatOf(x).bias);
  return fraction.mul(powerOfTwo(field, x));
}

export function expm1(x: Expr): Expr {
  const { ln2, bias } = formatOf(x);
  // Halved throughout, since 2^whole may overflow when the result does not.
  const bounded = clamp(x, -40, byType(x, { f32: 89, f64: 710 }));
  const { whole, field, high, r, q } = reduceExp(bounded, bias - 1);
  const lost = whole.fma(-ln2[1], high.sub(r));
  const scale = powerOfTwo(field, x);
  // The first term is zero or the larger, so the sum's error takes two steps.
  const [first, second] = [scale.sub(0.5), scale.mul(r)];
  const sum = first.add(second);
  const half = sum.add(scale.fma(r.mul(r).fma(q, lost), first.sub(sum).add(second)));
  return abs(x)
    .lt(2 ** -60)
    .select(x, half.add(half));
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
  const halfSquare = f.mul(f).mul(0.5);
  const low = tail ? k.fma(ln2[1], tail) : k.mul(ln2[1]);
  const small = s.fma(z.fma(polynomial(z, byType(x, LOG)), halfSquare), low);
  const result = k.fma(ln2[0], f.sub(halfSquare.sub(small)));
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
  const small = a.mul(z).fma(polynomial(z, byType(x, TANH)), a);
  const large = a.like(1).sub(a.like(2).div(moderateExp(a.add(a)).add(1)));
  return withSignOf(a.lt(0.625).select(small, large), x);
}

export function logistic(x: Expr): Expr {
  const small = exp(abs(x).neg());
  return x.lt(0).select(small, 1).div(small.add(1));
}

/** Past this e^x nears overflow. */
const MAX_EXPONENT = 700;

export const sinh = inDoubles((x) => {
  const t = expm1(abs(x));
  const usual = withSignOf(t.add(t.div(t.add(1))).mul(0.5), x);
  return abs(x).gt(MAX_EXPONENT).rarely(hostMath("chlo.sinh", x), usual);
});

export const cosh = inDoubles((x) => {
  const e = moderateExp(abs(x));
  return abs(x)
    .gt(MAX_EXPONENT)
    .rarely(hostMath("chlo.cosh", x), e.fma(0.5, e.like(0.5).div(e)));
});

export const asinh = inDoubles((x) => {
  const [a, square] = [abs(x), x.mul(x)];
  const usual = withSignOf(log1p(a.add(square.div(square.add(1).unary("sqrt").add(1)))), x);
  return a.gt(2 ** 500).rarely(hostMath("chlo.asinh", x), usual);
});

export const acosh = inDoubles((x) => {
  const t = x.sub(1);
  const usual = t.lt(0).select(NaN, log1p(t.add(t.fma(t, t.add(t)).unary("sqrt"))));
  return x.gt(2 ** 500).rarely(hostMath("chlo.acosh", x), usual);
});

export const atanh = inDoubles((x) => {
  const a = abs(x);
  const twice = a.add(a);
  const ratio = twice.add(twice.mul(a).div(a.like(1).sub(a)));
  return a.gt(1).select(NaN, withSignOf(log1p(ratio).mul(0.5), x));
});

/** A root good to f32's precision at the least, and one step of Newton's method. */
export const cbrt = inDoubles((x) => {
  const a = abs(x);
  const rough = moderateExp(log(a).mul(1 / 3));
  const root = rough.sub(a.div(rough.mul(rough))).fma(-1 / 3, rough);
  return a.gt(0).and(a.lt(Infinity)).select(withSignOf(root, x), x);
});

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
  const terms = Array.from({ length: 11 }, (_, n) => 2 / (2 * n + 5));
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
  if (exponent.value === 3) return base.mul(base).mul(base);
  if (exponent.value === -1) return base.like(1).div(base);
  if (exponent.value === 0.5 || exponent.value === -0.5 || exponent.value === 1.5) {
    // Unlike a square root, a power takes -0 and -∞ as positive.
    const x = base.eq(-Infinity).select(Infinity, base.add(0));
    const root = x.unary("sqrt");
    return exponent.value === 0.5 ? root : exponent.value < 0 ? x.like(1).div(root) : x.mul(root);
  }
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
