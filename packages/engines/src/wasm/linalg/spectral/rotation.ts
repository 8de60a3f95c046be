import { unitScale } from "../dense/basic.ts";
import { PRECISION } from "../scalar.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { procedure } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import type { At, Entry, List, Matrix } from "../trace/memory.ts";
import { type Value, variable } from "../trace/value.ts";

/** The bands are held in f64, whatever the matrix is. */
export const ROUNDOFF = PRECISION.f64.roundoff;

export interface Rotation {
  readonly c: Value;
  readonly s: Value;
}

/** A real symmetric tridiagonal or upper bidiagonal matrix of order `n`, in f64. */
export interface Bands {
  readonly n: Value;
  readonly d: List;
  readonly e: List;
}

export function part({ d, e }: Bands, first: Value, n: Value): Bands {
  return { n, d: d.from(first), e: e.from(first) };
}

export function hypot(a: Value, b: Value): Value {
  const factor = unitScale(a.abs().max(b.abs()));
  const [x, y] = [a.mul(factor), b.mul(factor)];
  return x.square().add(y.square()).sqrt().div(factor);
}

export function magnitude({ re, im }: Entry): Value {
  return im ? hypot(re, im) : re.abs();
}

/** What takes (f, g) to (r, 0), with c >= 0 as in LAPACK. Neither may be so large as 2^500. */
export function givens(f: Value, g: Value): Rotation & { readonly r: Value } {
  const [c, s, r] = [f.like(1), f.like(0), f].map(variable);
  const sign = f.add(0).sign();
  function turn(x: Value, y: Value): Value {
    const length = x.square().add(y.square()).sqrt();
    c.set(x.abs().div(length));
    s.set(y.mul(sign).div(length));
    return length.mul(sign);
  }
  const size = f.abs().add(g.abs());
  // The squares of these would lose digits.
  const tiny = size.lt(1 / PRECISION.f64.safe);
  function scaled(): void {
    const factor = tiny.select(f.like(PRECISION.f64.step), 1);
    const isZero = f.eq(0).and(g.eq(0));
    const length = turn(isZero.select(f.like(1), f.mul(factor)), g.mul(factor));
    r.set(isZero.select(f, length.div(factor)));
  }
  when(tiny.any(), scaled, () => r.set(turn(f, g)));
  return { c: c.fixed(), s: s.fixed(), r: r.fixed() };
}

/** (c x + s y, c y - s x). */
export function rotated([x, y]: readonly Entry[], { c, s }: Rotation): Entry[] {
  return [x.times(c).add(y.times(s)), y.times(c).sub(x.times(s))];
}

/** Rotates columns i and j. */
export function rotate(z: Matrix | undefined, i: Value, j: Value, rotation: Rotation): void {
  if (!z) return;
  const apply = (row: At): void => {
    const [x, y] = rotated([z.get(row, i), z.get(row, j)], rotation);
    z.set(row, i, x);
    z.set(row, j, y);
  };
  if (z.transposed) forEach(0, z.rows, (row) => apply(row));
  else inLanes(z.rows, z, apply);
}

/** The positions of the values, in ascending order. Its n^2 steps are few beside its callers' n^3. */
export const sortPositions = procedure((order: List, values: List, count: Value): void =>
  forEach(0, count, (i) => {
    const [value, hole] = [values.get(i), variable(i)];
    whileTrue(
      () => hole.gt(0),
      (exit) => {
        const before = order.get(hole.sub(1));
        when(values.get(before).gt(value).not(), exit);
        order.set(hole, before);
        hole.set(hole.sub(1));
      },
    );
    order.set(hole, i);
  }),
);
