import type { Engine } from "@refinery/engines";
import { analyze, type Sizes } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import { compareToReference, type Document, storedInputs, storedRun } from "@refinery/workspace";
import { compileFor } from "./compile.ts";
import type { Given } from "./inputs.ts";
import { bundledModel, insist, type Opened } from "./open.ts";
import { print, report, reporting, say } from "./report.ts";
import { chosenSizes } from "./sizes.ts";
import { printTable } from "./table.ts";

// What the commands do when FILE is a bundle.

/** The bundle's sizes, for the dimensions that `chosen` leaves open. */
export function withStoredSizes(opened: Opened, given: Given, chosen: Sizes): Sizes {
  const { document, analysis } = opened;
  if (!document) return chosen;
  const names = new Set(analysis.dimensions.map(({ name }) => name));
  const stored = Object.entries(document.sizes).filter(([name]) => names.has(name));
  return chosenSizes(opened, given, { dim: { ...Object.fromEntries(stored), ...chosen } });
}

/** The bundle's inputs, for the arguments that `given` leaves open. */
export function withStoredInputs(
  { document, analysis }: Opened,
  given: Given,
  sizes: Sizes,
): Given {
  if (!document) return given;
  const { inputs, misfits } = storedInputs(document, analysis, sizes, given);
  if (misfits.length > 0) {
    say(
      "warning",
      `The bundle's values for ${misfits.join(", ")} are for other sizes, and are not used.`,
    );
  }
  return inputs;
}

/** Whether the engine reproduces the bundle's stored results. */
export function checkBundle(engine: Engine, name: string, document: Document): Promise<boolean> {
  const { reference, entry, rename } = document;
  if (!reference) {
    throw new InputError(`${name} holds no results to check. Store some with \`refinery pack\`.`);
  }
  const model = bundledModel(name, document);
  return reporting(model, async () => {
    insist(model, model.diagnostics);
    const analysis = analyze(model.module, { entry, rename, hints: model.hints });
    insist(model, analysis.diagnostics);
    const { inputs, sizes: dim } = storedRun(reference, analysis);
    const sizes = chosenSizes({ model, analysis }, inputs, { dim });
    const executable = await compileFor(engine, analysis, sizes, (notes) => report(model, notes));
    const { results } = await executable.run(inputs).finally(() => executable.dispose());
    const verdicts = compareToReference(reference, results);
    const passed = verdicts.every(({ equal }) => equal);
    printTable(
      `${name}: ${engine.name} ${passed ? "reproduces" : "DOES NOT reproduce"} the results of ${reference.engine}`,
      verdicts.map(({ name, equal, maxAbsoluteError, rtol, atol, message }) => [
        name,
        equal ? "ok" : "DIFFERS",
        `largest error ${maxAbsoluteError.toExponential(1)}`,
        `rtol ${rtol}, atol ${atol}`,
        message,
      ]),
    );
    if (!passed)
      print(
        "  A chaotic model, or an eigenvector's sign, can differ between engines that are both right.",
      );
    return passed;
  });
}
