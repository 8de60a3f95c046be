import type { Builder } from "../build/builder.ts";
import {
  adjoint,
  type ByRole,
  libraryCall,
  pivotsToPermutation,
  threefry,
  triangularSolve,
} from "../build/linalg.ts";
import { rewriteModule } from "../build/rewrite.ts";
import {
  type Diagnostic,
  DiagnosticError,
  error,
  fail,
  throwOnErrors,
} from "../core/diagnostic.ts";
import { customCallTarget, type Module, type Op, type Value, walk } from "../core/module.ts";
import { isStatic, leaves, staticTensor } from "../core/types.ts";
import { backendConfig } from "../library/attributes.ts";
import { checkLibraryCall, type LibraryCall, readLibraryCall } from "../library/call.ts";
import type { Role, RoutineOptions } from "../library/routines.ts";
import { type Platform, type Target, twins } from "../library/targets.ts";
import { packEigenvectors, unpackEigenvectors } from "./eigenvectors.ts";
import { expandCustomCall } from "./plain.ts";

const PLATFORM_NAMES: Readonly<Record<Platform, string>> = {
  cpu: "the CPU",
  cuda: "CUDA",
  rocm: "ROCm",
};

/** The largest eigh that the 32-bit workspace of cuSolver's legacy API has been seen to hold. */
const GPU_32_BIT_ORDER = 26_732;

interface Rewritten {
  /** What it became, for the note. */
  readonly into: string;
  readonly values: ByRole;
}

const shapeOf = ({ type }: Value) => staticTensor(type).shape;

function emit(
  b: Builder,
  target: Target,
  options: RoutineOptions,
  operands: readonly Value[],
  original: Op,
): Rewritten {
  const free = staticTensor(leaves(original.results[0].type)[0]).shape.at(-1);
  return { into: `@${target.name}`, values: libraryCall(b, target, options, operands, free) };
}

/** The spelling that a platform gets for a matrix of this size: the one that JAX would choose. */
export function chooseTwin(
  { target, dtype, options }: LibraryCall,
  [m, n]: readonly number[],
  platform: Platform,
): { twin: Target; options: RoutineOptions } | undefined {
  const candidates = twins(target.routine, dtype, platform);
  const plain = { ...options, jacobi: false, transposed: false };
  // cuSolver's geev has no left eigenvectors.
  if (candidates.length === 0 || (options.leftVectors && platform !== "cpu")) return undefined;
  if (target.routine !== "svd" || platform === "cpu")
    return { twin: candidates[0], options: plain };
  const [gesvd, gesvdj] = candidates;
  if (Math.max(m, n) > 1024) return { twin: gesvd, options: { ...plain, transposed: m < n } };
  // The batched Jacobi kernel for small matrices gives only full U and V.
  return { twin: gesvdj, options: { ...plain, full: options.full || Math.min(m, n) <= 32 } };
}

/** Whether the platform's runtime can take the call as it stands, at this matrix size. */
export function runsAsWritten(call: LibraryCall, [m, n]: readonly number[], platform: Platform) {
  const { target, options } = call;
  // The Jacobi solvers have no 64-bit entry point, while syevd and gesvd use one on CUDA.
  const narrow = platform === "cuda" && (options.jacobi || target.name.includes("gesvdj"));
  const outgrown = narrow && m * n > GPU_32_BIT_ORDER ** 2;
  return target.platform === platform && !target.readOnly && !outgrown;
}

/** cuSPARSE wants the unused corners to be zero and at least three equations. */
function gpuTridiagonalSolve(b: Builder, twin: Target, call: LibraryCall, op: Op): Rewritten {
  const [dl, d, du, rhs] = op.operands;
  const shape = shapeOf(rhs);
  if (shape.includes(0)) return { into: "its empty operand", values: { b: rhs } };
  const extra = Math.max(3 - shape[shape.length - 2], 0);
  const operands = [
    b.padAxis(b.padAxis(dl, -1, -1, 0), -1, 1, extra),
    b.padAxis(d, -1, 0, extra, 1),
    b.padAxis(b.padAxis(du, -1, 0, -1), -1, 0, extra + 1),
    b.padAxis(rhs, -2, 0, extra),
  ];
  return emit(b, twin, call.options, operands, op);
}

