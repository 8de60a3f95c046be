import type { Engine, Progress, TaskOptions } from "@refinery/engines";
import { type Diagnostic, LineIndex, type Span } from "@refinery/ir";
import { Cache, type Job as DocumentJob, Plan, Warm } from "@refinery/runner";
import type { PlayState } from "@refinery/workspace";
import { type EngineChoice, isBridge, type KernelFile } from "../store/engines.ts";
import type { Problem, TextRange } from "../store/problem.ts";
import { createEngine } from "./create-engine.ts";

/** The choices that results depend on. */
export interface Job extends DocumentJob {
  readonly engine: EngineChoice;
  readonly kernels: readonly KernelFile[];
  /** Set for a task that is about a later step of a played run: see `inputsAt`. */
  readonly state?: PlayState | undefined;
}

const shared = new Warm();
const lines = new Cache<LineIndex>();

/** The plan of the page's choices at the moment of a call. Pass it to an engine as its `TaskOptions`. */
export class Session extends Plan<Job> implements TaskOptions {
  readonly signal: AbortSignal;
  readonly onProgress: (progress: Progress) => void;

  constructor(
    job: Job,
    signal: AbortSignal,
    onProgress: (progress: Progress) => void,
    warm = shared,
  ) {
    super(job, warm);
    this.signal = signal;
    this.onProgress = onProgress;
  }

  override with(changes: Partial<Job>): Session {
    return new Session({ ...this.job, ...changes }, this.signal, this.onProgress, this.warm);
  }

  get lines(): LineIndex {
    const { model } = this;
    return lines.get([model], () => new LineIndex(model.text));
  }

  /** The chosen engine unless another is named. Shared between calls, so do not dispose of it. */
  async engine(choice = this.engineChoice): Promise<Engine> {
    const engine = await createEngine(choice, this);
    if (isBridge(choice) || this.job.kernels.length === 0) return engine;
    return (await import("./kernel-isolate.ts")).withKernelFiles(engine, this);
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
