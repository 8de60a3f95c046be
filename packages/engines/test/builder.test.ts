import {
  analyze,
  attributesFor,
  attributesOf,
  Builder,
  countedLoop,
  hasEffects,
  parseDim,
  printModule,
  sizedValue,
  tensorType,
} from "@refinery/ir";
import { readSized } from "@refinery/ir/sized";
import { fromValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { matmul, matrixTranspose, routine, triangle } from "../../ir/src/build/linalg.ts";
import { formatDim } from "../../ir/src/dims/spelling.ts";
import { writeSized } from "../../ir/src/transform/sized/write.ts";
import { parse, valuesOf, vector } from "./run.ts";

/** The text of a module with placeholders, whose body `build` makes from one argument. */
function built(type, build) {
  const sized = readSized(
    analyze(parse(`func.func @main(%x: ${type}) -> ${type} {\nreturn %x : ${type}\n}`)),
  );
  const [entry] = sized.functions;
  const args = entry.body.arguments;
  const body = new Builder().regionOn(args, (b) => build(b, args[0]), "func.return");
  return printModule(
    writeSized({ ...sized, functions: [{ ...entry, body, resultAttributes: [] }] }),
  );
}

test("what is built over a placeholder runs at any size", async () => {
  const text = built("tensor<?xf64>", (b, x) => {
    const [n] = x.dims;
    const reversed = b.reshape(b.minus(b.minus(b.size(n), 1), b.iota("i64", [n], 0)), [n, 1]);
    const numbers = { collapsedDims: [0], indexMap: [0], indexVectorDim: 1 };
    return [
      b.over(x, b.sum(x)),
      b.pad(x, 9, [1], [0], [1]),
      b.gather(x, reversed, numbers, [1]),
      b.scatter(x, reversed, b.times(x, 10), numbers, "add"),
      ...b.repeat(n, [b.scalar("f64", 1)], (c, i, [total]) => [c.times(total, c.row(x, i))]),
      ...b.branch(b.compare("GT", b.size(n), 2), [(c) => [c.math("negate", x)], () => [x]]),
    ];
  });
  expect(await valuesOf(text, [vector(1, 3)])).toEqual([
    [0.25, 0.75],
    [9, 1, 9, 3],
    [3, 1],
    [31, 13],
    [3],
    [1, 3],
  ]);
  expect(await valuesOf(text, [vector(1, 2, 5)])).toEqual([
    [0.125, 0.25, 0.625],
    [9, 1, 9, 2, 9, 5],
    [5, 2, 1],
    [51, 22, 15],
    [10],
    [-1, -2, -5],
  ]);
});

test("a routine is built by its own name, and gives its results by role", async () => {
  const text = built("tensor<?x2xf64>", (b, x) => {
    const { a } = routine(b, "cholesky", [matmul(b, x, matrixTranspose(b, x))]);
    return [triangle(b, a, "GE")];
  });
  expect(await valuesOf(text, [fromValues("f64", [2, 2], [2, 0, 1, 3])])).toEqual([[2, 0, 1, 3]]);
});

test("result shapes come from the op's rule, which also refuses what cannot be", () => {
  const b = new Builder();
  const x = sizedValue({ dtype: "f32" }, [parseDim("n"), 3]);
  expect(b.concatenate([x, x], 0).dims.map(formatDim)).toEqual(["2*n", "3"]);
  expect(() => b.plus(x, b.splat("f32", [parseDim("n"), 4], 0))).toThrow(/same shape/);
});

test("attributes read back as written, with the usual values put in", () => {
  const name = "stablehlo.reduce_window";
  const attributes = attributesFor(name, { windowDimensions: [2, 3], windowStrides: [1, 1] });
  expect(Object.keys(attributes)).toEqual(["window_dimensions"]);
  const op = { name, operands: [{ type: tensorType("f32", [4, 4]) }], attributes };
  expect(attributesOf(op, name)).toMatchObject({
    windowDimensions: [2, 3],
    windowStrides: [1, 1],
    padding: [0, 0, 0, 0],
  });
  expect(() => attributesOf({ ...op, attributes: {} }, name)).toThrow(/'window_dimensions'/);
});

test.each([
  ["up to a bound", "i32", 1, 10, (b, i, end) => [b.plus(i, 4), end], 3],
  ["that never starts", "i32", 5, 2, (b, i, end) => [b.plus(1, i), end], 0],
  [
    "whose counter would wrap around",
    "i8",
    0,
    127,
    (b, i, end) => [b.plus(i, 100), end],
    undefined,
  ],
  ["that counts away from its bound", "i32", 0, 9, (b, i, end) => [b.minus(i, 1), end], undefined],
  ["whose bound moves", "i32", 0, 9, (b, i, end) => [b.plus(i, 2), b.plus(end, 1)], undefined],
  ["whose counter doubles", "i32", 1, 9, (b, i, end) => [b.plus(i, i), end], undefined],
])("the trips of a loop %s", (_, dtype, start, end, step, trips) => {
  const b = new Builder();
  b.loop(
    [b.scalar(dtype, start), b.scalar(dtype, end)],
    (c, state) => c.compare("LT", ...state),
    (c, state) => step(c, ...state),
  );
  const outer = (value) => b.ops.find(({ results }) => results[0] === value);
  expect(countedLoop(b.ops.at(-1))?.counts(outer).trips).toBe(trips);
});

test("an op has the effects of what it holds", () => {
  const b = new Builder();
  const x = b.scalar("i1", 1);
  for (const name of ["stablehlo.not", "check.expect_eq", "some.unknown"])
    b.branch(x, [(c) => c.add(name, [x], []), () => []]);
  expect(b.ops.slice(1).map((op) => hasEffects(op))).toEqual([false, true, true]);
});
