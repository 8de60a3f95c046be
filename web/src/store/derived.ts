// What the analysis worker says of the document.
import type { Analysis, LiftRecord, Sizes } from "@refinery/ir";
import type { defaultsOf } from "@refinery/runner";
import type { Problem } from "./problem.ts";

/** What the page knows of the module, whatever its sizes. */
export interface Summary extends Pick<
  Analysis,
  "dimensions" | "constraints" | "arguments" | "results"
> {
  readonly lifted: LiftRecord | undefined;
  readonly functions: readonly string[];
  readonly entry: string | undefined;
  readonly opCount: number;
  /** The constants whose data the file leaves out. */
  readonly elided: readonly { readonly name: string; readonly type: string }[];
  readonly problems: readonly Problem[];
}

/** What follows from the sizes, the inputs and the engine. */
export interface Sizing {
  readonly sizes: Sizes;
  /** What a run takes where the document says nothing. */
  readonly defaults: ReturnType<typeof defaultsOf>;
  readonly problems: readonly Problem[];
}
