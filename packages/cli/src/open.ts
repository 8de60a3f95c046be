import { existsSync } from "node:fs";
import { Worker } from "node:worker_threads";
import {
  type Analysis,
  analyze,
  type Diagnostic,
  errorsOf,
  type Model,
  readModel,
  readText,
  supplyWeights,
  throwOnErrors,
} from "@refinery/ir";
import { listed, Plan } from "@refinery/runner";
import {
  InputError,
  loadHdf5,
  readArrays,
  type ReadArraysOptions,
  type SpawnHdf5,
  type Tensor,
} from "@refinery/tensor";
import { type Document, readBundle } from "@refinery/workspace";
import { readInput, readInputs } from "./files.ts";
import type { ModelOptions } from "./options.ts";
import { report, Reported, reporting, type Source } from "./report.ts";

export interface Opened {
  readonly model: Model;
  readonly analysis: Analysis;
  /** With a bundle's sizes and inputs. */
  readonly plan: Plan;
  /** Set when the file is a bundle. */
  readonly document?: Document | undefined;
}

/** Shows diagnostics, and stops if one is an error. */
function insist(source: Source, diagnostics: readonly Diagnostic[]): void {
  report(source, diagnostics);
  if (errorsOf(diagnostics).length > 0) throw new Reported();
}

// A thread cannot start with some of its parent's flags, such as --input-type.
export const spawnHdf5: SpawnHdf5 = async (onMessage, onError) =>
  new Worker(new URL("hdf5-thread.js", import.meta.url), { execArgv: [] })
    .on("message", onMessage)
    .on("error", onError);

/** A file that is there is taken whole, whatever its name holds. */
const split = (text: string, pattern: RegExp) => (existsSync(text) ? null : pattern.exec(text));

/** Of `FILE` or `FILE:KEY`. */
export function pathAndKey(spec: string): [path: string, key: string | undefined] {
  const [, path = spec, key] = split(spec, /^(..+):([^:/\\]+)$/s) ?? [];
  return [path, key];
}

/** Reads each `FILE`, `NAME=FILE` or `NAME=FILE:KEY`. */
export async function readArrayFiles(
  specs: readonly string[],
  options?: ReadArraysOptions,
): Promise<[string, Tensor][]> {
  const entries: [string, Tensor][] = [];
  for (const spec of specs) {
    const [, key, rest = spec] = split(spec, /^([^=]+)=(.+)$/s) ?? [];
    const [path, chosen] = key ? pathAndKey(rest) : [rest];
    const { name, bytes } = await readInput(path);
    await loadHdf5([{ bytes }], spawnHdf5);
    const arrays = [...readArrays(name, bytes, options)];
    const wanted = arrays.filter(([own]) => chosen === undefined || own === chosen);
    if (key !== undefined && wanted.length !== 1) {
      const keys = arrays.map(([own]) => own);
      throw new InputError(
        `${name} holds ${listed(keys)}. Choose one, as ${key}=${path}:${keys[0]}.`,
      );
    }
    for (const [own, tensor] of wanted) entries.push([key ?? own, tensor]);
  }
  return entries;
}

export function bundledModel(path: string, { source }: Document): Model {
  return readText(source.text, { ...source, name: `${path}/model.mlir` });
}

/** Throws the faults of the module, and of an `entry` that it lacks. */
export function planOf(
  model: Model,
  document?: Document,
  { entry = document?.entry, rename = document?.rename }: Analysis["options"] = {},
): Plan {
  throwOnErrors(model.diagnostics);
  if (entry !== document?.entry && !model.module.functions.some(({ name }) => name === entry))
    throwOnErrors(analyze(model.module, { entry }).diagnostics);
  const plan = Plan.of(model, { ...document, entry, rename });
  throwOnErrors(plan.analysis.diagnostics);
  return plan;
}

export async function openModel(
  path: string,
  options: ModelOptions,
): Promise<Model & Pick<Opened, "document">> {
  const files = await readInputs(path);
  await loadHdf5(files, spawnHdf5);
  const document = readBundle(files);
  let model = document ? bundledModel(path, document) : readModel(files);
  if (options.weights && errorsOf(model.diagnostics).length === 0) {
    const weights = new Map(await readArrayFiles(options.weights));
    model = await reporting(model, () => supplyWeights(model, weights));
  }
  insist(model, model.diagnostics);
  return { ...model, document };
}

export async function open(path: string, options: ModelOptions): Promise<Opened> {
  const model = await openModel(path, options);
  const { document } = model;
  const chosen = { entry: options.entry?.replace(/^@/, ""), rename: options.rename };
  const plan = await reporting(model, () => planOf(model, document, chosen));
  report(model, plan.analysis.diagnostics);
  return { model, analysis: plan.analysis, plan, document };
}
