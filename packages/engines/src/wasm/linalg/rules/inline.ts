// Small matrices, as kernels of straight code into which their operands fuse.
import { isComplex } from "@refinery/tensor";
import type { Index } from "../../expr/affine.ts";
import type { Expr } from "../../expr/expr.ts";
import { withSignOf } from "../../expr/math.ts";
import type { Graph, NodeType } from "../../graph/graph.ts";
import type { Kernel } from "../../graph/kernel.ts";
import { type Node, range } from "../../graph/node.ts";
import {
  elementOf,
  fromTheLeft,
  type Problem,
  readScalar,
  sides,
  type Solvers,
} from "./problem.ts";
import { Scalar } from "../scalar.ts";
import { applyReflectors, qr } from "../small/householder.ts";
import { cholesky, lu, permutation, type Rows, substitute } from "../small/solve.ts";

const MAX_ORDER = 8;
/** Multiplications in all of a module's straight code. Beyond them, compiling would take too long. */
const BUDGET = 20_000;

const spent = new WeakMap<Graph, number>();

/** Whether to write out matrices of these sizes. If so, their cost is counted. */
function admits({ graph, operands }: Problem, ...sizes: number[]): boolean {
  const order = Math.max(...sizes);
  const cost = (spent.get(graph) ?? 0) + order ** 3 * (isComplex(operands[0].dtype) ? 4 : 1);
  if (order > MAX_ORDER || cost > BUDGET) return false;
  spent.set(graph, cost);
  return true;
}

/** One element of the batch. */
class Element {
  readonly kernel: Kernel;
  readonly #index: Index;

  constructor(kernel: Kernel, index: Index) {
    this.kernel = kernel;
    this.#index = index;
  }

