import { fromValues, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { refined, valuesOf } from "../run.ts";

const EDGES = [0, -0, 1, -3.5, 1e-310, 1e-200, 3e38, 1.7e308, -Infinity, NaN];

test.each(["complex<f64>", "complex<f32>"])(
  "division of %s is compiled, and is the interpreter's at the edges",
  async (dtype) => {
    const pairs = EDGES.flatMap((re) => EDGES.map((im) => [re, im]));
    const operands = [
      pairs.flatMap((x) => pairs.flatMap(() => x)),
      pairs.flatMap(() => pairs.flat()),
    ];
    const inputs = operands.map((values) => fromValues(dtype, [values.length / 2], values));
    const type = `tensor<?x${dtype}>`;
    const text = `func.func @main(%x: ${type}, %y: ${type}) -> ${type} {
    %0 = stablehlo.divide %x, %y : ${type}
    return %0 : ${type}
  }`;
    const executable = await createWasmEngine().compile(refined(text, inputs));
    expect(executable.notes).toEqual([]);
    expect((await executable.run(inputs)).results.map(toValues)).toEqual(
      await valuesOf(text, inputs),
    );
  },
);
