import { type Analysis, nameLookup } from "@refinery/ir";
import { defaultGenerator, InputError } from "@refinery/tensor";
import {
  choiceHolding,
  type Document,
  type InputChoice,
  type Label,
  type Labels,
  makeReference,
  newDocument,
  withoutUnusedConstants,
  writeBundle,
} from "@refinery/workspace";
import { basename } from "node:path";
import { version } from "../../../../package.json";
import { checkWritable, readInput, writeOutput } from "../files.ts";
import { open, type Opened } from "../open.ts";
import type { PackFlags } from "../pack-options.ts";
import { print } from "../report.ts";
import { printResults } from "../results.ts";
import { type Run, runModel, type RunOptions } from "./run.ts";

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

/** Generated inputs are stored as their recipes too, so that the reader can change the sizes. */
function inputChoices({ analysis, document }: Opened, run: Run, seed: number): Document["inputs"] {
  const generated = new Set(run.generated);
  const choices = analysis.arguments.flatMap(({ name, dtype, shape, contents }, i) => {
    if (contents || (!run.given[i] && !generated.has(name))) return [];
    const generator = defaultGenerator(name, dtype, shape.length);
    const choice: InputChoice =
      run.given[i] || shape.length === 0
        ? choiceHolding(name, run.inputs[i])
        : { kind: "generator", generator, seed: seed + i };
    return [[name, choice] as const];
  });
  return { ...document?.inputs, ...Object.fromEntries(choices) };
}

export async function pack(file: string, options: Options): Promise<void> {
  await checkWritable(options.output);
  const opened = await open(file, options);
  const { model, analysis } = opened;
  // The bundle is for others, who need not learn the author's folders.
  const name = basename(model.name);
  const base = opened.document ?? {
    ...newDocument({ ...model, name }),
    original: model.original && { ...model.original, name },
  };
  const notes = options.notes === undefined ? undefined : await readInput(options.notes);
  const document: Document = {
    ...base,
    source: { ...base.source, text: model.text, resources: model.resources },
    title: options.title ?? base.title,
    authors: options.author ?? base.authors,
    license: options.license ?? base.license,
    citation: options.citation ?? base.citation,
    notes: notes ? new TextDecoder().decode(notes.bytes) : base.notes,
    labels: labelsOf(analysis, base.labels, options),
    entry: analysis.options.entry,
    rename: analysis.options.rename ?? {},
  };
  const run = await runModel(opened, options);
  const { sizes, inputs, results } = run;
  const made = { engine: options.engine, release: version, sizes, inputs, results };
  const fresh = makeReference(document, analysis, made, options);
  const bundle = writeBundle(
    withoutUnusedConstants({
      ...document,
      sizes: { ...document.sizes, ...sizes },
      inputs: inputChoices(opened, run, options.seed),
      reference: fresh,
    }),
  );
  await writeOutput(options.output, bundle);
  if (options.output === "-") return;
  printResults(
    fresh.results.map((result) => result.name),
    results,
  );
  print(`Wrote ${options.output}. \`refinery check\` tells whether a machine reproduces it.`);
}
