import type { Diagnostic, Module } from "@refinery/ir";
import type { DType, Tensor } from "@refinery/tensor";
import type { CustomKernels } from "./custom-kernel.ts";

/** A tensor that stays with its engine, or on the device, between runs. */
export interface Resident {
  readonly resident: true;
  readonly dtype: DType;
  readonly shape: readonly number[];
  read(): Promise<Tensor>;
  dispose(): void;
}

export interface Progress {
  readonly stage: string;
  /** From 0 to 1, when it can be known. */
  readonly fraction?: number | undefined;
}

export interface TaskOptions {
  /** Rejects the task with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export interface Outcome<Result> {
  /** One per result of `@main`. */
  readonly results: readonly Result[];
  readonly runMs: number;
  readonly transferMs: number;
}

export interface Executable {
  readonly compileMs: number;
  /** The engine's own figure, when it has one. */
  readonly peakBytes?: number | undefined;
  /** Where it runs, for an engine that chooses by itself. */
  readonly backend?: string | undefined;
  /** What the user should know, such as an op that fell back to the interpreter. A run may add to it. */
  readonly notes: readonly Diagnostic[];
  /** Takes one tensor per argument of `@main` and leaves them unchanged. */
  run(inputs: readonly (Tensor | Resident)[], options?: TaskOptions): Promise<Outcome<Tensor>>;
  /** The same, but the results stay where they are. They suit any executable of this engine. */
  runResident(
    inputs: readonly (Tensor | Resident)[],
    options?: TaskOptions,
  ): Promise<Outcome<Resident>>;
  dispose(): void;
}

/**
 * Runs what `refine` returns: a module whose entry is `@main`, with only tensors in its signature.
 * Faults of the module or its inputs are thrown as `InputError` or `DiagnosticError`.
 * No engine lowers precision silently.
 */
export interface Engine {
  readonly name: string;
  /** The platform to refine for. */
  readonly platform: "cpu" | "cuda" | "rocm";
  /** As `Machine` has it, for the limits on sizes. */
  readonly cudaVersion?: number | undefined;
  /** Whether it takes a module whose sizes depend on its data, with `?` left in. */
  readonly dynamicShapes: boolean;
  /** Why it cannot run the module; empty when it can. */
  unsupported(module: Module): readonly Diagnostic[];
  compile(module: Module, options?: TaskOptions): Promise<Executable>;
  /** For an engine with a device of its own: puts a tensor there, for many runs. */
  upload?(tensor: Tensor, options?: TaskOptions): Promise<Resident>;
  /** The same engine, able to call the user's TypeScript kernels. */
  withKernels?(kernels: CustomKernels): Engine;
  dispose(): Promise<void>;
}

export function isResident(input: Tensor | Resident): input is Resident {
  return "resident" in input;
}
