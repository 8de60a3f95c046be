// The rule for linear algebra: reads an op as a problem, and finds the first table that solves it.
import {
  attributesOf,
  DEFAULT_OPTIONS,
  leadingOperand,
  type Op,
  readLibraryCall,
  type Role,
  type Routine,
  type RoutineOptions,
} from "@refinery/ir";
import { realPart } from "@refinery/tensor";
import type { Node } from "../graph/node.ts";
import { broadcast } from "../ops/movement.ts";
import type { Site } from "../ops/site.ts";
import { INLINE } from "./rules/inline.ts";
import {
  adjoint,
  derived,
  type Problem,
  type Results,
  sides,
  type Solvers,
} from "./rules/problem.ts";

interface Spelling {
  readonly routine: Routine;
  readonly options: RoutineOptions;
  readonly operands: number;
  readonly results: readonly Role[];
}

function spellingOf(op: Op): Spelling {
  const call = readLibraryCall(op);
  if (call) return { ...call, routine: call.target.routine, operands: call.operands.length };
  if (op.name === "stablehlo.cholesky") {
    const options = { ...DEFAULT_OPTIONS, ...attributesOf(op, op.name) };
    return { routine: "cholesky", options, operands: 1, results: ["a"] };
  }
  const options = { ...DEFAULT_OPTIONS, ...attributesOf(op, "stablehlo.triangular_solve") };
  return { routine: "triangular_solve", options, operands: 2, results: ["b"] };
}

type Loader = () => Promise<Solvers>;
const factorisations: Loader = async () =>
  (await import("./rules/factorisations.ts")).FACTORISATIONS;
const spectra: Loader = async () => (await import("./rules/spectra.ts")).SPECTRA;

/** Where the routines of any size are. A page that meets only small matrices fetches none of them. */
const LOADERS: Readonly<Record<Routine, Loader | undefined>> = {
  cholesky: factorisations,
  householder_apply: factorisations,
  householder_product: factorisations,
  lu: factorisations,
  pivoted_qr: factorisations,
  pivots_to_permutation: factorisations,
  qr: factorisations,
  triangular_solve: factorisations,
  tridiagonal_solve: factorisations,
  eig: spectra,
  eigh: spectra,
  hessenberg: spectra,
  schur: spectra,
  svd: spectra,
  tridiagonal: spectra,
  threefry: undefined,
};
const loaded = new Map<Loader, Solvers>();

/** Brings the variants that the tables do not know to one that they do. */
function solve(routine: Routine, problem: Problem, missing: Set<Loader>): Results | undefined {
  const { graph, operands, options } = problem;
  if (routine === "triangular_solve" && operands.length === 3) {
    const [a, b, alpha] = operands;
    const scaled = derived(graph, [b, alpha], (index, read) => read(b, index).mul(read(alpha, [])));
    return solve(routine, { ...problem, operands: [a, scaled] }, missing);
  }
  if (routine === "householder_apply" && !options.leftSide) {
    // b Q is the adjoint of Q^H b^H.
    const transpose = options.transpose === "NO_TRANSPOSE" ? "ADJOINT" : "NO_TRANSPOSE";
    const fromLeft: Problem = {
      ...problem,
      operands: operands.with(2, adjoint(graph, operands[2])),
      options: { ...options, leftSide: true, transpose },
    };
    const b = solve(routine, fromLeft, missing)?.b;
    return b && { b: adjoint(graph, b) };
  }
  const loader = LOADERS[routine];
  const results =
    INLINE[routine]?.(problem) ?? (loader && loaded.get(loader)?.[routine]?.(problem));
  if (!results && loader && !loaded.has(loader)) missing.add(loader);
  const pivots = results?.pivots_from_zero;
  if (!pivots) return results;
  const [length] = sides(operands[0]);
  return {
    ...results,
    ...solve("pivots_to_permutation", { ...problem, operands: [pivots], length }, missing),
    pivots: derived(graph, [pivots], (index, read) => read(pivots, index).map((row) => row.add(1))),
  };
}

/** `stablehlo.cholesky`. As in XLA, the other triangle is zero and a failure is all NaN. */
function triangleOrNaN({ graph, options }: Problem, factor: Node, info: Node): Node {
  return derived(graph, [factor, info], (index, read) => {
    const [row, col] = options.lower ? index.slice(-2) : index.slice(-2).reverse();
    const succeeded = read(info, index.slice(0, -2)).isZero();
    return read(factor, index).map((part) => succeeded.select(row.lt(col).select(0, part), NaN));
  });
}

function translate({ graph, op, operands: given, types }: Site, missing: Set<Loader>) {
  const { routine, options, operands: count, results: roles } = spellingOf(op);
  const operands = given.slice(0, count);
  // Empty matrices take the interpreter no time, and narrow floats are not among LAPACK's types.
  if (operands.some(({ size }) => size === 0)) return undefined;
  if (!["i32", "f32", "f64"].includes(realPart(operands[0].dtype))) return undefined;
  const { index, coreRank } = leadingOperand(routine);
  const batch = operands[index].shape.slice(0, -coreRank);
  const problem = { graph, options, operands, batch, length: types[0].shape.at(-1)! };
  const results = solve(routine, problem, missing);
  if (!results) return undefined;
  if (op.name === "stablehlo.cholesky") return triangleOrNaN(problem, results.a!, results.info!);
  return roles.map(
    (role, i) => results[role] ?? broadcast(graph, graph.zero(types[i].dtype), types[i].shape, []),
  );
}

/** The rule, for one module. It declines an op whose routine is not loaded yet. */
export function linearAlgebra() {
  const missing = new Set<Loader>();
  return {
    rule: (site: Site) => translate(site, missing),
    /** Whether there were such ops, in which case the module must be translated again. */
    async loadMissing(): Promise<boolean> {
      const loaders = [...missing];
      missing.clear();
      await Promise.all(loaders.map(async (loader) => loaded.set(loader, await loader())));
      return loaders.length > 0;
    },
  };
}
