import { printModule } from "@refinery/ir";
import { compareTensors } from "@refinery/tensor";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { execute, toleranceFor } from "../run.ts";
import { GRAPH_OPS, RandomGraph } from "./random-graphs.ts";
import { spawnHelper } from "./threads.ts";
import "./relaxed.ts";

/** Set it to look further than the tests usually do. */
const numRuns = Number(process.env.REFINERY_RUNS ?? 10);

/** Were any other op left to the interpreter, that would be compared with itself. */
const HANDED_OVER =
  /^(stablehlo|chlo)\.(reduce_precision|select_and_scatter|triangular_solve|rng_bit_generator|bitcast_convert|convert on u?i64|(a?(sin|cos|tan)\w*|power|logistic|log\w*|exponential\w*|r?sqrt) on complex)/;

describe("random graphs give what the interpreter gives", () => {
  const engine = createWasmEngine({ threads: { count: 2, spawn: spawnHelper } });
  afterAll(() => engine.dispose());

  test.each(Object.keys(GRAPH_OPS))("around %s", async (name) => {
    const property = fc.asyncProperty(fc.noBias(fc.nat()), async (seed) => {
      const graph = new RandomGraph(seed);
      for (let i = 0; i < 3; i++) {
        graph.oneOf(Object.values(GRAPH_OPS))(graph);
        GRAPH_OPS[name](graph);
      }
      const module = graph.module();
      const executable = await engine.compile(module);
      for (const { message } of executable.notes) expect(message).toMatch(HANDED_OVER);
      const { results: actual } = await executable.run(graph.inputs);
      executable.dispose();
      (await execute(module, graph.inputs)).forEach((expected, i) => {
        const { message } = compareTensors(
          actual[i],
          expected,
          toleranceFor(expected, 1e-14, 2e-6),
        );
        if (message) expect.fail(`result ${i}: ${message}\n${printModule(module)}`);
      });
    });
    const seed = Object.keys(GRAPH_OPS).indexOf(name);
    await fc.assert(property, { seed, numRuns, endOnFailure: true });
  });
});
