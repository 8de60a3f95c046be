// Each function writes (real, imaginary) to out[at] and out[at + 1], so that none allocates.
// Branch cuts and signed zeros follow C99; the inverse functions use Kahan's formulas (1987).

export type ComplexOut = Float64Array | Float32Array;
export type ComplexUnary = (re: number, im: number, out: ComplexOut, at: number) => void;
export type ComplexBinary = (
  re: number,
  im: number,
  otherRe: number,
  otherIm: number,
  out: ComplexOut,
  at: number,
) => void;

/** Intermediate results, kept in f64 whatever `out` holds. Read before the next call. */
const held = new Float64Array(4);

/** Squares of numbers between this and its reciprocal neither overflow nor lose bits. */
const SAFE = 2 ** 500;
/** Below the logarithm of the largest double. */
const EXP_LIMIT = 709;

function put(re: number, im: number, out: ComplexOut, at: number): void {
  out[at] = re;
  out[at + 1] = im;
}

function withSignOf(size: number, sign: number): number {
  return sign < 0 || Object.is(sign, -0) ? -size : size;
}

/** A power of two that brings `size` into the safe range. */
function rescaling(size: number): number {
  if (size > SAFE) return 2 ** -600;
  return size < 1 / SAFE ? 2 ** 600 : 1;
}

function larger(re: number, im: number): number {
  return Math.max(Math.abs(re), Math.abs(im));
}

export function abs(re: number, im: number): number {
  if (Math.abs(re) === Infinity || Math.abs(im) === Infinity) return Infinity;
  const scale = rescaling(larger(re, im));
  return Math.sqrt(re * scale * (re * scale) + im * scale * (im * scale)) / scale;
}

export const sign: ComplexUnary = (re, im, out, at) => {
  if (re === 0 && im === 0) return put(re, im, out, at);
  const scale = rescaling(larger(re, im));
  const size = Number.isNaN(scale * larger(re, im)) ? NaN : abs(re * scale, im * scale);
  put((re * scale) / size, (im * scale) / size, out, at);
};

/** Smith's method, with Baudin and Smith's guards against overflow and underflow. */
export const divide: ComplexBinary = (a, b, c, d, out, at) => {
  if (c === 0 && d === 0) return put(a / c, b / c, out, at);
  const endless = Math.abs(c) === Infinity || Math.abs(d) === Infinity;
  if (endless && larger(a, b) < Infinity) return put(0, 0, out, at);
  if (Math.abs(d) > Math.abs(c)) return divide(b, -a, d, -c, out, at);
  const top = edgeScaling(larger(a, b));
  const bottom = edgeScaling(Math.abs(c));
  a *= top;
  b *= top;
  c *= bottom;
  d *= bottom;
  const ratio = d / c;
  const divisor = c + d * ratio;
  const re = d === 0 ? a : a + (ratio === 0 ? d * (b / c) : b * ratio);
  const im = d === 0 ? b : b - (ratio === 0 ? d * (a / c) : a * ratio);
  put((re / divisor) * (bottom / top), (im / divisor) * (bottom / top), out, at);
};

function edgeScaling(size: number): number {
  if (size > 2 ** 1022) return 0.5;
  return size < 2 ** -968 ? 2 ** 106 : 1;
}

export const sqrt: ComplexUnary = (re, im, out, at) => {
  if (Math.abs(im) === Infinity) return put(Infinity, im, out, at);
  if (re === 0 && im === 0) return put(0, im, out, at);
  const scale = rescaling(larger(re, im));
  const root =
    Math.sqrt((Math.abs(re * scale) + abs(re * scale, im * scale)) / 2) / Math.sqrt(scale);
  if (re >= 0) put(root, im / (2 * root), out, at);
  else put(Math.abs(im) / (2 * root), withSignOf(root, im), out, at);
};

export const rsqrt: ComplexUnary = (re, im, out, at) => {
  if (re === 0 && im === 0) return put(Infinity, NaN, out, at);
  sqrt(re, im, held, 0);
  divide(1, 0, held[0], held[1], out, at);
};

export const cbrt: ComplexUnary = (re, im, out, at) => {
  const scale = rescaling(larger(re, im));
  const size = Math.cbrt(abs(re * scale, im * scale)) / Math.cbrt(scale);
  const angle = Math.atan2(im, re) / 3;
  put(size * Math.cos(angle), angle === 0 ? angle : size * Math.sin(angle), out, at);
};

/** factor * exp(x), where exp(x) alone may overflow. */
function timesExp(factor: number, x: number): number {
  if (factor === 0) return factor;
  return x > EXP_LIMIT ? factor * Math.exp(x / 2) * Math.exp(x / 2) : factor * Math.exp(x);
}

