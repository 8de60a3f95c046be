// Short discrete Fourier transforms as straight-line code.
import { type Element, range } from "../graph/node.ts";

export function smallestFactor(n: number): number {
  for (let p = 2; p * p <= n; p++) if (n % p === 0) return p;
  return n;
}

/** e^(2πi k/n), exact on the axes and as accurate all round as in the first octant. */
export function rootOfUnity(k: number, n: number): [number, number] {
  const turn = ((k % n) + n) % n;
  const quarters = Math.round((4 * turn) / n);
  const angle = ((Math.PI / 2) * (4 * turn - quarters * n)) / n;
  const [c, s] = [Math.cos(angle), Math.sin(angle)];
  return (
    [
      [c, s],
      [-s, c],
      [-c, -s],
      [s, -c],
    ] satisfies [number, number][]
  )[quarters % 4];
}

const add = (x: Element, y: Element): Element => x.map((part, i) => part.add(y[i]));
const sub = (x: Element, y: Element): Element => x.map((part, i) => part.sub(y[i]));
const scale = (x: Element, factor: number): Element => x.map((part) => part.mul(factor));

/** x + iy and x - iy. */
function crossed([a, b]: Element, [c, d]: Element): Element[] {
  return [
    [a.sub(d), b.add(c)],
    [a.add(d), b.sub(c)],
  ];
}

function rotate([a, b]: Element, k: number, n: number): Element {
  const [c, s] = rootOfUnity(k, n);
  if (s === 0) return scale([a, b], c);
  if (c === 0) return [b.mul(-s), a.mul(s)];
  if ((8 * k) % n === 0) return scale(c * s > 0 ? [a.sub(b), a.add(b)] : [a.add(b), b.sub(a)], c);
  return [a.mul(c).sub(b.mul(s)), a.mul(s).add(b.mul(c))];
}

/** Of odd prime length: terms j and n - j share their cosines and sines. */
function primeTransform(x: readonly Element[], sign: number): Element[] {
  const n = x.length;
  const half = range((n - 1) / 2, 1);
  const sums = half.map((j) => add(x[j], x[n - j]));
  const differences = half.map((j) => sub(x[j], x[n - j]));
  const result = [sums.reduce(add, x[0])];
  for (const k of half) {
    const roots = half.map((j) => rootOfUnity(sign * j * k, n));
    const even = sums.map((sum, j) => scale(sum, roots[j][0])).reduce(add, x[0]);
    const odd = differences.map((difference, j) => scale(difference, roots[j][1])).reduce(add);
    [result[k], result[n - k]] = crossed(even, odd);
  }
  return result;
}

/** Element k is the sum of `x[j] e^(sign 2πi jk/n)`. */
export function butterfly(x: readonly Element[], sign: number): readonly Element[] {
  const n = x.length;
  if (n === 1) return x;
  if (n === 2) return [add(x[0], x[1]), sub(x[0], x[1])];
  if (n === 4) {
    const [even, odd] = [0, 1].map((j) => butterfly([x[j], x[j + 2]], sign));
    const turned = crossed(even[1], odd[1]);
    return [add(even[0], odd[0]), turned[+(sign < 0)], sub(even[0], odd[0]), turned[+(sign > 0)]];
  }
  const p = n % 4 === 0 ? 4 : smallestFactor(n);
  if (p === n) return primeTransform(x, sign);
  const q = n / p;
  // With coprime factors, Good's index map needs no twiddle factors.
  const coprime = q % smallestFactor(p) !== 0;
  const inner = range(q).map((j) =>
    butterfly(
      range(p).map((i) => x[(i * q + j * (coprime ? p : 1)) % n]),
      sign,
    ),
  );
  const outer = range(p).map((k) =>
    butterfly(
      inner.map((column, j) => (coprime ? column[k] : rotate(column[k], sign * j * k, n))),
      sign,
    ),
  );
  return range(n).map((k) => outer[k % p][coprime ? k % q : Math.floor(k / p)]);
}
