// Error, gamma and Bessel functions. All but erf follow special/real.ts, with selects for its branches.
import type { Series } from "../../special/chebyshev.ts";
import { ASYMPTOTIC } from "../../special/real.ts";
import * as series from "../../special/series.ts";
import { exp, log, moderateExp } from "./exponential.ts";
import type { Expr } from "./expr.ts";
import { abs, byType, hostMath, inDoubles, polynomial, twoProduct, withSignOf } from "./math.ts";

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

export function erf(x: Expr): Expr {
  const a = abs(x).binary("pmin", byType(x, { f32: 4, f64: 6 }));
  const z = a.mul(a);
  const small = a.fma(polynomial(z, byType(x, ERF)), a);
  const scaledTail = polynomial(a.sub(2).div(a.add(2)), byType(x, ERFC));
  const large = moderateExp(z.neg()).neg().fma(scaledTail, 1);
  return withSignOf(a.lt(1).select(small, large), x);
}

/** In powers, which takes half the steps of Clenshaw's recurrence. These series fall off fast enough. */
function chebyshev({ low, high, terms }: Series, x: Expr): Expr {
  const powers = terms.map(() => 0);
  let [before, current] = [[0, 1], [1]];
  for (const term of terms) {
    current.forEach((factor, k) => (powers[k] += term * factor));
    [before, current] = [current, [0, ...current].map((c, k) => 2 * c - (before[k] ?? 0))];
  }
  return polynomial(x.fma(2 / (high - low), (low + high) / (low - high)), powers);
}

export const erfc = inDoubles((x) => {
  const a = abs(x).binary("pmin", 28);
  // Rounding the square would cost up to 9 bits of its exponential.
  const [square, error] = twoProduct(a, a);
  const scaled = chebyshev(series.ERFC, a.sub(4).div(a.add(4))).div(a.fma(2, 1));
  const tail = scaled.mul(exp(square.neg(), error.neg()));
  const central = x.neg().fma(polynomial(square, ERF.f64), x.like(1).sub(x));
  return a.lt(0.5).select(central, x.lt(0).select(x.like(2).sub(tail), tail));
});

export const erfInv = inDoubles((x) => {
  const w = log(x.like(1).sub(x).mul(x.add(1))).neg();
  const far = w.eq(Infinity).select(w, chebyshev(series.ERF_INV_TAIL, w.unary("sqrt")));
  return x.mul(w.gt(series.ERF_INV.high).rarely(far, chebyshev(series.ERF_INV, w)));
});

/** Steps x down by ones until it is at most `limit`, and folds `step` over what it passes. */
function descend(
  x: Expr,
  limit: number,
  first: readonly Expr[],
  step: (state: readonly Expr[], y: Expr) => Expr[],
): [Expr, ...Expr[]] {
  let [y, state] = [x, first];
  for (let k = 1; k + limit <= ASYMPTOTIC.from; k++) {
    const goesOn = x.gt(limit + k - 1);
    const next = step(state, x.sub(k));
    y = goesOn.select(x.sub(k), y);
    state = state.map((value, i) => goesOn.select(next[i], value));
  }
  return [y, ...state];
}

/** The sum of B_2j / divisor(2j) x^(2 - 2j). */
function asymptotic(inverse: Expr, divisor: (n: number) => number): Expr {
  const terms = series.BERNOULLI.slice(0, ASYMPTOTIC.terms).map((b, j) => b / divisor(2 * j + 2));
  return polynomial(inverse.mul(inverse), terms);
}

const ifPositive = (name: string, x: Expr, usual: Expr): Expr =>
  x.gt(0).and(x.lt(Infinity)).not().rarely(hostMath(name, x), usual);

export const lgamma = inDoubles((x) => {
  const [isSmall, isModest] = [x.lt(1), x.lt(ASYMPTOTIC.from)];
  const [y, product] = descend(x, 3, [x.like(1)], ([p], factor) => [p.mul(factor)]);
  const logarithm = log(isModest.select(isSmall.select(x, product), x));
  const zeros = y.sub(1).mul(isSmall.select(x, y.sub(2)));
  const fitted = chebyshev(series.LGAMMA, isSmall.select(x.add(1), y));
  const modest = zeros.fma(fitted, isSmall.select(logarithm.neg(), logarithm));
  const inverse = x.like(1).div(x);
  const tail = asymptotic(inverse, (n) => n * (n - 1)).fma(
    inverse,
    0.5 * Math.log(2 * Math.PI) - 0.5,
  );
  return ifPositive(
    "chlo.lgamma",
    x,
    isModest.select(modest, x.sub(0.5).fma(logarithm.sub(1), tail)),
  );
});

export const digamma = inDoubles((x) => {
  const isSmall = x.lt(1);
  // The reciprocals are summed as one fraction, to divide once.
  const first = [isSmall.select(x.like(-1), 0), isSmall.select(x, 1)];
  const [y, top, bottom] = descend(x, 2, first, ([p, q], next) => [p.fma(next, q), q.mul(next)]);
  const at = isSmall.select(x.add(1), y);
  const fromRoot = at.sub(series.DIGAMMA_ROOT[0]).sub(series.DIGAMMA_ROOT[1]);
  const modest = fromRoot.fma(chebyshev(series.DIGAMMA, at), top.div(bottom));
  const inverse = x.like(1).div(x);
  const large = inverse.neg().fma(asymptotic(inverse, (n) => n).fma(inverse, 0.5), log(x));
  return ifPositive("chlo.digamma", x, x.lt(ASYMPTOTIC.from).select(modest, large));
});

export const besselI1e = inDoubles((x) => {
  const a = abs(x);
  const near = a.mul(chebyshev(series.I1E, a)).div(a.add(1));
  const far = chebyshev(series.I1E_TAIL, a.like(series.I1E.high).div(a)).div(a.unary("sqrt"));
  return withSignOf(a.le(series.I1E.high).select(near, far), x);
});
