import { rotateColumns } from "./blas.ts";
import type { Bands } from "./householder.ts";
import type { Matrix } from "./matrix.ts";
import { givens, hypot, ROUNDOFF, signOf } from "./scalar.ts";

// Demmel and Kahan's QR iteration (1990), which finds small singular values to high relative accuracy.

const TOLERANCE = ROUNDOFF ** (7 / 8);

type Rotation = readonly [cosine: number, sine: number];

interface PairSvd {
  /** Both carry signs. */
  readonly large: number;
  readonly small: number;
  readonly left: Rotation;
  readonly right: Rotation;
}

/** Of [[f, g], [0, h]] with g nonzero. */
function pairSvd(f: number, g: number, h: number): PairSvd {
  if (Math.abs(h) > Math.abs(f)) {
    const { left, right, ...values } = pairSvd(h, g, f);
    return { ...values, left: [right[1], right[0]], right: [left[1], left[0]] };
  }
  if (Math.abs(f / g) < ROUNDOFF)
    return { large: g, small: (f / g) * h, left: [1, h / g], right: [f / g, 1] };
  const gap = (Math.abs(f) - Math.abs(h)) / Math.abs(f);
  const skew = g / f;
  const sum = hypot(2 - gap, skew);
  const difference = hypot(gap, skew);
  const growth = (sum + difference) / 2;
  const lean = difference === 0 ? signOf(skew) : skew / (difference + gap);
  const { c, s } = givens(2, (skew / (sum + 2 - gap) + lean) * (1 + growth));
  return {
    large: f * growth,
    small: h / growth,
    left: [(c + s * skew) / growth, ((h / f) * s) / growth],
    right: [c, s],
  };
}

/** An unreduced block, seen from the end that the bulge starts at. */
interface Chase {
  readonly from: number;
  readonly to: number;
  readonly step: number;
  /** e[i + link] joins d[i] and d[i + step]. */
  readonly link: number;
  /** Take the first and the second rotation of each step. */
  readonly first: Matrix | undefined;
  readonly second: Matrix | undefined;
}

function zeroShiftSweep({ d, e }: Bands, { from, to, step, link, first, second }: Chase): void {
  let one = givens(1, 0);
  let two = one;
  for (let i = from; i !== to; i += step) {
    one = givens(d[i] * one.c, e[i + link]);
    if (i !== from) e[i - step + link] = two.s * one.r;
    two = givens(two.c * one.r, d[i + step] * one.s);
    d[i] = two.r;
    rotateColumns(first, i, i + step, one.c, one.s);
    rotateColumns(second, i, i + step, two.c, two.s);
  }
  e[to - step + link] = d[to] * one.c * two.s;
  d[to] = d[to] * one.c * two.c;
}

function shiftedSweep({ d, e }: Bands, chase: Chase, shift: number): void {
  const { from, to, step, link, first, second } = chase;
  let f = (Math.abs(d[from]) - shift) * (signOf(d[from]) + shift / d[from]);
  let g = e[from + link];
  for (let i = from; i !== to; i += step) {
    const one = givens(f, g);
    if (i !== from) e[i - step + link] = one.r;
    const two = givens(one.c * d[i] + one.s * e[i + link], one.s * d[i + step]);
    const above = one.c * e[i + link] - one.s * d[i];
    const below = one.c * d[i + step];
    d[i] = two.r;
    d[i + step] = two.c * below - two.s * above;
    f = two.c * above + two.s * below;
    if (i + step !== to) {
      g = two.s * e[i + step + link];
      e[i + step + link] *= two.c;
    }
    rotateColumns(first, i, i + step, one.c, one.s);
    rotateColumns(second, i, i + step, two.c, two.s);
  }
  e[to - step + link] = f;
}

/** A lower bound on the block's smallest singular value, or undefined after splitting it. */
function splitOrBound({ d, e }: Bands, { from, to, step, link }: Chase): number | undefined {
  const split = (i: number, against: number) => {
    const negligible = Math.abs(e[i + link]) <= TOLERANCE * against;
    if (negligible) e[i + link] = 0;
    return negligible;
  };
  if (split(to - step, Math.abs(d[to]))) return undefined;
  let running = Math.abs(d[from]);
  let bound = running;
  for (let i = from; i !== to; i += step) {
    if (split(i, running)) return undefined;
    running = Math.abs(d[i + step]) * (running / (running + Math.abs(e[i + link])));
    bound = Math.min(bound, running);
  }
  return bound;
}

/**
 * Diagonalises an upper bidiagonal matrix of norm about 1, rotating the columns of `u` and `v`.
 * `d` ends unsorted and signed. False if it does not converge.
 */
export function diagonaliseBidiagonal(
  bands: Bands,
  u: Matrix | undefined,
  v: Matrix | undefined,
): boolean {
  const { d, e } = bands;
  const n = d.length;
  let running = Math.abs(d[0]);
  let smallest = running;
  for (let i = 1; i < n && smallest > 0; i++) {
    running = Math.abs(d[i]) * (running / (running + Math.abs(e[i - 1])));
    smallest = Math.min(smallest, running);
  }
  const floor = Math.max((TOLERANCE * smallest) / Math.sqrt(n), 6 * n * n * 2 ** -1022);

  let budget = 30 * n * n;
  let downward = true;
  let previous = { top: -1, bottom: -1 };
  for (let bottom = n - 1; bottom > 0;) {
    let top = bottom;
    let largest = Math.abs(d[bottom]);
    for (; top > 0 && Math.abs(e[top - 1]) > floor; top--) {
      largest = Math.max(largest, Math.abs(d[top - 1]), Math.abs(e[top - 1]));
    }
    if (top > 0) e[top - 1] = 0;
    if (top === bottom - 1) {
      const { large, small, left, right } = pairSvd(d[top], e[top], d[bottom]);
      [d[top], e[top], d[bottom]] = [large, 0, small];
      rotateColumns(u, top, bottom, ...left);
      rotateColumns(v, top, bottom, ...right);
    }
    if (top >= bottom - 1) {
      bottom = top - 1;
      continue;
    }
    if (top > previous.bottom || bottom < previous.top)
      downward = Math.abs(d[top]) >= Math.abs(d[bottom]);
    const chase: Chase = downward
      ? { from: top, to: bottom, step: 1, link: 0, first: v, second: u }
      : { from: bottom, to: top, step: -1, link: -1, first: u, second: v };
    const bound = splitOrBound(bands, chase);
    if (bound === undefined) continue;
    previous = { top, bottom };
    if ((budget -= bottom - top) < 0) return false;
    const corner = downward ? bottom - 1 : top;
    const shift = Math.abs(pairSvd(d[corner], e[corner], d[corner + 1]).small);
    // A shift would swamp the small values of a badly conditioned block.
    const harmful = n * TOLERANCE * (bound / largest) <= ROUNDOFF;
    if (harmful || (shift / d[chase.from]) ** 2 < ROUNDOFF) zeroShiftSweep(bands, chase);
    else shiftedSweep(bands, chase, shift);
  }
  return true;
}
