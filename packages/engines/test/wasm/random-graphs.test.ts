import { printModule } from "@refinery/ir";
import { compareTensors } from "@refinery/tensor";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { createWasmEngine } from "../../src/wasm/index.ts";
import { execute, toleranceFor } from "../run.ts";
import { GRAPH_OPS, RandomGraph } from "./random-graphs.ts";
import { spawnHelper } from "./threads.ts";

/** Set it to look further than the tests usually do. */
const numRuns = Number(process.env.REFINERY_RUNS ?? 10);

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
      const actual = await execute(module, graph.inputs, engine);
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
