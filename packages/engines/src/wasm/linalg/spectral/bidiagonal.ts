// Demmel and Kahan's QR iteration (1990), which finds small singular values to high relative
// accuracy. Its choices are LAPACK's, so that a small matrix's vectors have the same signs as in XLA.
import { scale } from "../dense/basic.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { entry, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { type Bands, givens, hypot, rotate, type Rotation, ROUNDOFF } from "./rotation.ts";

const TOLERANCE = ROUNDOFF ** (7 / 8);
const STEPS_PER_ENTRY = 30;

/** The left and the right singular vectors. */
export interface Bases {
  readonly u: Matrix;
  readonly v: Matrix;
}

/** Of rows i and i + 1, whose entry of `e` is not zero. Both values carry signs. */
function singularPair({ d, e }: Bands, i: Value) {
  const [first, g, second] = [d.get(i), e.get(i), d.get(i.add(1))];
  const swapped = second.abs().gt(first.abs());
  const [f, h] = [swapped.select(second, first), swapped.select(first, second)];
  const [gap, skew] = [f.abs().sub(h.abs()).div(f.abs()), g.div(f)];
  const rest = real(2).sub(gap);
  const [sum, difference] = [hypot(rest, skew), hypot(gap, skew)];
  const growth = sum.add(difference).mul(0.5);
  const lean = difference.eq(0).select(skew.sign(), skew.div(difference.add(gap)));
  const { c, s } = givens(real(2), skew.div(sum.add(rest)).add(lean).mul(growth.add(1)));
  const dominant = f.div(g).abs().lt(ROUNDOFF);
  const [large, small, leftC, leftS, rightC, rightS] = [
    [g, f.mul(growth)],
    [f.div(g).mul(h), h.div(growth)],
    [real(1), c.add(s.mul(skew)).div(growth)],
    [h.div(g), h.div(f).mul(s).div(growth)],
    [f.div(g), c],
    [real(1), s],
  ].map(([byG, usual]) => dominant.select(byG, usual));
  const left = { c: swapped.select(rightS, leftC), s: swapped.select(rightC, leftS) };
  const right = { c: swapped.select(leftS, rightC), s: swapped.select(leftC, rightS) };
  return { large, small, left, right };
}

/** An unreduced block, seen from the end where the bulge starts. e[i + link] joins i and i + step. */
interface Chase {
  readonly from: Value;
  readonly to: Value;
  readonly step: Value;
  readonly link: Value;
  /** These take the first and the second rotation of each step. */
  readonly bases: readonly Matrix[];
}

function along({ from, to, step }: Chase, body: (i: Value, next: Value) => void): void {
  forEach(0, to.sub(from).mul(step), (done) => {
    const i = from.add(done.mul(step));
    body(i, i.add(step));
  });
}

function rotateBoth({ bases }: Chase, i: Value, j: Value, rotations: readonly Rotation[]): void {
  bases.forEach((basis, k) => rotate(basis, i, j, rotations[k]));
}

const zeroShiftSweep = procedure(({ d, e }: Bands, chase: Chase): void => {
  const { from, to, step, link } = chase;
  const [firstC, secondC, secondS] = [1, 1, 0].map((start) => variable(real(start)));
  along(chase, (i, next) => {
    const one = givens(d.get(i).mul(firstC), e.get(i.add(link)));
    when(i.ne(from), () => e.set(i.sub(step).add(link), secondS.mul(one.r)));
    const two = givens(secondC.mul(one.r), d.get(next).mul(one.s));
    d.set(i, two.r);
    firstC.set(one.c);
    secondC.set(two.c);
    secondS.set(two.s);
    rotateBoth(chase, i, next, [one, two]);
  });
  const last = d.get(to).mul(firstC);
  e.set(to.sub(step).add(link), last.mul(secondS));
  d.set(to, last.mul(secondC));
});

const shiftedSweep = procedure(({ d, e }: Bands, chase: Chase, shift: Value): void => {
  const { from, to, step, link } = chase;
  const start = d.get(from);
  // (start^2 - shift^2) / start, without cancellation.
  const excess = start.abs().sub(shift);
  const f = variable(excess.mul(start.sign().add(shift.div(start))));
  const g = variable(e.get(from.add(link)));
  along(chase, (i, next) => {
    const [own, joint, other] = [d.get(i), e.get(i.add(link)), d.get(next)];
    const one = givens(f, g);
    when(i.ne(from), () => e.set(i.sub(step).add(link), one.r));
    const two = givens(one.c.mul(own).add(one.s.mul(joint)), one.s.mul(other));
    const [above, below] = [one.c.mul(joint).sub(one.s.mul(own)), one.c.mul(other)];
    d.set(i, two.r);
    d.set(next, two.c.mul(below).sub(two.s.mul(above)));
    f.set(two.c.mul(above).add(two.s.mul(below)));
    when(next.ne(to), () => {
      const beyond = e.get(next.add(link));
      g.set(two.s.mul(beyond));
      e.set(next.add(link), two.c.mul(beyond));
    });
    rotateBoth(chase, i, next, [one, two]);
  });
  e.set(to.sub(step).add(link), f);
});

