import { printModule } from "@refinery/ir";
import { localBridge } from "@refinery/runtime-bridge/server";
import { compareTensors } from "@refinery/tensor";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { RANDOM_OPS } from "./random-ops.ts";
import { RandomProgram } from "./random-program.ts";
import { execute, toleranceFor } from "./run.ts";

const python = process.env.REFINERY_PYTHON;
/** Set it to look further than the tests usually do. */
const numRuns = Number(process.env.REFINERY_RUNS ?? 12);
describe.skipIf(!python)("random programs give what XLA gives", () => {
  const bridge = localBridge({ python });
  afterAll(() => bridge.close());

  test.each(Object.keys(RANDOM_OPS))("around %s", async (name) => {
    const xla = await bridge.engine({ device: "cpu" });
    const property = fc.asyncProperty(fc.gen(), async (gen) => {
      const program = new RandomProgram(gen);
      for (let i = 0; i < 3; i++) {
        program.oneOf(Object.values(RANDOM_OPS))(program);
        RANDOM_OPS[name](program);
      }
      const module = program.module();
      const actual = await execute(module, program.inputs);
      const expected = await execute(module, program.inputs, xla);
      expected.forEach((tensor, i) => {
        const { message } = compareTensors(actual[i], tensor, toleranceFor(tensor, 1e-12, 1e-5));
        expect(message, `result ${i} of ${printModule(module)}`).toBe("");
      });
    });
    const seed = Object.keys(RANDOM_OPS).indexOf(name);
    await fc.assert(property, { seed, numRuns, endOnFailure: true });
  });
});
