import { basename, extname } from "node:path";
import { type Module, moduleFile, type Sizes } from "@refinery/ir";
import {
  arrayOf,
  defaultsOf,
  derivedDocument,
  listed,
  makeReference,
  type Plan,
  withTypedScalars,
} from "@refinery/runner";
import { InputError, type Tolerance } from "@refinery/tensor";
import {
  type Document,
  newDocument,
  withoutUnusedConstants,
  writeBundle,
} from "@refinery/workspace";
import { version } from "../../../package.json";
import type { Executed } from "./execute.ts";
import { writeOutput } from "./files.ts";
import type { Opened } from "./open.ts";
import { requested } from "./settle.ts";

// Writing bundles, and modules that may be bundles.

/** The bundle that was opened, or a new document for the model. */
export function documentOf({ model, document }: Opened, { job }: Plan): Document {
  // The bundle is for others, who need not learn the author's folders.
  const name = document?.source.name ?? basename(model.name);
  const base = document ?? {
    ...newDocument({ ...model, name }),
    original: model.original && { ...model.original, name },
  };
  return { ...base, ...job, source: { ...job.source, name } };
}

/** The document with a run's sizes, inputs and results: the author's own, where there are any. */
export function withRun(
  document: Document,
  plan: Plan,
  { run, expected }: Pick<Executed, "run" | "expected">,
  tolerance: Partial<Tolerance>,
): Document {
  const { analysis } = plan;
  const lacking = analysis.results.filter((_, i) => !expected[i]).map(({ name }) => name);
  if (expected.length > 0 && lacking.length > 0)
    throw new InputError(`A bundle stores every result. Add ${listed(lacking)} to --expect.`);
  const authors = expected.flatMap((result) => (result ? [result.tensor] : []));
  const stored = authors.length > 0 ? { ...run, engine: "author", results: authors } : run;
  const inputs = { ...plan.job.inputs, ...defaultsOf(plan).inputs };
  // In the argument's own type, the array that the stored run holds too is stored once.
  const given = analysis.arguments.flatMap(({ name }, i) =>
    inputs[name]?.kind === "array" ? [[name, { ...inputs[name], tensor: run.inputs[i] }]] : [],
  );
  return {
    ...document,
    sizes: { ...plan.job.sizes, ...run.sizes },
    inputs: withTypedScalars(plan, { ...inputs, ...Object.fromEntries(given) }, document.inputs),
    reference: makeReference(analysis, stored, version, tolerance),
  };
}

export function saveBundle(path: string, document: Document): Promise<void> {
  return writeOutput(path, writeBundle(withoutUnusedConstants(document)));
}

const isBundle = (path: string): boolean => extname(path).toLowerCase() === ".refinery";

/** The document of a transformed module, with the arrays and notes that came with the old one. */
export function derivedFrom(opened: Opened, module: Module, sizes?: Sizes): Document {
  const { plan } = requested(opened, {});
  const typed = plan.with({ inputs: withTypedScalars(plan, plan.job.inputs) });
  return derivedDocument(documentOf(opened, typed), typed, module, sizes);
}

/** Refuses, before any long work, an output that would lose the model's arrays. */
export function checkKeepsArrays(opened: Opened, path: string): void {
  if (isBundle(path)) return;
  const { inputs } = requested(opened, {}).plan.job;
  const names = Object.keys(inputs).filter((name) => arrayOf(inputs[name]));
  if (names.length === 0) return;
  throw new InputError(
    `A bare module would lose the arrays for ${listed(names)}. End the output's name in .refinery; \`refinery convert\` takes the module alone out of that.`,
  );
}

/** A bundle if the name says so, else the module's text. */
export function saveDerived(path: string, module: Module, document: () => Document): Promise<void> {
  return isBundle(path)
    ? saveBundle(path, document())
    : writeOutput(path, moduleFile(module).chunks);
}