export const exp: ComplexUnary = (re, im, out, at) => {
  if (re === -Infinity && !Number.isFinite(im)) return put(0, 0, out, at);
  if (re === Infinity && !Number.isFinite(im)) return put(Infinity, NaN, out, at);
  put(timesExp(Math.cos(im), re), timesExp(Math.sin(im), re), out, at);
};

export const expm1: ComplexUnary = (re, im, out, at) => {
  if (Math.abs(re) < 1) {
    const half = Math.sin(im / 2);
    return put(
      Math.expm1(re) * Math.cos(im) - 2 * half * half,
      timesExp(Math.sin(im), re),
      out,
      at,
    );
  }
  exp(re, im, held, 0);
  put(held[0] - 1, held[1], out, at);
};

/** What rounding x * x loses (Dekker). */
function squareError(x: number): number {
  const spread = x * (2 ** 27 + 1);
  const head = spread - (spread - x);
  const tail = x - head;
  return head * head - x * x + 2 * head * tail + tail * tail;
}

/** What rounding a + b loses (Knuth). */
function sumError(a: number, b: number): number {
  const part = a + b - a;
  return a - (a + b - part) + (b - part);
}

/** offset + x^2 + y^2 in twice the precision, since the terms cancel near the unit circle. */
function offsetNorm(offset: number, x: number, y: number): number {
  const first = offset + x * x;
  const lost = sumError(offset, x * x) + sumError(first, y * y) + squareError(x) + squareError(y);
  return first + y * y + lost;
}

function logAbs(re: number, im: number): number {
  const scale = rescaling(larger(re, im));
  const size = abs(re * scale, im * scale);
  if (size > 0.7 && size < 1.4) return Math.log1p(offsetNorm(-1, re, im)) / 2;
  return Math.log(size) - Math.log(scale);
}

export const log: ComplexUnary = (re, im, out, at) => {
  put(logAbs(re, im), Math.atan2(im, re), out, at);
};

export const log1p: ComplexUnary = (re, im, out, at) => {
  const size = abs(1 + re, im);
  const near = size > 0.7 && size < 1.4;
  const real = near ? Math.log1p(offsetNorm(2 * re, re, im)) / 2 : logAbs(1 + re, im);
  put(real, Math.atan2(im, 1 + re), out, at);
};

export const pow: ComplexBinary = (a, b, c, d, out, at) => {
  if ((c === 0 && d === 0) || (a === 1 && b === 0)) return put(1, 0, out, at);
  if (a === 0 && b === 0) return c > 0 ? put(0, 0, out, at) : put(NaN, NaN, out, at);
  if (b === 0 && d === 0 && a > 0) return put(a ** c, 0, out, at);
  const logSize = logAbs(a, b);
  if (d === 0 && Number.isInteger(c) && Math.abs(c) <= 64 && Math.abs(c * logSize) < 300) {
    // By squaring, so that i^2 is exactly -1.
    let re = 1;
    let im = 0;
    for (let bits = Math.abs(c); bits > 0; bits >>= 1) {
      if (bits & 1) {
        const next = re * a - im * b;
        im = re * b + im * a;
        re = next;
      }
      const square = (a - b) * (a + b);
      b = 2 * a * b;
      a = square;
    }
    return c > 0 ? put(re, im, out, at) : divide(1, 0, re, im, out, at);
  }
  const angle = Math.atan2(b, a);
  exp(c * logSize - d * angle, d === 0 ? c * angle : d * logSize + c * angle, out, at);
};

export const sinh: ComplexUnary = (re, im, out, at) => {
  const size = Math.abs(re);
  const real =
    size > EXP_LIMIT
      ? timesExp((Math.sign(re) * Math.cos(im)) / 2, size)
      : Math.sinh(re) * Math.cos(im);
  const imag = size > EXP_LIMIT ? timesExp(Math.sin(im) / 2, size) : Math.cosh(re) * Math.sin(im);
  put(re === 0 && !Number.isFinite(im) ? re : real, im === 0 ? im : imag, out, at);
};

export const cosh: ComplexUnary = (re, im, out, at) => {
  const size = Math.abs(re);
  const real = size > EXP_LIMIT ? timesExp(Math.cos(im) / 2, size) : Math.cosh(re) * Math.cos(im);
  const imag =
    size > EXP_LIMIT
      ? timesExp((Math.sign(re) * Math.sin(im)) / 2, size)
      : Math.sinh(re) * Math.sin(im);
  put(real, (re === 0 || im === 0) && Number.isNaN(imag) ? 0 : imag, out, at);
};

