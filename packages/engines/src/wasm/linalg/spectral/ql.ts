// The implicit QL iteration for a symmetric tridiagonal matrix. Its choices are LAPACK's, so that
// the eigenvectors of a small matrix have the same signs as in XLA.
import { forEach, when, whileTrue } from "../trace/control.ts";
import { finish, returning } from "../trace/function.ts";
import type { Matrix } from "../trace/memory.ts";
import { int, real, type Value, type Variable, variable } from "../trace/value.ts";
import { type Bands, givens, hypot, rotate, type Rotation, ROUNDOFF } from "./rotation.ts";

const SWEEPS_PER_VALUE = 30;

/** The eigenvalues of [[a, b], [b, c]], that of larger magnitude first, and their rotation. */
export function eigenPair(a: Value, b: Value, c: Value): { values: Value[]; rotation: Rotation } {
  const [gap, twice] = [a.sub(c), b.mul(2)];
  const spread = hypot(gap, twice);
  const [side, lean] = [a.add(c), gap].map((x) => x.add(0).sign());
  const large = a.add(c).add(side.mul(spread)).mul(0.5);
  const leads = a.abs().gt(c.abs());
  // From the determinant, which does not cancel as the other root of the quadratic would.
  const small = leads.select(a, c).div(large).mul(leads.select(c, a)).sub(b.div(large).mul(b));
  const along = gap.add(lean.mul(spread));
  const steep = along.abs().gt(twice.abs());
  const turn = givens(steep.select(along, twice), steep.select(twice, along).neg());
  const [cosine, sine] = [steep.select(turn.s, turn.c), steep.select(turn.c, turn.s)];
  const same = side.eq(lean);
  const rotation = { c: same.select(sine.neg(), cosine), s: same.select(cosine, sine) };
  return { values: [large, small], rotation };
}

/** Where a sweep starts: the far end's diagonal entry, less Wilkinson's shift for the near end. */
export function shifted(far: Value, near: Value, next: Value, link: Value): Value {
  const ratio = next.sub(near).div(link.mul(2));
  return far.sub(near).add(link.div(ratio.add(ratio.sign().mul(hypot(ratio, ratio.like(1))))));
}

/** What passes from row to row as a sweep chases its bulge. */
export class QlSweep {
  /** At the end, the entry beside the converging row. */
  readonly g: Variable;
  /** At the end, what that row's diagonal entry loses. */
  readonly moved: Variable;
  readonly #c: Variable;
  readonly #s: Variable;

  constructor(start: Value) {
    this.g = variable(start);
    [this.#c, this.#s, this.moved] = [1, 1, 0].map((first) => variable(start.like(first)));
  }

  /** Rotates the row ahead with the one behind. Gives that one's diagonal entry, and its far link. */
  step(ahead: Value, joint: Value, behind: Value) {
    const b = this.#c.mul(joint);
    const { c, s, r: link } = givens(this.g, this.#s.mul(joint));
    const diagonal = behind.sub(this.moved);
    const lift = ahead.sub(diagonal).mul(s);
    const r = lift.add(c.mul(b.mul(2)));
    this.#c.set(c);
    this.#s.set(s);
    this.moved.set(s.mul(r));
    this.g.set(c.mul(r).sub(b));
    return { link, diagonal: diagonal.add(this.moved), rotation: { c, s: s.neg() } };
  }
}

/** From `far` to the end `near` that converges. e[i + link] joins d[i] and d[i + step]. */
function sweep({ d, e }: Bands, z: Matrix | undefined, [near, far, step, link]: Value[]): void {
  const start = shifted(d.get(far), d.get(near), d.get(near.add(step)), e.get(near.add(link)));
  const chase = new QlSweep(start);
  forEach(0, far.sub(near).mul(step), (done) => {
    const behind = far.sub(done.mul(step));
    const ahead = behind.sub(step);
    const made = chase.step(d.get(ahead), e.get(ahead.add(link)), d.get(behind));
    when(done.gt(0), () => e.set(behind.add(link), made.link));
    d.set(behind, made.diagonal);
    rotate(z, ahead, behind, made.rotation);
  });
  d.set(near, d.get(near).sub(chase.moved));
  e.set(near.add(link), chase.g);
}

/** Whether an entry between two on the diagonal is too small to change the eigenvalues. */
function negligible(link: Value, a: Value, b: Value, floor: Value): Value {
  const mean = a.abs().sqrt().mul(b.abs().sqrt());
  return link.abs().le(mean.mul(ROUNDOFF).add(floor));
}

/** Leaves the eigenvalues in `d`, unsorted, and rotates `z`. Returns whether it failed to converge. */
export const iterateQl = returning("i32", (bands: Bands, z: Matrix | undefined): Value => {
  const { n, d, e } = bands;
  const budget = variable(n.mul(SWEEPS_PER_VALUE));
  /** From `start`, the last row before a negligible entry, or `end`. */
  function reach(start: Value, end: Value, step: Value, link: Value, floor: Value): Value {
    const row = variable(start);
    whileTrue(
      () => row.ne(end),
      (exit) => {
        const [joint, own, other] = [e.get(row.add(link)), d.get(row), d.get(row.add(step))];
        // The first test spares most rows the square roots.
        when(joint.abs().le(own.abs().add(other.abs()).mul(ROUNDOFF).add(floor)), () =>
          when(negligible(joint, own, other, floor), () => {
            e.set(row.add(link), 0);
            exit();
          }),
        );
        row.set(row.add(step));
      },
    );
    return row.fixed();
  }
  function solveBlock(first: Value, last: Value): void {
    // Without a floor, entries beside a zero on the diagonal would have to underflow to vanish.
    const largest = variable(real(0));
    forEach(first, last, (i) => largest.set(largest.max(e.get(i).abs())));
    const floor = largest.mul(1e-150).add(1e-305);
    // Graded matrices keep their small eigenvalues only if the small end converges first.
    const upward = d.get(last).abs().lt(d.get(first).abs());
    const [step, link] = [upward.select(int(-1), 1), upward.neg()];
    const [near, end] = [variable(upward.select(last, first)), upward.select(first, last)];
    whileTrue(
      () => end.sub(near).mul(step).gt(0),
      () => {
        const far = reach(near, end, step, link, floor);
        const length = far.sub(near).mul(step);
        when(length.eq(1), () => {
          const [i, j] = [near.min(far), near.max(far)];
          const { values, rotation } = eigenPair(d.get(i), e.get(i), d.get(j));
          [i, j].forEach((row, k) => d.set(row, values[k]));
          rotate(z, i, j, rotation);
        });
        when(
          length.le(1),
          () => near.set(far.add(step)),
          () => {
            when(budget.eq(0), () => finish(int(1)));
            budget.set(budget.sub(1));
            sweep(bands, z, [near.fixed(), far, step, link]);
          },
        );
      },
    );
  }
  const first = variable(int(0));
  whileTrue(
    () => first.lt(n),
    () => {
      const last = reach(first, n.sub(1), int(1), int(0), real(1e-305));
      solveBlock(first.fixed(), last);
      first.set(last.add(1));
    },
  );
  return int(0);
});
