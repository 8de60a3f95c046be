import {
  isStatic,
  leaves,
  type LibraryCall,
  libraryCallShapes,
  type Op,
  readLibraryCall,
  roleDType,
  tensorType,
} from "@refinery/ir";
import { isInteger, type Tensor, toValues, zeros } from "@refinery/tensor";
import { batchCount, load, store } from "./batch.ts";
import { adjoint, fill, get } from "./matrix.ts";
import { KERNELS } from "./routines.ts";
import { ZERO } from "./scalar.ts";
import { factorCholesky, type SolveOptions, solveTriangular } from "./solve.ts";
import { threefry } from "./threefry.ts";

export { eigh } from "./eigh.ts";
export { factorQr } from "./householder.ts";
export { matrix, type Matrix } from "./matrix.ts";
export { svd } from "./svd.ts";

interface Plan {
  readonly call: LibraryCall;
  readonly shapes: readonly (readonly number[])[];
}

/** A call in a loop is read and checked once. */
const plans = new WeakMap<Op, Plan>();

function plan(op: Op, operands: readonly Tensor[]): Plan | undefined {
  const call = readLibraryCall(op);
  if (!call) return undefined;
  const actual = { ...op, operands: operands.map((x) => ({ type: tensorType(x.dtype, x.shape) })) };
  const inferred = libraryCallShapes(
    actual,
    operands.map((x) => x.shape),
    { min: Math.min, predecessor: (size: number) => Math.max(size - 1, 0) },
  );
  const declared = op.results.flatMap(({ type }) => leaves(type));
  const shapes = declared.map((type, i) =>
    (type.kind === "tensor" ? type.shape : []).map(
      (size, axis) =>
        size ?? inferred?.[i][axis] ?? Number(toValues(operands[call.operands.length + i])[axis]),
    ),
  );
  if (op.operands.every(({ type }) => isStatic(type)) && declared.every(isStatic))
    plans.set(op, { call, shapes });
  return { call, shapes };
}

/**
 * Runs a call to LAPACK, cuSolver, hipSolver or their like, in f64 whatever its type. Undefined
 * for any other target. A matrix that cannot be decomposed gives NaNs and a nonzero `info`.
 */
export function runCustomCall(op: Op, operands: readonly Tensor[]): Tensor[] | undefined {
  const planned = plans.get(op) ?? plan(op, operands);
  if (!planned) return undefined;
  const { call, shapes } = planned;
  const { routine } = call.target;
  const inputs = operands.slice(0, call.operands.length);
  if (routine === "threefry") return threefry(inputs);

  const batchRank = inputs[0].shape.length - (call.operands[0] === "a" ? 2 : 1);
  const results = call.results.map((role, i) =>
    zeros(roleDType(routine, role, call.dtype), shapes[i]),
  );
  for (let element = 0, count = batchCount(inputs[0], batchRank); element < count; element++) {
    const matrices = inputs.map((input) => load(input, batchRank, element));
    const outputs = KERNELS[routine](matrices, call.options, shapes[0].at(-1) ?? 0);
    call.results.forEach((role, i) => {
      const output = outputs ? outputs[role] : isInteger(results[i].dtype) ? 1 : NaN;
      const value = typeof output === "function" ? output() : output;
      if (value !== undefined) store(results[i], batchRank, element, value);
    });
  }
  return results;
}

/** `stablehlo.cholesky`. As in XLA, the other triangle is zero and a failure is all NaN. */
export function cholesky(a: Tensor, lower: boolean): Tensor {
  const batchRank = a.shape.length - 2;
  const result = zeros(a.dtype, a.shape);
  for (let element = 0, count = batchCount(a, batchRank); element < count; element++) {
    const given = load(a, batchRank, element);
    const work = lower ? given : adjoint(given);
    const failed = factorCholesky(work) !== 0;
    fill(work, (row, col) => (row < col ? ZERO : get(work, row, col)));
    store(result, batchRank, element, failed ? NaN : lower ? work : adjoint(work));
  }
  return result;
}

/** `stablehlo.triangular_solve`. */
export function triangularSolve(a: Tensor, b: Tensor, options: SolveOptions): Tensor {
  const batchRank = a.shape.length - 2;
  const result = zeros(b.dtype, b.shape);
  for (let element = 0, count = batchCount(a, batchRank); element < count; element++) {
    const x = solveTriangular(load(a, batchRank, element), load(b, batchRank, element), options);
    store(result, batchRank, element, x);
  }
  return result;
}
