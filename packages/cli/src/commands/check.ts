import type { Engine } from "@refinery/engines";
import { formatSizes, listed, reproduce, storedPlan } from "@refinery/runner";
import { InputError } from "@refinery/tensor";
import { type Document, readBundle } from "@refinery/workspace";
import { checkOps } from "../check-ops.ts";
import { type EngineOptions, usingEngine } from "../engines.ts";
import { readInput } from "../files.ts";
import { bundledModel, planOf } from "../open.ts";
import { explain, print, Reported, reporting, say } from "../report.ts";
import { printTable } from "../table.ts";

/** Whether the engine reproduces the bundle's stored results. */
function checkBundle(engine: Engine, name: string, document: Document): Promise<boolean> {
  const { reference } = document;
  if (!reference) {
    throw new InputError(`${name} holds no results to check. Store some with \`refinery pack\`.`);
  }
  const model = bundledModel(name, document);
  return reporting(model, async () => {
    const plan = storedPlan(planOf(model, document), reference);
    const verdicts = await reproduce(plan, reference, engine).finally(() => plan.warm.cool());
    const passed = verdicts.every(({ equal }) => equal);
    const maker = reference.engine === "author" ? "its author" : reference.engine;
    printTable(
      `${name}: ${engine.name} ${passed ? "reproduces" : "DOES NOT reproduce"} the results of ${maker}`,
      verdicts.map(({ name, equal, maxAbsoluteError, rtol, message }) => [
        name,
        equal ? "ok" : "DIFFERS",
        `largest error ${maxAbsoluteError.toExponential(1)}`,
        `rtol ${rtol}`,
        message,
      ]),
    );
    if (plan.analysis.dimensions.length > 0) print(`  At ${formatSizes(plan.sizes)}.`);
    if (reference.generated?.length) print(`  On generated ${listed(reference.generated)}.`);
    if (!passed)
      print(
        "  A chaotic model, or an eigenvector's sign, can differ between engines that are both right.",
      );
    return passed;
  });
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

async function passes(engine: Engine, path: string): Promise<boolean> {
  const file = await readInput(path);
  const bundle = readBundle([file]);
  if (bundle) return checkBundle(engine, file.name, bundle);
  const { failed, passed } = await checkOps(engine, file);
  if (failed + passed === 0) {
    const message = "It has no check ops, so there is nothing to check. `refinery run` runs it.";
    say("error", message, file.name);
  } else {
    const failures = failed > 0 ? `, ${counted(failed, "test")} FAILED` : "";
    print(`${file.name}: ${counted(passed, "check")} passed${failures}`);
  }
  return failed === 0 && passed > 0;
}

export async function check(paths: readonly string[], options: EngineOptions): Promise<void> {
  let failures = 0;
  await usingEngine({ ...options, deterministic: true }, async (engine) => {
    for (const path of paths) {
      const isGood = await passes(engine, path).catch((cause: unknown) => explain(cause) === 0);
      if (!isGood) failures++;
    }
  });
  if (paths.length > 1) print(`${paths.length - failures} of ${paths.length} files passed`);
  if (failures > 0) throw new Reported();
}
