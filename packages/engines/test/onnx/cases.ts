// What the ONNX engine is held to on both of its backends. This also runs in a browser.
import { analyze, type Module, OPS, opsWith } from "@refinery/ir";
import {
  compareTensors,
  defaultTolerance,
  type DType,
  fromBytes,
  fromValues,
  integerRange,
  isComplex,
  isFloat,
  type Tensor,
  type Tolerance,
  toValues,
} from "@refinery/tensor";
import type { Engine } from "../../src/engine.ts";
import { execute, parse, refined, toleranceFor } from "../run.ts";
import { GRAPH_OPS, RandomGraph } from "../wasm/random-graphs.ts";

export interface Case {
  name: string;
  module: Module;
  inputs: readonly Tensor[];
  /** By default, what the interpreter gives. */
  expected?: (actual: readonly Tensor[]) => readonly Tensor[];
  tolerance: (expected: Tensor) => Tolerance;
  /** Whether a zero must have the expected sign. */
  signed?: boolean;
}

/** Empty when the engine is right. */
export async function faultOf(given: Case, engine: Engine): Promise<string> {
  const { module, inputs, tolerance, signed } = given;
  const actual = await execute(module, inputs, engine).catch(String);
  if (typeof actual === "string") return actual;
  const expected = given.expected?.(actual) ?? (await execute(module, inputs));
  const faults = expected.map((tensor, i) => {
    const { message } = compareTensors(actual[i], tensor, tolerance(tensor));
    const [got, wanted] = signed ? [actual[i], tensor].map(toValues) : [[], []];
    const at = wanted.findIndex((x, k) => x === 0 && got[k] === 0 && !Object.is(x, got[k]));
    return message || (at < 0 ? "" : `element ${at} is a zero of the other sign`);
  });
  return faults.join("");
}

/** One model that does the work of both, and is judged as the first. */
export function together(first: Case, second: Case): Case {
  const [a, b] = [first, second].map(({ module }) => module.functions[0]);
  const [end, otherEnd] = [a, b].map(({ body }) => body.ops.at(-1));
  const ops = [...a.body.ops.slice(0, -1), ...b.body.ops.slice(0, -1)];
  ops.push({ ...end, operands: [...end.operands, ...otherEnd.operands] });
  const main = { ...a, body: { arguments: [...a.body.arguments, ...b.body.arguments], ops } };
  for (const list of ["resultTypes", "argumentAttributes", "resultAttributes"])
    main[list] = [...a[list], ...b[list]];
  const module = { ...first.module, functions: [main] };
  return { ...first, module, inputs: [...first.inputs, ...second.inputs] };
}

const typeOf = ({ dtype, shape }) => `tensor<${[...shape, dtype].join("x")}>`;

function textOf(inputs, resultTypes: string[], body: string) {
  const [names, types] = [resultTypes.map((_, i) => `%r#${i}`), resultTypes.join(", ")];
  return `func.func @main(${inputs.map((x, i) => `%x${i}: ${typeOf(x)}`).join(", ")}) -> (${types}) {
    ${body}
    return ${names.join(", ")} : ${types}
  }`;
}

/** One op in its generic form, with `rest` for its regions and attributes. */
function single(op: string, inputs: Tensor[], resultTypes: string[], rest = "") {
  // A reduction starts from a constant, as JAX's do.
  const isStart = (i: number) => /reduce(_window)?$/.test(op) && i === 1;
  const start = isStart(1)
    ? `%start = stablehlo.constant dense<${inputs[1].data[0]}.0> : tensor<f32>`
    : "";
  const operands = inputs.map((_, i) => (isStart(i) ? "%start" : `%x${i}`)).join(", ");
  const type = `(${inputs.map(typeOf).join(", ")}) -> (${resultTypes.join(", ")})`;
  return textOf(
    inputs,
    resultTypes,
    `${start}
%r:${resultTypes.length} = "${op}"(${operands}) ${rest} : ${type}`,
  );
}

