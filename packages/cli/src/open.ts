import { existsSync } from "node:fs";
import {
  type Analysis,
  analyze,
  type Diagnostic,
  errorsOf,
  type Model,
  readModel,
  supplyWeights,
} from "@refinery/ir";
import { InputError, quoted, readArrays, type Tensor } from "@refinery/tensor";
import { readInput, readInputs } from "./files.ts";
import type { ModelOptions } from "./options.ts";
import { report, Reported, reporting, type Source } from "./report.ts";

export interface Opened {
  readonly model: Model;
  readonly analysis: Analysis;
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

export async function openModel(path: string, options: ModelOptions): Promise<Model> {
  let model = readModel(await readInputs(path));
  if (options.weights && errorsOf(model.diagnostics).length === 0) {
    const weights = new Map(await readArrayFiles(options.weights));
    model = await reporting(model, () => supplyWeights(model, weights));
  }
  insist(model, model.diagnostics);
  return model;
}

export async function open(path: string, options: ModelOptions): Promise<Opened> {
  const model = await openModel(path, options);
  const entry = options.entry?.replace(/^@/, "");
  const analysis = analyze(model.module, { entry, hints: model.hints, rename: options.rename });
  insist(model, analysis.diagnostics);
  return { model, analysis };
}
