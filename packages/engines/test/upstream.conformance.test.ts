import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { calleeOf, checkName, hoistChecks, type Module, walk } from "@refinery/ir";
import { compareTensors, readArrays, toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { createInterpreter } from "../src/interpreter/index.ts";
import { createWasmEngine } from "../src/wasm/index.ts";
import { execute, parse, refined } from "./run.ts";

const ROOT = fileURLToPath(new URL("../../../../shared/conformance", import.meta.url));

const read = (...path: string[]) => readFileSync(join(ROOT, ...path), "utf8");

function sources(folder: string): [string, string][] {
  const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".mlir")).map((name) => [name, read(folder, name)]);
}

function chunksOf(folder: string): [string, string][] {
  return sources(folder).flatMap(([name, text]) =>
    text.split(/^\/\/ -----$/m).map((chunk, i): [string, string] => [`${name} #${i}`, chunk]),
  );
}

/** The first line of each error, by the name of what failed. */
async function failures<Item>(items: [string, Item][], check: (item: Item) => Promise<unknown>) {
  const found: Record<string, string> = {};
  for (const [name, item] of items) {
    await check(item).catch((error) => (found[name] = String(error).split("\n")[0]));
  }
  return found;
}

/** The functions that take nothing and that no other calls. */
function testsIn(module: Module): string[] {
  const called = new Set<string | undefined>();
  for (const { body } of module.functions) walk(body, (op) => called.add(calleeOf(op)));
  const roots = module.functions.filter(({ name }) => !called.has(name));
  return roots.filter(({ body }) => body.arguments.length === 0).map(({ name }) => name);
}

/** docs/engines.md gives the reason for each. */
const MISSES = ["random_gamma_float64_3_chlo.mlir", "sinh_float32_20_20_chlo.mlir"];
const ENGINES = [createInterpreter(), createWasmEngine()];

describe.skipIf(!existsSync(ROOT)).each(ENGINES)("upstream's data, on $name", (engine) => {
  test("programs meet their expectations", async () => {
    const enabled = sources("programs").filter(([, text]) => !text.includes("RUN-DISABLED"));
    let handedOver = 0;
    const failed = await failures(enabled, async (text) => {
      const executable = await engine.compile(refined(text));
      if (executable.notes.some(({ code }) => code.startsWith("interpreted"))) handedOver++;
      await executable.run([]).finally(() => executable.dispose());
    });
    expect(enabled.length).toBeGreaterThan(1700);
    expect(failed).toEqual(
      Object.fromEntries(MISSES.map((name) => [name, expect.stringMatching(/check\.\w+ failed/)])),
    );
    // Or this would only test the interpreter twice.
    expect(handedOver).toBeLessThan(enabled.length / 10);
  }, 300_000);

  test("each single-process test of an op passes, and the others open", async () => {
    let checks = 0;
    const failed = await failures(chunksOf("ops"), async (chunk) => {
      const module = parse(chunk);
      if (/\binterpreter\.\w|stablehlo\.(in|out)feed/.test(chunk)) return;
      for (const entry of testsIn(module)) {
        const ready = refined(module, [], entry);
        await execute(ready, [], engine);
        for (const { body } of ready.functions)
          walk(body, (op) => (checks += checkName(op) ? 1 : 0));
      }
    });
    expect(failed).toEqual({});
    expect(checks).toBeGreaterThan(450);
  });

  test("quantized programs run", async () => {
    const failed = await failures(chunksOf("quantized"), async (text) => {
      const module = parse(text);
      for (const func of module.functions.filter(({ name }) => testsIn(module).includes(name))) {
        if (!text.includes("@check.eq")) await execute(refined(module, [], func.name), [], engine);
        else {
          const [expected, actual] = await execute(
            refined(hoistChecks(module, func).module, [], func.name),
            [],
            engine,
          );
          expect(toValues(actual)).toEqual(toValues(expected));
        }
      }
    });
    expect(failed).toEqual({});
  });

  describe.each([
    ["refined", refined],
    ["with their sizes taken as they come", parse],
  ])("dynamic programs, %s,", (_, prepare) => {
    test("match XLA", async () => {
      const names = readdirSync(join(ROOT, "dynamic")).filter((name) => !name.includes("."));
      const arrays = (name: string, file: string) => [
        ...readArrays(file, readFileSync(join(ROOT, "dynamic", name, file))).values(),
      ];
      const failed = await failures(
        names.map((name) => [name, name]),
        async (name) => {
          const limits = JSON.parse(read("dynamic", name, "case.json"));
          const inputs = arrays(name, limits.inputs);
          const results = await execute(
            prepare(read("dynamic", name, "input.mlir"), inputs),
            inputs,
            engine,
          );
          const messages = arrays(name, limits.outputs).map(
            (expected, i) => compareTensors(results[i], expected, limits).message,
          );
          if (messages.some(Boolean)) throw new Error(messages.join(" "));
        },
      );
      expect(names.length).toBeGreaterThan(200);
      expect(failed).toEqual({});
    });
  });
});