const SIZES = [
  0,
  1e-42,
  1e-30,
  1e-7,
  0.5,
  1,
  1.5,
  2,
  2.5,
  3,
  8,
  88.5,
  104,
  1e6,
  2 ** 31,
  1e30,
  3e38,
];

function specialsOf(dtype: DType) {
  if (isFloat(dtype)) return [NaN, ...[...SIZES, Infinity].flatMap((x) => [x, -x])];
  const [min, max] = integerRange(dtype);
  const small = [0n, 1n, 2n, 7n, 31n, 32n, 33n, 64n, 2n ** 24n + 1n].flatMap((x) => [x, -x]);
  return [min, min + 1n, max - 1n, max, ...small].filter((x) => x >= min && x <= max);
}

/** Every elementwise op, on every pair of special values. */
export function* specialValues(dtype: DType, only = ".*"): Iterable<Case> {
  const values = specialsOf(dtype);
  const shape = [values.length ** 2];
  const [x, y] = [values.flatMap((a) => values.map(() => a)), values.flatMap(() => values)].map(
    (list) => fromValues(dtype, shape, list),
  );
  const forms: [op: string, inputs: Tensor[], result: string, attributes?: string][] = [
    ...opsWith("core", "elementwise")
      .filter((op) => !/compare|reduce_precision|select|complex/.test(op))
      .map((op) => [
        op,
        [x, y, x].slice(0, OPS.get(op).operands),
        /finite/.test(op) ? "i1" : dtype,
      ]),
    [
      "stablehlo.select",
      [
        fromValues(
          "i1",
          shape,
          toValues(x).map((_, i) => i % 2),
        ),
        x,
        y,
      ],
      dtype,
    ],
    ...["i1", "i32", "ui32", "f32"].map((to) => ["stablehlo.convert", [x], to]),
    ...["EQ", "NE", "LT", "GE"].flatMap((direction) =>
      ["NOTYPE", "TOTALORDER"].map((order) => [
        "stablehlo.compare",
        [x, y],
        "i1",
        `{comparison_direction = #stablehlo<comparison_direction ${direction}>, compare_type = #stablehlo<comparison_type ${order}>}`,
      ]),
    ),
    [
      "stablehlo.reduce_precision",
      [x],
      dtype,
      "{exponent_bits = 5 : i32, mantissa_bits = 3 : i32}",
    ],
    ["stablehlo.bitcast_convert", [x], dtype.replace(/^(f|u?i)/, isFloat(dtype) ? "i" : "f")],
  ];
  for (const [op, inputs, to, attributes] of forms) {
    if (!new RegExp(`\\.(${only})$`).test(op)) continue;
    const module = parse(single(op, inputs, [typeOf({ dtype: to, shape })], attributes));
    // The op is not defined for this type.
    if (analyze(module).diagnostics.length > 0) continue;
    // Beside each element's own size, only what is too small to be normal.
    const tolerance = (expected) => ({ ...defaultTolerance(expected.dtype), atol: 1e-37 });
    const name = `${op} ${dtype} to ${to} ${attributes ?? ""}`;
    yield { name, module: refined(module), inputs, tolerance, signed: true };
  }
}

class SpecialGraph extends RandomGraph {
  protected override element(dtype: DType) {
    if (!(isFloat(dtype) || isComplex(dtype)) || this.int(0, 9) > 0) return super.element(dtype);
    return this.oneOf([NaN, Infinity, -Infinity, -0, 1e-42]);
  }
}

/** Ops that move or combine elements, with special values among those. */
export function* specialGraphs(runs: number): Iterable<Case> {
  const names = `views broadcast pad dynamicSlices gather scatter reduce reduceWindow cumulative
    normalize dot`;
  for (const name of names.split(/\s+/)) yield* graphs(SpecialGraph, name, runs);
}

