import { fromBytes, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { execute, refined } from "../run.ts";
import {
  blockedProducts,
  faultOf,
  longSums,
  specialGraphs,
  specialProducts,
  specialValues,
  sumsOfNegativeZeros,
} from "./cases.ts";
import { onnxEngine } from "./support.ts";

const engine = onnxEngine();

test.each([
  ["special values in f32", () => specialValues("f32"), 60],
  ["special values in f64", () => specialValues("f64"), 60],
  ["edge cases in i32", () => specialValues("i32"), 30],
  ["edge cases in ui64", () => specialValues("ui64"), 30],
  ["special values, moved and combined", () => specialGraphs(6), 66],
  ["products of special values", specialProducts, 14],
  ["long f32 sums", () => longSums(300_000), 11],
  ["sums of negative zeros", sumsOfNegativeZeros, 18],
  ["products in blocks", blockedProducts, 4],
])("%s are right", async (_, cases, least) => {
  const faults = [];
  for (const given of cases()) faults.push([given.name, await faultOf(given, engine)]);
  expect(faults.filter(([, fault]) => fault)).toEqual([]);
  expect(faults.length).toBeGreaterThanOrEqual(least);
});

/** 1, NaN, -inf, -NaN, 0, inf, -0, NaN. */
const BITS = [0x3f80, 0x7fc0, 0xff80, 0xffc0, 0, 0x7f80, 0x8000, 0x7fc0];
const mixed = fromBytes(
  "f32",
  [8],
  new Uint8Array(Uint32Array.from(BITS, (high) => high << 16).buffer),
);

test.each([
  ["", [1, 7, 5, 0, 4, 6, 2, 3]],
  [", largest = false", [3, 2, 6, 4, 0, 5, 1, 7]],
])("top_k%s has NaNs at the ends, by their signs", async (option, order) => {
  const text = `func.func @main(%x: tensor<8xf32>) -> tensor<8xi32> {
    %0:2 = "chlo.top_k"(%x) {k = 8 : i64${option}} : (tensor<8xf32>) -> (tensor<8xf32>, tensor<8xi32>)
    return %0#1 : tensor<8xi32>
  }`;
  expect(toValues((await execute(refined(text), [mixed], engine))[0])).toEqual(order);
});

test("as in JAX, sort puts every NaN last and argmax finds the first", async () => {
  const [flag, pair] = ["tensor<i1>", "(tensor<f32>, tensor<f32>) -> tensor<i1>"];
  const canonical = (x) => `
    %zero_${x} = stablehlo.compare EQ, %${x}, %zero : ${pair}
    %plain_${x} = stablehlo.select %zero_${x}, %zero, %${x} : ${flag}, tensor<f32>
    %nan_${x} = stablehlo.compare NE, %${x}, %${x} : ${pair}
    %key_${x} = stablehlo.select %nan_${x}, %nan, %plain_${x} : ${flag}, tensor<f32>`;
  const text = `func.func @main(%x: tensor<8xf32>) -> (tensor<8xi32>, tensor<i32>) {
    %zero = stablehlo.constant dense<0.0> : tensor<f32>
    %nan = stablehlo.constant dense<0x7FC00000> : tensor<f32>
    %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
    %first = stablehlo.constant dense<0> : tensor<i32>
    %at = stablehlo.iota dim = 0 : tensor<8xi32>
    %sorted:2 = "stablehlo.sort"(%x, %at) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>, %i: tensor<i32>, %j: tensor<i32>):
      ${canonical("a")} ${canonical("b")}
      %less = stablehlo.compare LT, %key_a, %key_b, TOTALORDER : ${pair}
      stablehlo.return %less : ${flag}
    }) {dimension = 0 : i64, is_stable = true} : (tensor<8xf32>, tensor<8xi32>) -> (tensor<8xf32>, tensor<8xi32>)
    %best:2 = "stablehlo.reduce"(%x, %at, %least, %first) ({
    ^bb0(%a: tensor<f32>, %i: tensor<i32>, %b: tensor<f32>, %j: tensor<i32>):
      %above = stablehlo.compare GT, %a, %b : ${pair}
      %odd = stablehlo.compare NE, %a, %a : ${pair}
      %wins = stablehlo.or %above, %odd : ${flag}
      %equal = stablehlo.compare EQ, %a, %b : ${pair}
      %earlier = stablehlo.compare LT, %i, %j : (tensor<i32>, tensor<i32>) -> ${flag}
      %tie = stablehlo.and %equal, %earlier : ${flag}
      %stays = stablehlo.or %wins, %tie : ${flag}
      %value = stablehlo.select %wins, %a, %b : ${flag}, tensor<f32>
      %index = stablehlo.select %stays, %i, %j : ${flag}, tensor<i32>
      stablehlo.return %value, %index : tensor<f32>, tensor<i32>
    }) {dimensions = array<i64: 0>} : (tensor<8xf32>, tensor<8xi32>, tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
    return %sorted#1, %best#1 : tensor<8xi32>, tensor<i32>
  }`;
  const results = await execute(refined(text), [mixed], engine);
  expect(results.map(toValues)).toEqual([[2, 4, 6, 0, 5, 1, 3, 7], [1]]);
});
