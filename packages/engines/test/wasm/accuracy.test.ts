import { fromValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { hasRelaxedSimd } from "../../src/wasm/binary/relaxed.ts";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { upTo } from "../random-program.ts";
import { valuesOf } from "../run.ts";
import { EXACT, parts, ulpsFrom } from "./exact.ts";
import "./relaxed.ts";

const engine = createWasmEngine();
const unfused = createWasmEngine({ relaxedSimd: false });
/** Off every vector width, so that scalar code runs too. Set it higher to look further. */
const COUNT = 33 * Number(process.env.REFINERY_RUNS ?? 7);

const CHLO = /^(erf|a(sin|cos|tan)h?$|sinh|cosh|lgamma|digamma|bessel|next)/;

async function apply(name: string, dtype, columns: number[][], on = engine): Promise<number[]> {
  const type = `tensor<${columns[0].length}x${dtype}>`;
  const args = columns.map((_, i) => `%x${i}`);
  const text = `func.func @main(${args.map((arg) => `${arg}: ${type}`).join()}) -> ${type} {
    %y = "${CHLO.test(name) ? "chlo" : "stablehlo"}.${name}"(${args.join()}) : (${args.map(() => type).join()}) -> ${type}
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

test("the tests have relaxed SIMD", () => expect(hasRelaxedSimd()).toBe(true));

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

  /** With fused multiply-adds and without. */
  async function expectWithin(ulps: number, name: string, given: number[][], reference) {
    const columns = given.map((column) => (dtype === "f32" ? column.map(Math.fround) : column));
    const expected = await reference(columns);
    for (const on of [engine, unfused]) {
      const actual = await apply(name, dtype, columns, on);
      const errors = actual.map((y, i) => ulpsFrom(expected[i], y, dtype));
      const worst = errors.reduce((a, b) => Math.max(a, b));
      if (process.env.REFINERY_RUNS) console.log(dtype, name, worst);
      const at = columns.map((column) => column[errors.indexOf(worst)]);
      expect(worst, `at ${at.join()}`).toBeLessThan(ulps);
    }
  }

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
    await expectWithin(2, name, given, (columns) =>
      columns[0].map((x, i) => EXACT[name](x, columns[1]?.[i])),
    );
  });

  const signed = (values: number[]) => values.map((x, i) => (i % 2 ? x : -x));
  const unit = [...small, ...linear(-1, 1), ...signed(binades(-20, -1).map((x) => 1 - x))];
  const whole = [...small, ...linear(-12, 12), ...signed(binades(0, most))];
  const turned = (values: number[]) => values.map((_, i) => values[(i * 101) % values.length]);

  test.each([
    ["tan", 3, [angles]],
    ["atan", 2, [whole]],
    ["atan2", 2, [whole, turned(whole)]],
    ["asin", 3, [unit]],
    ["acos", 3, [unit]],
    ["sinh", 3, [[...unit, ...linear(-high, high)]]],
    ["cosh", 3, [[...unit, ...linear(-high, high)]]],
    ["asinh", 3, [whole]],
    ["acosh", 3, [whole.map((x) => 1 + Math.abs(x))]],
    ["atanh", 3, [unit]],
    ["cbrt", 2, [[...whole, ...bases]]],
    ["erfc", 6, [[...unit, ...linear(-6, 27)]]],
    ["erf_inv", 6, [unit]],
    ["lgamma", 6, [[...linear(-3, 14), ...binades(-60, 60)]]],
    ["digamma", 6, [[...linear(-3, 14), ...binades(-60, 60)]]],
    ["bessel_i1e", 6, [whole]],
    [
      "remainder",
      0,
      [
        [...whole, ...linear(0, 1e7)],
        [...turned(whole), ...linear(0.1, 9, Math.E)],
      ],
    ],
    ["remainder", 0, [linear(1, 9e3).map((k) => Math.round(k) * 0.1), upTo(COUNT).fill(0.1)]],
    ["next_after", 0, [whole, turned(whole)]],
  ])("%s is within %i ulp of the interpreter's", async (name, ulps, given) => {
    await expectWithin(ulps + 2 ** -20, name, given, async (columns) =>
      (await apply(name, dtype, columns, null)).map(parts),
    );
  });

  test("a function has one value in every lane and in scalar code", async () => {
    for (const x of linear(0.1, 3).slice(0, 12))
      expect(new Set(await apply("exponential", dtype, [upTo(19).fill(x)])).size).toBe(1);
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
    ..."maximum minimum remainder atan2 divide next_after tan atan asin acos sinh cosh".split(" "),
    ..."asinh acosh atanh cbrt erfc erf_inv lgamma digamma bessel_i1e".split(" "),
  ])("%s has the interpreter's zeros, infinities and NaNs", async (name) => {
    const binary = /power|imum|remainder|atan2|divide|next/.test(name);
    const columns = binary
      ? [EDGES.flatMap(() => EDGES), EDGES.flatMap((y) => EDGES.map(() => y))]
      : [EDGES];
    const expected = await apply(name, dtype, columns, null);
    expect(kinds(await apply(name, dtype, columns))).toEqual(kinds(expected));
  });

  test.each([3, 0.5, -0.5, 1.5])("a constant power of %d has them too", async (exponent) => {
    const type = `tensor<${EDGES.length}x${dtype}>`;
    const text = `func.func @main(%x: ${type}) -> ${type} {
      %c = stablehlo.constant dense<${exponent.toFixed(1)}> : ${type}
      %y = stablehlo.power %x, %c : ${type}
      return %y : ${type}
    }`;
    const inputs = [fromValues(dtype, [EDGES.length], EDGES)];
    const [[actual], [expected]] = [
      await valuesOf(text, inputs, engine),
      await valuesOf(text, inputs),
    ];
    expect(kinds(actual)).toEqual(kinds(expected));
    expected.forEach(
      (y, i) =>
        Number.isFinite(y) && expect(ulpsFrom(parts(y), actual[i], dtype)).toBeLessThan(2.5),
    );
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
