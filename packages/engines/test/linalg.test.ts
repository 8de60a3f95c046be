import { fromValues, toValues, transpose } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { DEFAULT_OPTIONS } from "../../ir/src/custom-calls/routines.ts";
import { cholesky, triangularSolve } from "../src/linalg/index.ts";
import { block, get, type Matrix } from "../src/linalg/matrix.ts";
import { KERNELS } from "../src/linalg/routines.ts";
import {
  build,
  clone,
  dagger,
  diagonal,
  eye,
  FAMILIES,
  masked,
  product,
  random,
  residual,
  scaled,
  size,
} from "./matrices.ts";

/** LAPACK's own test suite accepts 30 of these units. */
const THRESHOLD = 30;
// 37 passes the width of a panel of reflectors and the order at which factorizations halve.
const ORDERS = [0, 1, 2, 3, 7, 37];
const SHAPES = [
  ...ORDERS.map((n) => [n, n]),
  [0, 3],
  [1, 5],
  [5, 1],
  [9, 6],
  [6, 9],
  [40, 9],
  [9, 40],
];

function run(routine, operands: Matrix[], options = {}): Record<string, Matrix> {
  const all = { ...DEFAULT_OPTIONS, ...options };
  const outputs = KERNELS[routine](operands.map(clone), all, operands[0].rows);
  const force = ([role, value]) => [role, typeof value === "function" ? value() : value];
  return outputs && Object.fromEntries(Object.entries(outputs).map(force));
}

function close(a: Matrix, b: Matrix, scale = size(b)) {
  expect(residual(a, b, scale), `${a.rows} by ${a.cols}`).toBeLessThan(THRESHOLD);
}

const orthonormal = (q: Matrix) => close(product(dagger(q), q), eye(q.cols));

function hermitian(a: Matrix) {
  return build(a.rows, a.rows, !!a.im, (i, j) =>
    i === j ? get(a, i, i).re : i > j ? get(a, i, j) : get(dagger(block(a, j, i, 1, 1)), 0),
  );
}

/** The triangle that must not be read holds NaN. */
const oneTriangle = (a: Matrix, lower) => scaled(a, (i, j) => ((lower ? i < j : i > j) ? NaN : 1));

