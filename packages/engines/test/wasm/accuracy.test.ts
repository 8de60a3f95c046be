import { fromValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { upTo } from "../random-program.ts";
import { valuesOf } from "../run.ts";
import { EXACT, ulpsFrom } from "./exact.ts";

const engine = createWasmEngine();
/** Off every vector width, so that scalar code runs too. Set it higher to look further. */
const COUNT = 33 * Number(process.env.REFINERY_RUNS ?? 7);

async function apply(name: string, dtype, columns: number[][], on = engine): Promise<number[]> {
  const type = `tensor<${columns[0].length}x${dtype}>`;
  const args = columns.map((_, i) => `%x${i}`);
  const text = `func.func @main(${args.map((arg) => `${arg}: ${type}`).join()}) -> ${type} {
    %y = "${name === "erf" ? "chlo" : "stablehlo"}.${name}"(${args.join()}) : (${args.map(() => type).join()}) -> ${type}
    return %y : ${type}
  }`;
  const inputs = columns.map((column) => fromValues(dtype, [column.length], column));
  return (await valuesOf(text, inputs, on ?? undefined))[0] as number[];
}

/** Evenly spread without a pattern, by the multiples of an irrational number. */
const linear = (low: number, high: number, step = Math.SQRT2) =>
  upTo(COUNT).map((i) => low + (high - low) * (((i + 1) * step) % 1));
const binades = (low: number, high: number) => linear(low, high).map((x) => 2 ** x);
const small = [...binades(-80, 0), ...binades(-30, 0).map((x) => -x)];
const angles = [
  ...small,
  ...linear(-10, 10),
  ...binades(0, 60),
  ...linear(1, 6e5).map((k) => (Math.round(k) * Math.PI) / 2),
];

describe.each([
  ["f32", { least: -149, most: 127 }],
  ["f64", { least: -1074, most: 1023 }],
] as const)("in %s", (dtype, { least, most }) => {
  const [low, high] = [least * Math.LN2, most * Math.LN2];
  const bases = [...binades(least, most), ...linear(0.5, 2), ...linear(0.99, 1.01)];
  const logarithms = upTo(3).flatMap(() => linear(low + 1, high - 1, Math.PI));
  const powers = bases.map(
    (x, i) => logarithms[i] / Math.log(dtype === "f32" ? Math.fround(x) : x),
  );

  test.each([
    ["exponential", [[...small, ...linear(-2, 2), ...linear(low, high)]]],
    ["exponential_minus_one", [[...small, ...linear(-2, 2), ...linear(-50, high)]]],
    ["log", [bases]],
    ["log_plus_one", [[...small, ...linear(-1, 2), ...binades(0, most)]]],
    ["sine", [angles]],
    ["cosine", [angles]],
    ["tanh", [[...small, ...linear(-1.5, 1.5), ...linear(-25, 25)]]],
    ["erf", [[...small, ...linear(-1.5, 1.5), ...linear(-7, 7)]]],
    ["power", [bases, powers.map((y) => (Number.isFinite(y) ? y : 3))]],
  ])("%s is within 2 ulp", async (name, given) => {
    const columns = given.map((column) => (dtype === "f32" ? column.map(Math.fround) : column));
    const actual = await apply(name, dtype, columns);
    const errors = actual.map((y, i) =>
      ulpsFrom(EXACT[name](columns[0][i], columns[1]?.[i]), y, dtype),
    );
    const worst = errors.reduce((a, b) => Math.max(a, b));
    if (process.env.REFINERY_RUNS) console.log(dtype, name, worst);
    expect(
      worst,
      `at ${columns.map((column) => column[errors.indexOf(worst)]).join()}`,
    ).toBeLessThan(2);
  });

  const EDGES = [0, -0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e30, -1e30, Infinity, -Infinity, NaN];
  /** Finite values other than zero are the business of the test above. */
  const kinds = (values: number[]) =>
    values.map((x) => (Number.isFinite(x) && x !== 0 ? Math.sign(x) : x));

  test.each([
    ...Object.keys(EXACT),
    ..."logistic sqrt rsqrt sign abs negate floor ceil round_nearest_afz round_nearest_even".split(
      " ",
    ),
    ..."maximum minimum remainder atan2 divide".split(" "),
  ])("%s has the interpreter's zeros, infinities and NaNs", async (name) => {
    const binary = /power|imum|remainder|atan2|divide/.test(name);
    const columns = binary
      ? [EDGES.flatMap(() => EDGES), EDGES.flatMap((y) => EDGES.map(() => y))]
      : [EDGES];
    const expected = await apply(name, dtype, columns, null);
    expect(kinds(await apply(name, dtype, columns))).toEqual(kinds(expected));
  });
});

describe("a long sum", () => {
  async function sum(shape: number[], values: Float32Array) {
    const [from, to] = [shape, shape.slice(1)].map(
      (sizes) => `tensor<${[...sizes, "f32"].join("x")}>`,
    );
    const text = `func.func @main(%x: ${from}) -> ${to} {
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (${from}, tensor<f32>) -> ${to}
      return %y : ${to}
    }`;
    return (await valuesOf(text, [fromValues("f32", shape, values)], engine))[0] as number[];
  }

  // Added in order, these drift by 1% and more.
  test.each([[[3_000_001]], [[1_000_000, 3]], [[40_000, 70]]])(
    "of shape %j loses no more than one of 32 terms does",
    async (shape) => {
      const term = Math.fround(0.1);
      const totals = await sum(shape, new Float32Array(shape[0] * (shape[1] ?? 1)).fill(term));
      for (const total of totals)
        expect(Math.abs(total / (term * shape[0]) - 1)).toBeLessThan(4e-7);
    },
  );

  test.each([Infinity, -Infinity, NaN])("keeps a term that is %s", async (term) => {
    expect(await sum([5000], new Float32Array(5000).fill(1).with(777, term))).toEqual([term]);
  });
});
