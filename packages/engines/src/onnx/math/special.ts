import type { Series } from "../../special/chebyshev.ts";
import { ASYMPTOTIC } from "../../special/real.ts";
import {
  BERNOULLI,
  DIGAMMA,
  DIGAMMA_ROOT,
  ERF,
  ERF_INV,
  ERF_INV_TAIL,
  ERFC,
  I1E,
  I1E_TAIL,
  LGAMMA,
} from "../../special/series.ts";
import type { Arithmetic } from "../arithmetic.ts";
import type { Wire } from "../graph.ts";
import { log1p, sin, tan } from "./elementary.ts";

// The methods of ../../special/real.ts, with every branch computed and one chosen.

function chebyshev(g: Arithmetic, { low, high, terms }: Series, x: Wire): Wire {
  const needed =
    x.dtype === "f64"
      ? terms
      : terms.slice(0, terms.findLastIndex((term) => Math.abs(term) > 1e-9) + 1);
  const twice = g.mul(g.sub(x, (low + high) / 2), 4 / (high - low));
  let [next, afterNext] = [g.scalar(x.dtype, needed[needed.length - 1]), g.scalar(x.dtype, 0)];
  for (let k = needed.length - 2; k > 0; k--)
    [next, afterNext] = [g.add(g.mul(twice, next), g.sub(needed[k], afterNext)), next];
  return g.add(g.sub(g.mul(g.mul(twice, 0.5), next), afterNext), needed[0]);
}

const erfNearZero = (g: Arithmetic, x: Wire) => g.mul(x, chebyshev(g, ERF, g.mul(x, x)));

function erfcOfSize(g: Arithmetic, x: Wire): Wire {
  const size = g.min(g.abs(x), 28);
  const head = g.div(g.floor(g.mul(size, 64)), 64);
  const scaled = g.div(
    chebyshev(g, ERFC, g.div(g.sub(size, 4), g.add(size, 4))),
    g.add(g.mul(size, 2), 1),
  );
  const rest = g.exp(g.mul(g.sub(head, size), g.add(head, size)));
  return g.mul(g.mul(scaled, rest), g.exp(g.neg(g.mul(head, head))));
}

export function erf(g: Arithmetic, x: Wire): Wire {
  if (x.dtype !== "f64") return g.apply("Erf", x);
  return g.where(
    g.le(1, g.abs(x)),
    g.signed(g.sub(1, erfcOfSize(g, x)), g.lt(x, 0)),
    erfNearZero(g, x),
  );
}

export function erfc(g: Arithmetic, x: Wire): Wire {
  const far = erfcOfSize(g, x);
  return g.where(
    g.lt(g.abs(x), 0.5),
    g.sub(1, erfNearZero(g, x)),
    g.where(g.lt(x, 0), g.sub(2, far), far),
  );
}

export function erfInv(g: Arithmetic, x: Wire): Wire {
  const w = g.neg(g.log(g.mul(g.sub(1, x), g.add(x, 1))));
  const factor = g.where(
    g.lt(w, ERF_INV.high),
    chebyshev(g, ERF_INV, w),
    chebyshev(g, ERF_INV_TAIL, g.sqrt(w)),
  );
  return g.mul(x, g.where(g.eq(g.abs(x), 1), Infinity, factor));
}

const tailTerms = (term: (bernoulli: number, j: number) => number) =>
  BERNOULLI.slice(0, ASYMPTOTIC.terms).map((bernoulli, i) => term(bernoulli, i + 1));

/** Steps `x` down by ones to `top` or less, and folds each value that it takes into `total`. */
function descend(
  g: Arithmetic,
  x: Wire,
  top: number,
  total: Wire,
  fold: (total: Wire, x: Wire) => Wire,
): [Wire, Wire] {
  for (let step = top; step < ASYMPTOTIC.from; step++) {
    const isAbove = g.lt(top, x);
    x = g.where(isAbove, g.sub(x, 1), x);
    total = g.where(isAbove, fold(total, x), total);
  }
  return [x, total];
}

function lgammaOfPositive(g: Arithmetic, x: Wire): Wire {
  const isSmall = g.lt(x, 1);
  const [y, product] = descend(g, x, 3, g.scalar(x.dtype, 1), g.mul);
  const zeros = g.mul(g.sub(y, 1), g.where(isSmall, y, g.sub(y, 2)));
  const middle = g.mul(zeros, chebyshev(g, LGAMMA, g.where(isSmall, g.add(y, 1), y)));
  const near = g.add(middle, g.where(isSmall, g.neg(g.log(x)), g.log(product)));
  const tail = g.polynomial(
    tailTerms((b, j) => b / (2 * j * (2 * j - 1))),
    g.div(1, g.mul(x, x)),
  );
  const far = g.add(
    g.mul(g.sub(x, 0.5), g.sub(g.log(x), 1)),
    g.add(g.div(tail, x), 0.5 * Math.log(2 * Math.PI) - 0.5),
  );
  return g.where(g.lt(x, ASYMPTOTIC.from), near, far);
}

export function lgamma(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const direct = lgammaOfPositive(g, size);
  const sine = sin(g, g.mul(g.abs(g.sub(x, g.round(x))), Math.PI));
  const reflected = g.sub(g.sub(g.sub(Math.log(Math.PI), g.log(sine)), g.log(size)), direct);
  const isPole = g.or(g.isInf(x), g.and(g.lt(x, 0), g.eq(sine, 0)));
  return g.where(isPole, Infinity, g.where(g.lt(x, 0), reflected, direct));
}

