import { swapRows } from "../dense/basic.ts";
import { applyReflectors } from "../dense/householder.ts";
import { forEach, when } from "../trace/control.ts";
import { finish, returning } from "../trace/function.ts";
import { List, Matrix } from "../trace/memory.ts";
import { int, type Value } from "../trace/value.ts";
import {
  failIf,
  MAX_ITERATED,
  normalise,
  pickColumns,
  scratchBands,
  scratchBasis,
  sortValues,
} from "./common.ts";
import { merge } from "./merge.ts";
import { iterateQl } from "./ql.ts";
import { reduceToTridiagonal } from "./reduce.ts";
import { type Bands, part } from "./rotation.ts";

/**
 * The identity `z` becomes the eigenvectors. Without the entry e that joins them, and with |e| taken
 * from the two beside it, the halves differ from the whole by a matrix of rank one.
 */
const divideAndConquer = returning("i32", (bands: Bands, z: Matrix): Value => {
  const { n, d, e } = bands;
  when(n.le(MAX_ITERATED), () => finish(iterateQl(bands, z)));
  const split = n.div(2);
  const [last, rest] = [split.sub(1), n.sub(split)];
  const joint = e.get(last);
  for (const i of [last, split]) d.set(i, d.get(i).sub(joint.abs()));
  const failed = divideAndConquer(part(bands, int(0), split), z.block(0, 0, split, split)).or(
    divideAndConquer(part(bands, split, rest), z.block(split, split)),
  );
  when(failed, () => finish(failed));
  const weights = List.scratch("f64", n);
  forEach(0, split, (j) => weights.set(j, z.get(last, j).re.mul(joint.abs())));
  forEach(split, n, (j) => weights.set(j, z.get(split, j).re.mul(joint)));
  merge({ n, split, values: d, weights, bases: [z], strength: joint.abs() });
  return int(0);
});

function reverse(count: Value, swap: (i: Value, j: Value) => void): void {
  forEach(0, count.div(2), (i) => swap(i, count.sub(i).sub(1)));
}

/**
 * Ascending eigenvalues, and eigenvectors, of the Hermitian matrix in the lower triangle of `a`,
 * whose other triangle is zero. Returns `info`. If `a` is an upper triangle turned by half a turn,
 * the bands are solved in their first order, as LAPACK solves them.
 */
export const eigh = returning(
  "i32",
  (
    a: Matrix,
    values: Matrix,
    vectors: Matrix | undefined,
    turned: boolean,
    small: boolean,
  ): Value => {
    const n = a.rows;
    const factor = normalise(a, [values, vectors]);
    const [bands, tau] = [scratchBands(n), Matrix.scratch(a, n.sub(1))];
    reduceToTridiagonal(a, tau, bands);
    if (turned) {
      reverse(n, (i, j) => bands.d.swap(i, j));
      reverse(n.sub(1), (i, j) => bands.e.swap(i, j));
    }
    const z = vectors && scratchBasis(a, n);
    failIf(z && !small ? divideAndConquer(bands, z) : iterateQl(bands, z), [values, vectors]);
    const order = sortValues(values, bands, factor);
    if (vectors && z) {
      pickColumns(vectors, z, order);
      if (turned) reverse(n, (i, j) => swapRows(vectors, i, j));
      applyReflectors(a.block(1, 0), tau, vectors.block(1, 0), false);
      if (turned) reverse(n, (i, j) => swapRows(vectors, i, j));
    }
    return int(0);
  },
);
