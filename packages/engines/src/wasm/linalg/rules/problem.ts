// An op of linear algebra as the rules see it, whichever library spells it.
import type { Role, Routine, RoutineOptions } from "@refinery/ir";
import { type DType, isComplex } from "@refinery/tensor";
import type { Index } from "../../expr/affine.ts";
import type { Expr } from "../../expr/expr.ts";
import type { Graph } from "../../graph/graph.ts";
import type { Element, Node, Reader, Shape } from "../../graph/node.ts";
import { view } from "../../ops/movement.ts";
import { Scalar } from "../scalar.ts";

export interface Problem {
  readonly graph: Graph;
  readonly options: RoutineOptions;
  readonly operands: readonly Node[];
  /** The leading axes, which every operand and result has. */
  readonly batch: Shape;
  /** Of the first result's last axis. */
  readonly length: number;
}

/** What is left out is zero, or follows from the rest. What nobody reads costs nothing. */
export type Results = Partial<Record<Role, Node>>;

/** Undefined leaves the problem to the next table. */
export type Solvers = Partial<Record<Routine, (problem: Problem) => Results | undefined>>;

/** The sizes of a matrix, or of each in a batch. */
export function sides({ shape }: Node): [rows: number, cols: number] {
  return [shape.at(-2)!, shape.at(-1)!];
}

/** What to do to a triangle so that it acts from the left: x a = b is a^T x^T = b^T. */
export function fromTheLeft({ leftSide, lower, transpose }: RoutineOptions) {
  const transposes = (transpose === "NO_TRANSPOSE") !== leftSide;
  return { transposes, conjugates: transpose === "ADJOINT", lower: lower !== transposes };
}

const swapLast = <Item>(items: readonly Item[]): Item[] =>
  items.toSpliced(-2, 2, items.at(-1)!, items.at(-2)!);

export function readScalar(reader: Reader, node: Node, index: Index): Scalar<Expr> {
  return Scalar.of(reader.read(node, index));
}

export function elementOf(dtype: DType, { re, im }: Scalar<Expr>): Element {
  return isComplex(dtype) ? [re, im ?? re.like(0)] : [re];
}

/** An array like `model`, each of whose entries takes a step or two from the inputs' entries. */
export function derived(
  graph: Graph,
  inputs: readonly [model: Node, ...others: Node[]],
  at: (index: Index, read: (node: Node, index: Index) => Scalar<Expr>) => Scalar<Expr>,
): Node {
  const [{ dtype, shape }] = inputs;
  return graph.node(
    { dtype, shape },
    {
      inputs,
      cost: 1,
      at: (index, r) =>
        elementOf(
          dtype,
          at(index, (node, from) => readScalar(r, node, from)),
        ),
    },
  );
}

export function transpose(graph: Graph, a: Node): Node {
  return view(graph, a, swapLast(a.shape), swapLast);
}

function conjugate(graph: Graph, a: Node): Node {
  return isComplex(a.dtype) ? derived(graph, [a], (index, read) => read(a, index).conj()) : a;
}

export function adjoint(graph: Graph, a: Node): Node {
  return conjugate(graph, transpose(graph, a));
}
