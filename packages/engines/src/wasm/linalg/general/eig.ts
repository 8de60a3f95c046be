// Eigenvectors of a general matrix, in f64. They are complex whatever the matrix is.
import {
  copy,
  divide,
  fill,
  largestPart,
  norm,
  scale,
  scratchCopy,
  unitScale,
} from "../dense/basic.ts";
import { addColumn, addProduct } from "../dense/product.ts";
import { solveTriangular } from "../dense/solve.ts";
import { Scalar } from "../scalar.ts";
import { magnitude } from "../spectral/rotation.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import { type Entry, entry, List, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";
import { type Balance, scratchBalance, unbalance } from "./balance.ts";
import { readEigenvalues, reduceToSchur, schur, startsPair } from "./schur.ts";

const COMPLEX = { type: "f64", complex: true } as const;
const ULP = Number.EPSILON;
const LEAST_GAP = 2 ** -500;

const atLeast = (x: Entry, floor: Value): Entry => x.unless(x.abs1().lt(floor), entry(floor));

/** x becomes (t - value)^-1 x for a block of two rows, with full pivoting. */
function solvePair(t: Matrix, value: Entry, x: Matrix, floor: Value): void {
  const at = (i: Value, j: Value): Entry => t.get(i, j).unless(i.eq(j), t.get(i, j).sub(value));
  const [i, j, largest] = [variable(int(0)), variable(int(0)), variable(real(-1))];
  forEach(0, 2, (row) =>
    forEach(0, 2, (col) => {
      const size = at(row, col).abs1();
      i.set(size.gt(largest).select(row, i));
      j.set(size.gt(largest).select(col, j));
      largest.set(largest.max(size));
    }),
  );
  const [otherRow, otherCol] = [i.not(), j.not()];
  const [pivot, beside, own] = [at(i, j), at(i, otherCol), x.get(i)];
  const factor = at(otherRow, j).div(pivot);
  const second = atLeast(at(otherRow, otherCol).sub(factor.mul(beside)), floor);
  const other = x.get(otherRow).sub(factor.mul(own)).div(second);
  x.set(otherCol, 0, other);
  x.set(j, 0, own.sub(beside.mul(other)).div(pivot));
}

/** The zero column x becomes the right eigenvector of a Schur form that ends at row k's block. */
const backSubstitute = procedure((x: Matrix, t: Matrix, k: Value, value: Entry): void => {
  // A repeated eigenvalue is moved by a rounding error, to have something to divide by.
  const floor = value.abs1().mul(ULP).max(LEAST_GAP);
  const [top, size] = [variable(k), variable(startsPair(t, k).add(1))];
  x.set(k, 0, entry(1));
  when(size.eq(2), () => {
    const [above, below] = [t.get(k, k.add(1)).re, t.get(k.add(1), k).re];
    const upright = above.abs().ge(below.abs());
    x.set(k, 0, entry(upright.select(real(1), value.im!.neg().div(below))));
    x.set(k.add(1), 0, new Scalar(real(0), upright.select(value.im!.div(above), 1)));
  });
  whileTrue(
    () => top.gt(0),
    () => {
      forEach(top, top.add(size), (col) => {
        const known = x.get(col);
        inLanes(top.fixed(), x, (i) => x.update(i, 0, (old) => old.sub(t.get(i, col).mul(known))));
      });
      size.set(startsPair(t, top.sub(2)).add(1));
      top.set(top.sub(size));
      const single = (): void =>
        x.update(top, 0, (old) => old.div(atLeast(t.get(top, top).sub(value), floor)));
      if (t.complex) single();
      else
        when(size.eq(1), single, () => solvePair(t.block(top, top), value, x.block(top, 0), floor));
      const fresh = x.block(top, 0);
      const grown = fresh.get(0).abs1().add(fresh.get(1).abs1());
      when(grown.gt(2 ** 100), () => scale(x, entry(unitScale(grown))));
    },
  );
});

const schurVectors = procedure((vectors: Matrix, t: Matrix): void => {
  const w = Matrix.scratch(COMPLEX, t.rows);
  readEigenvalues(w, t);
  fill(vectors, entry(0));
  forEach(0, t.rows, (k) =>
    when(
      startsPair(t, k.sub(1)),
      () => copy(vectors.column(k), vectors.column(k.sub(1)).conjugate()),
      () => backSubstitute(vectors.column(k), t, k, w.get(k)),
    ),
  );
});

/** To length 1, with the largest entry real. LAPACK makes it positive only for complex input. */
const standardise = procedure((x: Matrix, positive: boolean): void => {
  divide(x, entry(norm(x)));
  const [row, largest] = [variable(int(0)), variable(real(0))];
  forEach(0, x.rows, (i) => {
    const size = x.get(i).squaredNorm();
    row.set(size.gt(largest).select(i, row));
    largest.set(largest.max(size));
  });
  const leading = x.get(row);
  const size = entry(magnitude(leading).mul(positive ? 1 : leading.re.sign()));
  scale(x, leading.conj().div(size));
  x.set(row, 0, size);
});

