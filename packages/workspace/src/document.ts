import type { Hints, InputFile, Sizes } from "@refinery/ir";
import type { Generator, Tensor, Tolerance } from "@refinery/tensor";

// Links, bundles and browser storage hold all of this. A new field needs its line in manifest.ts.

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

interface Default {
  /** Nobody chose it: it is a default, written out since defaults may change. */
  readonly standIn?: boolean | undefined;
}

/** Where an argument's values come from. */
export type InputChoice =
  /** As typed, such as `0.01` or `[1, 0, 0]`, so that no digit of an i64 is lost. */
  | ({
      readonly kind: "value";
      readonly text: string;
      readonly range?: SliderRange | undefined;
    } & Default)
  | ({ readonly kind: "generator"; readonly generator: Generator; readonly seed: number } & Default)
  /** Over the indices; see inputs/formula.ts. */
  | { readonly kind: "formula"; readonly formula: string; readonly seed: number }
  /** As the file had it, before any conversion. */
  | { readonly kind: "array"; readonly name: string; readonly tensor: Tensor };

export const PLOT_KINDS = [
  "lines",
  "histogram",
  "heatmap",
  "image",
  "scatter",
  "scatter3d",
  "table",
] as const;
export const PLOT_PARTS = ["magnitude", "phase", "real", "imaginary"] as const;
export const COLOR_MAPS = ["viridis", "inferno", "cividis", "diverging", "cyclic", "grey"] as const;
export const LINE_STYLES = ["line", "dots", "both"] as const;

/** How to draw one tensor. What is absent, or no longer fits, follows from its shape. */
export interface PlotChoice {
  readonly kind?: (typeof PLOT_KINDS)[number] | undefined;
  readonly part?: (typeof PLOT_PARTS)[number] | undefined;
  /** The axes in view. */
  readonly axes?: readonly number[] | undefined;
  /** Per axis, the index at which it is sliced when it is not in view. */
  readonly at?: readonly number[] | undefined;
  /** For lines: the tensor along the horizontal axis, and others to draw beside this one. */
  readonly x?: string | undefined;
  readonly overlays?: readonly {
    readonly name: string;
    readonly style?: (typeof LINE_STYLES)[number] | undefined;
  }[];
  readonly xLabel?: string | undefined;
  readonly yLabel?: string | undefined;
  readonly logX?: boolean | undefined;
  readonly logY?: boolean | undefined;
  readonly colorMap?: (typeof COLOR_MAPS)[number] | undefined;
  readonly limits?: readonly [number, number] | undefined;
}

/** In play mode, the result becomes the argument of the next step. Both by name. */
export interface Feedback {
  readonly result: string;
  readonly argument: string;
}

/** What a step takes from the step before it, by argument name. */
export type PlayState = Readonly<Record<string, Tensor>>;

/** The steps that were played under one set of inputs and wiring. */
export interface Leg {
  /** The first of them, counting from 1. */
  readonly from: number;
  readonly inputs: Document["inputs"];
  readonly feedback: readonly Feedback[];
  /** That of step `from`. A first leg needs it unless it starts at 1. */
  readonly state?: PlayState | undefined;
}

/** How play mode came to a step. */
export interface Course {
  readonly step: number;
  /** In order, and at least one. */
  readonly legs: readonly Leg[];
}

export interface Label {
  readonly description?: string | undefined;
  readonly unit?: string | undefined;
}

/** What the author says of each dimension, argument and result, by name. */
export type Labels = {
  readonly [Kind in "dimensions" | "arguments" | "results"]?: Readonly<Record<string, Label>>;
};

export interface NamedTensor {
  readonly name: string;
  readonly tensor: Tensor;
}

/** An argument that a fit may change. */
export interface Freedom {
  readonly name: string;
  /** Counted row by row. All, when absent. */
  readonly elements?: readonly number[] | undefined;
  readonly min?: number | undefined;
  readonly max?: number | undefined;
}

/** A fit starts from the document's inputs. */
export interface FitSetup {
  readonly free: readonly Freedom[];
  /** When absent, the only one that could be meant. */
  readonly result?: string | undefined;
  /** Without measurements, the result is a negative log-likelihood. */
  readonly observed?: NamedTensor | undefined;
  /** Their errors: one for each, or one for all. */
  readonly sigma?: NamedTensor | undefined;
}

/** One run, kept so that another machine can be checked against it. */
export interface Reference {
  /** `author` for results that came from outside Refinery. */
  readonly engine: string;
  /** The version of Refinery that made it. */
  readonly release: string;
  /** The `moduleDigest` of what was run. */
  readonly module: string;
  readonly sizes: Sizes;
  readonly inputs: readonly NamedTensor[];
  /** The names of the inputs that were made up. Format version 1 does not say. */
  readonly generated?: readonly string[] | undefined;
  readonly results: readonly (NamedTensor & Tolerance)[];
}

/**
 * Everything the user chose, and nothing that follows from it. Immutable data that
 * `structuredClone` copies. A name that the model does not have is ignored.
 */
export interface Document {
  readonly title: string;
  readonly authors?: readonly string[] | undefined;
  readonly license?: string | undefined;
  readonly citation?: string | undefined;
  /** Markdown, with TeX between dollar signs. */
  readonly notes: string;
  readonly labels?: Labels | undefined;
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
  /** By result name, or `input.` and an argument's name. */
  readonly plots: Readonly<Record<string, PlotChoice>>;
  /** The key of the plot in view, and the scalar result that play mode traces. */
  readonly shown?: string | undefined;
  readonly traced?: string | undefined;
  /** When absent, results go back to the arguments that they are named after. */
  readonly feedback?: readonly Feedback[] | undefined;
  /** Where neither `feedback` nor the names say, they go back in order, as in format version 1. */
  readonly wiredInOrder?: boolean | undefined;
  /** Read from format version 1, whose page took defaults even beside arrays. Never stored. */
  readonly leavesDefaults?: boolean | undefined;
  /** The step that was on screen when the document was shared. Any edit ends it. */
  readonly played?: Course | undefined;
  /** The controls that a presentation shows, as `dimension.n` or `input.dt`. All when absent. */
  readonly sliders?: readonly string[] | undefined;
  /** Whether a presentation shows the model as Python. */
  readonly showsCode?: boolean | undefined;
  readonly fit?: FitSetup | undefined;
  /** The standard uncertainty of scalar arguments, by name. */
  readonly uncertainties?: Readonly<Record<string, number>> | undefined;
  readonly reference?: Reference | undefined;
}

export function newDocument({ name, text, resources, hints }: Source): Document {
  return {
    title: name,
    notes: "",
    source: { name, text, resources, hints },
    rename: {},
    sizes: {},
    sizeRanges: {},
    inputs: {},
    plots: {},
  };
}
