import fc from "fast-check";
import { expect, test } from "vitest";
import * as T from "../src/index.ts";

const matrix = T.fromValues("i32", [2, 3], [1, 2, 3, 4, 5, 6]);

test("views share storage and read in the right order", () => {
  const views = [
    [T.transpose(matrix, [1, 0]), [1, 4, 2, 5, 3, 6]],
    [T.slice(matrix, [0, 0], [2, 3], [1, 2]), [1, 3, 4, 6]],
    [T.slice(matrix, [1, 0], [2, 3]), [4, 5, 6]],
    [T.reverse(matrix, [1]), [3, 2, 1, 6, 5, 4]],
    [T.broadcastInDim(T.slice(matrix, [0, 1], [2, 2]), [2, 2], [0, 1]), [2, 2, 5, 5]],
    [T.slice(T.reverse(matrix, [0]), [1, 1], [1, 3]), []],
  ] as const;
  for (const [view, values] of views) {
    expect(view.data).toBe(matrix.data);
    expect(T.toValues(view)).toEqual(values);
  }
  expect(T.toValues(T.reshape(views[0][0], [6]))).toEqual([1, 4, 2, 5, 3, 6]);
});

test("complex elements move as pairs", () => {
  const z = T.fromValues("complex<f64>", [3], [1, 2, 3, 4, 5, 6]);
  expect(T.toValues(T.reverse(z, [0]))).toEqual([5, 6, 3, 4, 1, 2]);
  expect(T.formatElement(T.reverse(z, [0]), 0)).toBe("5+6j");
});

test("bytes round-trip in every element type, aligned or not", () => {
  const dtypes = fc.constantFrom(...(Object.keys(T.DTYPES) as T.DType[]));
  const property = fc.property(dtypes, fc.nat(1000), fc.nat(7), (dtype, seed, shift) => {
    const tensor = T.generate({ kind: "normal", mean: 0, std: 3 }, dtype, [2, 3], seed);
    const bytes = Uint8Array.of(...new Uint8Array(shift), ...T.toBytes(tensor)).subarray(shift);
    expect(T.toValues(T.fromBytes(dtype, [2, 3], bytes))).toEqual(T.toValues(tensor));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("narrow integers are sign-extended", () => {
  expect(T.toValues(T.fromBytes("i4", [2], Uint8Array.of(0x0f, 0x07)))).toEqual([-1, 7]);
  expect(T.integerRange("i4")).toEqual([-8n, 7n]);
});

const vector = (dtype: T.DType, ...values: (number | bigint)[]) =>
  T.fromValues(dtype, [values.length / T.DTYPES[dtype].lanes], values);

test("an exact conversion has no note", () => {
  const cases = [
    [vector("f64", 1, -3), vector("i8", 1, -3)],
    [vector("f64", 0.5, NaN, -Infinity), vector("f32", 0.5, NaN, -Infinity)],
    [vector("i64", 2n ** 32n - 1n), vector("ui32", 2 ** 32 - 1)],
    [vector("i64", 2n ** 60n), vector("f32", 2 ** 60)],
    [vector("f64", 0, 1), vector("i1", 0, 1)],
    [vector("f32", 2), vector("complex<f64>", 2, 0)],
    [vector("complex<f64>", 2, 0), vector("i64", 2)],
  ];
  for (const [from, to] of cases) expect(T.convertExactly(from, to.dtype)).toEqual({ tensor: to });
});

test("rounding is reported", () => {
  expect(T.convertExactly(vector("f64", 0.1, 1), "f32").note).toBe(
    "1 of 2 values were rounded to f32, by a relative 1.5e-8 at most.",
  );
  expect(T.convertExactly(vector("i64", 2n ** 53n + 1n), "f64").note).toMatch(/1\.1e-16/);
  expect(T.convertExactly(vector("f64", 1e-60), "f32").note).toMatch(/some to zero/);
  expect(T.convertExactly(vector("complex<f64>", 1, 0.1), "complex<f32>").note).toMatch(/1 of 1/);
});

test.each([
  [vector("f64", 1, 2.5), "i32", /2\.5 at \[1\] does not fit i32/],
  [vector("i32", -1), "ui32", /-1 at \[0\]/],
  [vector("f64", 2 ** 63), "i64", /does not fit/],
  [vector("f64", NaN), "i32", /nan/],
  [vector("i32", 2), "i1", /0 to 1/],
  [vector("f64", 1e300), "f32", /outside the range of f32/],
  [vector("f64", 100), "f4E2M1FN", /outside the range/],
  [vector("f64", NaN), "f4E2M1FN", /outside the range/],
  [vector("f64", Infinity), "f8E4M3FN", /outside the range/],
  [vector("complex<f64>", 1, 0, 1, -2), "f64", /1-2j at \[1\] has an imaginary part/],
] as const)("any other loss is refused (%#)", (tensor, dtype, message) => {
  expect(() => T.convertExactly(tensor, dtype)).toThrow(message);
});

test("comparison follows the tolerance and names the worst element", () => {
  const limits = { rtol: 1e-3, atol: 0 };
  const equal = (a: T.Tensor, b: T.Tensor) => T.compareTensors(a, b, limits).equal;
  expect(equal(vector("f64", 1.0005, NaN, Infinity), vector("f64", 1, NaN, Infinity))).toBe(true);
  expect(equal(vector("f64", NaN), vector("f64", 1))).toBe(false);
  expect(equal(vector("f64", 1), vector("f64", NaN))).toBe(false);
  expect(equal(vector("f64", 1), vector("f64", Infinity))).toBe(false);
  expect(equal(vector("f32", 1), vector("f64", 1))).toBe(false);
  expect(equal(vector("i64", 2n ** 62n + 1n), vector("i64", 2n ** 62n))).toBe(false);
  expect(equal(vector("complex<f64>", 1, 0.1), vector("complex<f64>", 1, 0))).toBe(false);
  expect(T.compareTensors(vector("f64", 1.5, 5, 3), vector("f64", 1, 2, 3))).toEqual({
    equal: false,
    message: "2 of 3 values differ; the worst is 5 at [1], expected 2",
    mismatches: 2,
    maxAbsoluteError: 3,
    maxRelativeError: 1.5,
  });
});

test("statistics skip what is not finite, and hold at any scale", () => {
  expect(T.statistics(vector("f64", 1, 3, NaN, -Infinity))).toEqual({
    count: 4,
    nans: 1,
    infinities: 1,
    min: 1,
    max: 3,
    mean: 2,
    std: 1,
  });
  expect(T.statistics(vector("f64", 1e9 + 1, 1e9 + 3)).std).toBe(1);
  expect(T.statistics(vector("f64", -1e308, 1e308)).std / 1e308).toBeCloseTo(1, 12);
  expect(T.statistics(vector("f64", 1e-300, 3e-300)).std / 1e-300).toBeCloseTo(1, 12);
  expect(T.statistics(vector("complex<f64>", 3, 4)).max).toBe(5);
  expect(T.statistics(vector("f64")).mean).toBeNaN();
});
