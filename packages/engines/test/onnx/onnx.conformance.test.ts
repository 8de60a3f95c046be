import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { hoistChecks } from "@refinery/ir";
import { compareTensors, defaultTolerance, toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { execute, parse, refined } from "../run.ts";
import { onnxEngine } from "./support.ts";

const ROOT = fileURLToPath(new URL("../../../../../shared/conformance/programs", import.meta.url));

/** As docs/onnx.md states. A sum that cancels is only as exact as its terms, hence the largest element. */
function toleranceFor(expected) {
  const { rtol, atol } = defaultTolerance(expected.dtype);
  const sizes = toValues(expected).map((x) => Math.abs(Number(x)));
  return { rtol, atol: atol * Math.max(1, ...sizes.filter(Number.isFinite)) };
}

test.skipIf(!existsSync(ROOT))(
  "upstream's programs pass or are refused",
  async () => {
    const engine = onnxEngine();
    const [passed, refused, wrong] = [[], [], {}];
    for (const name of readdirSync(ROOT).filter((file) => file.endsWith(".mlir"))) {
      const text = readFileSync(join(ROOT, name), "utf8");
      if (text.includes("RUN-DISABLED")) continue;
      const source = parse(text);
      const main = source.functions.find((func) => func.name === "main");
      const module = refined(hoistChecks(source, main).module);
      if (engine.unsupported(module).length > 0) {
        refused.push(name);
        continue;
      }
      const message = await execute(module, [], engine).then(
        (results) =>
          results
            .map((expected, i) =>
              i % 2 ? compareTensors(results[i - 1], expected, toleranceFor(expected)).message : "",
            )
            .join(""),
        String,
      );
      if (message) wrong[name] = message;
      else passed.push(name);
    }
    const common = (names: string[]) => names.filter((name) => /_(float|int)32/.test(name)).length;
    console.log(
      `f32 and i32: ${common(passed)} passed, ${common(refused)} refused. All: ${passed.length} passed, ${refused.length} refused.`,
    );
    expect(wrong).toEqual({});
    expect(common(passed)).toBeGreaterThan(Math.max(350, 9 * common(refused)));
  },
  400_000,
);
