import { type DType, isComplex } from "@refinery/tensor";
import { asInt, asString, type Attribute } from "../core/attributes.ts";
import { fail } from "../core/diagnostic.ts";
import { readFields } from "../core/fields.ts";
import { customCallTarget, type Op } from "../core/module.ts";
import { type Extent, leaves, type TensorType, type Type } from "../core/types.ts";
import { backendConfig, CALL } from "./attributes.ts";
import {
  DEFAULT_OPTIONS,
  leadingOperand,
  OPERANDS,
  type Role,
  roleDType,
  roleLayout,
  roleShape,
  type RoutineOptions,
  type SizeAlgebra,
  SQUARE,
} from "./routines.ts";
import { type Target, TARGETS } from "./targets.ts";

/** A custom call to a numerical library, read and checked. */
export interface LibraryCall {
  readonly target: Target;
  readonly options: RoutineOptions;
  /** Of the first operand. */
  readonly dtype: DType;
  /** Shape operands, which come last, have no role. */
  readonly operands: readonly Role[];
  /** With a tuple flattened. */
  readonly results: readonly Role[];
}

const EXTENTS: SizeAlgebra<Extent> = {
  min: (left, right) => (left === null || right === null ? null : Math.min(left, right)),
  predecessor: (size) => (size === null ? null : Math.max(size - 1, 0)),
};

export function rejectCall(op: Op, problem: string): never {
  const advice = "Undo any edit to this line, or export the model again.";
  return fail("custom-call-signature", `@${customCallTarget(op)} ${problem}. ${advice}`, op.span);
}

function describeTensor(dtype: DType, shape: readonly (Extent | undefined)[]): string {
  return `${dtype}[${shape.map((size) => size ?? "?").join(", ")}]`;
}

/** Unknown sizes agree with anything. */
export function shapesAgree(left: readonly Extent[], right: readonly (Extent | undefined)[]) {
  const agrees = (size: Extent, axis: number) => size === null || (right[axis] ?? size) === size;
  return left.length === right.length && left.every(agrees);
}

export function plainTensors(op: Op, types: readonly Type[]): TensorType[] {
  return types.map((type) =>
    type.kind === "tensor" && !type.quantization
      ? type
      : rejectCall(op, "takes and returns only ranked, unquantized tensors"),
  );
}

/** The types of the operands that hold data and not a result's shape. */
export function dataOperandTypes(op: Op): Type[] {
  const { shapeOperands = [] } = readFields(CALL, op);
  return op.operands.filter((_, i) => !shapeOperands.includes(i)).map((value) => value.type);
}

function describeValue(attribute: Attribute | undefined): string {
  if (attribute?.kind === "int" && attribute.type.kind === "scalar") {
    return `${attribute.value} : ${attribute.type.dtype}`;
  }
  if (attribute?.kind === "string") return JSON.stringify(attribute.value);
  return attribute?.kind === "bool" ? String(attribute.value) : (attribute?.kind ?? "none");
}

function readOptions(op: Op, target: Target): RoutineOptions {
  if (target.name === "Eigh") {
    const lower = /^([01]),[01],/.exec(asString(readFields(CALL, op).config) ?? "")?.[1];
    if (!lower) rejectCall(op, 'needs a backend_config such as "1,1,100,1e-6"');
    return { ...DEFAULT_OPTIONS, lower: lower === "1" };
  }
  const config = backendConfig(op);
  const known = target.routine === "hessenberg" ? ["low", "high"] : Object.keys(target.fields);
  // Older exports repeat the result's size here.
  if (target.routine === "pivots_to_permutation") known.push("permutation_size");
  const unknown = Object.keys(config).find((key) => !known.includes(key));
  if (unknown !== undefined) rejectCall(op, `has no setting "${unknown}"`);
  let options = DEFAULT_OPTIONS;
  for (const [key, field] of Object.entries(target.fields)) {
    const given = describeValue(config[key]);
    const match = field.find(([value]) => describeValue(value) === given);
    if (!match) {
      const allowed = field.map(([value]) => describeValue(value)).join(" or ");
      rejectCall(op, `needs ${key} = ${allowed} in its backend config, but has ${given}`);
    }
    options = { ...options, ...match[1] };
  }
  return options;
}

/** Reads the roles and options of a call, checking its settings but not yet its types. */
export function readLibraryCall(op: Op): LibraryCall | undefined {
  const target = TARGETS.get(customCallTarget(op) ?? "");
  if (!target) return undefined;
  const options = readOptions(op, target);
  const types = dataOperandTypes(op);
  // Older exports pass BLAS's scale factor too.
  const scaled = target.routine === "triangular_solve" && types.length === 3;
  const operands: readonly Role[] = scaled ? ["a", "b", "alpha"] : OPERANDS[target.routine];
  if (types.length !== operands.length) {
    rejectCall(op, `takes ${operands.length} operands, but is given ${types.length}`);
  }
  const [first] = types;
  const dtype = first.kind === "tensor" || first.kind === "unranked" ? first.dtype : undefined;
  if (dtype === undefined || !target.dtypes.includes(dtype)) {
    rejectCall(op, `takes ${target.dtypes.join(" or ")}, but is given ${dtype ?? first.kind}`);
  }
  const results = target.results(options, isComplex(dtype));
  const declared = op.results.flatMap((value) => leaves(value.type)).length;
  if (declared !== results.length) {
    rejectCall(op, `has ${results.length} results, but ${declared} are declared`);
  }
  return { target, options, dtype, operands, results };
}

