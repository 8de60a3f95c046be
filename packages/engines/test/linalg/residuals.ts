// The tests that any implementation of the routines must pass: its factors multiply back.
import { expect, test } from "vitest";
import { block, get, type Matrix } from "../../src/linalg/matrix.ts";
import {
  build,
  clone,
  dagger,
  diagonal,
  eye,
  families,
  masked,
  product,
  random,
  residual,
  scaled,
  size,
} from "./matrices.ts";

/** LAPACK's own test suite accepts 30 of these units. */
const THRESHOLD = 30;

/** The results by role, or undefined if the routine failed. */
export type Run = (routine, operands: Matrix[], options?) => Promise<Record<string, Matrix>>;

export function hermitian(a: Matrix) {
  return build(a.rows, a.rows, !!a.im, (i, j) =>
    i === j ? get(a, i, i).re : i > j ? get(a, i, j) : get(dagger(block(a, j, i, 1, 1)), 0),
  );
}

/** The triangle that must not be read holds NaN. */
const oneTriangle = (a: Matrix, lower) => scaled(a, (i, j) => ((lower ? i < j : i > j) ? NaN : 1));

/** All at once, so that a `run` may gather the calls. */
const each = (items, check) => Promise.all(items.map(check));
const BOTH = [true, false];

export function testResiduals(run: Run, dtype: string, shapes: number[][]) {
  const [complex, single] = [dtype.startsWith("complex"), dtype.includes("f32")];
  const epsilon = single ? 2 ** -23 : Number.EPSILON;
  const rectangles = Object.entries(families(single ? 0.1 : 1)).flatMap(([family, make]) =>
    shapes.map(([m, n]) => ({ a: make(m, n, complex), name: `${family}, ${m} by ${n}` })),
  );
  const squares = rectangles.filter(({ a }) => a.rows === a.cols);

  function testEach(routine: string, cases, check) {
    test(routine, () =>
      each(cases, ({ a, name }) => {
        const close = (x: Matrix, y: Matrix, scale = size(y)) =>
          expect(residual(x, y, scale, epsilon), name).toBeLessThan(THRESHOLD);
        return check(a, close, (q: Matrix) => close(product(dagger(q), q), eye(q.cols)));
      }),
    );
  }

  testEach("eigh", squares, (given, close, orthonormal) =>
    each(BOTH, async (lower) => {
      const a = hermitian(given);
      const { values, vectors } = await run("eigh", [oneTriangle(a, lower)], { lower });
      close(product(vectors, diagonal(values), dagger(vectors)), a);
      orthonormal(vectors);
      expect(values.re).toEqual(values.re.toSorted((x, y) => x - y));
      close((await run("eigh", [a], { lower, vectors: false })).values, values);
    }),
  );

  testEach("svd", rectangles, (a, close, orthonormal) =>
    each(a.rows === a.cols ? [true] : BOTH, async (full) => {
      const { u, values, vt } = await run("svd", [a], { full });
      expect(u.cols).toBe(full ? a.rows : values.rows);
      close(product(u, diagonal(values, u.cols, vt.rows), vt), a);
      orthonormal(u);
      orthonormal(dagger(vt));
      expect(values.re).toEqual(values.re.map(Math.abs).toSorted((x, y) => y - x));
      close((await run("svd", [a], { vectors: false })).values, values);
    }),
  );

  testEach("eig", squares, async (a, close) => {
    const { w, vl, vr } = await run("eig", [a], { leftVectors: true });
    close(product(a, vr), product(vr, diagonal(w)), size(a));
    close(product(dagger(vl), a), product(diagonal(w), dagger(vl)), size(a));
    close(
      masked(product(dagger(vr), vr), (i, j) => i === j),
      eye(a.rows),
    );
  });

  testEach("schur", squares, async (a, close, orthonormal) => {
    const { a: t, vectors } = await run("schur", [a]);
    const upper = masked(t, (i, j) => i <= j + Number(!complex));
    close(product(vectors, upper, dagger(vectors)), a);
    orthonormal(vectors);
  });

  testEach("qr", rectangles, (a, close, orthonormal) =>
    each(BOTH, async (pivoted) => {
      const k = Math.min(a.rows, a.cols);
      const free = build(a.cols, 1, false, () => 0);
      const {
        a: packed,
        tau,
        jpvt,
      } = await (pivoted ? run("pivoted_qr", [a, free]) : run("qr", [a]));
      const order = (j) => (jpvt ? jpvt.re[j] - 1 : j);
      const permuted = build(a.rows, a.cols, complex, (i, j) => get(a, i, order(j)));
      const r = masked(packed, (i, j) => i <= j);
      const [{ a: q }, { b: applied }, { b: fromRight }] = await Promise.all([
        run("householder_product", [block(packed, 0, 0, a.rows, k), tau]),
        run("householder_apply", [packed, tau, r]),
        run("householder_apply", [packed, tau, dagger(permuted)], { leftSide: false }),
      ]);
      close(product(q, block(r, 0, 0, k)), permuted);
      orthonormal(q);
      close(applied, permuted);
      close(fromRight, dagger(r));
    }),
  );

  testEach("lu", rectangles, async (a, close) => {
    const k = Math.min(a.rows, a.cols);
    const { a: packed, pivots, info } = await run("lu", [a]);
    const rows = [...Array(a.rows).keys()];
    pivots.re.forEach((j, i) => ([rows[i], rows[j - 1]] = [rows[j - 1], rows[i]]));
    const l = build(a.rows, k, complex, (i, j) => (i > j ? get(packed, i, j) : Number(i === j)));
    const u = masked(packed, (i, j) => i <= j, k);
    close(
      product(l, u),
      build(a.rows, a.cols, complex, (i, j) => get(a, rows[i], j)),
    );
    // Pivots are largest by |re| + |im|.
    expect(size(l)).toBeLessThanOrEqual(complex ? Math.SQRT2 : 1);
    const sizes = Array.from({ length: k }, (_, i) => size(clone(block(u, i, i, 1, 1))));
    expect(info).toBe(sizes.indexOf(0) + 1);
  });

  testEach("cholesky", squares, (a, close) => {
    const unit = scaled(a, 1 / (size(a) || 1));
    const gram = product(unit, dagger(unit));
    const shifted = build(a.rows, a.rows, complex, (i, j) =>
      i === j ? get(gram, i, i).re + (single ? 1e-2 : 1e-10) : get(gram, i, j),
    );
    const definite = scaled(shifted, size(a) || 1);
    return each(BOTH, async (lower) => {
      const { a: factor, info } = await run("cholesky", [oneTriangle(definite, lower)], { lower });
      const l = masked(lower ? factor : dagger(factor), (i, j) => i >= j);
      expect(info).toBe(0);
      close(product(l, dagger(l)), definite);
    });
  });

  testEach("tridiagonal solve", squares, async (full, close) => {
    const a = masked(full, (i, j) => Math.abs(i - j) <= 1);
    const band = (offset) =>
      build(a.rows, 1, complex, (i) =>
        i + offset >= 0 && i + offset < a.rows ? get(a, i, i + offset) : NaN,
      );
    const b = product(a, random(a.rows, 5, complex));
    const { b: x, info } = await run("tridiagonal_solve", [band(-1), band(0), band(1), b]);
    if (info) expect([x.re[0], (await run("lu", [a])).info]).toEqual([NaN, info]);
    else close(product(a, scaled(x, 1 / size(x))), scaled(b, 1 / size(x)), size(a));
  });

  const triangles = [3, 19].map((n) => ({ a: random(n, n, complex), name: `order ${n}` }));
  testEach(
    "triangular solve, on each side, triangle, diagonal and transposition",
    triangles,
    (given, close) =>
      each([...Array(16).keys()], (flags) => {
        const [leftSide, lower, unitDiagonal, many] = [1, 2, 4, 8].map((bit) => (flags & bit) > 0);
        const [n, count] = [given.rows, many ? 11 : 2];
        const a = build(n, n, complex, (i, j) => {
          if (i === j) return unitDiagonal ? 1 : get(given, i, j);
          return i > j === lower ? get(given, i, j) : 0;
        });
        const applied = { NO_TRANSPOSE: a, TRANSPOSE: dagger(a, 1), ADJOINT: dagger(a) };
        return each(Object.entries(applied), async ([transpose, op]) => {
          const b = leftSide ? random(n, count, complex, 5) : random(count, n, complex, 5);
          const options = { leftSide, lower, unitDiagonal, transpose };
          const { b: x } = await run("triangular_solve", [oneTriangle(given, lower), b], options);
          close(leftSide ? product(op, x) : product(x, op), b, size(x));
        });
      }),
  );

  test("a matrix that is not finite fails instead of looping", () =>
    each([2, 4, 30], (n) =>
      each([NaN, Infinity], (poison) => {
        const a = scaled(random(n, n, complex), (i, j) => (i === 1 && j === 0 ? poison : 1));
        return each(["eigh", "eig", "schur", "svd"], async (routine) =>
          expect(await run(routine, [a])).toBeUndefined(),
        );
      }),
    ));

  test("a NaN shows in the factors, and leaves the pivots in range", () =>
    each([3, 30], async (n) => {
      const a = scaled(random(n, n, complex), (i, j) => (i === 1 && j === 0 ? NaN : 1));
      const free = build(n, 1, false, () => 0);
      const all = await Promise.all([run("lu", [a]), run("qr", [a]), run("pivoted_qr", [a, free])]);
      for (const { a: factors } of all) expect(size(factors)).toBe(NaN);
      expect(all[0].pivots.re.every((row, i) => row > i && row <= n)).toBe(true);
      expect(new Set(all[2].jpvt.re).size).toBe(n);
    }));

  test("cholesky's info is the order of the first minor that is not positive", () =>
    each(
      [
        [5, 3],
        [20, 14],
      ],
      ([n, order]) =>
        each([-1, 0, NaN], async (bad) => {
          const a = build(n, n, complex, (i, j) => (i === j ? (i >= order - 1 ? bad : 1) : 0));
          expect((await run("cholesky", [a])).info).toBe(order);
        }),
    ));

  if (single) return;
  test("small singular values of a graded matrix keep their relative accuracy", async () => {
    const a = build(5, 5, complex, (i, j) => (j === i || j === i + 1 ? 1e-20 ** i : 0));
    const determinant = (await run("svd", [a])).values.re.reduce((x, y) => x * y);
    expect(determinant / 1e-200).toBeCloseTo(1, 13);
  });
}
