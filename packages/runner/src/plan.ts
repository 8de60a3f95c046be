import { compileOn, type Engine, type TaskOptions } from "@refinery/engines";
import {
  type Analysis,
  analyze,
  CANNOT_RUN,
  checkSizes,
  type Diagnostic,
  DiagnosticError,
  error,
  errorsOf,
  handEditFaults,
  lacksTwin,
  type Model,
  needsTranslation,
  readSource,
  refine,
  type Refined,
  type Sizes,
  throwOnErrors,
  type Translation,
} from "@refinery/ir";
import { InputError, type Tensor } from "@refinery/tensor";
import type { Document } from "@refinery/workspace";
import { Inputs } from "./inputs/inputs.ts";
import { misspeltOps } from "./misspelt.ts";
import { Program } from "./program.ts";
import { knownSizes, withDefaultSizes } from "./sizes.ts";
import { translate } from "./translation.ts";
import { Warm } from "./warm.ts";

/** The part of a document that results depend on. */
export type Job = Pick<Document, "source" | "entry" | "rename" | "sizes" | "inputs">;

/** Results, with all that made them. */
export interface Run {
  readonly job: Job;
  readonly sizes: Sizes;
  readonly engine: string;
  readonly inputs: readonly Tensor[];
  /** The names of the inputs that were made up. Show them wherever the results go. */
  readonly generated: readonly string[];
  readonly results: readonly Tensor[];
  /** They must reach the user. */
  readonly notes: readonly Diagnostic[];
  readonly compileMs: number;
  readonly runMs: number;
  readonly transferMs: number;
}

/**
 * A job and what follows from it: document → sizes → inputs → executable → results. The command,
 * the library and the page all run through it. Each stage is computed on first use.
 */
export class Plan<Own extends Job = Job> {
  readonly job: Own;
  readonly warm: Warm;

  constructor(job: Own, warm = new Warm()) {
    this.job = job;
    this.warm = warm;
  }

  /** For a model that has been read already. */
  static of(model: Model, choices: Partial<Omit<Job, "source">> = {}): Plan {
    const { name, text, resources, hints } = model;
    const { entry, rename = {}, sizes = {}, inputs = {} } = choices;
    const plan = new Plan({
      source: { name, text, resources, hints },
      entry,
      rename,
      sizes,
      inputs,
    });
    plan.warm.model.get([text, resources], () => model);
    return plan;
  }

  with(changes: Partial<Own>): Plan<Own> {
    return new Plan({ ...this.job, ...changes }, this.warm);
  }

  get model(): Model {
    const { name, text, resources } = this.job.source;
    return this.warm.model.get([text, resources], () => readSource(text, { name, resources }));
  }

  /** The module, with other dialects' ops written out in StableHLO. */
  private get translation(): Translation {
    const { module, diagnostics } = this.model;
    return this.warm.translation.get([module], () =>
      errorsOf(diagnostics).length === 0 && needsTranslation(module)
        ? translate(module)
        : { module, diagnostics: [] },
    );
  }

  get analysis(): Analysis {
    const { module, diagnostics } = this.translation;
    const { entry, rename, source } = this.job;
    // A stored name that the model does not have is ignored.
    const known = () => (module.functions.some(({ name }) => name === entry) ? entry : undefined);
    return this.warm.analysis.get([module, entry, rename, source.hints], () => {
      const analysis = analyze(module, { entry: known(), rename, hints: source.hints });
      return { ...analysis, diagnostics: [...analysis.diagnostics, ...diagnostics] };
    });
  }

  /** The sizes that are chosen, or that follow from arrays. */
  get knownSizes(): Sizes {
    return knownSizes(this.analysis, this.job);
  }

  /** Those, and a default for each other dimension. */
  get sizes(): Sizes {
    const { analysis, knownSizes: known } = this;
    return this.warm.sizes.get([analysis, JSON.stringify(known)], () =>
      withDefaultSizes(analysis, known),
    );
  }

  get inputs(): Inputs {
    return new Inputs(this.analysis, this.sizes, this.job.inputs, this.warm.inputs);
  }

