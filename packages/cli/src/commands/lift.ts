import type { Diagnostic, Module, Sizes } from "@refinery/ir";
import { checkLift, KEEP, lift, type LiftSource, type Question } from "@refinery/ir/lift";
import { checkKeepsArrays, derivedFrom, saveDerived, withRun } from "../bundles.ts";
import type { EngineOptions } from "../engines.ts";
import { execute } from "../execute.ts";
import { checkDerivedOutput } from "../files.ts";
import { checking, tellEdits } from "../lifting.ts";
import { bundledModel, open, type Opened, planOf } from "../open.ts";
import type { Assignments, ExpectOptions, ModelOptions } from "../options.ts";
import { report, Reported, reporting, say, UsageError } from "../report.ts";
import { settle } from "../settle.ts";

export interface LiftOptions extends ModelOptions, EngineOptions, ExpectOptions {
  readonly inputs?: readonly string[];
  readonly seed?: number;
  readonly dim: Assignments<readonly number[]>;
  readonly set?: Assignments;
  readonly keepOthers?: boolean;
  readonly extrapolate?: boolean;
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

/** Writes the module, once it has given the author's own results if there are any. */
async function save(from: Opened, module: Module, sizes: Sizes, options: LiftOptions) {
  const { output, inputs, seed, expect } = options;
  if ((inputs ?? expect) === undefined)
    return saveDerived(output, module, () => derivedFrom(from, module, sizes));
  const document = derivedFrom(from, module, sizes);
  const model = bundledModel(output, document);
  await reporting(model, async () => {
    const lifted = planOf(model, document);
    const opened = { model, plan: lifted, analysis: lifted.analysis };
    const plan = await settle(opened, { inputs, seed });
    const executed = await execute(model, plan, options);
    await saveDerived(output, module, () => withRun(document, plan, executed, options));
  });
}

export async function liftFiles(files: readonly string[], options: LiftOptions): Promise<void> {
  const dims = Object.entries(options.dim);
  for (const [name, sizes] of dims) {
    if (sizes.length !== files.length)
      throw new UsageError(
        `--dim ${name} has ${sizes.length} sizes for ${files.length} files. Give one for each file, in their order.`,
      );
  }
  await checkDerivedOutput(options.output, files);
  const opened: Opened[] = [];
  for (const file of files) opened.push(await open(file, options));
  const sources = opened.map(({ model: { name, text }, analysis }, k): LiftSource => ({
    name,
    text,
    analysis,
    sizes: Object.fromEntries(dims.map(([dimension, sizes]) => [dimension, sizes[k]])),
  }));
  const [{ model }] = opened;
  // The export whose arrays and notes the lifted model keeps.
  const kept = Math.max(
    0,
    opened.findIndex((each) => each.document ?? each.model.arrays.size),
  );
  checkKeepsArrays(opened[kept], options.output);
  await reporting(model, async () => {
    const { module, edits, questions, notes, summary } = lift(sources, {
      answers: options.set,
      keepOthers: options.keepOthers,
      extrapolate: options.extrapolate,
    });
    report(model, notes);
    if (!module) {
      // One at a time, since a report cuts a long list short.
      const unanswered = questions.filter(({ answer }) => answer === undefined);
      for (const question of unanswered) report(model, [asError(question)]);
      if (unanswered.length > 0)
        say(
          "note",
          "Answer each with --set; --keep-others keeps the rest. Exports at other sizes would settle them all.",
        );
      throw new Reported();
    }
    report(model, await checking(options, (run) => checkLift(module, sources, run)));
    await save(opened[kept], module, sources[kept].sizes, options);
    tellEdits(model, edits, options.verbose);
    say(
      "note",
      options.extrapolate
        ? summary
        : `${summary} For other sizes add an export, or use --extrapolate.`,
    );
  });
}