export function* productGraphs(runs: number): Iterable<Case> {
  for (const name of ["dot", "matmul", "wideConvolution"])
    yield* graphs(RandomGraph, name, runs, (graph) => graph.inputs[0].dtype.includes("f32"));
}

function* graphs(Graph, name: string, runs: number, suits?): Iterable<Case> {
  for (let seed = 1, left = runs; left > 0; seed++) {
    const graph = new Graph(Math.imul(seed, 0x9e3779b1));
    GRAPH_OPS[name](graph);
    if (suits && !suits(graph)) continue;
    left--;
    const tolerance = (expected) => toleranceFor(expected, 1e-12, 1e-5);
    yield { name: `${name} #${seed}`, module: graph.module(), inputs: graph.inputs, tolerance };
  }
}

const DOT = `{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>}`;
const convolution = (axes: string, groups = 1, rest = "") =>
  `{dimension_numbers = #stablehlo.conv<[b, f, ${axes}]x[o, i, ${axes}]->[b, f, ${axes}]>, ${rest}
    feature_group_count = ${groups} : i64, batch_group_count = 1 : i64}`;
const reducer = (op: string) => `({ ^bb0(%a: tensor<f32>, %b: tensor<f32>):
  %c = stablehlo.${op} %a, %b : tensor<f32>
  stablehlo.return %c : tensor<f32> })`;

function filled(shape: number[], value: (i: number) => number): Tensor {
  const data = new Float32Array(shape.reduce((a, b) => a * b, 1)).map((_, i) => value(i));
  return fromBytes("f32", shape, new Uint8Array(data.buffer));
}

function f32Case(name, op, inputs, shape, rest, rtol, value?): Case {
  const module = refined(
    single(`stablehlo.${op}`, inputs, [typeOf({ dtype: "f32", shape })], rest),
  );
  const expected = value && (() => [filled(shape, value)]);
  return { name, module, inputs, expected, tolerance: () => ({ rtol, atol: 0 }) };
}

/** Products that a GPU may get wrong: of what is not finite, and past either end of the range. */
export function* specialProducts(): Iterable<Case> {
  const pairs = [
    [NaN, 1],
    [Infinity, 0],
    [Infinity, -2],
    [1e30, 1e30],
    [1e-42, 1e30],
    [1e-20, 1e-20],
    [3, 2],
  ];
  for (const [a, b] of pairs) {
    const of = (shapes) => [a, b].map((x, k) => filled(shapes[k], (i) => (i === 0 ? x : 0)));
    yield f32Case(
      `dot of ${a} and ${b}`,
      "dot_general",
      of([
        [2, 4],
        [4, 2],
      ]),
      [2, 2],
      DOT,
      0,
    );
    yield f32Case(
      `convolution of ${a} and ${b}`,
      "convolution",
      of([
        [1, 2, 3],
        [2, 2, 2],
      ]),
      [1, 2, 2],
      convolution("0"),
      0,
    );
  }
}