/** The next term of Higham's recurrence, whose least term bounds the smallest singular value. */
function nextBound(running: Value, joint: Value, diagonal: Value): Value {
  return diagonal.abs().mul(running.div(running.add(joint.abs())));
}

/** That bound for a block, or -1 after splitting the block. */
const splitOrBound = returning("f64", ({ d, e }: Bands, chase: Chase): Value => {
  const { from, to, step, link } = chase;
  const splitIfSmall = (i: Value, against: Value): void =>
    when(e.get(i.add(link)).abs().le(against.mul(TOLERANCE)), () => {
      e.set(i.add(link), 0);
      finish(real(-1));
    });
  splitIfSmall(to.sub(step), d.get(to).abs());
  const running = variable(d.get(from).abs());
  const bound = variable(running);
  along(chase, (i, next) => {
    splitIfSmall(i, running);
    running.set(nextBound(running, e.get(i.add(link)), d.get(next)));
    bound.set(bound.min(running));
  });
  return bound;
});

/** Below this, an entry of `e` changes no singular value by more than the tolerance. */
function noiseFloor({ n, d, e }: Bands): Value {
  const running = variable(d.get(0).abs());
  const smallest = variable(running);
  forEach(1, n, (i, exit) => {
    when(smallest.eq(0), exit);
    running.set(nextBound(running, e.get(i.sub(1)), d.get(i)));
    smallest.set(smallest.min(running));
  });
  const order = n.toReal();
  const underflow = order.square().mul(6 * 2 ** -1022);
  return smallest.mul(TOLERANCE).div(order.sqrt()).max(underflow);
}

function chaseOf(top: Value, bottom: Value, downward: Value, bases: Bases | undefined): Chase {
  const either = (a: Matrix, b: Matrix): Matrix =>
    new Matrix(a, {
      address: downward.select(a.address, b.address),
      rows: downward.select(a.rows, b.rows),
      stride: downward.select(a.stride, b.stride),
    });
  return {
    from: downward.select(top, bottom),
    to: downward.select(bottom, top),
    step: downward.select(int(1), -1),
    link: downward.sub(1),
    bases: bases ? [either(bases.v, bases.u), either(bases.u, bases.v)] : [],
  };
}

/**
 * Leaves the singular values of a matrix whose norm is about 1 in `d`, unsorted, and rotates the
 * bases. Returns whether it failed to converge.
 */
export const iterateQr = returning("i32", (bands: Bands, bases: Bases | undefined): Value => {
  const { n, d, e } = bands;
  const floor = noiseFloor(bands);
  const budget = variable(n.toReal().square().mul(STEPS_PER_ENTRY));
  const [downward, lastTop, lastBottom] = [1, -1, -1].map((first) => variable(int(first)));
  const bottom = variable(n.sub(1));

  function sweep(top: Value, largest: Value): void {
    when(top.gt(lastBottom).or(bottom.lt(lastTop)), () =>
      downward.set(d.get(top).abs().ge(d.get(bottom).abs())),
    );
    const chase = chaseOf(top, bottom, downward, bases);
    const bound = splitOrBound(bands, chase);
    when(bound.lt(0).not(), () => {
      lastTop.set(top);
      lastBottom.set(bottom);
      const shift = singularPair(bands, downward.select(bottom.sub(1), top)).small.abs();
      // A shift would swamp the small values of a badly conditioned block.
      const harmful = n.toReal().mul(TOLERANCE).mul(bound.div(largest)).le(ROUNDOFF);
      const share = shift.div(d.get(chase.from));
      when(
        harmful.or(share.square().lt(ROUNDOFF)),
        () => zeroShiftSweep(bands, chase),
        () => shiftedSweep(bands, chase, shift),
      );
      budget.set(budget.sub(bottom.sub(top).toReal()));
      when(budget.lt(0), () => finish(int(1)));
    });
  }

  whileTrue(
    () => bottom.gt(0),
    () => {
      const [top, largest] = [variable(bottom), variable(d.get(bottom).abs())];
      const extend = (i: Value, exit: () => void): void => {
        when(e.get(i).abs().gt(floor).not(), () => {
          e.set(i, 0);
          exit();
        });
        largest.set(largest.max(d.get(i).abs()).max(e.get(i).abs()));
        top.set(i);
      };
      forEach(bottom.sub(1), -1, extend, -1);
      when(bottom.sub(top).eq(1), () => {
        const { large, small, left, right } = singularPair(bands, top);
        d.set(top, large);
        d.set(bottom, small);
        rotate(bases?.u, top, bottom, left);
        rotate(bases?.v, top, bottom, right);
      });
      when(
        bottom.sub(top).le(1),
        () => bottom.set(top.sub(1)),
        () => sweep(top.fixed(), largest),
      );
    },
  );
  forEach(0, n, (i) => {
    if (bases) {
      when(d.get(i).lt(0), () =>
        when(
          n.eq(1),
          () => scale(bases.u.column(i), entry(-1)),
          () => scale(bases.v.column(i), entry(-1)),
        ),
      );
    }
    d.set(i, d.get(i).abs());
  });
  return int(0);
});
