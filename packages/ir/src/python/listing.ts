import type { Tensor } from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { Span } from "../core/module.ts";
import type { ArrayType } from "./term.ts";

/** A name in a line that stands for one of the module's values. */
export interface Mention {
  /** Counted from 0. */
  readonly column: number;
  readonly name: string;
  /** Where the module defines the value. */
  readonly span: Span;
}

export interface Line {
  readonly text: string;
  /** The shapes as formulas, for a comment after the text. */
  readonly comment: string;
  /** Of what the statement that ends here defines or returns. */
  readonly shapes: readonly ArrayType[];
  /** Of the ops that the statement that starts here computes. The last op comes first. */
  readonly spans: readonly Span[];
  readonly mentions: readonly Mention[];
  /** It starts the definition of a library's function. */
  readonly isFolded?: boolean;
}

export interface Listing {
  readonly lines: readonly Line[];
  /** The large constants, by their keys in the file of arrays. */
  readonly arrays: ReadonlyMap<string, Tensor>;
  /** Why the code can be read but not run. */
  readonly refusals: readonly Diagnostic[];
}

export function sourceOf({ lines }: Listing): string {
  return lines
    .map(({ text, comment }) => (comment ? `${text}  # ${comment}\n` : `${text}\n`))
    .join("");
}
