// The step of divide and conquer that joins two solved halves (Cuppen 1981; Gu and Eisenstat 1995).
// In their bases the matrix is diagonal but for one vector of weights, so its values are the roots
// of a secular equation, and the new bases come from matrix products.
import { copy, fill, unitScale } from "../dense/basic.ts";
import { addProduct, workOf } from "../dense/product.ts";
import { PRECISION } from "../scalar.ts";
import { forEach, when } from "../trace/control.ts";
import { finish, procedure } from "../trace/function.ts";
import { entry, List, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { hypot, rotate, sortPositions } from "./rotation.ts";
import { findRoots, formVectors, refitWeights, rootOf, type Secular } from "./secular.ts";

export interface Halves {
  readonly n: Value;
  /** The first row and column of the second half. */
  readonly split: Value;
  readonly values: List;
  readonly weights: List;
  /** The eigenvectors, or the right singular vectors and then the left ones. */
  readonly bases: readonly Matrix[];
  /** For eigenvalues: the matrix is diag(values) + w w^T / strength. */
  readonly strength?: Value;
  /** For singular values: the row of diag(values) that the weights replace. */
  readonly weightRow?: Value;
}

/** Which halves' rows of a column are not zero, as bits. Products skip the rest. */
const REACH = { deflated: 0, top: 1, bottom: 2, both: 3 };

/**
 * Sets aside the columns that are solved already: those with a negligible weight, and one of each
 * two with nearly the same value, whose weight a rotation moves to the other. Leaves the others in
 * `kept`, by ascending value, and returns how many they are.
 */
function deflate(halves: Halves, kept: List, reach: List, tolerance: number): Value {
  const { n, split, values, weights, bases, weightRow } = halves;
  const fixed = weightRow ? 1 : 0;
  if (weightRow) values.set(weightRow, -1);
  sortPositions(kept, values, n);
  if (weightRow) {
    values.set(weightRow, 0);
    when(weights.get(weightRow).abs().lt(tolerance), () => weights.set(weightRow, tolerance));
    reach.set(weightRow, REACH.both);
  }
  const count = variable(int(fixed));
  function absorb(j: Value, earlier: Value): void {
    const length = hypot(weights.get(j), weights.get(earlier));
    const [c, s] = [weights.get(j).div(length), weights.get(earlier).neg().div(length)];
    const spread = values.get(j).sub(values.get(earlier));
    when(spread.mul(c).mul(s).abs().le(tolerance), () => {
      for (const basis of bases) rotate(basis, earlier, j, { c, s });
      const moved = spread.mul(s.square());
      values.set(earlier, values.get(earlier).add(moved));
      values.set(j, values.get(j).sub(moved));
      weights.set(j, length);
      reach.set(j, reach.get(j).or(reach.get(earlier)));
      reach.set(earlier, REACH.deflated);
      count.set(count.sub(1));
    });
  }
  forEach(fixed, n, (i) => {
    const j = kept.get(i);
    reach.set(j, REACH.deflated);
    when(weights.get(j).abs().gt(tolerance), () => {
      reach.set(j, j.lt(split).select(int(REACH.top), REACH.bottom));
      when(count.gt(fixed), () => absorb(j, kept.get(count.sub(1))));
      kept.set(count, j);
      count.set(count.add(1));
    });
  });
  return count.fixed();
}

/** The columns in the order top, both, bottom, deflated. */
interface Grouping {
  readonly sources: List;
  /** The first that has bottom rows, and the first after those with top rows. */
  readonly firstBottom: Value;
  readonly endTop: Value;
}

function group(n: Value, reach: List): Grouping {
  const [sources, count] = [List.scratch("i32", n), variable(int(0))];
  const ends = [REACH.top, REACH.both, REACH.bottom, REACH.deflated].map((kind) => {
    forEach(0, n, (j) =>
      when(reach.get(j).eq(kind), () => {
        sources.set(count, j);
        count.set(count.add(1));
      }),
    );
    return count.fixed();
  });
  return { sources, firstBottom: ends[0], endTop: ends[1] };
}

const updateBasis = procedure(
  (
    basis: Matrix,
    split: Value,
    grouping: Grouping,
    secular: Secular,
    zeroRow: Value | undefined,
  ) => {
    const { sources, firstBottom, endTop } = grouping;
    const { count } = secular;
    const old = Matrix.scratch(basis, basis.rows, basis.cols);
    forEach(0, basis.cols, (j) => copy(old.column(j), basis.column(sources.get(j))));
    const exact = Matrix.scratch({ type: "f64", complex: false }, count, count);
    formVectors(count, workOf(count, count, int(8)), secular, exact, zeroRow);
    const vectors = basis.type === "f64" ? exact : Matrix.scratch(basis, count, count);
    if (vectors !== exact) copy(vectors, exact);

    const fresh = basis.block(0, 0, undefined, count);
    fill(fresh, entry(0));
    addProduct(
      fresh.block(0, 0, split),
      1,
      old.block(0, 0, split, endTop),
      vectors.block(0, 0, endTop),
    );
    const bottom = old.block(split, firstBottom, undefined, count.sub(firstBottom));
    addProduct(fresh.block(split, 0), 1, bottom, vectors.block(firstBottom, 0));
    copy(basis.block(0, count), old.block(0, count));
  },
);

/** The entries of scratch memory that a merge takes, with the lists beside it. An f64 may take two. */
export const scratchForMerging = (n: number): number => 4 * (n + 1) ** 2 + 32 * n;

/** The values and bases become those of the whole, in no order. */
export const merge = procedure((halves: Halves): void => {
  const { n, split, values, weights, bases, strength, weightRow } = halves;
  const largest = variable(strength ?? real(0));
  forEach(0, n, (i) => largest.set(largest.max(values.get(i).abs()).max(weights.get(i).abs())));
  when(largest.eq(0), () => finish());
  const factor = unitScale(largest);
  forEach(0, n, (i) => [values, weights].forEach((list) => list.set(i, list.get(i).mul(factor))));

  const [kept, reach] = [List.scratch("i32", n), List.scratch("i32", n)];
  const tolerance = 4 * PRECISION[bases[0].type].roundoff;
  const count = deflate(halves, kept, reach, tolerance);
  const [poles, ownWeights, origins, offsets] = [0, 1, 2, 3].map(() => List.scratch("f64", n));
  const constant = strength?.mul(factor) ?? real(1);
  const secular = {
    squared: !strength,
    count,
    constant,
    poles,
    weights: ownWeights,
    origins,
    offsets,
  };
  forEach(0, count, (i) => {
    poles.set(i, values.get(kept.get(i)));
    ownWeights.set(i, weights.get(kept.get(i)));
  });
  // The pole at zero cannot be deflated, so the next one is kept apart from it.
  if (weightRow) when(count.gt(1), () => poles.set(1, poles.get(1).max(tolerance / 2)));
  findRoots(count, workOf(count, count, int(40)), secular);
  refitWeights(count, workOf(count, count, int(8)), secular);
  forEach(0, count, (i) => {
    values.set(kept.get(i), poles.get(i));
    weights.set(kept.get(i), ownWeights.get(i));
  });

  const grouping = group(n, reach);
  const zeroRow = variable(int(0));
  forEach(0, n, (i) => {
    const j = grouping.sources.get(i);
    poles.set(i, values.get(j));
    ownWeights.set(i, weights.get(j));
    if (weightRow) zeroRow.set(j.eq(weightRow).select(i, zeroRow));
  });
  bases.forEach((basis, i) =>
    updateBasis(basis, split, grouping, secular, i > 0 ? zeroRow : undefined),
  );
  forEach(0, count, (j) => values.set(j, rootOf(secular, j).div(factor)));
  forEach(count, n, (j) => values.set(j, poles.get(j).div(factor)));
});
