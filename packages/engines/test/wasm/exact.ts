// Elementary functions in integer arithmetic, to some 250 bits: the reference for f64.

const BITS = 320n;
const ONE = 1n << BITS;

/** `digits * 2^exponent`. */
export type Exact = readonly [digits: bigint, exponent: number];

const times = (a: bigint, b: bigint) => (a * b) / ONE;
const over = (a: bigint, b: bigint) => (a * ONE) / b;
const exact = (value: bigint, scale = 0): Exact => [value, scale - Number(BITS)];

export function parts(x: number): Exact {
  const [bits] = new BigUint64Array(Float64Array.of(Math.abs(x)).buffer);
  const field = Number(bits >> 52n);
  const digits = (bits & ((1n << 52n) - 1n)) | (field > 0 ? 1n << 52n : 0n);
  return [x < 0 ? -digits : digits, Math.max(field, 1) - 1075];
}

function fixed(x: number): bigint {
  const [digits, exponent] = parts(x);
  return digits << (BITS + BigInt(exponent));
}

/** The sum of `term / divisor(n)`, where `next` makes each term from the one before. */
function series(
  term: bigint,
  next: (term: bigint, n: bigint) => bigint,
  divisor: (n: bigint) => bigint = () => 1n,
) {
  let sum = 0n;
  for (let n = 0n; term !== 0n; term = next(term, ++n)) sum += term / divisor(n);
  return sum;
}

const odd = (n: bigint) => 2n * n + 1n;
const atanh = (x: bigint) => series(x, (term) => times(term, times(x, x)), odd);
const atan = (x: bigint) => series(x, (term) => -times(term, times(x, x)), odd);
const LN2 = 2n * atanh(ONE / 3n);
const PI = 16n * atan(ONE / 5n) - 4n * atan(ONE / 239n);

function exp(x: bigint): Exact {
  const rest = x % LN2;
  return exact(
    series(ONE, (term, n) => times(term, rest) / n),
    Number(x / LN2),
  );
}

function plain([digits, exponent]: Exact): bigint {
  return digits << (BITS + BigInt(exponent));
}

function log([digits, exponent]: Exact): bigint {
  const length = digits.toString(2).length;
  const m = digits << (BITS - BigInt(length));
  return 2n * atanh(over(m - ONE, m + ONE)) + LN2 * BigInt(exponent + length);
}

function sin(x: bigint): Exact {
  const r = x % (2n * PI);
  return exact(series(r, (term, n) => -times(term, times(r, r)) / (2n * n * odd(n))));
}

const ROOT_PI = plain(exp(log(exact(PI)) / 2n));
const growth = (x: number, factor: bigint) => plain(exp(factor * fixed(x)));

export const EXACT: Record<string, (x: number, y: number) => Exact> = {
  exponential: (x) => exp(fixed(x)),
  exponential_minus_one: (x) => exact(growth(x, 1n) - ONE),
  log: (x) => exact(log(parts(x))),
  log_plus_one: (x) => exact(log(exact(fixed(x) + ONE))),
  sine: (x) => sin(fixed(x)),
  cosine: (x) => sin(fixed(x) + PI / 2n),
  tanh: (x) => exact(over(growth(x, 2n) - ONE, growth(x, 2n) + ONE)),
  power: (x, y) => exp(times(log(parts(x)), fixed(y))),
  erf(x) {
    const square = times(fixed(x), fixed(x));
    return exact(over(2n * series(fixed(x), (term, n) => -times(term, square) / n, odd), ROOT_PI));
  },
};

/** How far a finite result is from the true value, in units of its type's last place. */
export function ulpsFrom([digits, exponent]: Exact, actual: number, dtype: "f32" | "f64"): number {
  const [precision, least] = dtype === "f32" ? [24, -149] : [53, -1074];
  const length = (digits < 0n ? -digits : digits).toString(2).length;
  const ulp = Math.max(length + exponent - precision, least);
  const [own, scale] = parts(actual);
  const difference = (own << BigInt(scale - ulp + 20)) - (digits << BigInt(exponent - ulp + 20));
  return Math.abs(Number(difference)) / 2 ** 20;
}
