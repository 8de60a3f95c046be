import { existsSync } from "node:fs";
import {
  type Analysis,
  analyze,
  type Diagnostic,
  errorsOf,
  type Model,
  readModel,
  readText,
  supplyWeights,
} from "@refinery/ir";
import { InputError, quoted, readArrays, type Tensor } from "@refinery/tensor";
import { type Document, readBundle } from "@refinery/workspace";
import { readInput, readInputs } from "./files.ts";
import type { ModelOptions } from "./options.ts";
import { report, Reported, reporting, type Source } from "./report.ts";

export interface Opened {
  readonly model: Model;
  readonly analysis: Analysis;
  /** Set when the file is a bundle. */
  readonly document?: Document | undefined;
}

/** Shows diagnostics, and stops if one is an error. */
export function insist(source: Source, diagnostics: readonly Diagnostic[]): void {
  report(source, diagnostics);
  if (errorsOf(diagnostics).length > 0) throw new Reported();
}

/** Reads each `FILE` or `KEY=FILE`. */
export async function readArrayFiles(specs: readonly string[]): Promise<[string, Tensor][]> {
  const entries: [string, Tensor][] = [];
  for (const spec of specs) {
    const [, key, path = spec] = (existsSync(spec) ? null : /^([^=]+)=(.+)$/s.exec(spec)) ?? [];
    const { name, bytes } = await readInput(path);
    const arrays = readArrays(name, bytes);
    if (key !== undefined && arrays.size !== 1) {
      throw new InputError(`${name} holds ${arrays.size} arrays. Leave out ${quoted(`${key}=`)}.`);
    }
    for (const [own, tensor] of arrays) entries.push([key ?? own, tensor]);
  }
  return entries;
}

export function bundledModel(path: string, { source }: Document): Model {
  return readText(source.text, { ...source, name: `${path}/model.mlir` });
}

export async function openModel(
  path: string,
  options: ModelOptions,
): Promise<Model & Pick<Opened, "document">> {
  const files = await readInputs(path);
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
  const entry = options.entry?.replace(/^@/, "") ?? document?.entry;
  const rename = options.rename ?? document?.rename;
  const analysis = analyze(model.module, { entry, hints: model.hints, rename });
  insist(model, analysis.diagnostics);
  return { model, analysis, document };
}
