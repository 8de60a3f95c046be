import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Analysis, analyze, formatDim, printModule } from "@refinery/ir";
import { batch, type BatchOptions, checkBatch } from "@refinery/ir/lift";
import { fromValues, toValues } from "@refinery/tensor";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RANDOM_OPS } from "../random-ops.ts";
import { RandomProgram } from "../random-program.ts";
import { parse } from "../run.ts";
import { analysisOf, askJax, fixture, FIXTURES, PYTHON, run, storedCase } from "./support.ts";

const MODELS = readdirSync(join(FIXTURES, "models"));
const model = (name: string) => analysisOf(fixture("models", name, "model.mlir"));
const everyArgument = (analysis: Analysis) => analysis.arguments.map((_, i) => i);
const numRuns = Number(process.env.REFINERY_RUNS ?? 6);

/** The text of the batched module, once it has agreed with a loop over samples. */
async function batched(analysis: Analysis, options: Partial<BatchOptions> = {}) {
  const settings = { args: everyArgument(analysis), name: "samples", ...options };
  const text = printModule(batch(analysis, settings).module);
  await checkBatch(parse(text), analysis, settings, run);
  return text;
}

describe("a batch agrees with a loop over its samples", () => {
  test.each(MODELS)("%s", async (name) => {
    const analysis = model(name);
    const reopened = analysisOf(await batched(analysis, { trailing: true }));
    const described = ({ arguments: args, results }: Analysis, ...more: string[]) =>
      [...args, ...results].map((port) => [port.name, ...port.shape.map(formatDim), ...more]);
    expect(described(reopened)).toEqual(described(analysis, "samples"));
    for (const i of everyArgument(analysis)) await batched(analysis, { args: [i] });
  });

  test.each([
    "chlo-implicit-broadcast",
    "composite-ops",
    "onnx-mlir-shape-dialect",
    "reactant-static-export",
    "reactant-unoptimized",
    "sharding-annotations",
    "tensorflow-shape-assuming",
    "torch-mlir-size-arithmetic",
    "tuples-and-tokens",
  ])("%s", async (name) => {
    expect(await batched(analysisOf(fixture("cases", name, "input.mlir")))).toContain('"samples"');
  });

  test.each(Object.keys(RANDOM_OPS))("random programs around %s", async (name) => {
    const property = fc.asyncProperty(fc.gen(), async (gen) => {
      const program = new RandomProgram(gen);
      for (let i = 0; i < 2; i++) RANDOM_OPS[name](program);
      const analysis = analyze(program.module());
      const all = everyArgument(analysis);
      const args = [...new Set([program.oneOf(all), ...program.some(all)])];
      expect(await batched(analysis, { args, trailing: program.flag() })).toContain('"samples"');
    });
    await fc.assert(property, {
      seed: Object.keys(RANDOM_OPS).indexOf(name),
      numRuns,
      endOnFailure: true,
    });
  });
});

test("the check tells a wrong batch from a right one", async () => {
  const analysis = model("gas_moments");
  const settings = { args: [0], name: "b" };
  const wrong = printModule(batch(analysis, settings).module).replaceAll(
    "stablehlo.sqrt",
    "stablehlo.abs",
  );
  await expect(checkBatch(parse(wrong), analysis, settings, run)).rejects.toThrow(/differs/);
});

test("an argument that is a size is shared, and a name is not taken twice", async () => {
  const analysis = analysisOf(fixture("cases", "leading-size-argument", "input.mlir"));
  expect(() => batch(analysis, { args: [0], name: "b" })).toThrow(/sets a size/);
  expect(await batched(analysis, { args: [1] })).toContain('"samples"');
  expect(() => batch(model("nbody"), { args: [0], name: "n" })).toThrow(
    /already has a dimension n/,
  );
  expect(() => batch(model("nbody"), { args: [0], name: "a b" })).toThrow(/cannot be called/);
});

test("a model's own check fails a batch only if some sample fails it", async () => {
  const text = fixture("cases", "callback-in-untaken-branch", "input.mlir");
  const reopened = analysisOf(await batched(analysisOf(text)));
  const sums = async (...last: number[]) => {
    const x = fromValues("f64", [2, 6], [1, 1, 1, 1, 1, 1, 4, 4, 4, 4, 4, ...last]);
    return toValues((await run(reopened, { samples: 2 }, [[x]]))[0][0]);
  };
  expect(await sums(4)).toEqual([6, 12]);
  await expect(sums(-4)).rejects.toThrow(/A check in the model failed/);
  await expect(batched(analysisOf(text.replace("compare LT", "compare NE")))).rejects.toThrow(
    /Generated samples fail this check/,
  );
});

test.skipIf(!PYTHON)("upstream refines batches, and XLA gives each sample's results", async () => {
  const names = MODELS.filter((name) => !/cuda|kalman/.test(name));
  const whole = (analysis: Analysis) =>
    printModule(batch(analysis, { args: everyArgument(analysis), name: "samples" }).module);
  const [text] = askJax([["export", "per_sample", { n: 6 }]]);
  const said = askJax([
    ["matches_jax", "per_sample", whole(analysisOf(text)), { n: 6 }, [16]],
    ...names.map((name) => ["matches_case", whole(model(name)), ...storedCase(name, 2)]),
  ]);
  expect(["per_sample", ...names].flatMap((name, i) => (said[i] ? [[name, said[i]]] : []))).toEqual(
    [],
  );
});
