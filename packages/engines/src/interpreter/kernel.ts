import type { AttributesOf, Func, Op, OpName, Region, Value } from "@refinery/ir";
import { contiguous, type DType, InputError, type Tensor } from "@refinery/tensor";

/**
 * Long work yields now and then, so that a run can report progress and be cancelled. Work that
 * yields a promise goes on once it is fulfilled.
 */
export type Work<Result> = Generator<Promise<unknown> | void, Result, void>;

/** Which pass of a loop a region is running for. */
export interface Iteration {
  /** From 0. */
  readonly index: number;
  /** When it can be told beforehand. */
  readonly count: number | undefined;
}

/** The running function, as a kernel sees it. */
export interface Scope {
  /** A value from outside that one of the op's regions uses. */
  read(value: Value): Tensor;
  func(name: string | undefined): Func;
  /** Empties `args`, so that the region can free them. */
  run(region: Region, args: Tensor[], iteration?: Iteration): Work<Tensor[]>;
  call(func: Func, args: Tensor[]): Work<Tensor[]>;
  /** Runs a scalar body at once, unseen by the debugger. */
  evaluate(region: Region, args: Tensor[]): Tensor[];
  /** A number that no earlier call has had, to key `stablehlo.rng` with. */
  nextSeed(): number;
}

export type Results = Tensor | Tensor[] | Work<Tensor | Tensor[]>;

/**
 * Reads an op's attributes once and returns what computes it. Result shapes come from the operands
 * wherever they can, since types may hold `?`. Results may be views of operands.
 */
export type Kernel = (op: Op) => Compute;
export type Compute = (operands: Tensor[], scope: Scope) => Results;

/** Dynamic ops are not core ops, but have kernels too. */
export type Kernels = {
  readonly [Name in OpName]?: (op: Op, attributes: AttributesOf<Name>) => Compute;
};

export function finish<Result>(work: Work<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    demand(!step.value, () => "a custom kernel cannot run inside its body. Call it beforehand.");
  }
}

/** For what only shows at run time. The machine adds the op's name and place. */
export function demand(condition: boolean, message: () => string): asserts condition {
  if (!condition) throw new InputError(message());
}

export function showShape(shape: readonly number[]): string {
  return `[${shape.join(", ")}]`;
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((size, axis) => size === b[axis]);
}

/** The shape dialect's own types hold extents, and its witnesses hold nothing that is read. */
export function dtypeOf({ type }: Value): DType {
  return "dtype" in type ? type.dtype : "index";
}

export function numbersOf(tensor: Tensor): number[] {
  return Array.from<number | bigint, number>(contiguous(tensor).data, Number);
}

export function scalarOf({ data, offset }: Tensor): number {
  return Number(data[offset]);
}

export function range(count: number, first = 0): number[] {
  const values: number[] = [];
  for (let i = 0; i < count; i++) values.push(first + i);
  return values;
}

export function otherAxes(rank: number, axes: readonly number[]): number[] {
  return range(rank).filter((axis) => !axes.includes(axis));
}

export function clampIndex(index: number, max: number): number {
  return Math.max(Math.min(index, max), 0);
}