function checkLayouts(
  op: Op,
  call: LibraryCall,
  side: "operand" | "result",
  types: readonly TensorType[],
): void {
  const declared = readFields(CALL, op)[`${side}Layouts`];
  const roles = side === "operand" ? call.operands : call.results;
  types.forEach(({ shape }, i) => {
    const expected = roleLayout(roles[i], shape.length, call.options);
    const layout = declared ? declared.at(i) : shape.map((_, axis) => axis).reverse();
    // An axis of size 1 may stand anywhere without moving an element.
    const order = (axes: readonly number[]) => axes.filter((axis) => shape[axis] !== 1).join();
    if (layout?.length !== shape.length || order(layout) !== order(expected)) {
      rejectCall(op, `needs the layout [${expected.join(", ")}] for ${side} ${i}`);
    }
  });
}

function checkAliases(op: Op, { target }: LibraryCall): void {
  for (const {
    outputTupleIndices: [result = 0],
    operandIndex: operand,
  } of readFields(CALL, op).aliases) {
    if (target.aliases[result] !== operand) {
      rejectCall(op, `cannot write result ${result} over operand ${operand}`);
    }
  }
}

/** The conditions between sizes that are not equalities of shapes. */
function checkSizes(op: Op, call: LibraryCall, operands: TensorType[], results: TensorType[]) {
  const { routine, fields } = call.target;
  const [m, n] = operands[leadingOperand(routine).index].shape.slice(-2);
  const ordered = (...sizes: (Extent | undefined)[]) =>
    sizes
      .filter((size) => typeof size === "number")
      .every((size, i, all) => size >= (all[i + 1] ?? 0));
  const need = (holds: boolean, what: string) => holds || rejectCall(op, `needs ${what}`);
  if (SQUARE.has(routine)) need(shapesAgree([m], [n]), `a square matrix, not ${m} by ${n}`);
  if (routine === "householder_product") {
    need(ordered(m, n, operands[1].shape.at(-1)), "rows >= columns >= reflectors");
  } else if (routine === "householder_apply") {
    need(ordered(EXTENTS.min(m, n), operands[1].shape.at(-1)), "a column for each reflector");
  } else if (routine === "pivots_to_permutation") {
    need(ordered(results[0].shape.at(-1), operands[0].shape.at(-1)), "a row for each pivot");
  } else if (routine === "hessenberg") {
    const { low, high } = backendConfig(op);
    need(asInt(low) === 1 && asInt(high) === (n ?? asInt(high)), `low = 1 and high = ${n ?? "n"}`);
  } else if (fields.transposed && call.target.name.includes("gesvd")) {
    const { transposed } = call.options;
    need(transposed ? ordered(n, m) : ordered(m, n), `transposed = ${!transposed} at this shape`);
  }
}

/**
 * Checks all that the native kernels take on trust: a wrong shape or layout there is a wrong
 * answer or a write out of bounds. Sizes that are `?` pass.
 */
export function checkLibraryCall(op: Op, call: LibraryCall): void {
  const { target, dtype, options } = call;
  const { routine } = target;
  const operands = plainTensors(op, dataOperandTypes(op));
  const results = plainTensors(
    op,
    op.results.flatMap((value) => leaves(value.type)),
  );
  const { index, coreRank } = leadingOperand(routine);
  if (operands[index].shape.length < coreRank) {
    rejectCall(op, `needs at least ${coreRank} axes in operand ${index}`);
  }
  const shapes = operands.map((type) => type.shape);
  const checkType = (what: string, role: Role, type: TensorType) => {
    const wanted = roleDType(routine, role, dtype);
    const shapeWith = (full: boolean) =>
      roleShape(routine, role, { ...options, full }, shapes, EXTENTS);
    // LAPACK's mode N does not say which shape the vectors that it leaves unwritten have.
    const either = !options.vectors && target.platform === "cpu";
    const fits = (either ? [true, false] : [options.full]).some((full) =>
      shapesAgree(type.shape, shapeWith(full)),
    );
    if (type.dtype === wanted && fits) return;
    const expected = describeTensor(wanted, shapeWith(options.full));
    const actual = describeTensor(type.dtype, type.shape);
    rejectCall(op, `needs ${what} (${role}) to be ${expected}, but it is ${actual}`);
  };
  checkSizes(op, call, operands, results);
  operands.forEach((type, i) => checkType(`operand ${i}`, call.operands[i], type));
  results.forEach((type, i) => checkType(`result ${i}`, call.results[i], type));
  if (readFields(CALL, op).calledComputations.length) rejectCall(op, "calls no function");
  checkAliases(op, call);
  // XLA expands the TPU targets itself, before layouts mean anything.
  if (target.platform === "tpu") return;
  checkLayouts(op, call, "operand", operands);
  checkLayouts(op, call, "result", results);
}

/**
 * The result shapes of a library call from its operands' shapes, symbolic or not, with `undefined`
 * for a size that they do not determine. Gives undefined for any other op.
 */
export function libraryCallShapes<Size>(
  op: Op,
  operands: readonly (readonly Size[])[],
  algebra: SizeAlgebra<Size>,
): (Size | undefined)[][] | undefined {
  const call = readLibraryCall(op);
  if (!call) return undefined;
  checkLibraryCall(op, call);
  const { target, options } = call;
  return call.results.map((role) => roleShape(target.routine, role, options, operands, algebra));
}