export function digamma(g: Arithmetic, given: Wire): Wire {
  const isReflected = g.le(given, 0);
  const x = g.where(isReflected, g.sub(1, given), given);
  const isSmall = g.lt(x, 1);
  const [start, first] = [g.where(isSmall, g.add(x, 1), x), g.where(isSmall, g.div(-1, x), 0)];
  const [y, sum] = descend(g, start, 2, first, (total, now) => g.add(total, g.div(1, now)));
  const root = x.dtype === "f64" ? DIGAMMA_ROOT[0] : Math.fround(DIGAMMA_ROOT[0]);
  const offset = g.sub(g.sub(y, root), DIGAMMA_ROOT[0] - root + DIGAMMA_ROOT[1]);
  const near = g.add(g.mul(offset, chebyshev(g, DIGAMMA, y)), sum);
  const inverse = g.div(1, g.mul(x, x));
  const tail = g.mul(
    inverse,
    g.polynomial(
      tailTerms((b, j) => b / (2 * j)),
      inverse,
    ),
  );
  const direct = g.where(
    g.lt(x, ASYMPTOTIC.from),
    near,
    g.sub(g.sub(g.log(x), g.div(0.5, x)), tail),
  );
  const fraction = g.sub(given, g.round(given));
  const reflected = g.sub(direct, g.div(Math.PI, tan(g, g.mul(fraction, Math.PI))));
  return g.where(isReflected, g.where(g.eq(fraction, 0), NaN, reflected), direct);
}

/** Terms that are summed before Euler and Maclaurin's formula takes over. */
const ZETA_TERMS = 16;

/** zeta(s, q) times q^s. */
function scaledZeta(g: Arithmetic, s: Wire, q: Wire): Wire {
  const term = (k: number) => g.exp(g.neg(g.mul(s, log1p(g, g.div(k, q)))));
  let sum = g.scalar(s.dtype, 1);
  for (let k = 1; k < ZETA_TERMS; k++) sum = g.add(sum, term(k));
  const a = g.add(q, ZETA_TERMS);
  let [tail, factor] = [g.add(g.div(a, g.sub(s, 1)), 0.5), g.div(s, g.mul(a, 2))];
  BERNOULLI.forEach((bernoulli, i) => {
    const j = i + 1;
    tail = g.add(tail, g.mul(factor, bernoulli));
    const growth = g.mul(g.div(g.add(s, 2 * j - 1), a), g.div(g.add(s, 2 * j), a));
    factor = g.mul(factor, g.div(growth, (2 * j + 1) * (2 * j + 2)));
  });
  const last = term(ZETA_TERMS);
  return g.add(sum, g.where(g.eq(last, 0), 0, g.mul(last, tail)));
}

function zetaOfPositive(g: Arithmetic, s: Wire, q: Wire): Wire {
  const half = g.apply("Pow", q, g.mul(s, -0.5));
  return g.where(g.eq(q, Infinity), 0, g.mul(g.mul(half, scaledZeta(g, s, q)), half));
}

const isWhole = (g: Arithmetic, x: Wire) => g.eq(g.sub(x, g.floor(x)), 0);

export function zeta(g: Arithmetic, s: Wire, q: Wire): Wire {
  const isPositive = g.lt(0, q);
  const fraction = g.sub(q, g.floor(q));
  const direct = zetaOfPositive(g, s, g.where(isPositive, q, fraction));
  const backwards = g.sub(
    zetaOfPositive(g, s, g.sub(g.apply("Ceil", q), q)),
    zetaOfPositive(g, s, g.sub(1, q)),
  );
  const isEven = isWhole(g, g.mul(s, 0.5));
  const atPole = g.where(isEven, g.scalar(s.dtype, Infinity), NaN);
  const negative = g.where(
    g.eq(q, g.floor(q)),
    atPole,
    g.add(direct, g.signed(backwards, g.not(isEven))),
  );
  const value = g.where(isPositive, direct, g.where(isWhole(g, s), negative, NaN));
  return g.where(g.eq(s, 1), Infinity, g.where(g.lt(1, s), value, NaN));
}

export function polygamma(g: Arithmetic, n: Wire, x: Wire): Wire {
  const order = g.add(n, 1);
  const [sum, logFactorial] = [zeta(g, order, x), lgammaOfPositive(g, order)];
  const plain = g.where(g.eq(sum, 0), 0, g.mul(g.exp(logFactorial), sum));
  // Where either factor is out of range, their logarithms meet first.
  const power = g.exp(g.sub(logFactorial, g.mul(n, g.log(x))));
  const isExtreme = g.and(
    g.and(g.lt(0, x), g.lt(x, Infinity)),
    g.or(g.lt(170, n), g.lt(sum, 1e-300)),
  );
  const size = g.where(isExtreme, g.mul(power, g.div(scaledZeta(g, order, x), x)), plain);
  const value = g.signed(size, isWhole(g, g.mul(n, 0.5)));
  const isUndefined = g.or(g.lt(n, 0), g.not(isWhole(g, n)));
  return g.where(g.eq(n, 0), digamma(g, x), g.where(isUndefined, NaN, value));
}

export function besselI1e(g: Arithmetic, x: Wire): Wire {
  const size = g.abs(x);
  const far = g.div(chebyshev(g, I1E_TAIL, g.div(I1E.high, size)), g.sqrt(size));
  const near = g.div(g.mul(x, chebyshev(g, I1E, size)), g.add(size, 1));
  return g.select(g.lt(I1E.high, size), g.signed(far, g.lt(x, 0)), near);
}