/** Equal terms, whose rounding errors all point one way. The right values are closed forms. */
export function* longSums(n: number): Iterable<Case> {
  const tenth = Math.fround(0.1);
  const [tenths, ones] = [0.1, 1].map((x) => (shape: number[]) => filled(shape, () => x));
  const zero = filled([], () => 0);
  const along = (axis) => `{dimensions = array<i64: ${axis}>}`;
  const sum = () => n * tenth;
  yield f32Case("sum", "reduce", [tenths([n]), zero], [], reducer("add") + along(0), 2e-7, sum);
  yield f32Case(
    "column sums",
    "reduce",
    [tenths([n, 2]), zero],
    [2],
    reducer("add") + along(0),
    2e-7,
    sum,
  );
  const factor = 1 + 3 * 2 ** -23;
  yield f32Case(
    "product",
    "reduce",
    [filled([n], () => factor), ones([])],
    [],
    reducer("multiply") + along(0),
    2e-7,
    () => factor ** n,
  );
  const window = (size, low) =>
    `${reducer("add")} {window_dimensions = array<i64: ${size}>, padding = dense<[[${low}, 0]]> : tensor<1x2xi64>}`;
  yield f32Case(
    "cumulative sum",
    "reduce_window",
    [tenths([n]), zero],
    [n],
    window(n, n - 1),
    2e-7,
    (i) => (i + 1) * tenth,
  );
  yield f32Case(
    "moving sum",
    "reduce_window",
    [tenths([n + 1]), zero],
    [2],
    window(n, 0),
    2e-7,
    sum,
  );
  for (const k of [1000, 8000, n]) {
    const total = () => k * tenth;
    yield f32Case(
      `dot of ${k}`,
      "dot_general",
      [tenths([1, k]), ones([k, 2])],
      [1, 2],
      DOT,
      3e-6,
      total,
    );
    yield f32Case(
      `filter of ${k}`,
      "convolution",
      [tenths([1, 1, k + 1]), ones([1, 1, k])],
      [1, 1, 2],
      convolution("0"),
      3e-6,
      total,
    );
  }
}

/** They start from 0, and so end at 0. */
export function* sumsOfNegativeZeros(): Iterable<Case> {
  const [zeros, ones] = [-0, 1].map(
    (x) =>
      (...shape: number[]) =>
        filled(shape, () => x),
  );
  for (const n of [1, 2, 40]) {
    const window = `{window_dimensions = array<i64: ${n}>, padding = dense<[[${n - 1}, 0]]> : tensor<1x2xi64>}`;
    const sums: [string, Tensor[], number[], string][] = [
      ["reduce", [zeros(n), zeros()], [], `${reducer("add")} {dimensions = array<i64: 0>}`],
      ["reduce_window", [zeros(n), zeros()], [n], `${reducer("add")} ${window}`],
      ["dot_general", [zeros(1, n), ones(n, 1)], [1, 1], DOT],
      ["dot_general", [zeros(1, n), ones(n, 5)], [1, 5], DOT],
      ["dot_general", [zeros(5, n), ones(n, 5)], [5, 5], DOT],
      ["convolution", [zeros(1, 1, n + 3), ones(1, 1, n)], [1, 1, 4], convolution("0")],
    ];
    for (const [op, inputs, shape, rest] of sums) {
      const text = single(`stablehlo.${op}`, inputs, [typeOf({ dtype: "f32", shape })], rest);
      const module = refined(text);
      yield {
        name: `${op} of ${n} to ${shape.join()}`,
        module,
        inputs,
        tolerance: () => ({ rtol: 0, atol: 0 }),
        signed: true,
        expected: () => [filled(shape, () => 0)],
      };
    }
  }
}

/** Whole numbers, so that a block out of place shows exactly. */
export function* blockedProducts(): Iterable<Case> {
  const of = (...shapes) => shapes.map((shape, k) => filled(shape, (i) => ((i * i + k) % 11) - 5));
  const spread =
    "window_strides = array<i64: 2, 1>, rhs_dilation = array<i64: 1, 2>, padding = dense<1> : tensor<2x2xi64>,";
  yield f32Case("dot in blocks", "dot_general", of([3, 777], [777, 2]), [3, 2], DOT, 0);
  yield f32Case(
    "many channels",
    "convolution",
    of([2, 90, 4, 5], [4, 45, 3, 3]),
    [2, 4, 2, 3],
    convolution("0, 1", 2, spread),
    0,
  );
  yield f32Case(
    "wide kernel",
    "convolution",
    of([1, 4, 21, 35], [2, 2, 19, 17]),
    [1, 2, 3, 5],
    convolution("0, 1", 2, spread),
    0,
  );
  yield f32Case(
    "three axes",
    "convolution",
    of([1, 2, 3, 4, 5], [3, 2, 2, 2, 3]),
    [1, 3, 2, 3, 3],
    convolution("0, 1, 2"),
    0,
  );
}
