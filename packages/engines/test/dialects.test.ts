import { analyze, refine } from "@refinery/ir";
import { fromValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { createInterpreter } from "../src/interpreter/index.ts";
import { createWasmEngine } from "../src/wasm/index.ts";
import { parse, valuesOf, vector } from "./run.ts";

// Ops of other dialects, against MLIR's definitions worked out in BigInt.

const main = (args, results, body) => `func.func @main(${args}) -> (${results}) {\n${body}\n}`;
const floor = (x, y) => (x - (((x % y) + y) % y)) / y;
const ceil = (x, y) => -floor(-x, y);
const SIGNED = {
  divsi: (x, y) => x / y,
  remsi: (x, y) => x % y,
  floordivsi: floor,
  ceildivsi: ceil,
  maxsi: (x, y) => (x > y ? x : y),
  minsi: (x, y) => (x < y ? x : y),
  "cmpi slt,": (x, y) => BigInt(x < y),
  "cmpi sge,": (x, y) => BigInt(x >= y),
};
const UNSIGNED = {
  divui: SIGNED.divsi,
  remui: SIGNED.remsi,
  ceildivui: ceil,
  maxui: SIGNED.maxsi,
  minui: SIGNED.minsi,
  "cmpi ult,": (x, y) => BigInt(x < y),
  "cmpi ule,": (x, y) => BigInt(x <= y),
  "cmpi ugt,": (x, y) => BigInt(x > y),
  "cmpi uge,": (x, y) => BigInt(x >= y),
};

describe.each([createInterpreter(), createWasmEngine()])("on $name", (engine) => {
  test.each([8, 32, 64])("arith reads i%i with the sign that each op names", async (bits) => {
    const big = 2n ** BigInt(bits - 1) - 1n;
    const xs = [7n, -7n, 7n, -7n, 6n, -1n, big, -big, 0n];
    const ys = [2n, 2n, -2n, -2n, -2n, -1n, 3n, 3n, -5n];
    const T = `tensor<?xi${bits}>`;
    const names = Object.keys({ ...SIGNED, ...UNSIGNED });
    const types = names.map((name) => (name.startsWith("cmpi") ? "tensor<?xi1>" : T));
    const body = names.map((name, i) => `%${i} = arith.${name} %x, %y : ${T}`).join("\n");
    const text = main(
      `%x: ${T}, %y: ${T}`,
      types,
      `${body}\nreturn ${names.map((_, i) => `%${i}`).join()} : ${types.join()}`,
    );
    const inputs = [xs, ys].map((list) => fromValues(`i${bits}`, [list.length], list));
    const results = await valuesOf(text, inputs, engine);
    names.forEach((name, k) => {
      const read = (x) => (name in SIGNED ? x : BigInt.asUintN(bits, x));
      const apply = SIGNED[name] ?? UNSIGNED[name];
      const expected = xs.map((x, i) => BigInt.asIntN(bits, apply(read(x), read(ys[i]))));
      expect(results[k].map(BigInt), name).toEqual(expected);
    });
  });

  test.each([
    ["extsi", "i8", "i32", [-1, 5], [-1, 5]],
    ["extui", "i8", "i32", [-1, 5], [255, 5]],
    ["extui", "i1", "i32", [1, 0], [1, 0]],
    ["trunci", "i32", "i8", [255, 257], [-1, 1]],
    ["sitofp", "i32", "f64", [-1, 5], [-1, 5]],
    ["uitofp", "i32", "f64", [-1, 5], [2 ** 32 - 1, 5]],
    ["fptosi", "f64", "i32", [-1.9, 1.9], [-1, 1]],
    ["fptoui", "f64", "i8", [255, 1.9], [-1, 1]],
    ["index_castui", "i32", "index", [-1, 5], [2 ** 32 - 1, 5]],
  ])("arith.%s from %s to %s", async (name, from, to, given, expected) => {
    const [A, B] = [from, to].map((dtype) => `tensor<2x${dtype}>`);
    const text = main(`%x: ${A}`, B, `%0 = arith.${name} %x : ${A} to ${B}\nreturn %0 : ${B}`);
    const [result] = await valuesOf(text, [fromValues(from, [2], given)], engine);
    expect(result.map(Number)).toEqual(expected);
  });

  test("a size that goes below zero is large to an unsigned op", async () => {
    const text = main(
      "%x: tensor<?xf64>",
      "tensor<i1>",
      `%c0 = arith.constant 0 : index
      %c5 = arith.constant 5 : index
      %n = tensor.dim %x, %c0 : tensor<?xf64>
      %rest = arith.subi %n, %c5 : index
      %small = arith.cmpi ult, %rest, %c5 : index
      %0 = tensor.from_elements %small : tensor<i1>
      return %0 : tensor<i1>`,
    );
    const at = async (n) =>
      Number((await valuesOf(text, [vector(...Array(n).fill(0))], engine))[0][0]);
    expect([await at(3), await at(7), await at(12)]).toEqual([0, 1, 0]);
  });

  test("shape.div rounds down", async () => {
    const text = main(
      "%x: tensor<i64>",
      "tensor<i64>",
      `%c2 = arith.constant 2 : index
      %square = stablehlo.multiply %x, %x : tensor<i64>
      %minus = stablehlo.negate %square : tensor<i64>
      %0 = tensor.extract %minus[] : tensor<i64>
      %1 = arith.index_cast %0 : i64 to index
      %2 = shape.div %1, %c2 : index, index -> index
      %3 = arith.index_cast %2 : index to i64
      %4 = tensor.from_elements %3 : tensor<i64>
      return %4 : tensor<i64>`,
    );
    expect(await valuesOf(text, [fromValues("i64", [], [3n])], engine)).toEqual([[-5n]]);
  });

  test("mhlo.topk can take the least", async () => {
    const R = "tensor<2xf64>, tensor<2xi32>";
    const body = `%0:2 = mhlo.topk(%x, k = 2, largest = false) : tensor<4xf64> -> (${R})\nreturn %0#0, %0#1 : ${R}`;
    expect(
      await valuesOf(main("%x: tensor<4xf64>", R, body), [vector(3, 1, 2, 1)], engine),
    ).toEqual([
      [1, 1],
      [1, 3],
    ]);
  });
});

test.each([
  ["i1", "i1", "arith.addi %x, %x : tensor<i1>", /must hold integers/],
  ["i1", "i1", "arith.maxsi %x, %x : tensor<i1>", /must hold integers/],
  ["i1", "i1", "arith.cmpi slt, %x, %x : tensor<i1>", /must hold integers/],
  ["f64", "f64", "arith.divui %x, %x : tensor<f64>", /must hold integers/],
  [
    "f64",
    "f32",
    '"arith.truncf"(%x) {roundingmode = 3 : i32} : (tensor<f64>) -> tensor<f32>',
    /rounding to the nearest/,
  ],
])("%s to %s: %s is refused", (from, to, op, message) => {
  const text = main(
    `%x: tensor<${from}>`,
    `tensor<${to}>`,
    `%0 = ${op}\nreturn %0 : tensor<${to}>`,
  );
  expect(() => refine(analyze(parse(text)), {})).toThrow(message);
});