describe.each([false, true])("complex: %s", (complex) => {
  describe.each(Object.entries(FAMILIES))("%s", (_, make) => {
    const squares = ORDERS.map((n) => make(n, n, complex));
    const rectangles = SHAPES.map(([m, n]) => make(m, n, complex));

    test("eigh", () => {
      for (const a of squares.map(hermitian)) {
        for (const lower of [true, false]) {
          const { values, vectors } = run("eigh", [oneTriangle(a, lower)], { lower });
          close(product(vectors, diagonal(values), dagger(vectors)), a);
          orthonormal(vectors);
          expect(values.re).toEqual(values.re.toSorted((x, y) => x - y));
          close(run("eigh", [a], { lower, vectors: false }).values, values);
        }
      }
    });

    test("svd", () => {
      for (const a of rectangles) {
        for (const full of [true, false]) {
          const { u, values, vt } = run("svd", [a], { full });
          expect(u.cols).toBe(full ? a.rows : values.rows);
          close(product(u, diagonal(values, u.cols, vt.rows), vt), a);
          orthonormal(u);
          orthonormal(dagger(vt));
          expect(values.re).toEqual(values.re.map(Math.abs).toSorted((x, y) => y - x));
          close(run("svd", [a], { vectors: false }).values, values);
        }
      }
    });

    test("eig and schur", () => {
      for (const a of squares) {
        const { w, vl, vr } = run("eig", [a], { leftVectors: true });
        close(product(a, vr), product(vr, diagonal(w)), size(a));
        close(product(dagger(vl), a), product(diagonal(w), dagger(vl)), size(a));
        const lengths = masked(product(dagger(vr), vr), (i, j) => i === j);
        close(lengths, eye(a.rows));
        const { a: t, vectors } = run("schur", [a]);
        const upper = masked(t, (i, j) => i <= j + Number(!complex));
        close(product(vectors, upper, dagger(vectors)), a);
        orthonormal(vectors);
      }
    });

    test("qr", () => {
      for (const a of rectangles) {
        const k = Math.min(a.rows, a.cols);
        const free = build(a.cols, 1, false, () => 0);
        for (const { a: packed, tau, jpvt } of [run("qr", [a]), run("pivoted_qr", [a, free])]) {
          const q = run("householder_product", [block(packed, 0, 0, a.rows, k), tau]).a;
          const r = masked(packed, (i, j) => i <= j, k);
          const order = (j) => (jpvt ? jpvt.re[j] - 1 : j);
          const permuted = build(a.rows, a.cols, complex, (i, j) => get(a, i, order(j)));
          close(product(q, r), permuted);
          orthonormal(q);
          const padded = masked(packed, (i, j) => i <= j);
          close(run("householder_apply", [packed, tau, padded]).b, permuted);
        }
      }
    });

    test("lu", () => {
      for (const a of rectangles) {
        const k = Math.min(a.rows, a.cols);
        const { a: packed, permutation, info } = run("lu", [a]);
        const l = build(a.rows, k, complex, (i, j) =>
          i > j ? get(packed, i, j) : Number(i === j),
        );
        const u = masked(packed, (i, j) => i <= j, k);
        close(
          product(l, u),
          build(a.rows, a.cols, complex, (i, j) => get(a, permutation.re[i], j)),
        );
        const pivots = Array.from({ length: k }, (_, i) => size(clone(block(u, i, i, 1, 1))));
        expect(info).toBe(pivots.indexOf(0) + 1);
      }
    });

    test("cholesky", () => {
      for (const a of squares) {
        const unit = scaled(a, 1 / (size(a) || 1));
        const gram = product(unit, dagger(unit));
        const shifted = build(a.rows, a.rows, complex, (i, j) =>
          i === j ? get(gram, i, i).re + 1e-10 : get(gram, i, j),
        );
        const definite = scaled(shifted, size(a) || 1);
        for (const lower of [true, false]) {
          const { a: factor, info } = run("cholesky", [oneTriangle(definite, lower)], { lower });
          const l = masked(lower ? factor : dagger(factor), (i, j) => i >= j);
          expect(info).toBe(0);
          close(product(l, dagger(l)), definite);
        }
      }
    });

    test("tridiagonal solve", () => {
      for (const full of squares) {
        const a = masked(full, (i, j) => Math.abs(i - j) <= 1);
        const band = (offset) =>
          build(a.rows, 1, complex, (i) =>
            i + offset >= 0 && i + offset < a.rows ? get(a, i, i + offset) : NaN,
          );
        const b = product(a, random(a.rows, 2, complex));
        const { b: x, info } = run("tridiagonal_solve", [band(-1), band(0), band(1), b]);
        if (info) expect([x.re[0], run("lu", [a]).info]).toEqual([NaN, info]);
        else close(product(a, scaled(x, 1 / size(x))), scaled(b, 1 / size(x)), size(a));
      }
    });
  });

  test("triangular solve, on each side, triangle, diagonal and transposition", () => {
    const n = 19;
    for (let flags = 0; flags < 8; flags++) {
      const [leftSide, lower, unitDiagonal] = [1, 2, 4].map((bit) => (flags & bit) > 0);
      const given = random(n, n, complex);
      const a = build(n, n, complex, (i, j) => {
        if (i === j) return unitDiagonal ? 1 : get(given, i, j);
        return i > j === lower ? get(given, i, j) : 0;
      });
      const applied = { NO_TRANSPOSE: a, TRANSPOSE: dagger(a, 1), ADJOINT: dagger(a) };
      for (const [transposition, op] of Object.entries(applied)) {
        const b = leftSide ? random(n, 3, complex, 5) : random(3, n, complex, 5);
        const options = { leftSide, lower, unitDiagonal, transpose: transposition };
        const x = run("triangular_solve", [oneTriangle(given, lower), b], options).b;
        close(leftSide ? product(op, x) : product(x, op), b, size(x));
      }
    }
  });

  test("a matrix that is not finite fails instead of looping", () => {
    for (const poison of [NaN, Infinity]) {
      const a = scaled(random(4, 4, complex), (i, j) => (i === 2 && j === 1 ? poison : 1));
      for (const routine of ["eigh", "eig", "schur", "svd"]) {
        expect(run(routine, [a])).toBeUndefined();
      }
    }
  });
});

test("small singular values of a graded matrix keep their relative accuracy", () => {
  const a = build(5, 5, false, (i, j) => (j === i || j === i + 1 ? 1e-20 ** i : 0));
  const determinant = run("svd", [a]).values.re.reduce((x, y) => x * y);
  expect(determinant / 1e-200).toBeCloseTo(1, 13);
});

test("cholesky's info is the order of the first minor that is not positive", () => {
  const a = build(20, 20, false, (i, j) => (i === j ? (i === 13 ? -1 : 1) : 0));
  expect(run("cholesky", [a]).info).toBe(14);
});

test("in a batch, only the matrix that is not definite becomes NaN", () => {
  const a = fromValues("f64", [2, 2, 2], [4, 2, 2, 10, 1, 2, 2, 1]);
  expect(toValues(cholesky(a, true))).toEqual([2, 0, 1, 3, NaN, NaN, NaN, NaN]);
});

test("operands may be strided views", () => {
  const a = transpose(fromValues("f32", [2, 2], [2, 1, 0, 4]), [1, 0]);
  const x = triangularSolve(a, fromValues("f32", [2, 1], [2, 9]), DEFAULT_OPTIONS);
  expect(toValues(x)).toEqual([1, 2]);
});