/** c gains a b, where c and b are complex. For a real `a`, their parts count as real columns. */
function addComplexProduct(c: Matrix, a: Matrix, b: Matrix): void {
  const columns = (x: Matrix): Matrix =>
    a.complex ? x : Matrix.at(a, x.address, x.rows, x.cols.mul(2));
  addProduct(columns(c), 1, a, columns(b));
}

/** Lists the columns that are not eigenvectors to working accuracy. Returns how many they are. */
const findWrong = returning("i32", (wrong: List, a: Matrix, w: Matrix, vectors: Matrix): Value => {
  const [residuals, count] = [scratchCopy(vectors, COMPLEX), variable(int(0))];
  forEach(0, a.rows, (j) => scale(residuals.column(j), w.get(j).neg()));
  addComplexProduct(residuals, a, vectors);
  forEach(0, a.rows, (j) => {
    wrong.set(count, j);
    count.set(count.add(largestPart(residuals.column(j)).gt(a.rows.toReal().mul(8 * ULP))));
  });
  return count;
});

/**
 * Undoing a strong balance can leave a vector with no correct digit (Watkins 2006), as it does in
 * LAPACK. Each column whose residual shows this is found again by inverse iteration on `given`.
 */
const repair = procedure((vectors: Matrix, given: Matrix, values: Matrix): void => {
  const n = given.rows;
  const [a, w] = [scratchCopy(given), scratchCopy(values, COMPLEX)];
  const factor = entry(unitScale(largestPart(a)));
  for (const each of [a, w]) scale(each, factor);
  const wrong = List.scratch("i32", n);
  const count = findWrong(wrong, a, w, vectors);
  when(count.eq(0), () => finish());
  const [t, z] = [a.complex ? a : scratchCopy(a, COMPLEX), Matrix.scratch(COMPLEX, n, n)];
  const [diagonal, y] = [Matrix.scratch(COMPLEX, n), Matrix.scratch(COMPLEX, n)];
  when(schur(t, diagonal, z), () => finish());
  function iterate(col: Value): void {
    const [x, value] = [vectors.column(col), w.get(col)];
    forEach(0, n, (i) => {
      t.set(i, i, atLeast(diagonal.get(i).sub(value), real(ULP)));
      y.set(i, 0, entry(real(1).div(i.add(1).toReal())));
    });
    // The two solves together magnify the direction whose residual is least.
    for (const lower of [true, false]) {
      solveTriangular(lower ? t.adjoint() : t, y, lower, false);
      scale(y, entry(unitScale(largestPart(y))));
    }
    when(largestPart(y).gt(0), () => {
      fill(x, entry(0));
      addColumn(x, 1, z, y);
      standardise(x, given.complex);
      if (given.complex) return;
      // A real matrix has real vectors and conjugate pairs, exactly.
      const before = col.sub(1).max(0);
      when(value.sub(w.get(before).conj()).isZero().and(value.im!.ne(0)), () =>
        copy(x, vectors.column(before).conjugate()),
      );
      when(value.im!.eq(0), () => {
        forEach(0, n, (i) => x.update(i, 0, (old) => old.real()));
        standardise(x, false);
      });
    });
  }
  forEach(0, count, (k) => iterate(wrong.get(k)));
});

/** Half a turn. */
function turn(to: Matrix, from: Matrix): void {
  const last = from.rows.sub(1);
  forEach(0, from.cols, (j) =>
    forEach(0, from.rows, (i) => to.set(i, j, from.get(last.sub(i), last.sub(j)))),
  );
}

const eigenvectors = procedure(
  (vectors: Matrix, t: Matrix, z: Matrix, balanced: Balance, left: boolean): void => {
    const n = t.rows;
    const product = Matrix.scratch(COMPLEX, n, n);
    if (left) {
      // They are the right ones of the adjoint, which is a Schur form once it is turned.
      const turned = Matrix.scratch(t, n, n);
      turn(turned, t.adjoint());
      schurVectors(product, turned);
      turn(vectors, product);
    } else schurVectors(vectors, t);
    fill(product, entry(0));
    addComplexProduct(product, z, vectors);
    unbalance(vectors, product, balanced, left);
    forEach(0, n, (j) => standardise(vectors.column(j), t.complex));
  },
);

/** Overwrites `a`. Returns `info`. */
export const eig = returning(
  "i32",
  (a: Matrix, w: Matrix, left: Matrix | undefined, right: Matrix | undefined): Value => {
    const n = a.rows;
    const given = (left ?? right) && scratchCopy(a);
    const [z, balanced] = [given && Matrix.scratch(a, n, n), scratchBalance(n)];
    const factor = reduceToSchur(a, z, balanced, {
      rescale: true,
      whole: !!z,
      results: [w, left, right],
    });
    readEigenvalues(w, a);
    scale(w, entry(real(1).div(factor)));
    if (!given || !z) return int(0);
    const rescaled = variable(int(0));
    forEach(0, n, (i) => rescaled.set(rescaled.or(balanced.scales.get(i).ne(1))));
    if (left) {
      eigenvectors(left, a, z, balanced, true);
      when(rescaled, () => repair(left, given.adjoint(), w.conjugate()));
    }
    if (right) {
      eigenvectors(right, a, z, balanced, false);
      when(rescaled, () => repair(right, given, w));
    }
    return int(0);
  },
);
