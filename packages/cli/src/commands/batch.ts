import { printModule } from "@refinery/ir";
import { batch, checkBatch } from "@refinery/ir/lift";
import { InputError, quoted } from "@refinery/tensor";
import type { EngineOptions } from "../engines.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { checking, tellEdits } from "../lifting.ts";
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
  await checkWritable(options.output);
  const { model, analysis } = await open(file, options);
  const names = analysis.arguments.map(({ name }) => name);
  const position = (word: string): number => {
    const index = names.includes(word)
      ? names.indexOf(word)
      : Number(/^(?:arg)?(\d+)$/.exec(word)?.[1]);
    if (index < names.length) return index;
    const listed = names.map((name, i) => `${i} (${name})`).join(", ") || "none";
    throw new InputError(`There is no argument ${quoted(word)}. The model has ${listed}.`);
  };
  const words = options.args
    ?.flatMap((list) => list.split(",").map((word) => word.trim()))
    .filter(Boolean);
  const args =
    words?.map(position) ?? analysis.arguments.flatMap(({ contents }, i) => (contents ? [] : [i]));
  const settings = { args, name: options.dim, trailing: options.trailing };
  await reporting(model, async () => {
    const { module, edits } = batch(analysis, settings);
    report(model, await checking(options, (run) => checkBatch(module, analysis, settings, run)));
    await writeOutput(options.output, printModule(module));
    tellEdits(model, edits, options.verbose);
    say("note", "Checked against a loop over samples.");
  });
}
