import { fromValues, toValues } from "@refinery/tensor";
import { afterAll, describe, expect, test } from "vitest";
import { block, get } from "../../src/linalg/matrix.ts";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { execute, refined } from "../run.ts";
import { spawnHelper } from "../wasm/threads.ts";
import { build, dagger, diagonal, product, random, residual, scaled, size } from "./matrices.ts";
import { hermitian, testResiduals } from "./residuals.ts";
import { compiled, interpreted } from "./runs.ts";

// Up to 8 they are written out. From 26 on eigh and the SVD divide, and 53 does so twice and
// gathers its reflectors.
const FEW = [
  [3, 3],
  [29, 29],
  [5, 3],
  [9, 6],
  [9, 40],
];
const MANY = [
  ...[0, 1, 2, 3, 7, 13, 53].map((n) => [n, n]),
  [0, 3],
  [1, 5],
  [9, 6],
  [6, 9],
  [40, 9],
];

describe.each([
  ["f64", MANY],
  ["complex<f64>", MANY],
  ["f32", FEW],
  ["complex<f32>", FEW],
])("%s", (dtype, shapes) => testResiduals(compiled(dtype), dtype, shapes));

/** Its diagonal outweighs the rest, so it is well conditioned, and definite if it is Hermitian. */
const dominant = (a) =>
  build(a.rows, a.cols, !!a.im, (i, j) => (i === j ? 2 * a.rows : get(a, i, j)));

/** Compares the results entry by entry. `roles` are those to compare, if not all. */
async function expectSame(run, routine, operands, options = {}, roles?) {
  const [ours, theirs] = await Promise.all(
    [run, interpreted].map((f) => f(routine, operands, options)),
  );
  for (const role of roles ?? Object.keys(ours).filter((each) => theirs[each])) {
    const name = `${routine}'s ${role}, ${operands[0].rows} by ${operands[0].cols}`;
    const gap = residual(ours[role], theirs[role], size(theirs[role]), 1e-11);
    expect(gap, name).toBeLessThan(1);
  }
}

describe.each(["f64", "complex<f64>"])("%s results are the interpreter's", (dtype) => {
  const complex = dtype !== "f64";

  test("pivots, signs and order, which are LAPACK's", async () => {
    const run = compiled(dtype);
    // Seventeen of a shape make a batch for lanes, with one left over.
    const matrices = [
      [1, 1],
      [2, 2],
      [3, 3],
      [6, 6],
      [11, 11],
      [17, 17],
      [12, 4],
      [4, 12],
      [7, 9],
    ].flatMap(([m, n]) =>
      Array.from({ length: m < 7 ? 17 : 2 }, (_, seed) => random(m, n, complex, 1000 * seed + 1)),
    );
    const calls = matrices.flatMap((a) => [
      ...["lu", "qr", "svd"].map((routine) => [routine, [a]]),
      ...(a.rows !== a.cols
        ? []
        : [
            ["hessenberg", [a]],
            // The signs of its vectors hang on rounding errors, in LAPACK too.
            ["eig", [a], {}, ["w"]],
            ...[true, false].flatMap((lower) =>
              ["eigh", "tridiagonal"].map((routine) => [routine, [a], { lower }]),
            ),
          ]),
    ]);
    await Promise.all(calls.map((call) => expectSame(run, ...call)));
  });

  const engine = createWasmEngine({ threads: { count: 2, spawn: spawnHelper } });
  afterAll(() => engine.dispose());

  test("beyond one packed block, and in a long batch, on two threads", async () => {
    const run = compiled(dtype, engine);
    const [a, tall] = [random(211, 211, complex), random(531, 67, complex)];
    const [small, symmetric] = [random(20, 20, complex), hermitian(block(a, 0, 0, 120, 120))];
    const checks = () => [
      expectSame(run, "lu", [a]),
      expectSame(run, "cholesky", [dominant(a)]),
      expectSame(run, "triangular_solve", [dominant(a), random(211, 30, complex)]),
      expectSame(run, "qr", [tall]),
      ...Array.from({ length: 101 }, (_, i) => expectSame(run, "lu", [scaled(small, i + 1)])),
      run("eigh", [symmetric]).then(({ values, vectors }) => {
        const gap = residual(product(symmetric, vectors), product(vectors, diagonal(values)), 1);
        expect(gap).toBeLessThan(30);
      }),
      run("svd", [tall]).then(({ u, values, vt }) => {
        const gap = residual(product(tall, dagger(vt)), product(u, diagonal(values)), 1);
        expect(gap).toBeLessThan(30);
      }),
    ];
    // The first run does not wait for the helper to start.
    for (let round = 0; round < 2; round++) await Promise.all(checks());
  });
});

const engine = createWasmEngine();

async function expectCompiledRight(text: string, inputs) {
  const module = refined(text, inputs);
  expect((await engine.compile(module)).notes).toEqual([]);
  const [ours, theirs] = [await execute(module, inputs, engine), await execute(module, inputs)];
  expect(ours.map(toValues)).toEqual(
    theirs.map((result) =>
      toValues(result).map((x) => (Number.isNaN(x) ? x : expect.closeTo(x, 10))),
    ),
  );
}

function tensorOf(...matrices) {
  const { rows, cols } = matrices[0];
  return fromValues(
    "f64",
    [matrices.length, rows, cols],
    matrices.flatMap((a) => [...dagger(a).re]),
  );
}

test.each([2, 12])("a loop factors and solves its own state, of order %i", (n) => {
  const [type, counter] = [`tensor<1x${n}x${n}xf64>`, "tensor<i32>"];
  const text = `func.func @main(%a: ${type}, %b: ${type}) -> (${type}, ${type}) {
    %zero = stablehlo.constant dense<0> : ${counter}
    %r:3 = stablehlo.while(%i = %zero, %x = %a, %y = %b) : ${counter}, ${type}, ${type}
    cond {
      %trips = stablehlo.constant dense<11> : ${counter}
      %more = stablehlo.compare LT, %i, %trips : (${counter}, ${counter}) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    } do {
      %one = stablehlo.constant dense<1> : ${counter}
      %next = stablehlo.add %i, %one : ${counter}
      %l = stablehlo.cholesky %x, lower = true : ${type}
      %s = "stablehlo.triangular_solve"(%x, %y) {left_side = true, lower = true, unit_diagonal = false,
        transpose_a = #stablehlo<transpose TRANSPOSE>} : (${type}, ${type}) -> ${type}
      %moved = stablehlo.add %s, %x : ${type}
      %grown = stablehlo.add %l, %a : ${type}
      stablehlo.return %next, %grown, %moved : ${counter}, ${type}, ${type}
    }
    return %r#1, %r#2 : ${type}, ${type}
  }`;
  const a = random(n, n, false);
  return expectCompiledRight(text, [tensorOf(dominant(a)), tensorOf(a)]);
});

test.each([3, 10])(
  "in a batch of order %i, only the matrix that is not definite becomes NaN",
  (n) => {
    const type = `tensor<3x${n}x${n}xf64>`;
    const text = `func.func @main(%a: ${type}) -> (${type}, ${type}) {
    %l = stablehlo.cholesky %a, lower = true : ${type}
    %u = stablehlo.cholesky %a, lower = false : ${type}
    return %l, %u : ${type}, ${type}
  }`;
    const a = dominant(random(n, n, false));
    return expectCompiledRight(text, [tensorOf(a, scaled(a, -1), scaled(a, 2))]);
  },
);
