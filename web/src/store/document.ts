import type { Hints, InputFile, Sizes } from "@refinery/ir";
import type { Generator, Tensor } from "@refinery/tensor";
import type { PlotChoice } from "../plots/view.ts";

/** The module as the editor holds it. */
export interface Source {
  readonly name: string;
  readonly text: string;
  /** The large constants that `text` names as `dense_resource<name>`. */
  readonly resources: ReadonlyMap<string, Uint8Array>;
  readonly hints: Hints;
}

export interface SliderRange {
  readonly min: number;
  readonly max: number;
  readonly log?: boolean | undefined;
}

/** Where an argument's values come from. */
export type InputChoice =
  /** As typed, such as `0.01` or `[1, 0, 0]`, so that no digit of an i64 is lost. */
  | { readonly kind: "value"; readonly text: string; readonly range?: SliderRange | undefined }
  | { readonly kind: "generator"; readonly generator: Generator; readonly seed: number }
  /** Over the indices; see formula.ts. */
  | { readonly kind: "formula"; readonly formula: string; readonly seed: number }
  /** As the file had it, before any conversion. */
  | { readonly kind: "array"; readonly name: string; readonly tensor: Tensor };

/** In play mode, the result becomes the argument of the next step. Both by name. */
export interface Feedback {
  readonly result: string;
  readonly argument: string;
}

/**
 * Everything the user chose, and nothing that follows from it. Immutable data that
 * `structuredClone` copies. A name that the model does not have is ignored.
 */
export interface Document {
  readonly title: string;
  /** Markdown. */
  readonly notes: string;
  readonly source: Source;
  /** The file that `source` was read from, until the text is edited. */
  readonly original?: InputFile | undefined;
  readonly entry?: string | undefined;
  readonly rename: Readonly<Record<string, string>>;
  readonly sizes: Sizes;
  /** How far each dimension's slider reaches. */
  readonly sizeRanges: Readonly<Record<string, SliderRange>>;
  /** By argument name. */
  readonly inputs: Readonly<Record<string, InputChoice>>;
  /** By result name, or `inputKey` of an argument name. */
  readonly plots: Readonly<Record<string, PlotChoice>>;
  /** The key of the plot in view, and the scalar result that play mode traces. */
  readonly shown?: string | undefined;
  readonly traced?: string | undefined;
  /** When absent, results go back to the arguments that they resemble. */
  readonly feedback?: readonly Feedback[] | undefined;
}

export function newDocument(source: Source): Document {
  return {
    title: source.name,
    notes: "",
    source,
    rename: {},
    sizes: {},
    sizeRanges: {},
    inputs: {},
    plots: {},
  };
}

export function textSource(name: string, text: string): Source {
  return { name, text, resources: new Map(), hints: {} };
}

export function inputKey(argument: string): string {
  return `input.${argument}`;
}

/** A result or input as the page calls it: `result.energy` is `energy`. */
export function labelOf(key: string): string {
  if (key.startsWith("input.")) return `${key.slice(6)} (input)`;
  return key.replace(/^result\.(.+)$|^result\['([^']+)'\]$/s, "$1$2");
}

/** Names come from strangers' modules, and one may be `constructor`. */
export function own<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

export function without<T>(record: Readonly<Record<string, T>>, name: string): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => key !== name));
}
