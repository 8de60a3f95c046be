import type { Hints } from "../analysis/analysis.ts";
import type { Tensor } from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { Module } from "../core/module.ts";

export interface InputFile {
  readonly name: string;
  readonly bytes: Uint8Array;
}

/** A module as the user brought it, whatever the format. */
export interface Model {
  /** The file that held the module. */
  readonly name: string;
  readonly format: "text" | "bytecode" | "jax-export";
  /** That file, unless the model came as text or was changed since. */
  readonly original?: InputFile | undefined;
  /** What spans point into. A text file keeps its line numbers; other formats are printed. */
  readonly text: string;
  /** The data of the `dense_resource<name>` constants in `text`, which holds no large ones. */
  readonly resources: ReadonlyMap<string, Uint8Array>;
  readonly module: Module;
  readonly hints: Hints;
  /** Arrays that came with it, by key. */
  readonly arrays: ReadonlyMap<string, Tensor>;
  /** Syntax errors, and notes on what was stripped. */
  readonly diagnostics: readonly Diagnostic[];
}
