import type { Span } from "../core/module.ts";
import type { Machine } from "../custom-calls/index.ts";
import type { Dim, Sizes } from "../dims/dim.ts";

export interface Breach {
  /** A sentence that says what goes wrong at these sizes. */
  readonly problem: string;
  readonly wayRound: string;
  readonly certain: boolean;
}

/** Something that holds at small sizes and stops holding as they grow. */
export interface Limit {
  readonly code: "workspace-limit" | "index-limit" | "memory-limit";
  /** A few words, for the mark on a slider. */
  readonly label: string;
  readonly span: Span | undefined;
  /** The sizes that it depends on. */
  readonly dims: readonly Dim[];
  breach(sizes: Sizes, machine: Machine): Breach | undefined;
}