export const tanh: ComplexUnary = (re, im, out, at) => {
  if (im === 0) return put(Math.tanh(re), im, out, at);
  if (Math.abs(re) === Infinity && !Number.isFinite(im)) return put(Math.sign(re), 0, out, at);
  if (Math.abs(re) > 22) {
    const imag = 4 * Math.sin(im) * Math.cos(im) * Math.exp(-2 * Math.abs(re));
    return put(Number.isFinite(im) ? Math.sign(re) : NaN, imag, out, at);
  }
  const t = Math.tan(im);
  const s = Math.sinh(re);
  const divisor = 1 + (1 + t * t) * s * s;
  put(((1 + t * t) * Math.sqrt(1 + s * s) * s) / divisor, t / divisor, out, at);
};

/** -i f(i z): a circular function from its hyperbolic one, or the reverse. */
function rotated(f: ComplexUnary): ComplexUnary {
  return (re, im, out, at) => {
    f(-im, re, out, at);
    put(out[at + 1], -out[at], out, at);
  };
}

export const sin = rotated(sinh);
export const tan = rotated(tanh);
export const cos: ComplexUnary = (re, im, out, at) => cosh(-im, re, out, at);

export const logistic: ComplexUnary = (re, im, out, at) => {
  // The exponential that cannot overflow.
  exp(-Math.abs(re), re < 0 ? im : -im, held, 0);
  if (re < 0) divide(held[0], held[1], 1 + held[0], held[1], out, at);
  else divide(1, 0, 1 + held[0], held[1], out, at);
};

/** -i log((x + i y) / sqrt(x^2 + y^2)), for y = a + i b and x = c + i d. */
export const atan2: ComplexBinary = (a, b, c, d, out, at) => {
  if (b === 0 && d === 0) return put(Math.atan2(a, c), 0, out, at);
  const scale = rescaling(Math.max(larger(a, b), larger(c, d)));
  // x^2 + y^2 = (x + i y)(x - i y), which does not cancel.
  const plusRe = c * scale - b * scale;
  const plusIm = d * scale + a * scale;
  const minusRe = c * scale + b * scale;
  const minusIm = d * scale - a * scale;
  sqrt(plusRe * minusRe - plusIm * minusIm, plusRe * minusIm + plusIm * minusRe, held, 0);
  divide(plusRe, plusIm, held[0], held[1], held, 0);
  put(Math.atan2(held[1], held[0]), -logAbs(held[0], held[1]), out, at);
};

function isFar(re: number, im: number): boolean {
  return Math.abs(re) > SAFE || Math.abs(im) > SAFE;
}

export const asin: ComplexUnary = (re, im, out, at) => {
  if (isFar(re, im)) {
    return put(Math.atan2(re, Math.abs(im)), withSignOf(logAbs(re, im) + Math.LN2, im), out, at);
  }
  sqrt(1 - re, -im, held, 0);
  sqrt(1 + re, im, held, 2);
  const real = Math.atan2(re, held[0] * held[2] - held[1] * held[3]);
  put(real, Math.asinh(held[0] * held[3] - held[1] * held[2]), out, at);
};

export const acos: ComplexUnary = (re, im, out, at) => {
  if (isFar(re, im)) {
    return put(Math.atan2(Math.abs(im), re), withSignOf(logAbs(re, im) + Math.LN2, -im), out, at);
  }
  sqrt(1 - re, -im, held, 0);
  sqrt(1 + re, im, held, 2);
  const imag = Math.asinh(held[2] * held[1] - held[3] * held[0]);
  // The cosine of the angle is exact, so only the sine carries the square roots' rounding.
  put(Math.atan2(held[0] * held[2] - held[1] * held[3], re), imag, out, at);
};

export const acosh: ComplexUnary = (re, im, out, at) => {
  acos(re, im, out, at);
  put(Math.abs(out[at + 1]), withSignOf(out[at], im), out, at);
};

export const atanh: ComplexUnary = (re, im, out, at) => {
  if (isFar(re, im)) {
    divide(1, 0, re, im, held, 0);
    return put(
      withSignOf(Math.abs(held[0]), re),
      Number.isNaN(im) ? NaN : withSignOf(Math.PI / 2, im),
      out,
      at,
    );
  }
  const x = Math.abs(re);
  const real =
    x === 1 && Math.abs(im) < 1 / SAFE
      ? (Math.LN2 - Math.log(Math.abs(im))) / 2
      : Math.log1p((4 * x) / ((1 - x) * (1 - x) + im * im)) / 4;
  put(withSignOf(real, re), Math.atan2(2 * im, (1 - x) * (1 + x) - im * im) / 2, out, at);
};

export const asinh = rotated(asin);
export const atan = rotated(atanh);