  get(node: Node, ...at: (Expr | number)[]): Scalar<Expr> {
    return readScalar(this.kernel, node, this.#at(at));
  }

  set(node: Node, at: (Expr | number)[], value: Scalar<Expr>): void {
    this.kernel.store(node, this.#at(at), elementOf(node.dtype, value));
  }

  vector(node: Node): Scalar<Expr>[] {
    return range(node.shape.at(-1)!).map((i) => this.get(node, i));
  }

  rows(node: Node): Rows {
    const [m, n] = sides(node);
    return range(m).map((i) => range(n).map((j) => this.get(node, i, j)));
  }

  setVector(node: Node, values: readonly Scalar<Expr>[]): void {
    values.forEach((value, i) => this.set(node, [i], value));
  }

  setRows(node: Node, rows: Rows): void {
    rows.forEach((row, i) => row.forEach((value, j) => this.set(node, [i, j], value)));
  }

  /** Maps each column of `from`, or each row. They are a loop unless they are few. */
  mapLines(
    from: Node,
    to: Node,
    columns: boolean,
    f: (line: Scalar<Expr>[]) => Scalar<Expr>[],
  ): void {
    const [length, count] = columns ? sides(from) : sides(from).reverse();
    this.kernel.sweep([count], ([line]) => {
      const at = (i: number): (Expr | number)[] => (columns ? [i, line] : [line, i]);
      const given = range(length).map((i) => this.get(from, ...at(i)));
      f(given).forEach((value, i) => this.set(to, at(i), value));
    });
  }

  #at(at: (Expr | number)[]): Index {
    return [
      ...this.#index,
      ...at.map((i) => (typeof i === "number" ? this.kernel.pool.index(i) : i)),
    ];
  }
}

/** `cores` are the results' types without the batch. */
function written(
  { graph, operands, batch }: Problem,
  cores: readonly NodeType[],
  body: (element: Element, outputs: readonly Node[]) => void,
): Node[] {
  const types = cores.map(({ dtype, shape }) => ({ dtype, shape: [...batch, ...shape] }));
  return graph.procedure(types, operands, (kernel, outputs) =>
    kernel.nest(batch, 0, (index) => body(new Element(kernel, index), outputs)),
  );
}

const matrixLike = (node: Node): NodeType => ({ dtype: node.dtype, shape: sides(node) });
const integers = (...shape: number[]): NodeType => ({ dtype: "i32", shape });
const scalars = (values: readonly Expr[]): Scalar<Expr>[] => values.map((x) => new Scalar(x));
const transposed = (rows: Rows): Rows => rows[0].map((_, j) => rows.map((row) => row[j]));
const signOf = (x: Expr): Expr => withSignOf(x.like(1), x);

export const INLINE: Solvers = {
  cholesky(problem) {
    const [given] = problem.operands;
    if (!admits(problem, ...sides(given))) return undefined;
    // The upper triangle is the lower one of the transpose, whose factor is U's transpose.
    const orient = problem.options.lower ? (rows: Rows) => rows : transposed;
    const [a, info] = written(problem, [matrixLike(given), integers()], (element, outputs) => {
      const rows = orient(element.rows(given));
      element.set(outputs[1], [], new Scalar(cholesky(rows)));
      element.setRows(outputs[0], orient(rows));
    });
    return { a, info };
  },

  lu(problem) {
    const [given] = problem.operands;
    if (!admits(problem, ...sides(given))) return undefined;
    const cores = [matrixLike(given), integers(Math.min(...sides(given))), integers()];
    const [a, pivots, info] = written(problem, cores, (element, outputs) => {
      const rows = element.rows(given);
      const factored = lu(rows);
      element.setRows(outputs[0], rows);
      element.setVector(outputs[1], scalars(factored.pivots));
      element.set(outputs[2], [], new Scalar(factored.info));
    });
    return { a, pivots_from_zero: pivots, info };
  },

  pivots_to_permutation(problem) {
    const { operands, length } = problem;
    if (length > MAX_ORDER) return undefined;
    const [rows] = written(problem, [integers(length)], (element, [output]) => {
      const pivots = element.vector(operands[0]).map(({ re }) => re);
      element.setVector(output, scalars(permutation(pivots, length)));
    });
    return { permutation: rows };
  },

  triangular_solve(problem) {
    const [a, given] = problem.operands;
    if (!admits(problem, ...sides(a))) return undefined;
    const { leftSide, unitDiagonal } = problem.options;
    const { transposes, conjugates, lower } = fromTheLeft(problem.options);
    const [b] = written(problem, [matrixLike(given)], (element, [output]) => {
      const rows = element.rows(a).map((row) => row.map((x) => (conjugates ? x.conj() : x)));
      const applied = transposes ? transposed(rows) : rows;
      element.mapLines(given, output, leftSide, (line) =>
        substitute(applied, line, lower, unitDiagonal),
      );
    });
    return { b };
  },

  qr(problem) {
    const [given] = problem.operands;
    if (!admits(problem, ...sides(given))) return undefined;
    const cores = [matrixLike(given), { dtype: given.dtype, shape: [Math.min(...sides(given))] }];
    const [a, tau] = written(problem, cores, (element, outputs) => {
      const columns = transposed(element.rows(given));
      element.setVector(outputs[1], qr(columns, signOf));
      element.setRows(outputs[0], transposed(columns));
    });
    return { a, tau };
  },

  householder_product(problem) {
    const [given, tau] = problem.operands;
    if (!admits(problem, ...sides(given))) return undefined;
    const [a] = written(problem, [matrixLike(given)], (element, [output]) => {
      const [columns, taus] = [transposed(element.rows(given)), element.vector(tau)];
      const q = columns.map((column, j) => {
        const unit = column.map(({ re }, i) => new Scalar(re.like(Number(i === j))));
        // Later reflectors leave this column of the identity alone.
        return applyReflectors(columns, taus.slice(0, j + 1), unit, false);
      });
      element.setRows(output, transposed(q));
    });
    return { a };
  },

  householder_apply(problem) {
    const [a, tau, given] = problem.operands;
    if (!admits(problem, ...sides(a))) return undefined;
    const isAdjoint = problem.options.transpose !== "NO_TRANSPOSE";
    const [b] = written(problem, [matrixLike(given)], (element, [output]) => {
      const [columns, taus] = [transposed(element.rows(a)), element.vector(tau)];
      element.mapLines(given, output, true, (line) =>
        applyReflectors(columns, taus, line, isAdjoint),
      );
    });
    return { b };
  },
};
