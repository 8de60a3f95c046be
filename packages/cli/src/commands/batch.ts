import { batch, checkBatch } from "@refinery/ir/lift";
import { checkKeepsArrays, derivedFrom, saveDerived } from "../bundles.ts";
import type { EngineOptions } from "../engines.ts";
import { checkDerivedOutput } from "../files.ts";
import { batchedArguments, checking, tellEdits } from "../lifting.ts";
import { open } from "../open.ts";
import type { ModelOptions } from "../options.ts";
import { report, reporting, say } from "../report.ts";

export interface BatchFileOptions extends ModelOptions, EngineOptions {
  readonly args?: readonly string[];
  readonly dim: string;
  readonly trailing?: boolean;
  readonly verbose?: boolean;
  readonly output: string;
}

export async function batchFile(file: string, options: BatchFileOptions): Promise<void> {
  const { output, dim: name, trailing } = options;
  await checkDerivedOutput(output, [file]);
  const opened = await open(file, options);
  const { model, analysis } = opened;
  const args = batchedArguments(analysis, options.args);
  const settings = { args, name, trailing };
  await reporting(model, async () => {
    checkKeepsArrays(opened, output);
    const { module, edits } = batch(analysis, settings);
    report(model, await checking(options, (run) => checkBatch(module, analysis, settings, run)));
    await saveDerived(output, module, () => derivedFrom(opened, module, { [name]: 1 }));
    tellEdits(model, edits, options.verbose);
    say("note", "Checked against a loop over samples.");
  });
}
