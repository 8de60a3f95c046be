// All that the package exports. Each name here is a promise: see docs/reference/cli.md.
import { runnerOn } from "@refinery/engines/runner";
import * as ir from "@refinery/ir";
import {
  batch as batchModule,
  checkBatch,
  checkLift,
  lift as liftSources,
} from "@refinery/ir/lift";
import { writePython } from "@refinery/ir/python";
import { writeNpz } from "@refinery/tensor";
import { readBundle } from "@refinery/workspace";
import { derivative } from "../derivative.ts";
import { batchedArguments } from "../lifting.ts";
import { bundledModel } from "../open.ts";
import { requested, withEverySize } from "../settle.ts";
import { signatureOf } from "../signature.ts";
import { fitOpened } from "./fit.ts";
import { contentsOf, derivedModel, guarded, modelOf, rethrow } from "./models.ts";
import { engineFor, runOpened } from "./run.ts";
import type {
  BatchOptions,
  Fit,
  FitOptions,
  FixedExport,
  GradOptions,
  Lifted,
  LiftOptions,
  Model,
  Python,
  ReadOptions,
  RefineOptions,
  Run,
  RunOptions,
  Signature,
  Sizes,
} from "./types.ts";

export * from "./types.ts";

/** Opens StableHLO text, or the bytes of any file that the command opens, and verifies it. */
export function read(source: string | Uint8Array, options: ReadOptions = {}): Model {
  const { name = "model", entry } = options;
  return guarded({ name, text: "" }, () => {
    if (typeof source === "string") return modelOf(ir.readText(source, { name }), undefined, entry);
    // A plain copy, because a Buffer's `slice` does not copy and the caller may reuse it.
    const files = [{ name, bytes: new Uint8Array(source) }];
    const document = readBundle(files);
    return modelOf(document ? bundledModel(name, document) : ir.readModel(files), document, entry);
  });
}

/** The model's dimensions, constraints and shapes, with any given sizes put in. */
export function infer(model: Model, sizes: Sizes = {}): Signature {
  const { model: source, analysis } = contentsOf(model);
  return guarded(source, () => {
    ir.throwOnErrors(ir.checkSizes(analysis, sizes));
    return signatureOf(analysis, sizes);
  });
}

/** The text of a static module that plain XLA compiles. */
export function refine(model: Model, sizes: Sizes, options: RefineOptions = {}): string {
  const opened = contentsOf(model);
  return guarded(opened.model, () => {
    const plan = withEverySize(requested(opened, { sizes }).plan, "Give each in sizes.");
    plan.check();
    const { platform } = options;
    return ir.moduleText(ir.refine(plan.analysis, plan.sizes, { platform }).module);
  });
}

/** Makes one model with placeholders of fixed-size exports, and checks it against each. */
export async function lift(
  exports: readonly FixedExport[],
  options: LiftOptions = {},
): Promise<Lifted> {
  if (exports.length === 0) throw new TypeError("lift() needs at least one export.");
  const sources = exports.map(({ model, sizes }) => {
    const { model: source, analysis } = contentsOf(model);
    return { name: source.name, text: source.text, analysis, sizes };
  });
  try {
    const { module, edits, questions, notes } = liftSources(sources, options);
    if (!module) {
      const open = questions.filter(({ answer }) => answer === undefined);
      throw new ir.DiagnosticError([
        ...ir.errorsOf(notes),
        ...open.map(({ id, what, value, suggestion = "keep", span }) =>
          ir.error(
            "lift-question",
            `Here ${what} is ${value}, which may depend on the size. Answer ${id}, perhaps with ${suggestion}.`,
            span,
          ),
        ),
      ]);
    }
    const remarks = await checkLift(module, sources, runnerOn(await engineFor({})));
    return {
      model: derivedModel(contentsOf(exports[0].model), module, "lifted", exports[0].sizes),
      edits: edits.map(({ what, formula, basis }) => ({ what, formula, basis })),
      warnings: [...notes, ...remarks].map(({ message }) => message),
    };
  } catch (fault) {
    return rethrow(fault, sources[0]);
  }
}

/** Compiles the model at the sizes of its inputs, and runs it. It stays compiled for the next call. */
export async function run(model: Model, options: RunOptions = {}): Promise<Run> {
  const opened = contentsOf(model);
  return runOpened(opened, options).catch((fault: unknown) => rethrow(fault, opened.model));
}

/** Maps the model over a new axis of some arguments, as vmap does, and checks it against a loop. */
export async function batch(model: Model, options: BatchOptions = {}): Promise<Model> {
  const opened = contentsOf(model);
  const { analysis } = opened;
  const { dim: name = "b", trailing } = options;
  try {
    const args = batchedArguments(analysis, options.args);
    const { module } = batchModule(analysis, { args, name, trailing });
    await checkBatch(module, analysis, { args, name, trailing }, runnerOn(await engineFor({})));
    return derivedModel(opened, module, "batched", { [name]: 1 });
  } catch (fault) {
    return rethrow(fault, opened.model);
  }
}

/** A model that gives this one's results, and then their derivative. */
export function grad(model: Model, options: GradOptions): Model {
  const opened = contentsOf(model);
  return guarded(opened.model, () => {
    const { module } = derivative(opened, { ...options, mode: options.mode ?? "grad" });
    return derivedModel(opened, module, "derivative");
  });
}

/** The model as JAX source, with a function `main`. */
export function python(model: Model): Python {
  const { model: source, analysis } = contentsOf(model);
  const written = guarded(source, () => writePython(analysis));
  return {
    source: written.source,
    arrays: written.arrays.size > 0 ? writeNpz(written.arrays) : undefined,
  };
}

/** Fits some inputs to measurements, or to the minimum of a likelihood, starting from their values. */
export async function fit(model: Model, options: FitOptions): Promise<Fit> {
  const opened = contentsOf(model);
  return fitOpened(opened, options).catch((fault: unknown) => rethrow(fault, opened.model));
}
