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
