import { readText } from "@refinery/ir";
import { fromValues, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { createLeanWasmEngine } from "../../src/wasm/lean.ts";

async function run(body: string) {
  const { module } = readText(`func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
    ${body}
    return %y : tensor<2xf64>
  }`);
  const executable = await createLeanWasmEngine().compile(module);
  const { results } = await executable.run([fromValues("f64", [2], [1, 2])]);
  return [toValues(results[0]), executable.notes.map(({ code }) => code)];
}

test("the lean engine compiles, hands over to the interpreter, and refuses in its words", async () => {
  expect(await run("%y = stablehlo.negate %x : tensor<2xf64>")).toEqual([[-1, -2], []]);
  const narrow = `%h = stablehlo.convert %x : (tensor<2xf64>) -> tensor<2xf16>
    %m = stablehlo.broadcast_in_dim %h, dims = [0] : (tensor<2xf16>) -> tensor<2x1x1xf16>
    %s = stablehlo.multiply %m, %m : tensor<2x1x1xf16>
    %c = stablehlo.cholesky %s, lower = true : tensor<2x1x1xf16>
    %r = stablehlo.reshape %c : (tensor<2x1x1xf16>) -> tensor<2xf16>
    %y = stablehlo.convert %r : (tensor<2xf16>) -> tensor<2xf64>`;
  expect(await run(narrow)).toEqual([[1, 2], expect.arrayContaining(["interpreted-op"])]);
  await expect(run(`%y = "mine.op"(%x) : (tensor<2xf64>) -> tensor<2xf64>`)).rejects.toThrow(
    "mine.op is not an op that the interpreter knows",
  );
});
