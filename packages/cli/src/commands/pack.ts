import { resumed } from "@refinery/runner";
import { decodeText, InputError } from "@refinery/tensor";
import type { Document } from "@refinery/workspace";
import { documentOf, saveBundle, withRun } from "../bundles.ts";
import { execute } from "../execute.ts";
import { checkWritable, readInput } from "../files.ts";
import { labelsOf } from "../labels.ts";
import { open } from "../open.ts";
import type { PackFlags } from "../pack-options.ts";
import { print, reporting } from "../report.ts";
import { printResults } from "../results.ts";
import { settle } from "../settle.ts";
import type { RunOptions } from "./run.ts";

type Options = RunOptions & PackFlags;

async function readNotes(path: string): Promise<string> {
  const text = decodeText((await readInput(path)).bytes);
  const garbled = text
    .split("\n")
    .findIndex((line) => line.includes("\ufffd") || line.includes("\0"));
  if (garbled < 0) return text;
  throw new InputError(`${path}: line ${garbled + 1} is not UTF-8 text. Save the file as UTF-8.`);
}

export async function pack(file: string, options: Options): Promise<void> {
  await checkWritable(options.output);
  const opened = await open(file, options);
  const { model, analysis } = opened;
  const base = documentOf(opened, opened.plan);
  const document: Document = {
    ...base,
    title: options.title ?? base.title,
    authors: options.author ?? base.authors,
    license: options.license ?? base.license,
    citation: options.citation ?? base.citation,
    notes: options.notes === undefined ? base.notes : await readNotes(options.notes),
    labels: labelsOf(analysis, base.labels, options),
  };
  await reporting(model, async () => {
    const plan = await settle(opened, options);
    const executed = await execute(model, plan, { ...options, deterministic: true });
    const played = resumed(plan, document) && document.played;
    await saveBundle(options.output, withRun({ ...document, played }, plan, executed, options));
    if (options.output === "-") return;
    printResults(analysis, executed.run);
    print(`Wrote ${options.output}. \`refinery check\` tells whether a machine reproduces it.`);
  });
}
