// The kernels that are compiled, with loops laid out to suit their bodies.
import { elementCount } from "@refinery/tensor";
import { type Index, plus, seamOf, termsOf, unflatten } from "../expr/affine.ts";
import { type Expr, type Loop, visit } from "../expr/expr.ts";
import { type Element, exprType, type Node, partsOf, type Shape } from "../graph/node.ts";
import { Kernel, type SweepBody } from "../graph/kernel.ts";
import { eachStatement, rootsOf, type Statement } from "../graph/statement.ts";

/** How many expressions all the copies of a body may have, for a cut in the innermost loop or another. */
const CUT_BUDGET = { inner: 6000, outer: 1000 };
/** Cutting a loop this short saves nothing. */
const MIN_CUT_EXTENT = 8;
/** Rows shorter than this waste lanes, so contiguous ones are run together. */
const SHORT_ROW = 64;

/** Whether all that varies in a body is a position that moves in step with its stores. */
function isElementwise(exprs: readonly Expr[], model: Expr): boolean {
  const steps = (position: Expr): string => {
    const terms = termsOf(position).terms.filter(([term]) => term.loop);
    return terms.map(([term, factor]) => `${term.id}*${factor / terms[0][1]}`).join();
  };
  return exprs.every(
    ({ op, args, loop }) =>
      op !== "fold" && (op !== "load" || !loop || steps(args[0]) === steps(model)),
  );
}

function quotients(statements: readonly Statement[]): number {
  let count = 0;
  visit(rootsOf(statements), ({ op, loop }) => (count += +(op === "quotient" && !!loop)));
  return count;
}

/**
 * Cuts loops where a pad or concatenation changes its source, so that no stretch tests its bounds.
 * A loop whose index a reshape divides becomes two. Short rows of an elementwise body become one loop.
 */
function tunedSweep(kernel: Kernel, shape: Shape, body: SweepBody): Statement[] {
  let visited: Index = [];
  const plain = kernel.plainSweep(shape, (index) => body((visited = index), kernel));
  const loops: Loop[] = [];
  eachStatement(plain, (statement) => statement.kind === "repeat" && loops.push(statement.loop));
  if (loops.length === 0) return plain;
  const roots = rootsOf(plain);
  const exprs: Expr[] = [];
  visit(roots, (expr) => exprs.push(expr));

  for (const { op, args, data } of exprs) {
    if (op !== "quotient") continue;
    const axis = visited.findIndex(
      (i) => i.loop && termsOf(args[0]).terms.some(([term, factor]) => term === i && factor === 1),
    );
    const divisor = data as number;
    if (axis < 0 || divisor === 1 || shape[axis] <= divisor || shape[axis] % divisor > 0) continue;
    return tunedSweep(kernel, shape.toSpliced(axis, 1, shape[axis] / divisor, divisor), (index) =>
      body(index.toSpliced(axis, 2, plus(index[axis], index[axis + 1], divisor)), kernel),
    );
  }

  const seams = loops.map(() => new Set<number>());
  for (const expr of exprs) {
    const seam = seamOf(expr);
    if (seam && seam.loop.extent >= MIN_CUT_EXTENT) seams[loops.indexOf(seam.loop)]?.add(seam.trip);
  }
  const cuts: number[][] = [];
  let size = exprs.length;
  for (let depth = loops.length - 1; depth >= 0; depth--) {
    const grown = size * (seams[depth].size + 1);
    const budget = depth === loops.length - 1 ? CUT_BUDGET.inner : CUT_BUDGET.outer;
    if (grown === size || grown > budget) continue;
    cuts[depth] = [...seams[depth]].sort((a, b) => a - b);
    size = grown;
  }
  if (cuts.length > 0) return kernel.plainSweep(shape, body, cuts);

  const rows = shape.filter((extent) => extent > 1);
  if (rows.length < 2 || rows.at(-1)! >= SHORT_ROW || !isElementwise(exprs, roots[0])) return plain;
  const flat = kernel.draft(() =>
    kernel.loop(elementCount(shape), (i) => body(unflatten(i, shape), kernel)),
  );
  return quotients(flat) === 0 ? flat : plain;
}

/** Loads the nodes that are in memory, and computes the others where they are read. */
export class FusedKernel extends Kernel {
  readonly #kept: ReadonlySet<Node>;

  readonly #own: readonly Node[];

  /** `own` are nodes that are kept, but that this very kernel computes. */
  constructor(kept: ReadonlySet<Node>, own: readonly Node[] = []) {
    super();
    this.#own = own;
    this.#kept = kept;
  }

  protected fetch(node: Node, index: Index): Element {
    const isHeld = node.stored || this.#kept.has(node);
    if (node.formula && (!isHeld || this.#own.includes(node))) return node.formula.at(index, this);
    return partsOf(node.dtype, (part) => {
      const position = this.position(node, index, part);
      return this.pool.intern("load", exprType(node.dtype), [position], `${node.id}`, node);
    });
  }

  protected override layOut(shape: Shape, body: SweepBody): Statement[] {
    return tunedSweep(this, shape, body);
  }
}
