import { readFileSync } from "node:fs";
import { analyze, readModel } from "@refinery/ir";
import { authorDerivative, hasAuthorDerivative } from "@refinery/ir/derivative";
import { fromValues, generate } from "@refinery/tensor";
import { expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { lineOf, refined, vector } from "../run.ts";
import { derived, numbers, run } from "./support.ts";

const T = "tensor<4xf64>";
const S = "tensor<f64>";
/** A function of one vector, whose last value `%y` is summed. */
const summed = (body: string, type = T) => `func.func @main(%x: ${T}) -> ${S} {
  %zero = stablehlo.constant dense<0.0> : ${T}
  %one = stablehlo.constant dense<1.0> : ${T}
  %init = stablehlo.constant dense<0.0> : ${S}
  %positive = stablehlo.compare GT, %x, %zero : (${T}, ${T}) -> tensor<4xi1>
  ${body}
  %sum = stablehlo.reduce(%y init: %init) applies stablehlo.add across dimensions = [${type === S ? "" : 0}] : (${type}, ${S}) -> ${S}
  return %sum : ${S}
}`;
const reduced = (name, start) => `%start = stablehlo.constant dense<${start}> : ${S}
  %y = stablehlo.reduce(%x init: %start) applies stablehlo.${name} across dimensions = [0] : (${T}, ${S}) -> ${S}`;
const masked = (body) =>
  `${body}\n %y = stablehlo.select %positive, %v, %zero : tensor<4xi1>, ${T}`;

/** The gradient, by reverse mode and then by forward mode. */
async function gradients(text: string, x: number[]) {
  const jvp = derived(text, "jvp", [0]);
  const forward = [];
  for (const i of x.keys())
    forward.push(
      numbers((await run(jvp, [vector(...x), vector(...x.map((_, k) => Number(k === i)))]))[1])[0],
    );
  const reverse = numbers((await run(derived(text, "grad", [0]), [vector(...x)]))[1]);
  return [reverse, forward].map((values) => values.map((value) => value + 0));
}

test.each([
  [
    "a tie in maximum gives half",
    summed(`%y = stablehlo.maximum %x, %zero : ${T}`),
    [-1, 0, 1, 2],
    [0, 0.5, 1, 1],
  ],
  ["abs rises at 0", summed(`%y = stablehlo.abs %x : ${T}`), [-1, 0, 1, 2], [-1, 1, 1, 1]],
  [
    "clamp is flat at its ends",
    summed(`%y = stablehlo.clamp %zero, %x, %one : ${T}`),
    [0, 0.5, 1, 2],
    [0, 1, 0, 0],
  ],
  [
    "ties in a reduction share",
    summed(reduced("maximum", "-9.0"), S),
    [3, 1, 3, 2],
    [0.5, 0, 0.5, 0],
  ],
  ["a product with a zero", summed(reduced("multiply", "1.0"), S), [3, 0, 5, 2], [0, 30, 0, 0]],
  ["a power of zero", summed(`%y = stablehlo.power %zero, %x : ${T}`), [1, 2, 3, 4], [0, 0, 0, 0]],
  [
    "floor is flat",
    summed(`%f = stablehlo.floor %x : ${T}\n %y = stablehlo.multiply %f, %x : ${T}`),
    [0.5, 1.5, 2.5, -1],
    [0, 1, 2, -1],
  ],
  [
    "a masked root",
    summed(masked(`%v = stablehlo.sqrt %x : ${T}`)),
    [-1, 0, 1, 4],
    [0, 0, 0.5, 0.25],
  ],
  [
    "a masked quotient",
    summed(masked(`%s = stablehlo.multiply %x, %x : ${T}\n %v = stablehlo.divide %x, %s : ${T}`)),
    [-1, 0, 1, 2],
    [0, 0, -1, -0.25],
  ],
  [
    "a masked x log x",
    summed(masked(`%l = stablehlo.log %x : ${T}\n %v = stablehlo.multiply %x, %l : ${T}`)),
    [-1, 0, 1, 1],
    [0, 0, 1, 1],
  ],
  [
    "masked rows of a matrix with gaps",
    summed(
      masked(`%m = stablehlo.constant dense<[[0x7FF8000000000000, 0.0, 0.0, 0.0], [1.0, 2.0, 3.0, 4.0], [0.0, 0.0, 0.0, 1.0], [0.0, 0.0, 0.0, 1.0]]> : tensor<4x4xf64>
      %v = stablehlo.dot_general %m, %x, contracting_dims = [1] x [0] : (tensor<4x4xf64>, ${T}) -> ${T}`),
    ),
    [-1, 1, 1, 1],
    [1, 2, 3, 6],
  ],
  [
    "a NaN that is not masked stays",
    summed(`%y = stablehlo.sqrt %x : ${T}`),
    [-1, 1, 1, 4],
    [NaN, 0.5, 0.5, 0.25],
  ],
])("%s", async (_, text, x, expected) => {
  expect(await gradients(text, x)).toEqual([expected, expected]);
});

test("acosh keeps to its branch left of the imaginary axis", async () => {
  const C = "tensor<complex<f64>>";
  const text = `func.func @main(%z: ${C}) -> ${C} {\n %y = chlo.acosh %z : ${C} -> ${C}\n return %y : ${C}\n}`;
  const at = (re, im = 1) => fromValues("complex<f64>", [], [re, im]);
  const [after, before] = await Promise.all(
    [1e-6, -1e-6].map(async (h) => numbers((await run(text, [at(h - 2)]))[0])),
  );
  const [, slope] = await run(derived(text, "jvp", [0]), [at(-2), at(1, 0)]);
  expect(numbers(slope)).toEqual(
    after.map((value, i) => expect.closeTo((value - before[i]) / 2e-6, 7)),
  );
});

test("a gradient can be differentiated again, even where a masked cotangent is zero", async () => {
  // Σ (x - 1)² over positive x, at its minimum.
  const text = summed(
    masked(`%r = stablehlo.subtract %x, %one : ${T}\n %v = stablehlo.multiply %r, %r : ${T}`),
  );
  const hessian = derived(derived(text, "grad", [0]), "jvp", [0]);
  expect(numbers((await run(hessian, [vector(1, 1, 1, -1), vector(1, 2, 3, 4)]))[3])).toEqual([
    2, 4, 6, 0,
  ]);
});

test.each([
  [`%y = stablehlo.custom_call @mine(%x) : (${T}) -> ${T}`, /^@mine is a custom call/],
  [
    `%b = stablehlo.bitcast_convert %x : (${T}) -> tensor<4xi64>\n %c = stablehlo.add %b, %b : tensor<4xi64>\n %y = stablehlo.bitcast_convert %c : (tensor<4xi64>) -> ${T}`,
    /bits of one that varies/,
  ],
  [`%y = chlo.zeta %x, %one : ${T}, ${T} -> ${T}`, /^chlo.zeta has no derivative by its first/],
])("an op with no rule is refused by name, at its line (%#)", (body, message) => {
  for (const mode of ["jvp", "grad"]) {
    const text = summed(body);
    let fault;
    try {
      derived(text, mode, [0]);
    } catch (caught) {
      fault = caught;
    }
    expect(fault.message).toMatch(message);
    expect(lineOf(text, fault.diagnostics[0].span)).toMatch(/^%y/);
  }
});

test("an op with no rule does no harm where no derivative reaches it", () => {
  const text = summed(
    `%c = stablehlo.custom_call @mine(%one) : (${T}) -> ${T}\n %y = stablehlo.multiply %c, %x : ${T}`,
  );
  expect(derived(text, "grad", [0])).toContain("@mine");
});

test("going back over 100,000 steps needs no more memory than over ten", async () => {
  const vjp = derived(readFileSync("fixtures/models/heat2d/model.mlir", "utf8"), "vjp", [0, 1]);
  const grid = generate({ kind: "bump" }, "f64", [128, 128], 0);
  // The number of steps is an input, so one compiled program serves every number.
  const inputs = [grid, fromValues("f64", [], [0.2]), fromValues("i32", [], [100_000]), grid];
  const { peakBytes } = await createWasmEngine().compile(refined(vjp, inputs));
  expect(peakBytes).toBeLessThan(100 * 128 * 128 * 8);
});

test("the QR of a tall matrix has a derivative in memory that grows with its height", async () => {
  const vjp = derived(
    readFileSync("fixtures/models/calibration_fit/model.mlir", "utf8"),
    "vjp",
    [0],
  );
  const shapes = [[5000], [5000], [5000], [4], [4, 4], []];
  const inputs = shapes.map((shape) => generate({ kind: "bump" }, "f64", shape, 0));
  const { peakBytes } = await createWasmEngine().compile(refined(vjp, inputs));
  expect(peakBytes).toBeLessThan(100 * 5000 * 8);
});

test.each(["circuit_solve", "circuit_solve_cuda"])(
  "%s has a gradient that multiplies no two matrices",
  (name) => {
    const vjp = derived(readFileSync(`fixtures/models/${name}/model.mlir`, "utf8"), "vjp", [0, 1]);
    const cubic = /(dot_general|triangular_solve).*\(tensor<\?x\?xf64>, tensor<\?x\?xf64>\)/;
    expect(vjp).toMatch(/triangular_solve/);
    expect(vjp).not.toMatch(cubic);
  },
);

test("loops nested so deep that their reverse would fill memory are refused", () => {
  const nest = (depth, x) =>
    depth === 0
      ? Array.from(
          { length: 3000 },
          (_, i) => `%${i < 2999 ? i : "y0"} = stablehlo.negate ${i ? `%${i - 1}` : x} : ${T}`,
        ).join("\n")
      : `%y${depth} = stablehlo.while(%x${depth} = ${x}) : ${T} cond {
          stablehlo.return %go : tensor<i1>
        } do {
          ${nest(depth - 1, `%x${depth}`)}
          stablehlo.return %y${depth - 1} : ${T}
        }`;
  const text = `func.func @main(%x: ${T}, %go: tensor<i1>) -> ${T} {
    ${nest(100, "%x")}
    return %y100 : ${T}
  }`;
  expect(() => derived(text, "vjp", [0])).toThrow(/limit of 500,000 ops/);
});

test("the author's own derivative keeps the author's stop_gradient", async () => {
  const open = (name) =>
    readModel([{ name, bytes: new Uint8Array(readFileSync(`fixtures/${name}`)) }]);
  const { module, hints, original } = open("derivatives/stopped.jaxexport");
  const options = { mode: "grad", wrt: [0] };
  const gradient = async (text) =>
    numbers((await run(text, [vector(1, 2), fromValues("i32", [], [3])]))[1]);
  expect(
    await gradient(authorDerivative(analyze(module, { hints }), original, options).module),
  ).toEqual([3, 6]);
  expect(await gradient(derived(module, "grad", [0]))).toEqual([6, 12]);
  expect([original, open("formats/pytree.jaxexport").original].map(hasAuthorDerivative)).toEqual([
    true,
    false,
  ]);
});