function respell(b: Builder, op: Op, call: LibraryCall, platform: Platform): Rewritten | undefined {
  const { routine } = call.target;
  let { operands } = op;
  if (call.operands.includes("alpha")) {
    const [a, rhs, alpha] = operands;
    operands = [a, b.times(rhs, alpha)];
  }
  const choice = chooseTwin(call, shapeOf(operands[0]).slice(-2), platform);
  if (choice && routine === "tridiagonal_solve" && platform !== "cpu") {
    return gpuTridiagonalSolve(b, choice.twin, call, op);
  }
  if (choice) return emit(b, choice.twin, choice.options, operands, op);
  if (routine === "triangular_solve") {
    const solution = triangularSolve(b, operands[0], operands[1], call.options);
    return { into: "stablehlo.triangular_solve", values: { b: solution } };
  }
  if (routine === "pivots_to_permutation") {
    const rows = shapeOf(op.results[0]).at(-1) ?? 0;
    const permutation = pivotsToPermutation(b, operands[0], rows);
    return { into: "a loop of row swaps", values: { permutation } };
  }
  if (routine !== "threefry") return undefined;
  const [x0, x1] = threefry(b, operands);
  return { into: "integer operations", values: { x0, x1 } };
}

/** The result that the old call had in this role, from those that the new call has. */
function derive(b: Builder, role: Role, shape: readonly number[], has: ByRole): Value | undefined {
  const direct = has[role];
  if (direct && role !== "scratch") return b.crop(direct, shape);
  const { v, vt, w, wr, wi, pivots } = has;

  switch (role) {
    case "vt":
      return v && b.crop(adjoint(b, v), shape);
    case "v":
      return vt && adjoint(b, vt);
    case "w":
      return wr && wi && b.math("complex", wr, wi);
    case "wr":
      return w && b.math("real", w);
    case "wi":
      return w && b.math("imag", w);
    case "vr":
      return has.vr_packed && w && unpackEigenvectors(b, has.vr_packed, w);
    case "vr_packed":
      return has.vr && wi && packEigenvectors(b, has.vr, wi);
    case "pivots_from_zero":
      return pivots && b.minus(pivots, 1);
    case "permutation":
      return pivots && pivotsToPermutation(b, b.minus(pivots, 1), shape[shape.length - 1]);
    case "info":
      // cuSPARSE reports no failure: a singular system shows as infinities and NaNs.
      return b.splat("i32", shape, 0);
    default:
      return undefined;
  }
}

/** Whether `retarget` failed only because the platform lacks a routine. */
export function lacksTwin(fault: unknown): fault is DiagnosticError {
  return (
    fault instanceof DiagnosticError && fault.diagnostics.some(({ code }) => code === "no-twin")
  );
}

/**
 * Rewrites the library calls of a static module for `platform`, with a note for each. Throws when
 * one is malformed or has no twin there. Unknown targets are left for the engine to refuse.
 */
export function retarget(
  module: Module,
  platform: Platform,
): { module: Module; notes: Diagnostic[] } {
  const used = new Set<Value>();
  for (const func of module.functions) {
    walk(func.body, (op) => op.operands.forEach((value) => used.add(value)));
  }
  const where = PLATFORM_NAMES[platform];
  const notes = new Map<string, Diagnostic>();
  const report = (note: Diagnostic) => notes.set(`${note.span?.start} ${note.message}`, note);

  const rewritten = rewriteModule(module, (op, b) => {
    const name = customCallTarget(op);
    if (!name || ![...op.operands, ...op.results].every(({ type }) => isStatic(type))) return;
    if (name === "AllocateBuffer" && platform === "cpu") return expandCustomCall(op, b);
    const call = readLibraryCall(op);
    if (!call) return undefined;
    checkLibraryCall(op, call);
    const tuple = op.results[0].type.kind === "tuple" ? op.results[0].type : undefined;
    const outdated = tuple || call.operands.includes("alpha") || backendConfig(op).permutation_size;
    const size = shapeOf(op.operands[0]).slice(-2);
    if (!outdated && runsAsWritten(call, size, platform)) return undefined;

    const twin = respell(b, op, call, platform);
    if (!twin) {
      const routine = call.target.routine.replaceAll("_", " ");
      const sides = call.options.leftVectors ? " with left eigenvectors" : "";
      const message = `@${name} (${routine}${sides}) has no twin on ${where}. Refine this model for the CPU.`;
      report(error("no-twin", message, op.span));
      return undefined;
    }
    const message = `Rewrote @${name} as ${twin.into} for ${where}.`;
    report({ code: "retargeted", severity: "note", message, span: op.span });
    const types = op.results.flatMap(({ type }) => leaves(type)).map(staticTensor);
    const results = call.results.map((role, i) => {
      if (!tuple && !used.has(op.results[i])) return op.results[i];
      const value = derive(b, role, types[i].shape, twin.values);
      if (value) return value;
      if (tuple) return b.splat(types[i].dtype, types[i].shape, 0);
      return fail(
        "no-twin",
        `The module reads result ${i} of @${name}, which ${twin.into} does not give. ` +
          "Run it on the platform that it was exported for.",
        op.span,
      );
    });
    return tuple ? b.add("stablehlo.tuple", results, [tuple]) : results;
  });
  throwOnErrors([...notes.values()]);
  return { module: rewritten, notes: [...notes.values()] };
}
