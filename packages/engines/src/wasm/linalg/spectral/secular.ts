// The secular equation: constant + sum of w[i]^2 / (pole[i] - x) = 0. Its roots are the eigenvalues
// of a diagonal matrix plus one of rank one. With poles and x squared, they are the singular values
// of a diagonal matrix whose first row is w.
import { norm, scale } from "../dense/basic.ts";
import { Scalar } from "../scalar.ts";
import { forEach, when } from "../trace/control.ts";
import { sharedLoop } from "../trace/function.ts";
import { foldLanes, inLanes, sumLanes } from "../trace/lanes.ts";
import { type At, entry, type List, type Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { ROUNDOFF } from "./rotation.ts";

/** Interpolation takes about five steps. Should it stall, bisection ends within 64 more. */
const STEPS = { interpolated: 24, all: 90 };
/** No root is nearer to a pole than this, as small weights and gaps have been deflated. */
const NEAREST = 1e-120;

export interface Secular {
  readonly squared: boolean;
  readonly count: Value;
  readonly constant: Value;
  /** Ascending and distinct. */
  readonly poles: List;
  readonly weights: List;
  /** A root is held as its nearer pole and the way from there, so that no digit of a gap is lost. */
  readonly origins: List;
  readonly offsets: List;
}

function gap({ squared }: Secular, a: Value, b: Value): Value {
  return squared ? a.sub(b).mul(a.add(b)) : a.sub(b);
}

/** From root j to a pole. */
function distance(secular: Secular, pole: Value, j: At, first: Value = int(0)): Value {
  const [origins, offsets] = [secular.origins.from(first), secular.offsets.from(first)];
  return gap(secular, pole, origins.get(j)).sub(offsets.get(j));
}

export function rootOf(secular: Secular, j: Value): Value {
  const [origin, offset] = [secular.origins.get(j), secular.offsets.get(j)];
  return secular.squared ? origin.mul(origin).add(offset).sqrt() : origin.add(offset);
}

/** The sum of the terms from `first` to `end`, and its derivative. */
function terms(secular: Secular, first: Value, end: Value, origin: Value, offset: Value) {
  const [poles, weights] = [secular.poles.from(first), secular.weights.from(first)];
  const [value, slope] = sumLanes(end.sub(first), poles, (i) => {
    const weight = weights.get(i);
    const ratio = weight.div(gap(secular, poles.get(i), origin).sub(offset));
    return [new Scalar(weight.mul(ratio)), new Scalar(ratio.square())];
  });
  return { value: value.re, slope: slope.re };
}

/** The root of c - s / x + t / (g - x) that lies between 0 and g, or beyond 0 if g is negative. */
function modelRoot(c: Value, s: Value, t: Value, g: Value): Value {
  // c x^2 - b x + s g = 0, by whichever form of the formula does not cancel.
  const [b, product, side] = [c.mul(g).add(s).add(t), s.mul(g), g.sign()];
  const root = b.square().sub(c.mul(product).mul(4)).abs().sqrt().mul(side);
  const [bySum, byDifference] = [product.mul(2).div(b.add(root)), b.sub(root).div(c.mul(2))];
  return b.mul(side).gt(0).select(bySum, byDifference);
}

/**
 * Root j lies between poles j and j + 1. Each step fits a function with those two poles to the
 * value and slope (Li, 1993), and keeps within a bracket. x is the distance from the nearer pole,
 * and the equation is mirrored if that is on the right, so that it always rises with x.
 */
export const findRoots = sharedLoop((j: Value, secular: Secular): void => {
  const { count, constant, poles, weights } = secular;
  const isLast = j.eq(count.sub(1));
  const [nearer, side] = [variable(j), variable(real(1))];
  const [neighbour, low, high] = [-1, NEAREST, 0].map((first) => variable(real(first)));
  when(
    isLast,
    () => {
      const [total] = sumLanes(count, weights, (i) => [entry(weights.get(i).square())]);
      high.set(total.re.div(constant));
      when(j.gt(0), () => neighbour.set(gap(secular, poles.get(j.sub(1)), poles.get(j))));
    },
    () => {
      neighbour.set(gap(secular, poles.get(j.add(1)), poles.get(j)));
      high.set(neighbour.mul(0.5));
    },
  );
  const [x, before, exactWeight] = [variable(high), variable(real(0)), variable(int(1))];
  forEach(0, STEPS.all, (step, exit) => {
    const [origin, offset] = [poles.get(nearer), x.mul(side)];
    const left = terms(secular, int(0), nearer, origin, offset);
    const right = terms(secular, nearer.add(1), count, origin, offset);
    const square = weights.get(nearer).square();
    const own = square.div(x);
    const value = constant.add(left.value).add(right.value).mul(side).sub(own);
    const others = left.slope.add(right.slope);
    const magnitude = right.value.sub(left.value).add(own).add(constant);
    when(value.abs().le(magnitude.mul(8).add(x.mul(others)).mul(ROUNDOFF)), exit);
    when(
      step.eq(0).and(value.lt(0)).and(isLast.not()),
      () => {
        nearer.set(j.add(1));
        side.set(-1);
      },
      () => {
        low.set(value.lt(0).select(x, low));
        high.set(value.lt(0).select(high, x));
        when(high.sub(low).le(high.mul(4 * ROUNDOFF)), exit);
        // The nearer pole gets its own weight, or also that of those behind it, whichever works.
        const slow = value.div(before).gt(0.1).and(before.ne(0));
        exactWeight.set(exactWeight.ne(slow).or(isLast));
        before.set(value);
        const fromLeft = side.gt(0);
        const behind = exactWeight.select(real(0), fromLeft.select(left.slope, right.slope));
        const ahead = exactWeight.select(others, fromLeft.select(right.slope, left.slope));
        const rest = neighbour.sub(x);
        const [s, t] = [square.add(behind.mul(x.square())), ahead.mul(rest.square())];
        const next = modelRoot(value.add(s.div(x)).sub(t.div(rest)), s, t, neighbour);
        const trusted = next.gt(low).and(next.lt(high)).and(step.lt(STEPS.interpolated));
        x.set(trusted.select(next, low.sqrt().mul(high.sqrt())));
      },
    );
  });
  secular.origins.set(j, poles.get(nearer));
  secular.offsets.set(j, x.mul(side));
});

/**
 * Replaces each weight by the one for which the computed roots are exact (Gu and Eisenstat, 1994).
 * The vectors are then orthogonal, however close their values are.
 */
export const refitWeights = sharedLoop((i: Value, secular: Secular): void => {
  const { count, constant, poles, weights } = secular;
  const pole = poles.get(i);
  const product = (first: Value, end: Value): Value =>
    foldLanes(end.sub(first), poles, [real(1), (a, b) => a.mul(b)], (j) => [
      distance(secular, pole, j, first).div(gap(secular, pole, poles.from(first).get(j))),
    ])[0];
  const others = product(int(0), i).mul(product(i.add(1), count));
  const square = distance(secular, pole, i).mul(others);
  weights.set(i, square.mul(constant).abs().sqrt().mul(weights.get(i).sign()));
});

/**
 * Column j becomes root j's eigenvector or right singular vector, in the order that the poles and
 * weights have now. Given the row of the pole at zero, it becomes the left singular vector.
 */
export const formVectors = sharedLoop(
  (j: Value, secular: Secular, vectors: Matrix, zeroRow: Value | undefined): void => {
    const { count, poles, weights } = secular;
    const column = vectors.column(j);
    const [origin, offset] = [secular.origins.get(j), secular.offsets.get(j)];
    inLanes(count, poles, (i) => {
      const pole = poles.get(i);
      const ratio = weights.get(i).div(gap(secular, pole, origin).sub(offset));
      column.set(i, 0, entry(zeroRow ? ratio.mul(pole) : ratio));
    });
    if (zeroRow) column.set(zeroRow, 0, entry(-1));
    scale(column, entry(real(1).div(norm(column))));
  },
);