  /** Throws the errors of the text, the module or the sizes, whichever come first. */
  check(): void {
    throwOnErrors(this.model.diagnostics);
    throwOnErrors(this.analysis.diagnostics);
    throwOnErrors(handEditFaults(this.analysis));
    throwOnErrors(checkSizes(this.analysis, this.sizes));
  }

  /** What stands between valid sizes and a run, found without generating any large input. */
  problems(): Diagnostic[] {
    const { inputs, sizes, knownSizes: known } = this;
    const found = inputs.problems();
    const unset = Object.keys(sizes).filter((name) => !Object.hasOwn(known, name));
    if (unset.length === 0 || !inputs.hasData || errorsOf(found).length > 0) return found;
    const dimensions = Object.fromEntries(unset.map((name) => [name, sizes[name]]));
    const message = `The arrays do not settle ${unset.join(", ")}. Choose a size.`;
    const fix = { label: `Set ${unset.map((n) => `${n} to ${sizes[n]}`).join(", ")}`, dimensions };
    return [...found, { ...error("missing-size", message), fix }];
  }

  /** The static module. It keeps `?` only where a size depends on the data, if that is allowed. */
  refined(platform: Engine["platform"] = "cpu", allowDynamic = true): Refined {
    const { analysis, sizes } = this;
    const isStrict = !allowDynamic && analysis.dataDependent.length > 0;
    return this.warm.refined.get([analysis, sizes, platform, isStrict], () => {
      this.check();
      try {
        return refine(analysis, sizes, { platform, allowDynamic });
      } catch (fault) {
        if (platform === "cpu" || !lacksTwin(fault)) throw fault;
        // A GPU's engine runs such a module on its CPU, and says why.
        return refine(analysis, sizes, { platform: "cpu", allowDynamic });
      }
    });
  }

  /** It stays warm until a plan with other sizes, or another engine, compiles. */
  async compile(engine: Engine, task?: TaskOptions): Promise<Program> {
    try {
      return await this.compileAsItIs(engine, task);
    } catch (fault) {
      // Each engine refuses an unknown op in its own words, and none of them is about spelling.
      if (fault instanceof InputError) throwOnErrors(misspeltOps(this.model.module));
      if (fault instanceof DiagnosticError) throwOnErrors(this.reasonsFor(fault));
      throw fault;
    }
  }

  /** What the translation said of the ops that were refused. */
  private reasonsFor({ diagnostics }: DiagnosticError): Diagnostic[] {
    const refused = new Set(diagnostics.map(({ span }) => span?.start));
    return this.translation.diagnostics
      .filter(({ code, span }) => code === CANNOT_RUN && refused.has(span?.start))
      .map(({ message, span }) => error("unsupported-op", message, span));
  }

  private async compileAsItIs(engine: Engine, task?: TaskOptions): Promise<Program> {
    const { warm } = this;
    const refined = this.refined(engine.platform, engine.dynamicShapes);
    if (warm.program?.engine === engine && warm.program.refined === refined) return warm.program;
    warm.cool();
    task?.onProgress?.({ stage: "Compiling" });
    const executable = await compileOn(engine, refined.module, task);
    warm.cool();
    return (warm.program = new Program(engine, refined, executable));
  }

  /** Throws all that would keep the job from running on any engine. Returns the warnings. */
  admit(): Diagnostic[] {
    this.check();
    const problems = this.problems();
    if (errorsOf(problems).length > 0) throw new DiagnosticError(errorsOf(problems));
    const skipped = this.translation.diagnostics.filter(({ severity }) => severity === "note");
    return [...problems, ...skipped];
  }

  async run(engine: Engine, task?: TaskOptions): Promise<Run> {
    const warnings = this.admit();
    // Compiling comes first: it refuses a run that will not fit before any input is made.
    const program = await this.compile(engine, task);
    const { job, sizes, inputs } = this;
    const tensors = inputs.all();
    task?.onProgress?.({ stage: "Running" });
    const outcome = await program.executable.run(tensors, task);
    return {
      ...outcome,
      job,
      sizes,
      engine: engine.name,
      inputs: tensors,
      generated: inputs.generated,
      notes: [...warnings, ...program.notes],
      compileMs: program.executable.compileMs,
    };
  }
}
