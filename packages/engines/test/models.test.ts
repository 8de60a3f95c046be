import { describe, expect, test } from "vitest";
import { differences, fixture, MODEL_NAMES } from "../../runtime-bridge/test/support.ts";
import { createInterpreter } from "../src/interpreter/index.ts";
import { createWasmEngine } from "../src/wasm/index.ts";
import { execute } from "./run.ts";

describe.each([createInterpreter(), createWasmEngine()])("on $name", (engine) => {
  test.each(MODEL_NAMES)("%s gives XLA's results at both its sizes", async (name) => {
    for (const index of [0, 1]) {
      const { refined, inputs, expected, tolerance } = fixture(name, index);
      const results = await execute(refined(), inputs, engine);
      expect(differences(results, expected, tolerance)).toEqual([]);
    }
  });
});
