import { readFileSync } from "node:fs";
import { analyze, readModel } from "@refinery/ir";
import { makeReference } from "@refinery/runner";
import { fromValues } from "@refinery/tensor";
import { type Document, newDocument } from "@refinery/workspace";

export const fixture = (path) =>
  new Uint8Array(readFileSync(new URL(`../../../fixtures/${path}`, import.meta.url)));

const WEIGHTS = Array.from({ length: 3000 }, (_, i) => `${i % 7}.000000`).join(", ");
const TEXT = `func.func @step(%x: tensor<?xf64> loc("x"), %g: tensor<?xf64> loc("g"), %f: tensor<?xf64> loc("f"), %w: tensor<2xbf16> loc("w"), %dt: tensor<f64> loc("dt")) -> (tensor<?xf64>, tensor<f64>) {
  %weights = stablehlo.constant dense<[${WEIGHTS}]> : tensor<3000xf64>
  %zero = stablehlo.constant dense<0.0> : tensor<f64>
  %total = stablehlo.reduce(%weights init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3000xf64>, tensor<f64>) -> tensor<f64>
  %0 = stablehlo.add %x, %g : tensor<?xf64>
  %1 = stablehlo.add %0, %f : tensor<?xf64>
  %2 = stablehlo.multiply %total, %dt : tensor<f64>
  return %1, %2 : tensor<?xf64>, tensor<f64>
}
`;

/** Has every field that version 1 stores. The frozen fixtures hold it, so it must not change. */
export function sample(): Document {
  const model = readModel([{ name: "step.mlir", bytes: new TextEncoder().encode(TEXT) }]);
  const x = fromValues("f64", [3], [1, 2, 3]);
  const w = fromValues("bf16", [2], [1.5, -2]);
  const hints = { platforms: ["cpu"], resultNames: ["next", undefined] };
  const document: Document = {
    ...newDocument({ ...model, hints }),
    title: "A stép",
    authors: ["The Refinery project"],
    license: "Apache-2.0",
    citation: "Refinery's tests",
    notes: "# Notes\n\n$x + g + f$",
    labels: {
      dimensions: { n: { description: "points" } },
      arguments: { dt: { description: "time step", unit: "s" } },
      results: { next: { unit: "m" } },
    },
    original: model.original,
    entry: "step",
    rename: { d0: "n" },
    sizes: { n: 3 },
    sizeRanges: { n: { min: 1, max: 1000, log: true } },
    inputs: {
      x: { kind: "array", name: "x.npy", tensor: x },
      g: { kind: "generator", generator: { kind: "linspace", min: 0, max: 1 }, seed: 4 },
      f: { kind: "formula", formula: "i * n * dt", seed: 0 },
      w: { kind: "array", name: "w", tensor: w },
      dt: { kind: "value", text: "0.5", range: { min: 0, max: 2 } },
    },
    plots: {
      next: {
        kind: "lines",
        part: "real",
        axes: [0],
        at: [0],
        x: "input.g",
        overlays: [{ name: "input.x", style: "dots" }],
        xLabel: "g",
        yLabel: "next",
        logX: false,
        logY: true,
        colorMap: "inferno",
        limits: [0.5, Infinity],
      },
    },
    shown: "next",
    traced: "result1",
    feedback: [{ result: "next", argument: "x" }],
    sliders: ["dimension.n", "input.dt"],
  };
  const vector = (values) => fromValues("f64", [3], values);
  const scalar = (value) => fromValues("f64", [], [value]);
  const reference = makeReference(
    analyze(model.module, { ...document, hints }),
    {
      job: document,
      engine: "interpreter",
      sizes: { n: 3 },
      inputs: [x, vector([0, 0.5, 1]), vector([0, 1.5, 3]), w, scalar(0.5)],
      results: [vector([1, 4, 7]), scalar(4497)],
    },
    "0.1.0",
  );
  return { ...document, reference };
}

/** With the fields that version 2 adds. It is frozen too. */
export function sample2(): Document {
  const first = sample();
  const vector = (name, values) => ({ name, tensor: fromValues("f64", [3], values) });
  const dt = { kind: "value", text: "0.25", standIn: true } as const;
  const { feedback } = first;
  const legs = [
    { from: 1, inputs: { ...first.inputs, dt }, feedback },
    { from: 3, inputs: first.inputs, feedback, state: { x: vector("x", [1, 6, 11]).tensor } },
  ];
  return {
    ...first,
    source: { ...first.source, hints: { ...first.source.hints, droppedArguments: [1] } },
    inputs: { ...first.inputs, g: { ...first.inputs.g, standIn: true } },
    wiredInOrder: true,
    played: { step: 5, legs },
    showsCode: true,
    fit: {
      free: [
        { name: "dt", min: 0, max: 2 },
        { name: "x", elements: [0, 2] },
      ],
      result: "next",
      observed: vector("counts", [1, NaN, 7.5]),
      sigma: vector("error", [0.1, 0.2, 0.3]),
    },
    uncertainties: { dt: 0.01 },
    reference: { ...first.reference, engine: "author", generated: ["g", "f"] },
  };
}
