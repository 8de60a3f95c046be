import type { Engine, Progress, TaskOptions } from "@refinery/engines";
import {
  type Analysis,
  analyze,
  checkSizes,
  defaultSizes,
  type Diagnostic,
  LineIndex,
  type Model,
  readSource,
  refine,
  type Sizes,
  type Span,
  throwOnErrors,
} from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { inputTensor } from "../inputs/tensors.ts";
import type { KernelFile } from "../kernels/isolate.ts";
import { type Document, own } from "../store/document.ts";
import type { Problem, TextRange } from "../store/problem.ts";
import { Cache } from "./cache.ts";
import { createEngine } from "./create-engine.ts";
import { type EngineChoice, isBridge } from "./engines.ts";

/** The choices that results depend on. */
export interface Job extends Pick<Document, "source" | "entry" | "rename" | "sizes" | "inputs"> {
  readonly engine: EngineChoice;
  readonly kernels: readonly KernelFile[];
}

/** Large enough to make a plot, small enough for a quadratic model to answer at once. */
const USUAL_SIZE = [64, 64, 32, 8];

const models = new Cache<Model>();
const lines = new Cache<LineIndex>();
const analyses = new Cache<Analysis>();
const sizings = new Cache<Sizes>();
const refinements = new Cache<ReturnType<typeof refine>>();

/**
 * The page's choices at the moment of a call, and what follows from them. Each stage is computed
 * on first use and kept while its inputs stay the same. Pass it to an engine as its `TaskOptions`.
 */
export class Session implements TaskOptions {
  readonly job: Job;
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;

  constructor(job: Job, signal: AbortSignal, onProgress: (progress: Progress) => void) {
    this.job = job;
    this.signal = signal;
    this.onProgress = onProgress;
  }

  with(changes: Partial<Job>): Session {
    return new Session({ ...this.job, ...changes }, this.signal, this.onProgress);
  }

  get model(): Model {
    const { name, text, resources } = this.job.source;
    return models.get([text, resources], () => readSource(text, { name, resources }));
  }

  get lines(): LineIndex {
    const { model } = this;
    return lines.get([model], () => new LineIndex(model.text));
  }

  get analysis(): Analysis {
    const { module } = this.model;
    const { entry, rename, source } = this.job;
    return analyses.get([module, entry, rename, source.hints], () =>
      analyze(module, {
        entry: module.functions.some(({ name }) => name === entry) ? entry : undefined,
        rename,
        hints: source.hints,
      }),
    );
  }

  /** One for every dimension: the user's, valid or not, else a valid default. */
  get sizes(): Sizes {
    const { analysis, job } = this;
    return sizings.get([analysis, JSON.stringify(job.sizes)], () => {
      const rank = Math.max(0, ...analysis.arguments.map(({ shape }) => shape.length));
      const each = (size: (name: string) => number): Sizes =>
        Object.fromEntries(analysis.dimensions.map(({ name }) => [name, size(name)]));
      const preferred = each(
        (name) => own(job.sizes, name) ?? USUAL_SIZE[Math.min(rank - 1, 3)] ?? 64,
      );
      if (analysis.dimensions.every(({ name }) => Object.hasOwn(job.sizes, name))) return preferred;
      const defaults = defaultSizes(analysis, preferred);
      return each((name) => own(job.sizes, name) ?? defaults[name]);
    });
  }

  /** Throws the errors of the text, the module or the sizes, whichever come first. */
  check(): void {
    throwOnErrors(this.model.diagnostics);
    throwOnErrors(this.analysis.diagnostics);
    throwOnErrors(checkSizes(this.analysis, this.sizes));
  }

  /** The static module. It keeps `?` only where a size depends on the data. */
  refined(platform: Engine["platform"] = "cpu"): ReturnType<typeof refine> {
    const { analysis, sizes } = this;
    return refinements.get([analysis, sizes, platform], () => {
      this.check();
      return refine(analysis, sizes, { platform, allowDynamic: true });
    });
  }

  /** One per argument. Shared between calls, so leave them unchanged. */
  inputs(): Tensor[] {
    return this.analysis.arguments.map((_, index) => inputTensor(this, index).tensor);
  }

  /** The chosen engine unless another is named. Shared between calls, so do not dispose of it. */
  async engine(choice = this.engineChoice): Promise<Engine> {
    const engine = await createEngine(choice, this);
    if (isBridge(choice) || this.job.kernels.length === 0) return engine;
    return (await import("../kernels/isolate.ts")).withKernelFiles(engine, this);
  }

  /** The user's, except that in the browser only the interpreter takes sizes as they come. */
  get engineChoice(): EngineChoice {
    const { engine } = this.job;
    return this.analysis.dataDependent.length > 0 && !isBridge(engine)
      ? { name: "interpreter" }
      : engine;
  }

  range({ start, end }: Span): TextRange {
    const from = this.lines.position(start);
    const to = this.lines.position(end);
    return {
      startLineNumber: from.line,
      startColumn: from.column,
      endLineNumber: to.line,
      endColumn: to.column,
    };
  }

  locate(diagnostics: readonly Diagnostic[]): Problem[] {
    return diagnostics.map((found) => ({ ...found, range: found.span && this.range(found.span) }));
  }
}
