import { type Diagnostic, printModule } from "@refinery/ir";
import { checkLift, KEEP, lift, type LiftSource, type Question } from "@refinery/ir/lift";
import type { EngineOptions } from "../engines.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { checking, tellEdits } from "../lifting.ts";
import { open, type Opened } from "../open.ts";
import type { Assignments, ModelOptions } from "../options.ts";
import { report, Reported, reporting, say, UsageError } from "../report.ts";

export interface LiftOptions extends ModelOptions, EngineOptions {
  readonly dim: Assignments<readonly number[]>;
  readonly set?: Assignments;
  readonly keepOthers?: boolean;
  readonly verbose?: boolean;
  readonly output: string;
}

function asError({ id, span, what, value, suggestion }: Question): Diagnostic {
  const choices = [
    ...new Set([suggestion ?? "FORMULA", suggestion === KEEP ? "FORMULA" : suggestion && KEEP]),
  ];
  const flags = choices.flatMap((choice) => (choice ? [`--set '${id}=${choice}'`] : []));
  const message = `Here ${what} is ${value}, which may depend on the size. Say ${flags.join(" or ")}.`;
  return { code: "lift-question", severity: "error", message, span };
}

export async function liftFiles(files: readonly string[], options: LiftOptions): Promise<void> {
  const dims = Object.entries(options.dim);
  for (const [name, sizes] of dims) {
    if (sizes.length !== files.length)
      throw new UsageError(
        `--dim ${name} has ${sizes.length} sizes for ${files.length} files. Give one for each file, in their order.`,
      );
  }
  await checkWritable(options.output);
  const opened: Opened[] = [];
  for (const file of files) opened.push(await open(file, options));
  const sources = opened.map(({ model: { name, text }, analysis }, k): LiftSource => ({
    name,
    text,
    analysis,
    sizes: Object.fromEntries(dims.map(([dimension, sizes]) => [dimension, sizes[k]])),
  }));
  const [{ model }] = opened;
  await reporting(model, async () => {
    const { module, edits, questions, notes } = lift(sources, {
      answers: options.set,
      keepOthers: options.keepOthers,
    });
    report(model, notes);
    if (!module) {
      // One at a time, since a report cuts a long list short.
      for (const question of questions)
        if (question.answer === undefined) report(model, [asError(question)]);
      say(
        "note",
        "Answer each with --set; --keep-others keeps the rest. An export at a second size would settle them all.",
      );
      throw new Reported();
    }
    report(model, await checking(options, (run) => checkLift(module, sources, run)));
    await writeOutput(options.output, printModule(module));
    tellEdits(model, edits, options.verbose);
    say(
      "note",
      `Checked against ${files.length > 1 ? `all ${files.length} exports` : "the export. Only a second one can show a size that hides in an innocent-looking constant"}.`,
    );
  });
}
