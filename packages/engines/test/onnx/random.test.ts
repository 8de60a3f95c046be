import { printModule } from "@refinery/ir";
import { compareTensors } from "@refinery/tensor";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { execute, toleranceFor } from "../run.ts";
import { GRAPH_OPS, RandomGraph } from "../wasm/random-graphs.ts";
import { onnxEngine } from "./support.ts";

/** Set it to look further than the tests usually do. */
const numRuns = Number(process.env.REFINERY_RUNS ?? 6);

const { triangularSolve, randomBits, ...EXPRESSED } = GRAPH_OPS;
const engine = onnxEngine();

test.each([
  ["triangular_solve", triangularSolve],
  ["rng_bit_generator", randomBits],
])("%s is refused by name", (name, add) => {
  const graph = new RandomGraph(0);
  add(graph);
  expect(engine.unsupported(graph.module())[0].message).toContain(`express stablehlo.${name}`);
});

describe("random graphs give what the interpreter gives", () => {
  test.each(Object.keys(EXPRESSED))("around %s", async (name) => {
    const property = fc.asyncProperty(fc.noBias(fc.nat()), async (seed) => {
      const graph = new RandomGraph(seed);
      // A sum of zeros may have either sign, which only its bits would show.
      if (name !== "bitcast") graph.oneOf(Object.values(EXPRESSED))(graph);
      GRAPH_OPS[name](graph);
      const module = graph.module();
      const [refusal] = engine.unsupported(module);
      if (refusal) expect(refusal.message).toMatch(/^ONNX cannot express \w+\.a\w+ of complex/);
      // A refused graph does not count as a run.
      fc.pre(!refusal);
      const actual = await execute(module, graph.inputs, engine).catch((fault) =>
        expect.fail(`${fault}\n${printModule(module)}`),
      );
      (await execute(module, graph.inputs)).forEach((expected, i) => {
        const { message } = compareTensors(
          actual[i],
          expected,
          toleranceFor(expected, 1e-12, 1e-5),
        );
        if (message) expect.fail(`result ${i}: ${message}\n${printModule(module)}`);
      });
    });
    const seed = Object.keys(GRAPH_OPS).indexOf(name);
    await fc.assert(property, { seed, numRuns, endOnFailure: true });
  });
});
