import { createInterpreter } from "@refinery/engines/interpreter";
import { createWasmEngine } from "@refinery/engines/wasm";
import { readText } from "@refinery/ir";
import { expect, test } from "vitest";
import { Plan } from "../src/index.ts";

const using = (op) =>
  Plan.of(
    readText(`func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
  %0 = ${op} %x, %x : tensor<?xf64>
  return %0 : tensor<?xf64>
}`),
  );

test.each([
  ["stablehlo.multipy", "stablehlo.multiply"],
  ["stablehlo.mul", "stablehlo.multiply"],
  ["stablehlo.sin", "stablehlo.sine"],
  ["stablehlo.exp", "stablehlo.exponential"],
  ["stablehlo.ad", "stablehlo.add"],
  ["stabelhlo.add", "stablehlo.add"],
  ["StableHLO.Add", "stablehlo.add"],
  ["stablehlo.erf", "chlo.erf"],
  ["stablehlo.matmul", "stablehlo.dot_general"],
])("%s is taken for %s", async (typed, meant) => {
  for (const engine of [createInterpreter(), createWasmEngine()]) {
    await expect(using(typed).run(engine)).rejects.toThrow(`Did you mean ${meant}?`);
  }
});

test.each(["tosa.add", "stablehlo.frobnicate"])("%s is no slip", async (op) => {
  await expect(using(op).run(createInterpreter())).rejects.toThrow("Export the model");
});
