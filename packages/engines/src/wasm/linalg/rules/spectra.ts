// Eigenvalues and singular values of any size, by calls to the traced functions.
import { type DType, elementCount, isComplex, realPart } from "@refinery/tensor";
import { scaled } from "../../expr/affine.ts";
import type { Graph } from "../../graph/graph.ts";
import type { Node } from "../../graph/node.ts";
import { convert, map } from "../../ops/elementwise.ts";
import { view } from "../../ops/movement.ts";
import { scratchCopy } from "../dense/basic.ts";
import { scratchForReflecting } from "../dense/householder.ts";
import { eig } from "../general/eig.ts";
import { schur } from "../general/schur.ts";
import { Scalar } from "../scalar.ts";
import { MAX_ITERATED } from "../spectral/common.ts";
import { eigh } from "../spectral/eigh.ts";
import { scratchForMerging } from "../spectral/merge.ts";
import { pairedEigh } from "../spectral/paired.ts";
import { reduceToHessenberg, reduceToTridiagonal } from "../spectral/reduce.ts";
import { planSvd, svd } from "../spectral/svd.ts";
import { when } from "../trace/control.ts";
import { int, variable } from "../trace/value.ts";
import { type Arrays, Call, type Slot } from "./call.ts";
import { adjoint, derived, type Problem, type Results, sides, type Solvers } from "./problem.ts";

/** A batch of eigh runs in lanes up to this order, if it is long enough to repay the code. */
const PAIRED = { order: 8, count: 16 };
/** Entries of scratch memory per row, for the bands and the lists that go with them. */
const LISTS = 16;

/** Reverses the last axes. For a matrix that is half a turn, which swaps its triangles. */
function reversed(graph: Graph, a: Node, axes: number): Node {
  const first = a.shape.length - axes;
  return view(graph, a, a.shape, (index) =>
    index.map((i, axis) => (axis < first ? i : scaled(i, -1, a.shape[axis] - 1))),
  );
}

/** The triangle that the options name as the lower one, with zeros above a real diagonal. */
function lowerTriangle({ graph, operands, options }: Problem): Node {
  const a = options.lower ? operands[0] : reversed(graph, operands[0], 2);
  return derived(graph, [a], (index, read) => {
    const [row, col] = index.slice(-2);
    const { re, im } = read(a, index);
    return new Scalar(row.lt(col).select(0, re), im && col.lt(row).select(im, 0));
  });
}

/** A general matrix's eigenproblem is always solved in f64. */
function general({ graph, operands: [given] }: Problem, call: Call) {
  const isSingle = realPart(given.dtype) === "f32";
  const wide = convert(graph, given, isComplex(given.dtype) ? "complex<f64>" : "f64")!;
  const result = (slot: Slot | undefined): Node | undefined => {
    const narrow: DType = slot && isComplex(slot.dtype) ? "complex<f32>" : "f32";
    return slot && convert(graph, call.result(slot), isSingle ? narrow : slot.dtype);
  };
  const [n] = sides(given);
  return { n, a: call.update(wide), w: call.output("complex<f64>", n), result };
}

function eigenvalueParts(graph: Graph, w: Node): Results {
  const [wr, wi] = [0, 1].map((i) =>
    map(graph, `part ${i}`, realPart(w.dtype), [w], (x) => [x[i]]),
  );
  return { w, wr, wi };
}

/** A conjugate pair's real part in its first column, and the first's imaginary part in its second. */
function packed(graph: Graph, vectors: Node, w: Node): Node {
  return graph.node(
    { dtype: realPart(w.dtype), shape: vectors.shape },
    {
      inputs: [vectors, w],
      cost: 1,
      at(index, r) {
        const [re, im] = r.read(vectors, index);
        return [r.read(w, index.toSpliced(-2, 1))[1].lt(0).select(im.unary("neg"), re)];
      },
    },
  );
}

