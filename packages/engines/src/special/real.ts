import { chebyshev } from "./chebyshev.ts";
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
} from "./series.ts";

// At poles and outside their domains these give what XLA gives.

export function erf(x: number): number {
  const size = Math.abs(x);
  return size < 1 ? x * chebyshev(ERF, x * x) : Math.sign(x) * (1 - erfc(size));
}

export function erfc(x: number): number {
  if (Math.abs(x) < 0.5) return 1 - erf(x);
  if (x < 0) return 2 - erfc(-x);
  if (x > 28) return 0;
  // The square of `head` is exact; rounding x^2 would cost up to 9 bits of its exponential.
  const head = Math.fround(x);
  const scaled = chebyshev(ERFC, (x - 4) / (x + 4)) / (1 + 2 * x);
  return scaled * Math.exp((head - x) * (head + x)) * Math.exp(-head * head);
}

/** Giles's change of variable makes the function nearly polynomial. */
export function erfInv(x: number): number {
  if (Math.abs(x) === 1) return x * Infinity;
  const w = -Math.log((1 - x) * (1 + x));
  return x * (w < ERF_INV.high ? chebyshev(ERF_INV, w) : chebyshev(ERF_INV_TAIL, Math.sqrt(w)));
}

/** From here on the asymptotic series of lgamma and digamma reach full precision. */
export const ASYMPTOTIC = { from: 10, terms: 8 } as const;

export function lgamma(x: number): number {
  if (Math.abs(x) === Infinity) return Infinity;
  if (x <= -0.5) {
    const sine = Math.sin(Math.PI * Math.abs(x - Math.round(x)));
    return Math.log(Math.PI / (sine * -x)) - lgamma(-x);
  }
  if (x < 0) return (x + 1) * x * chebyshev(LGAMMA, x + 2) - Math.log1p(x) - Math.log(-x);
  if (x < 1) return x * (x - 1) * chebyshev(LGAMMA, x + 1) - Math.log(x);
  if (x < ASYMPTOTIC.from) {
    let product = 1;
    while (x > 3) product *= --x;
    return (x - 1) * (x - 2) * chebyshev(LGAMMA, x) + Math.log(product);
  }
  let tail = 0;
  for (let j = ASYMPTOTIC.terms; j > 0; j--) {
    tail = tail / (x * x) + BERNOULLI[j - 1] / (2 * j * (2 * j - 1));
  }
  return (x - 0.5) * (Math.log(x) - 1) + (0.5 * Math.log(2 * Math.PI) - 0.5 + tail / x);
}

export function digamma(x: number): number {
  if (x <= 0) {
    const fraction = x - Math.round(x);
    return fraction === 0 ? NaN : digamma(1 - x) - Math.PI / Math.tan(Math.PI * fraction);
  }
  if (x < 1) return digamma(x + 1) - 1 / x;
  if (x < ASYMPTOTIC.from) {
    let sum = 0;
    while (x > 2) sum += 1 / --x;
    return (x - DIGAMMA_ROOT[0] - DIGAMMA_ROOT[1]) * chebyshev(DIGAMMA, x) + sum;
  }
  let tail = 0;
  for (let j = ASYMPTOTIC.terms; j > 0; j--) tail = (tail + BERNOULLI[j - 1] / (2 * j)) / (x * x);
  return Math.log(x) - 0.5 / x - tail;
}

/** q^s zeta(s, q) for q > 0, by Euler-Maclaurin summation. The scaling keeps it in range. */
function scaledZeta(s: number, q: number): number {
  let sum = 0;
  let term = 1;
  let k = 0;
  while (q + k < s + 15) {
    sum += term;
    term = Math.exp(-s * Math.log1p(++k / q));
    if (!(term * (1 + (q + k) / (s - 1)) > sum * 1e-18)) return sum;
  }
  const a = q + k;
  let tail = 0;
  let factor = s / (2 * a);
  for (let j = 1; j <= BERNOULLI.length; j++) {
    tail += BERNOULLI[j - 1] * factor;
    factor *= (((s + 2 * j - 1) / a) * ((s + 2 * j) / a)) / ((2 * j + 1) * (2 * j + 2));
  }
  return sum + term * (a / (s - 1) + 0.5 + tail);
}

/** Hurwitz's: the sum of (q + k)^-s over k >= 0. */
export function zeta(s: number, q: number): number {
  if (s === 1) return Infinity;
  if (!(s > 1) || Number.isNaN(q)) return NaN;
  if (q === Infinity) return 0;
  if (q === 1) return scaledZeta(s, q);
  // Half the power at a time, since q^-s alone may underflow where the product does not.
  if (q > 0) return q ** (-s / 2) * scaledZeta(s, q) * q ** (-s / 2);
  if (!Number.isInteger(s)) return NaN;
  if (q === Math.floor(q)) return s % 2 === 0 ? Infinity : NaN;
  // The terms with a negative base are those of another zeta, backwards.
  const negative = zeta(s, Math.ceil(q) - q) - zeta(s, 1 - q);
  return zeta(s, q - Math.floor(q)) + (s % 2 === 0 ? negative : -negative);
}

export function polygamma(n: number, x: number): number {
  if (n === 0) return digamma(x);
  if (n < 0 || !Number.isInteger(n)) return NaN;
  const sign = n % 2 === 1 ? 1 : -1;
  const sum = zeta(n + 1, x);
  if (x > 0 && x < Infinity && (n > 170 || sum < 1e-300)) {
    return sign * Math.exp(lgamma(n + 1) - n * Math.log(x)) * (scaledZeta(n + 1, x) / x);
  }
  let factorial = 1;
  for (let i = 2; i <= Math.min(n, 171); i++) factorial *= i;
  return sign * (sum === 0 ? 0 : factorial * sum);
}

export function besselI1e(x: number): number {
  const size = Math.abs(x);
  if (size <= I1E.high) return (x * chebyshev(I1E, size)) / (1 + size);
  return (Math.sign(x) * chebyshev(I1E_TAIL, I1E.high / size)) / Math.sqrt(size);
}
