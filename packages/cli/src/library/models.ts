import {
  type Analysis,
  analyze,
  DiagnosticError,
  LineIndex,
  type Model as Source,
  printModule,
  throwOnErrors,
} from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import { type Model, type Problem, RefineryError } from "./types.ts";

export interface Contents {
  readonly source: Source;
  readonly analysis: Analysis;
}

const contents = new WeakMap<Model, Contents>();

export function contentsOf(model: Model): Contents {
  const found = contents.get(model);
  if (!found) throw new TypeError("A model must come from read() or lift().");
  return found;
}

/** Turns a fault of the user's into the public error, with its lines. */
export function rethrow(fault: unknown, { name, text }: Pick<Source, "name" | "text">): never {
  if (!(fault instanceof InputError)) throw fault;
  const lines = new LineIndex(text);
  const problems: Problem[] =
    fault instanceof DiagnosticError
      ? fault.diagnostics.map(({ message, span }) => ({
          message,
          ...(span && lines.position(span.start)),
        }))
      : [{ message: fault.message }];
  const said = problems.map(
    ({ message, line, column }) => `${name}${line ? `:${line}:${column}` : ""}: ${message}`,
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

export function modelOf(source: Source, options: Analysis["options"] = {}): Model {
  return guarded(source, () => {
    throwOnErrors(source.diagnostics);
    const analysis = analyze(source.module, { hints: source.hints, ...options });
    throwOnErrors(analysis.diagnostics);
    const model = { name: source.name, text: () => printModule(source.module) };
    contents.set(model, { source, analysis });
    return model;
  });
}
