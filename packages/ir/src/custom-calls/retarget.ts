import { fromValues, isComplex } from "@refinery/tensor";
import { attr, type Attribute, type Attributes } from "../core/attributes.ts";
import type { Builder } from "../core/builder.ts";
import {
  type Diagnostic,
  DiagnosticError,
  error,
  fail,
  throwOnErrors,
} from "../core/diagnostic.ts";
import { customCallTarget, type Module, type Op, type Value, walk } from "../core/module.ts";
import { isStatic, leaves, staticTensor, tensorType } from "../core/types.ts";
import { rewriteModule } from "../passes/rewrite.ts";
import {
  backendConfig,
  checkLibraryCall,
  EXTENTS,
  type LibraryCall,
  readLibraryCall,
} from "./call.ts";
import * as inline from "./inline-routines.ts";
import { expandCustomCall } from "./plain.ts";
import {
  OPERANDS,
  type Role,
  roleDType,
  roleLayout,
  roleShape,
  type RoutineOptions,
} from "./routines.ts";
import { type Platform, type Target, twins } from "./targets.ts";

export const PLATFORM_NAMES: Readonly<Record<Platform, string>> = {
  cpu: "the CPU",
  cuda: "CUDA",
  rocm: "ROCm",
};

/** The largest eigh that the 32-bit workspace of cuSolver's legacy API has been seen to hold. */
const GPU_32_BIT_ORDER = 26_732;

type Values = Partial<Record<Role, Value>>;

interface Rewritten {
  /** What it became, for the note. */
  readonly into: string;
  readonly values: Values;
}

function layouts(roles: readonly Role[], ranks: readonly number[], options: RoutineOptions) {
  return attr.list(
    roles.map((role, i) =>
      attr.dense(fromValues("index", [ranks[i]], roleLayout(role, ranks[i], options))),
    ),
  );
}

/** Writes the call as JAX's own lowering for that platform does. */
function emit(
  b: Builder,
  target: Target,
  options: RoutineOptions,
  operands: readonly Value[],
  original: Op,
): Rewritten {
  const { routine } = target;
  const { dtype } = inline.typeOf(operands[0]);
  const shapes = operands.map((value) => inline.typeOf(value).shape);
  const roles = target.results(options, isComplex(dtype));
  const types = roles.map((role) => {
    const shape = roleShape(routine, role, options, shapes, EXTENTS);
    const free = staticTensor(leaves(original.results[0].type)[0]).shape.at(-1) ?? 0;
    return tensorType(
      roleDType(routine, role, dtype),
      shape.map((size) => size ?? free),
    );
  });
  const config: Record<string, Attribute | undefined> =
    routine === "hessenberg" ? { ...backendConfig(original) } : {};
  for (const [key, field] of Object.entries(target.fields)) {
    config[key] = field.find(([, meaning]) =>
      Object.entries(meaning).every(([name, is]) => options[name as keyof RoutineOptions] === is),
    )?.[0];
  }
  const aliases = target.aliases.map((operand, result) =>
    attr.struct("stablehlo.output_operand_alias", {
      output_tuple_indices: attr.ints(roles.length > 1 ? [result] : []),
      operand_index: attr.int(operand),
      operand_tuple_indices: attr.ints([]),
    }),
  );
  const attributes: Attributes = {
    call_target_name: attr.string(target.name),
    "mhlo.backend_config": attr.dictionary(config),
    operand_layouts: layouts(
      OPERANDS[routine],
      shapes.map((shape) => shape.length),
      options,
    ),
    ...(aliases.length > 0 && { output_operand_aliases: attr.list(aliases) }),
    result_layouts: layouts(
      roles,
      types.map((type) => type.shape.length),
      options,
    ),
  };
  const results = b.add("stablehlo.custom_call", operands, types, attributes);
  const values = Object.fromEntries(roles.map((role, i) => [role, results[i]]));
  return { into: `@${target.name}`, values };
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
  const { shape } = inline.typeOf(rhs);
  if (shape.includes(0)) return { into: "its empty operand", values: { b: rhs } };
  const extra = Math.max(3 - shape[shape.length - 2], 0);
  const operands = [
    inline.padAxis(b, inline.padAxis(b, dl, -1, [-1, 0]), -1, [1, extra]),
    inline.padAxis(b, d, -1, [0, extra], 1),
    inline.padAxis(b, inline.padAxis(b, du, -1, [0, -1]), -1, [0, extra + 1]),
    inline.padAxis(b, rhs, -2, [0, extra]),
  ];
  return emit(b, twin, call.options, operands, op);
}

function respell(b: Builder, op: Op, call: LibraryCall, platform: Platform): Rewritten | undefined {
  const { routine } = call.target;
  let { operands } = op;
  if (call.operands.includes("alpha")) {
    const [a, rhs, alpha] = operands;
    const scale = inline.spread(b, alpha, inline.typeOf(rhs).shape);
    operands = [a, b.op("multiply", [rhs, scale], rhs.type)];
  }
  const choice = chooseTwin(call, inline.typeOf(operands[0]).shape.slice(-2), platform);
  if (choice && routine === "tridiagonal_solve" && platform !== "cpu") {
    return gpuTridiagonalSolve(b, choice.twin, call, op);
  }
  if (choice) return emit(b, choice.twin, choice.options, operands, op);
  if (routine === "triangular_solve") {
    const solution = inline.triangularSolve(b, operands[0], operands[1], call.options);
    return { into: "stablehlo.triangular_solve", values: { b: solution } };
  }
  if (routine === "pivots_to_permutation") {
    const rows = inline.typeOf(op.results[0]).shape.at(-1) ?? 0;
    const permutation = inline.pivotsToPermutation(b, operands[0], rows);
    return { into: "a loop of row swaps", values: { permutation } };
  }
  if (routine !== "threefry") return undefined;
  const [x0, x1] = inline.threefry(b, operands);
  return { into: "integer operations", values: { x0, x1 } };
}

/** The result that the old call had in this role, from those that the new call has. */
function derive(b: Builder, role: Role, shape: readonly number[], has: Values): Value | undefined {
  const direct = has[role];
  if (direct && role !== "scratch") return inline.crop(b, direct, shape);
  const { v, vt, w, wr, wi, pivots } = has;
  const fromZero = (of: Value) => b.op("subtract", [of, inline.fullLike(b, of, 1)], of.type);
  switch (role) {
    case "vt":
      return v && inline.crop(b, inline.adjoint(b, v), shape);
    case "v":
      return vt && inline.adjoint(b, vt);
    case "w": {
      if (!wr || !wi) return undefined;
      const dtype = roleDType("eig", "w", inline.typeOf(wr).dtype);
      return b.op("complex", [wr, wi], tensorType(dtype, shape));
    }
    case "wr":
      return w && inline.part(b, "real", w);
    case "wi":
      return w && inline.part(b, "imag", w);
    case "vr":
      return has.vr_packed && w && inline.unpackEigenvectors(b, has.vr_packed, w);
    case "vr_packed":
      return has.vr && wi && inline.packEigenvectors(b, has.vr, wi);
    case "pivots_from_zero":
      return pivots && fromZero(pivots);
    case "permutation":
      return pivots && inline.pivotsToPermutation(b, fromZero(pivots), shape[shape.length - 1]);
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
    const size = inline.typeOf(op.operands[0]).shape.slice(-2);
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
    return tuple ? [b.op("tuple", results, tuple)] : results;
  });
  throwOnErrors([...notes.values()]);
  return { module: rewritten, notes: [...notes.values()] };
}
