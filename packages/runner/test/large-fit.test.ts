import { createWasmEngine } from "@refinery/engines/wasm";
import { readText } from "@refinery/ir";
import { fromValues, generate, InputError, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { fit } from "../src/fit/index.ts";
import { amend, Plan } from "../src/index.ts";

// Enough values to be differentiated in batches and factored in wasm, and points for two blocks.
const [POINTS, COUNT] = [12_000, 90];
const [A, X, Y] = [`${POINTS}x${COUNT}`, COUNT, POINTS].map((shape) => `tensor<${shape}xf64>`);
const LINEAR = `func.func @main(%a: ${A}, %x: ${X}, %y: ${Y}) -> (${Y}, tensor<f64>) {
  %ax = stablehlo.dot_general %a, %x, contracting_dims = [1] x [0] : (${A}, ${X}) -> ${Y}
  %r = stablehlo.subtract %ax, %y : ${Y}
  %chi2 = stablehlo.dot_general %r, %r, contracting_dims = [0] x [0] : (${Y}, ${Y}) -> tensor<f64>
  return %ax, %chi2 : ${Y}, tensor<f64>
}`;
const normal = (shape, seed) => generate({ kind: "normal", mean: 0.1, std: 1 }, "f64", shape, seed);
const [a, y] = [normal([POINTS, COUNT], 1), normal([POINTS], 2)];
const blank = Plan.of(readText(LINEAR));
const start = fromValues("f64", [COUNT], new Float64Array(COUNT).fill(1));
const plan = blank.with(amend(blank, { arrays: [a, start, y] }));
const engine = createWasmEngine();
const squares = { free: [{ name: "x" }], result: "result0", observed: { name: "y", tensor: y } };

const dot = (u, v) => u.reduce((sum, value, i) => sum + value * v[i], 0);
const times = (x) => y.data.map((_, i) => dot(a.data.subarray(i * COUNT, (i + 1) * COUNT), x));
const adjointTimes = (r) =>
  Array.from({ length: COUNT }, (_, j) =>
    r.reduce((sum, v, i) => sum + v * a.data[i * COUNT + j], 0),
  );
const gradientAt = (x) => adjointTimes(times(x).map((value, i) => value - y.data[i]));
const close = (values) => values.map((value) => expect.closeTo(value, 7));

/** Stands in for a machine with no room for a batch. */
const narrow = {
  ...engine,
  async compile(module, task) {
    if (module.functions[0].body.arguments.at(-1).type.shape.length > 1)
      throw new InputError("No room.");
    return engine.compile(module, task);
  },
};

test.each([
  [
    "least squares",
    { ...squares, sigma: { name: "s", tensor: fromValues("f64", [], [1]) } },
    1,
    engine,
  ],
  ["a likelihood", { free: squares.free, result: "result1" }, 2, engine],
  ["with no batch", { free: squares.free, result: "result1" }, 2, narrow],
])("a large fit solves the normal equations: %s", async (_, setup, curvature, on) => {
  const { values, covariance } = await fit(plan, setup, on);
  expect(gradientAt(values)).toEqual(close(toValues(start).fill(0)));
  const unit = toValues(start).map((__, j) => Number(j === 70) / curvature);
  expect(adjointTimes(times(covariance[70]))).toEqual(close(unit));
});

test("beside one that is on a bound, the rest take their best values", async () => {
  const others = Array.from({ length: COUNT - 1 }, (_, j) => j + 1);
  const free = [
    { name: "x", elements: [0], min: 0.5 },
    { name: "x", elements: others },
  ];
  const { values } = await fit(plan, { ...squares, free }, engine);
  expect(values[0]).toBe(0.5);
  expect(gradientAt(values).slice(1)).toEqual(close(others.map(() => 0)));
});
