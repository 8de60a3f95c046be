import {
  DiagnosticError,
  LineIndex,
  type Model as Source,
  type Module,
  moduleText,
  readText,
  type Sizes,
} from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import type { Document } from "@refinery/workspace";
import { derivedFrom } from "../bundles.ts";
import { type Opened, planOf } from "../open.ts";
import { UsageError } from "../report.ts";
import { type Model, type Problem, RefineryError } from "./types.ts";

const contents = new WeakMap<Model, Opened>();

export function contentsOf(model: Model): Opened {
  const found = contents.get(model);
  if (!found) throw new TypeError("A model must come from read() or lift().");
  return found;
}

/** Turns a fault of the user's into the public error, with its lines. */
export function rethrow(fault: unknown, { name, text }: Pick<Source, "name" | "text">): never {
  if (!(fault instanceof InputError || fault instanceof UsageError)) throw fault;
  const lines = new LineIndex(text);
  const problems: Problem[] =
    fault instanceof DiagnosticError
      ? fault.diagnostics.map(({ code, message, span }) => ({
          message:
            code === "missing-input" || code === "input-size"
              ? `${message} A seed generates them.`
              : message,
          ...(span && lines.position(span.start)),
        }))
      : [{ message: fault.message }];
  // A reader's message names its file already.
  const said = problems.map(({ message, line, column }) =>
    message.startsWith(`${name}: `)
      ? message
      : `${name}${line ? `:${line}:${column}` : ""}: ${message}`,
  );
  throw new RefineryError(said.join("\n"), problems);
}

export function guarded<Result>(source: Pick<Source, "name" | "text">, work: () => Result): Result {
  try {
    return work();
  } catch (fault) {
    return rethrow(fault, source);
  }
}

export function modelOf(model: Source, document?: Document, entry?: string): Model {
  const plan = guarded(model, () => planOf(model, document, { entry }));
  const handle = { name: model.name, text: () => guarded(model, () => moduleText(model.module)) };
  contents.set(handle, { model, plan, analysis: plan.analysis, document });
  return handle;
}

/** A transformed module, with the inputs and notes of the model that it came from. */
export function derivedModel(from: Opened, module: Module, name: string, sizes?: Sizes): Model {
  const document = derivedFrom(from, module, sizes);
  return modelOf(readText(document.source.text, { ...document.source, name }), document);
}
