// The dataflow graph that is fused. A node says how to compute one element from its inputs'
// elements; whether it is ever held in memory is decided later.
import type { Op, Value } from "@refinery/ir";
import { type DType, DTYPES, type Tensor } from "@refinery/tensor";
import type { Code } from "../binary/code.ts";
import type { WasmFunction, WasmModule } from "../binary/module.ts";
import type { Index } from "../expr/affine.ts";
import type { Expr, ExprType, Pool } from "../expr/expr.ts";
import type { Kernel } from "./kernel.ts";

/** One expression, or a complex number's two. */
export type Element = readonly Expr[];
export type Shape = readonly number[];

export interface Reader {
  readonly pool: Pool;
  /** `index` is always within bounds. */
  read(node: Node, index: Index): Element;
}

export interface Formula {
  readonly inputs: readonly Node[];
  readonly at: (index: Index, reader: Reader) => Element;
  /** Rough instructions per read. 0, the default, is for views, which only move indices. */
  readonly cost?: number | undefined;
  /** Its own instructions, where a call makes them fewer than its cost. */
  readonly length?: number | undefined;
  /** How many elements of each input go into one of its own. */
  readonly reads?: number | undefined;
  /** Whether it reads each input, scalars apart, just at its own index. */
  readonly elementwise?: boolean | undefined;
}

export interface Node {
  readonly id: number;
  readonly dtype: DType;
  readonly shape: Shape;
  readonly size: number;
  readonly block: Block;
  /** With neither of these, it is an argument, loop state or the output of a step. */
  readonly formula: Formula | undefined;
  readonly constant: Tensor | undefined;
  /** Rough instructions per element, with all that could be fused into it. */
  readonly cost: number;
  /** The size of the largest array in memory that it derives from. */
  readonly source: number;
  /** Held in memory, as opposed to computed wherever it is read. */
  stored: boolean;
}

/** A kernel that lays out its own loops. Its inputs can be fused into it. */
export interface Procedure {
  readonly kind: "procedure";
  readonly inputs: readonly Node[];
  readonly outputs: readonly Node[];
  /** What each output holds at the start: copies, which become the outputs. */
  readonly updates: readonly Node[];
  readonly write: (kernel: Kernel) => void;
}

/** What a routine is given to add its functions to the module. */
export interface Linker {
  readonly module: WasmModule;
  /** Pushes the address that an array has now. */
  address(code: Code, node: Node): void;
  /** The address of a new i32. Those asked for in a row are adjacent. */
  word(): number;
  /** Has the threads call `kernel(from, to)` over as many trips as the top of the stack says. */
  share(code: Code, kernel: WasmFunction): void;
}

/** Functions with control flow of their own, such as a factorisation, on arrays in memory. */
export interface Routine {
  readonly kind: "routine";
  readonly inputs: readonly Node[];
  readonly outputs: readonly Node[];
  /** As for a procedure. */
  readonly updates: readonly Node[];
  /** Roughly how many instructions it runs. */
  readonly work: number;
  /** Gives the function to call. It need not write an output that is not among `read`. */
  readonly link: (
    linker: Linker,
    outputs: readonly Node[],
    read: ReadonlySet<Node>,
  ) => WasmFunction;
}

/** An op left to the interpreter. */
export interface Host {
  readonly kind: "host";
  readonly op: Op;
  /** What the op and its regions use, one per input. */
  readonly values: readonly Value[];
  /** Whether it must run even if nothing reads it. */
  readonly effects: boolean;
  readonly inputs: readonly Node[];
  readonly outputs: readonly Node[];
}

export interface While {
  readonly kind: "while";
  /** Copies, which become the state. */
  readonly inputs: readonly Node[];
  readonly state: readonly Node[];
  readonly outputs: readonly Node[];
  readonly cond: Block;
  readonly body: Block;
  /** For `counter < limit`, the two, by which progress is shown. */
  readonly bounds: readonly [Node, Node] | undefined;
}

export interface Case {
  readonly kind: "case";
  /** The i32 that picks a branch. */
  readonly inputs: readonly [Node];
  readonly outputs: readonly Node[];
  readonly branches: readonly Block[];
}

/** A function that is compiled once. Its arrays have fixed places, since it never recurs. */
export interface Callee {
  readonly parameters: readonly Node[];
  readonly body: Block;
}

export interface Call {
  readonly kind: "call";
  readonly inputs: readonly Node[];
  readonly outputs: readonly Node[];
  readonly callee: Callee;
}

export type Step =
  | { readonly kind: "node"; readonly node: Node }
  | Procedure
  | Routine
  | Host
  | While
  | Case
  | Call;

/** What a step reads, apart from what its blocks do. */
export function inputsOf(step: Step): readonly Node[] {
  if (step.kind === "node") return step.node.formula!.inputs;
  return "updates" in step ? [...step.inputs, ...step.updates] : step.inputs;
}

/** The blocks that a step runs. */
export function blocksOf(step: Step): readonly Block[] {
  if (step.kind === "while") return [step.cond, step.body];
  return step.kind === "case" ? step.branches : step.kind === "call" ? [step.callee.body] : [];
}

export class Block {
  readonly parent: Block | undefined;
  readonly depth: number;
  /** Whether it is a loop's condition or body. */
  readonly repeats: boolean;
  readonly steps: Step[] = [];
  /** Results of the ops that it holds, by what they compute. */
  readonly known = new Map<string, readonly Node[]>();
  yields: readonly Node[] = [];
  /** Whether it holds a step that must run even if nothing reads it. */
  effects = false;

  constructor(parent: Block | undefined, repeats: boolean) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.repeats = repeats;
  }
}

export function bytesOf({ dtype, size }: Pick<Node, "dtype" | "size">): number {
  const { storage, lanes } = DTYPES[dtype];
  return size * lanes * storage.BYTES_PER_ELEMENT;
}

/** Narrow integers are held extended, and narrow floats as the f32 of the same value. */
export function exprType(dtype: DType): ExprType {
  const { kind, storage } = DTYPES[dtype];
  if (kind === "boolean") return "bool";
  const wide = storage.BYTES_PER_ELEMENT === 8;
  if (kind === "float" || kind === "complex") return wide ? "f64" : "f32";
  return wide ? "i64" : "i32";
}

/** The parts of an element of this type. */
export function partsOf(dtype: DType, part: (i: number) => Expr): Element {
  return DTYPES[dtype].lanes === 2 ? [part(0), part(1)] : [part(0)];
}

/** The element of a constant at a known position, unless it holds a NaN, whose bits would be lost. */
export function literal(
  pool: Pool,
  { constant, dtype, shape }: Node,
  index: Index,
): Element | undefined {
  if (!constant) return undefined;
  let position = 0;
  for (const [axis, { value }] of index.entries()) {
    if (value === undefined) return undefined;
    position = position * shape[axis] + Number(value);
  }
  const { lanes } = DTYPES[dtype];
  const element = partsOf(dtype, (i) =>
    pool.constant(exprType(dtype), constant.data[position * lanes + i]),
  );
  return element.some(({ value }) => Number.isNaN(value)) ? undefined : element;
}

/** Every index into a small shape, in row-major order. */
export function positions(shape: Shape): number[][] {
  let all: number[][] = [[]];
  for (const size of shape) all = all.flatMap((outer) => range(size).map((i) => [...outer, i]));
  return all;
}

export function range(count: number, first = 0): number[] {
  const values: number[] = [];
  for (let i = 0; i < count; i++) values.push(first + i);
  return values;
}
