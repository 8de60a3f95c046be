/** Transforms interleaved complex numbers in place: X[k] = Σ x[j] exp(-2πi jk / n). */
export type Transform = (x: Float64Array) => void;

/** Writes exp(-2πi k / n) at `out[2 * index]`. Folding the angle keeps the axes exact. */
function setRoot(out: Float64Array, index: number, k: number, n: number): void {
  const quadrant = Math.round((4 * k) / n);
  const angle = (Math.PI * (4 * k - quadrant * n)) / (2 * n);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  out[2 * index] = [cos, -sin, -cos, sin][quadrant % 4];
  out[2 * index + 1] = [-sin, -cos, sin, cos][quadrant % 4];
}

function multiply(out: Float64Array, x: Float64Array, y: Float64Array, count: number): void {
  for (let i = 0; i < 2 * count; i += 2) {
    const re = x[i] * y[i] - x[i + 1] * y[i + 1];
    out[i + 1] = x[i] * y[i + 1] + x[i + 1] * y[i];
    out[i] = re;
  }
}

export function conjugate(x: Float64Array): void {
  for (let i = 1; i < x.length; i += 2) x[i] = -x[i];
}

function primeFactors(n: number): number[] {
  const factors: number[] = [];
  for (let p = 2; p * p <= n; p++) for (; n % p === 0; n /= p) factors.push(p);
  return n > 1 ? [...factors, n] : factors;
}

/** Stockham's form of Cooley–Tukey, which needs no reordering. A pass of radix p costs p·n. */
function mixedRadix(n: number, radices: readonly number[]): Transform {
  const roots = new Float64Array(2 * n);
  for (let k = 0; k < n; k++) setRoot(roots, k, k, n);
  const spare = new Float64Array(2 * n);
  return (x) => {
    let from: Float64Array = x;
    let to: Float64Array = spare;
    // `from` holds n / length interleaved transforms, each of `length` points.
    let length = 1;
    for (const radix of radices) {
      const stride = n / (length * radix);
      for (let k = 0; k < length * radix; k++) {
        const source = 2 * (k % length) * radix * stride;
        const target = 2 * k * stride;
        for (let i = 0; i < 2 * stride; i++) to[target + i] = from[source + i];
        for (let r = 1; r < radix; r++) {
          const root = 2 * ((r * k * stride) % n);
          const cos = roots[root];
          const sin = roots[root + 1];
          for (let i = 0, at = source + 2 * r * stride; i < 2 * stride; i += 2, at += 2) {
            to[target + i] += from[at] * cos - from[at + 1] * sin;
            to[target + i + 1] += from[at] * sin + from[at + 1] * cos;
          }
        }
      }
      [from, to] = [to, from];
      length *= radix;
    }
    if (from !== x) x.set(from);
  };
}

/** Bluestein: as jk = (j² + k² - (k - j)²) / 2, any length is a convolution of a power of two. */
function bluestein(n: number): Transform {
  const size = 2 ** Math.ceil(Math.log2(2 * n - 1));
  const transform = mixedRadix(size, primeFactors(size));
  const chirp = new Float64Array(2 * n);
  const filter = new Float64Array(2 * size);
  for (let k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), k++) {
    setRoot(chirp, k, square, 2 * n);
    for (const at of [2 * k, 2 * ((size - k) % size)]) {
      filter[at] = chirp[2 * k] / size;
      filter[at + 1] = -chirp[2 * k + 1] / size;
    }
  }
  transform(filter);
  const padded = new Float64Array(2 * size);
  return (x) => {
    padded.fill(0);
    multiply(padded, x, chirp, n);
    transform(padded);
    multiply(padded, padded, filter, size);
    conjugate(padded);
    transform(padded);
    conjugate(padded);
    multiply(x, padded, chirp, n);
  };
}

/** Past this a direct pass costs more than Bluestein's three longer transforms. */
const MAX_RADIX = 61;

/** O(n log n) for every length. */
export function fourier(n: number): Transform {
  const radices = primeFactors(n);
  return radices.some((radix) => radix > MAX_RADIX) ? bluestein(n) : mixedRadix(n, radices);
}
