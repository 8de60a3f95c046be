import { fromValues, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { refined, valuesOf } from "../run.ts";
import "./relaxed.ts";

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

const ORDINARY = [0, -0, 1, -1, 0.6, 0.8, 2, -3.5, 1e-9, 25, -800, 1e200, Infinity, NaN];

test.each([
  ..."exponential exponential_minus_one log log_plus_one sqrt rsqrt sign".split(" "),
  ..."sine cosine tan tanh power power:3 chlo.sinh chlo.cosh".split(" "),
])("complex %s is compiled, and agrees with the interpreter", async (use) => {
  const [name, exponent] = use.split(":");
  const pairs = ORDINARY.flatMap((re) => ORDINARY.map((im) => [re, im]));
  const powers = pairs.map(
    (_, i) =>
      [
        [2, 0],
        [0.5, 0],
        [-0.3, 1.1],
        [0, 0],
        [NaN, 1],
      ][i % 5],
  );
  const inputs = [pairs, powers].map((each) =>
    fromValues("complex<f64>", [each.length], each.flat()),
  );
  const type = `tensor<${pairs.length}xcomplex<f64>>`;
  const operands = name === "power" ? ["%x", exponent ? "%c" : "%y"] : ["%x"];
  const text = `func.func @main(%x: ${type}, %y: ${type}) -> ${type} {
    %c = stablehlo.constant dense<(${exponent ?? 0}.0, 0.0)> : ${type}
    %0 = "${name.includes(".") ? name : `stablehlo.${name}`}"(${operands.join()}) : (${operands.map(() => type).join()}) -> ${type}
    return %0 : ${type}
  }`;
  const executable = await createWasmEngine().compile(refined(text, inputs));
  expect(executable.notes).toEqual([]);
  const actual = toValues((await executable.run(inputs)).results[0]) as number[];
  const [expected] = (await valuesOf(text, inputs)) as number[][];
  // A power's error grows with its logarithm, and is relative to the whole number.
  const allowed = (i: number) =>
    name === "power"
      ? 2e-13 * Math.hypot(expected[i], expected[i ^ 1])
      : 2e-15 * Math.abs(expected[i]);
  const wrong = expected.flatMap((y, i) =>
    Object.is(y, actual[i]) || (Number.isFinite(y) && Math.abs(y - actual[i]) <= allowed(i))
      ? []
      : [`${pairs[i >> 1].join()}: ${actual[i]} for ${y}`],
  );
  expect(wrong).toEqual([]);
});
