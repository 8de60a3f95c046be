// All that the package exports. Each name here is a promise: see docs/compatibility.md.
import { runnerOn } from "@refinery/engines/runner";
import * as ir from "@refinery/ir";
import { checkLift, lift as liftSources } from "@refinery/ir/lift";
import { readBundle } from "@refinery/workspace";
import { derivedFrom } from "../bundles.ts";
import { bundledModel } from "../open.ts";
import { requested, withEverySize } from "../settle.ts";
import { signatureOf } from "../signature.ts";
import { contentsOf, guarded, modelOf, rethrow } from "./models.ts";
import { engineFor, runOpened } from "./run.ts";
import type {
  FixedExport,
  Lifted,
  LiftOptions,
  Model,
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
    const plan = withEverySize(requested(opened, { sizes }).plan);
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
    const document = derivedFrom(contentsOf(exports[0].model), module, exports[0].sizes);
    return {
      model: modelOf(
        ir.readText(document.source.text, { ...document.source, name: "lifted" }),
        document,
      ),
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
