import { compareTensors, fromValues } from "@refinery/tensor";
import { expect, test, vi } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { execute, refined } from "../run.ts";
import { chain, COSINE_AND_TANH, doubling, TYPE } from "./long-modules.ts";
import "./relaxed.ts";

const inputs = [fromValues("f64", [7], [0.1, -0.2, 0.3, 4, 0.5, 6e9, 0.7])];

/** Runs the module beside the interpreter, and gives the bytes of its code. */
async function codeSize(text: string): Promise<number> {
  const module = refined(text, inputs);
  const compile = vi.spyOn(WebAssembly, "compile");
  const executable = await createWasmEngine().compile(module);
  const { byteLength } = compile.mock.calls[0][0];
  compile.mockRestore();
  expect(executable.notes).toEqual([]);
  const [[actual], [expected]] = [
    (await executable.run(inputs)).results,
    await execute(module, inputs),
  ];
  expect(compareTensors(actual, expected, { rtol: 1e-11, atol: 0 }).message).toBe("");
  return byteLength;
}

test("long functions are called once a module has many of them", async () => {
  const pattern = [...COSINE_AND_TANH, "add %last, %0"];
  const [short, long] = [await codeSize(chain(900, pattern)), await codeSize(chain(1800, pattern))];
  expect((long - short) / 900).toBeLessThan(40);
});

test("calls that double are not inlined", async () => {
  expect(await codeSize(doubling(15, chain(1, ["sine %last"], "f0")))).toBeLessThan(1e6);
});

test("a shared function keeps its callers' values apart, in loops and branches too", async () => {
  const call = (name: string, x: string) => `func.call @${name}(${x}) : (${TYPE}) -> ${TYPE}`;
  const count = "tensor<i32>";
  const helpers = doubling(14, chain(2, ["tanh %last", "add %last, %0"], "f0"));
  await codeSize(`${helpers.replace("@main", "@f14")}
    func.func @main(%x: ${TYPE}) -> ${TYPE} {
      %zero = stablehlo.constant dense<0> : ${count}
      %one = stablehlo.constant dense<1> : ${count}
      %end = stablehlo.constant dense<9> : ${count}
      %a = ${call("f14", "%x")}
      %r:2 = stablehlo.while(%i = %zero, %y = %a) : ${count}, ${TYPE}
      cond {
        %go = stablehlo.compare LT, %i, %end : (${count}, ${count}) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %b = ${call("f11", "%x")}
        %c = "stablehlo.case"(%i) ({ stablehlo.return %y : ${TYPE} }, {
          %d = ${call("f11", "%y")}
          stablehlo.return %d : ${TYPE}
        }) : (${count}) -> ${TYPE}
        %e = stablehlo.subtract %c, %b : ${TYPE}
        %j = stablehlo.add %i, %one : ${count}
        stablehlo.return %j, %e : ${count}, ${TYPE}
      }
      %z = stablehlo.multiply %r#1, %a : ${TYPE}
      return %z : ${TYPE}
    }`);
});

test("calls that would run for ever can be cancelled", async () => {
  const executable = await createWasmEngine().compile(refined(doubling(60), inputs));
  await expect(executable.run(inputs, { signal: AbortSignal.timeout(1) })).rejects.toThrow(
    /timeout/,
  );
});
