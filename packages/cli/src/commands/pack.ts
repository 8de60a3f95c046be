import type { Analysis } from "@refinery/ir";
import { nameLookup, resumed } from "@refinery/runner";
import { decodeText, InputError } from "@refinery/tensor";
import type { Document, Label, Labels } from "@refinery/workspace";
import { documentOf, saveBundle, withRun } from "../bundles.ts";
import { execute } from "../execute.ts";
import { checkWritable, readInput } from "../files.ts";
import { open } from "../open.ts";
import type { PackFlags } from "../pack-options.ts";
import { print, reporting } from "../report.ts";
import { printResults } from "../results.ts";
import { settle } from "../settle.ts";
import type { RunOptions } from "./run.ts";

type Options = RunOptions & PackFlags;

function labelsOf(analysis: Analysis, earlier: Labels | undefined, options: Options) {
  const given = { description: options.describe ?? {}, unit: options.unit ?? {} };
  const kinds = ["dimensions", "arguments", "results"] as const;
  let labels = earlier;
  for (const field of ["description", "unit"] as const) {
    for (const [key, text] of Object.entries(given[field])) {
      const found = kinds.flatMap((kind) => {
        const at = nameLookup(analysis[kind])(key);
        return at === undefined ? [] : [{ kind, name: analysis[kind][at].name }];
      });
      if (found.length === 0) {
        const names = kinds.flatMap((kind) => analysis[kind].map((item) => item.name));
        throw new InputError(`The model has nothing called ${key}. It has ${names.join(", ")}.`);
      }
      const exact = found.filter(({ name }) => name === key);
      for (const { kind, name } of exact.length > 0 ? exact : found) {
        const label: Label = {
          ...new Map(Object.entries(labels?.[kind] ?? {})).get(name),
          [field]: text,
        };
        labels = { ...labels, [kind]: { ...labels?.[kind], [name]: label } };
      }
    }
  }
  return labels;
}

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
