import { fromValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { valuesOf, vector } from "./run.ts";

// Ops that refinement spells out in others.

const V = "tensor<?xf64>";
const unary = (op) =>
  `func.func @main(%x: ${V}) -> ${V} {\n%0 = stablehlo.${op} %x : ${V}\nreturn %0 : ${V}\n}`;

test("log2 and exp2 are exact at powers of two", async () => {
  const exponents = Array.from({ length: 200 }, (_, i) => i - 100);
  const powers = exponents.map((exponent) => 2 ** exponent);
  expect(await valuesOf(unary("log2"), [vector(...powers)])).toEqual([exponents]);
  expect(await valuesOf(unary("exp2"), [vector(...exponents)])).toEqual([powers]);
  expect((await valuesOf(unary("log2"), [vector(10, 0, -1)]))[0]).toEqual([
    expect.closeTo(Math.log2(10), 14),
    -Infinity,
    NaN,
  ]);
});

test("fma keeps what rounding the product would lose", async () => {
  const text = `func.func @main(%x: ${V}, %y: ${V}, %z: ${V}) -> ${V} {\n%0 = stablehlo.fma %x, %y, %z : ${V}\nreturn %0 : ${V}\n}`;
  const inputs = [
    vector(1 + 2 ** -30, 0.1, Infinity, -0),
    vector(1 - 2 ** -30, 10, 1, 1),
    vector(-1, -1, 1, -0),
  ];
  expect(await valuesOf(text, inputs)).toEqual([[-(2 ** -60), 2 ** -54, Infinity, -0]]);
});

test("enzyme.batch maps a function of vectors over a placeholder axis", async () => {
  const text = `
    func.func private @flip(%v: tensor<2xf64>) -> tensor<2xf64> {
      %0 = stablehlo.reverse %v, dims = [0] : tensor<2xf64>
      return %0 : tensor<2xf64>
    }
    func.func @main(%x: tensor<?x2xf64>) -> tensor<?x2xf64> {
      %0 = enzyme.batch @flip(%x) {batch_shape = array<i64: 7>} : (tensor<?x2xf64>) -> tensor<?x2xf64>
      return %0 : tensor<?x2xf64>
    }`;
  expect(await valuesOf(text, [fromValues("f64", [3, 2], [1, 2, 3, 4, 5, 6])])).toEqual([
    [2, 1, 4, 3, 6, 5],
  ]);
});
