import { createInterpreter } from "@refinery/engines/interpreter";
import { readText } from "@refinery/ir";
import { batch } from "@refinery/ir/lift";
import { fromValues, toValues } from "@refinery/tensor";
import { expect, test, vi } from "vitest";
import { sample } from "../../workspace/test/sample.ts";
import { amend, choiceHolding, defaultsOf, derivedDocument, Plan } from "../src/index.ts";

const vector = (...values) => fromValues("f64", [values.length], values);
const values = (plan) => plan.inputs.all().map(toValues);
const amended = (plan, amendment) => plan.with(amend(plan, amendment));
const SUM = `func.func @main(%x: tensor<?xf64>, %y: tensor<?xf64>, %dt: tensor<f64>) -> tensor<?xf64> {
  %0 = stablehlo.add %x, %y : tensor<?xf64>
  return %0 : tensor<?xf64>
}`;
const bare = () => Plan.of(readText(SUM));

test("a document's inputs are those of its stored run", () => {
  const stored = sample().reference.inputs.map(({ tensor }) => toValues(tensor));
  expect(values(new Plan(sample()))).toEqual(stored);
  expect(new Plan(sample()).inputs.generated).toEqual(["g", "f"]);
});

test("recipes follow new sizes and scalars; an array that cannot is refused, or made up on request", () => {
  const change = { sizes: { n: 2 }, values: Object.assign([], { 4: "3" }) };
  const plan = new Plan(sample());
  expect(amended(plan, change).problems()).toMatchObject([
    { code: "input-size", argument: "x", fix: { dimensions: { n: 3 } } },
  ]);
  const seeded = amended(plan, { ...change, seed: 0 });
  expect(values(seeded).slice(1)).toEqual([[0, 1], [0, 6], [1.5, -2], [3]]);
  expect(seeded.inputs.generated).toEqual(["x", "g", "f"]);
});

test("with no array a run is a demonstration; with one, nothing is made up unasked", () => {
  expect(amended(bare(), { values: [undefined, undefined, "2"] }).inputs.generated).toEqual([
    "x",
    "y",
  ]);
  const pinned = bare().with(defaultsOf(bare()));
  expect(values(pinned)).toEqual(values(bare()));
  for (const plan of [bare(), pinned]) {
    for (const given of [{ arrays: [vector(1, 2)] }, { values: ["[1, 2]"] }]) {
      const real = amended(plan, given);
      expect(() => real.admit()).toThrow("y, dt have no value");
      expect(defaultsOf(real).inputs).toEqual({});
      expect(values(amended(plan, { ...given, seed: 0 })).map((x) => x.length)).toEqual([2, 2, 1]);
    }
  }
});

test("a size that the arrays leave open is not made up either", () => {
  const text = SUM.replace("%dt: tensor<f64>", "%dt: tensor<?xf64>");
  const plan = amended(Plan.of(readText(text)), { values: ["[1]", "[2]", "0.5"] });
  expect(() => plan.admit()).toThrow("The arrays do not settle d1");
});

test("a compiled model stays warm until its sizes change", async () => {
  const engine = createInterpreter();
  const compile = vi.spyOn(engine, "compile");
  const plan = bare();
  const run = (...x) =>
    amended(plan, { arrays: [vector(...x)], values: [undefined, "1", "0"] }).run(engine);
  await run(1, 2);
  expect(toValues((await run(3, 4)).results[0])).toEqual([4, 5]);
  expect(compile).toHaveBeenCalledTimes(1);
  await run(1);
  expect(compile).toHaveBeenCalledTimes(2);
});

test("a batched document keeps its values and notes", () => {
  const plan = new Plan(sample());
  const { module } = batch(plan.analysis, { args: [0, 2, 4], name: "b" });
  const document = derivedDocument(sample(), plan, module, { b: 1 });
  expect(values(new Plan(document))).toEqual(values(plan));
  expect(new Plan(document).inputs.all().map(({ shape }) => shape.join())).toEqual([
    "1,3",
    "3",
    "1,3",
    "2",
    "1",
  ]);
  expect(document).toMatchObject({
    notes: sample().notes,
    labels: sample().labels,
    reference: undefined,
  });
  expect(new Plan(document).analysis.results[0].name).toBe("next");
});

test.each([
  ["f32", 0.1, "0.1"],
  ["i64", 2n ** 62n + 1n, "4611686018427387905"],
  ["i1", 1, "true"],
])("an %s scalar is kept as text, to the last digit", (dtype, value, text) => {
  expect(choiceHolding("a", fromValues(dtype, [], [value]), { dtype })).toEqual({
    kind: "value",
    text,
  });
});

test("an f32 scalar for an f64 argument keeps its value, not its digits", () => {
  expect(choiceHolding("a", fromValues("f32", [], [0.1]), { dtype: "f64" }).kind).toBe("array");
});