export const SPECTRA: Solvers = {
  eigh(problem) {
    const { operands, options, batch } = problem;
    const [n] = sides(operands[0]);
    const isPaired =
      options.lower && n > 1 && n <= PAIRED.order && elementCount(batch) >= PAIRED.count;
    const call = new Call(problem);
    const triangle = lowerTriangle(problem);
    const a = isPaired ? call.input(triangle, true) : call.update(triangle);
    const values = call.output(realPart(a.dtype), n);
    const vectors = options.vectors ? call.output(a.dtype, n, n) : undefined;
    const forVectors = n * n + scratchForMerging(n) + scratchForReflecting(n, n);
    const forCopies = isPaired ? 2 * n * n : 0;
    const needs = {
      work: 3 * n ** 3 + 100 * n * n,
      scratch: LISTS * n + forCopies + (vectors ? forVectors : 0),
    };
    const solve = (at: Arrays, matrix = at(a)) =>
      eigh(matrix, at(values), at.ifRead(vectors), !options.lower, n <= MAX_ITERATED);
    const solvePair = (pair: Arrays[]) => {
      const problems = pair.map((at) => ({
        a: at(a),
        values: at(values),
        vectors: at.ifRead(vectors),
      }));
      const voided = pairedEigh(problems, n);
      return pair.map((at, lane) => {
        const info = variable(int(0));
        when(voided.and(1 << lane), () => info.set(solve(at, scratchCopy(at(a)))));
        return info;
      });
    };
    const info = isPaired ? call.runTogether(2, needs, solvePair) : call.run(needs, solve);
    return { values: call.result(values), vectors: vectors && call.result(vectors), info };
  },

  svd(problem) {
    const { graph, operands, options } = problem;
    const plan = planSvd(...sides(operands[0]), isComplex(operands[0].dtype));
    const call = new Call(problem);
    const a = call.update(plan.wide ? adjoint(graph, operands[0]) : operands[0]);
    const [m, n] = a.core;
    const values = call.output(realPart(a.dtype), n);
    const long = options.vectors ? call.output(a.dtype, m, options.full ? m : n) : undefined;
    const short = long && call.output(a.dtype, n, n);
    const forReducing = 2 * n * n + 2 * n + LISTS * n + scratchForReflecting(m, long?.core[1] ?? n);
    const scratch = forReducing + (long ? 2 * n * n + scratchForMerging(n) : 0);
    const info = call.run({ work: 3 * m * n * n + 200 * n * n, scratch }, (at) =>
      svd(at(a), { values: at(values), u: at.ifRead(long), v: at.ifRead(short) }, plan),
    );
    const [u, v] = (plan.wide ? [short, long] : [long, short]).map((s) => s && call.result(s));
    return { values: call.result(values), u, v, vt: v && adjoint(graph, v), info };
  },

  tridiagonal(problem) {
    const { graph, operands, options } = problem;
    const [n] = sides(operands[0]);
    const call = new Call(problem);
    const a = call.update(lowerTriangle(problem));
    const [tau, d, e] = [
      call.output(a.dtype, n - 1),
      call.output("f64", n),
      call.output("f64", n - 1),
    ];
    call.run({ work: n ** 3, scratch: 2 * n }, (at) =>
      reduceToTridiagonal(at(a), at(tau), { n: int(n), d: at(d).list(), e: at(e).list() }),
    );
    const result = (slot: Slot): Node =>
      options.lower ? call.result(slot) : reversed(graph, call.result(slot), slot.core.length);
    const reduced = result(a);
    const whole = derived(graph, [reduced, operands[0]], (index, read) => {
      const [row, col] = options.lower ? index.slice(-2) : index.slice(-2).reverse();
      const own = read(reduced, index);
      return own.unless(row.eq(col), own.real()).unless(row.lt(col), read(operands[0], index));
    });
    const band = (slot: Slot) => convert(graph, result(slot), realPart(a.dtype));
    return { a: whole, d: band(d), e: band(e), tau: result(tau) };
  },

  hessenberg(problem) {
    const [n] = sides(problem.operands[0]);
    const call = new Call(problem);
    const a = call.update(problem.operands[0]);
    const tau = call.output(a.dtype, n - 1);
    call.run({ work: 2 * n ** 3, scratch: n }, (at) => reduceToHessenberg(at(a), at(tau)));
    return { a: call.result(a), tau: call.result(tau) };
  },

  schur(problem) {
    const call = new Call(problem);
    const { n, a, w, result } = general(problem, call);
    const vectors = problem.options.vectors ? call.output(a.dtype, n, n) : undefined;
    const scratch = n * n + LISTS * n + scratchForReflecting(n, n);
    const info = call.run({ work: 15 * n ** 3 + 200 * n * n, scratch }, (at) =>
      schur(at(a), at(w), at.ifRead(vectors)),
    );
    return {
      a: result(a),
      vectors: result(vectors),
      ...eigenvalueParts(problem.graph, result(w)!),
      info,
    };
  },

  eig(problem) {
    const { graph, options } = problem;
    const call = new Call(problem);
    const { n, a, w, result } = general(problem, call);
    const [left, right] = [options.leftVectors, options.vectors].map((wanted) =>
      wanted ? call.output(w.dtype, n, n) : undefined,
    );
    // To repair vectors takes three copies of the matrix and three complex ones.
    const forVectors = 3 * n * n + 2 * (3 * n * n + scratchForReflecting(n, n));
    const scratch = 2 * LISTS * n + ((left ?? right) ? forVectors : 0);
    const info = call.run({ work: 15 * n ** 3 + 200 * n * n, scratch }, (at) =>
      eig(at(a), at(w), at.ifRead(left), at.ifRead(right)),
    );
    const [values, vl, vr] = [w, left, right].map(result);
    return {
      ...eigenvalueParts(graph, values!),
      vl,
      vr,
      vr_packed: vr && packed(graph, vr, values!),
      info,
    };
  },
};
