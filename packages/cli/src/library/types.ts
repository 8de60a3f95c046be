// The library's public types. They import nothing, so that no internal type becomes a promise.

/** A size for each dimension, by name. */
export type Sizes = Readonly<Record<string, number>>;

/** What `read` and `lift` return, and the other functions take. */
export interface Model {
  readonly name: string;
  /** The module as StableHLO text, with its placeholders and its constants. */
  text(): string;
}

/** A row-major array. A complex one holds (real, imaginary) pairs, and a 64-bit integer one bigints. */
export interface NdArray {
  /** As StableHLO spells it: `f64`, `i32`, `ui8`, `i1`, `complex<f32>`. */
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly data: ArrayLike<number | bigint>;
}

export interface Port {
  readonly name: string;
  readonly dtype: string;
  /** Formulas in JAX's spelling, such as `3*n`, or digits once their dimensions are given. */
  readonly shape: readonly string[];
}

export interface Signature {
  readonly dims: readonly {
    readonly name: string;
    /** What the constraints allow of it alone. */
    readonly min: number;
    readonly max: number | null;
    readonly size: number | null;
  }[];
  readonly constraints: readonly string[];
  /** For a lifted model: each dimension's size in each export, and whether others are a guess. */
  readonly lifted?: {
    readonly sizes: Readonly<Record<string, readonly number[]>>;
    readonly extrapolate: boolean;
  };
  readonly arguments: readonly Port[];
  readonly results: readonly Port[];
}

export interface ReadOptions {
  /** For messages. */
  readonly name?: string;
  /** The function to use, if not `main`. */
  readonly entry?: string;
}

export interface RefineOptions {
  /** Rewrites linear algebra for this platform. */
  readonly platform?: "cpu" | "cuda" | "rocm";
}

export interface FixedExport {
  readonly model: Model;
  readonly sizes: Sizes;
}

export interface LiftOptions {
  /** A formula or `keep` for each question that an earlier error named, by its id. */
  readonly answers?: Readonly<Record<string, string>>;
  /** Keeps each number in question that `answers` does not name. */
  readonly keepOthers?: boolean;
  /** Also allows sizes outside the range that the exports span. A single export needs it. */
  readonly extrapolate?: boolean;
}

export interface Lifted {
  readonly model: Model;
  /** Each number that became a formula. A `fitted` one had no spare export to confirm it. */
  readonly edits: readonly {
    readonly what: string;
    readonly formula: string;
    readonly basis: "proved" | "chosen" | "confirmed" | "fitted";
  }[];
  readonly warnings: readonly string[];
}

export interface RunOptions {
  /** By the name of the argument. A number stands for a scalar. */
  readonly inputs?: Readonly<Record<string, NdArray | number>>;
  /** For the dimensions that the inputs leave open. A bundle's own sizes and inputs fill in the rest. */
  readonly sizes?: Sizes;
  /** Generates the inputs that are not given. Without it, a missing input is an error. */
  readonly seed?: number;
  /** A name that `--engine` takes; `wasm` unless given. A native one installs its runtime on first use. */
  readonly engine?: string;
  /** For `xla` and `iree`: `cpu`, `gpu`, or an id from `refinery devices`. */
  readonly device?: string;
  readonly signal?: AbortSignal;
}

export interface Run {
  readonly sizes: Sizes;
  readonly results: readonly (NdArray & { readonly name: string })[];
  /** The arguments whose values were made up, from the seed or from a bundle's recipes. */
  readonly generated: readonly string[];
  /** Such as an input that was rounded to its argument's type. Show them to the user. */
  readonly warnings: readonly string[];
}

export interface BatchOptions {
  /** The arguments that differ between samples, by name or position; all by default. */
  readonly args?: readonly string[];
  /** The name of the new dimension; `b` by default. */
  readonly dim?: string;
  /** Puts the axis last, not first. */
  readonly trailing?: boolean;
}

export interface GradOptions {
  /** The arguments to differentiate by, by name or position. */
  readonly wrt: readonly string[];
  /** The gradient of one scalar result, by default. The others are `refinery grad`'s `--jvp` and `--vjp`. */
  readonly mode?: "grad" | "jvp" | "vjp";
  /** That result, when the model has several. */
  readonly of?: string;
  /** Use the derivative that the author stored in a jax.export file. */
  readonly author?: boolean;
}

/** The inputs are where the fit starts. What is left out comes from a bundle's own fit. */
export interface FitOptions extends RunOptions {
  /** Arguments, or elements such as `b[0]`. */
  readonly free?: readonly string[];
  /** Measurements of the result `of`. NaN leaves a point out. */
  readonly observed?: NdArray;
  /** Their errors. Without them, the residuals set the scale. */
  readonly sigma?: NdArray | number;
  readonly of?: string;
  /** In place of those three: the result that is a negative log-likelihood. */
  readonly minimize?: string;
  readonly bounds?: Readonly<Record<string, readonly [min: number, max: number]>>;
  readonly maxIterations?: number;
}

export interface Fit {
  /** Whether it found a clear minimum. If not, `doubts` says why, and there are no errors. */
  readonly converged: boolean;
  readonly doubts: readonly string[];
  readonly parameters: readonly {
    readonly name: string;
    readonly value: NdArray;
    readonly error: NdArray | null;
  }[];
  /** One for each free element, in the order of `correlations`. */
  readonly labels: readonly string[];
  readonly correlations: readonly (readonly number[])[] | null;
  /** For least squares. */
  readonly chi2: number | null;
  readonly dof: number | null;
  /** For a likelihood. */
  readonly minimum: number | null;
  readonly iterations: number;
  /** The fitted result at those values. */
  readonly curve: NdArray;
  readonly generated: readonly string[];
  readonly warnings: readonly string[];
}

export interface Python {
  readonly source: string;
  /** An .npz of the large constants, if any. `NAME.py` loads it as `NAME.constants.npz`. */
  readonly arrays: Uint8Array | undefined;
}

export interface Problem {
  readonly message: string;
  /** From 1, in the model's source, when the problem has a place. */
  readonly line?: number;
  readonly column?: number;
}

/** Thrown for a fault in a model, its sizes or its inputs. */
export class RefineryError extends Error {
  override readonly name: string = "RefineryError";
  readonly problems: readonly Problem[];

  constructor(message: string, problems: readonly Problem[]) {
    super(message);
    this.problems = problems;
  }
}
