import { unitScale } from "../dense/basic.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { procedure } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import type { List, Matrix } from "../trace/memory.ts";
import { real, type Value, variable } from "../trace/value.ts";

/** Half the gap between 1 and the next f64, in which the bands are held. */
export const ROUNDOFF = 2 ** -53;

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
  return x.mul(x).add(y.mul(y)).sqrt().div(factor);
}

/** What takes (f, g) to (r, 0), with c >= 0 as in LAPACK. Neither may be so large as 2^500. */
export function givens(f: Value, g: Value): Rotation & { readonly r: Value } {
  const [c, s, r] = [variable(real(1)), variable(real(0)), variable(f)];
  const scaledBy = (factor: number) => (): void => {
    const [x, y] = factor === 1 ? [f, g] : [f.mul(factor), g.mul(factor)];
    const length = x.mul(x).add(y.mul(y)).sqrt().mul(x.add(0).sign());
    c.set(x.div(length));
    s.set(y.div(length));
    r.set(factor === 1 ? length : length.div(factor));
  };
  when(g.ne(0), () =>
    when(
      f
        .abs()
        .add(g.abs())
        .lt(2 ** -480),
      scaledBy(2 ** 600),
      scaledBy(1),
    ),
  );
  return { c: c.fixed(), s: s.fixed(), r: r.fixed() };
}

/** Columns i and j become c i + s j and c j - s i. */
export function rotate(z: Matrix | undefined, i: Value, j: Value, { c, s }: Rotation): void {
  if (!z) return;
  inLanes(z.rows, z, (row) => {
    const [x, y] = [z.get(row, i), z.get(row, j)];
    z.set(row, i, x.times(c).add(y.times(s)));
    z.set(row, j, y.times(c).sub(x.times(s)));
  });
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
