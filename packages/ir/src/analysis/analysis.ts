import type { DType } from "@refinery/tensor";
import type { Diagnostic } from "../core/diagnostic.ts";
import type { Func, Module, Op, Span, Value } from "../core/module.ts";
import type { Dim } from "../dims/dim.ts";
import type { Shape, TensorShape } from "../ops/inference/shapes.ts";

export type { Shape, TensorShape };

/** A size that the user chooses. */
export interface Dimension {
  readonly name: string;
  /** What the constraints allow of it alone. `max` may be Infinity. */
  readonly min: number;
  readonly max: number;
  /** Where it first appears. */
  readonly span: Span | undefined;
}

export interface Constraint {
  readonly left: Dim;
  readonly relation: "==" | ">=" | "!=";
  readonly right: Dim;
  /** In JAX's spelling: `w >= 3`, `mod(n, 2) == 0`. */
  readonly text: string;
  /** The assertion or op that needs it. */
  readonly span: Span | undefined;
}

/** A tensor that goes in or comes out. Tuples are flattened and tokens left out. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  readonly shape: readonly Dim[];
  /** For an integer argument that is itself a size: the values it must hold. */
  readonly contents?: readonly Dim[] | undefined;
  readonly span: Span | undefined;
}

/** A function as it is called with one signature. */
export interface Instance {
  readonly func: Func;
  /** Every value of the function. Dims that depend on data use variables that start with `?`. */
  readonly shapes: ReadonlyMap<Value, Shape>;
  /** What each call or composite in it runs. */
  readonly callees: ReadonlyMap<Op, Instance>;
}

/** What a container such as a `jax.export` file knows beyond the module's text. */
export interface Hints {
  /** In the order of the platform index. */
  readonly platforms?: readonly string[] | undefined;
  /** One per argument of the entry function, leaving out a platform index. */
  readonly argumentNames?: readonly (string | undefined)[] | undefined;
  /** Likewise; sizes in JAX's spelling. */
  readonly argumentShapes?: readonly (readonly string[] | undefined)[] | undefined;
  readonly resultNames?: readonly (string | undefined)[] | undefined;
  /** The places, in the original function, of the arguments that the exporter left out. */
  readonly droppedArguments?: readonly number[] | undefined;
}

export interface AnalyzeOptions {
  /** The entry function's name; `defaultEntry` otherwise. */
  readonly entry?: string | undefined;
  readonly hints?: Hints | undefined;
  /** The user's own names for dimensions, by the name they would otherwise have. */
  readonly rename?: Readonly<Record<string, string>> | undefined;
}

/** The result of inferring once, symbolically. Moving a slider only evaluates its expressions. */
export interface Analysis {
  readonly module: Module;
  readonly options: AnalyzeOptions;
  /** Undefined, with a diagnostic, when the module has no function to run. */
  readonly entry: Instance | undefined;
  /** Callers before callees. */
  readonly instances: readonly Instance[];
  readonly dimensions: readonly Dimension[];
  readonly constraints: readonly Constraint[];
  /** Without a platform index. */
  readonly arguments: readonly Port[];
  readonly results: readonly Port[];
  /** Ops whose result sizes depend on data. Only the interpreter runs a module that has any. */
  readonly dataDependent: readonly Op[];
  /** From the verifier and from inference. With an error, the rest is a best effort. */
  readonly diagnostics: readonly Diagnostic[];
}
