// Which ops WebAssembly has for vectors.
import { OPCODES } from "../binary/opcodes.ts";
import type { Expr, ExprOp, Loop } from "../expr/expr.ts";
import { shapeOf } from "./scope.ts";

/** From 32-bit lanes to 64. Each takes the low half of its operand. */
export const WIDENING: Readonly<Record<string, string | undefined>> = {
  "f64 promote_f32": "f64x2.promote_low_f32x4",
  "f64 convert_i32_s": "f64x2.convert_low_i32x4_s",
  "f64 convert_i32_u": "f64x2.convert_low_i32x4_u",
  "i64 extend_i32_s": "i64x2.extend_low_i32x4_s",
  "i64 extend_i32_u": "i64x2.extend_low_i32x4_u",
};

/** From 64-bit lanes to 32. Each fills the low half of its result. */
export const NARROWING: Readonly<Record<string, string | undefined>> = {
  "f32 demote_f64": "f32x4.demote_f64x2_zero",
  "i32 trunc_sat_f64_s": "i32x4.trunc_sat_f64x2_s_zero",
  "i32 trunc_sat_f64_u": "i32x4.trunc_sat_f64x2_u_zero",
};

/** Ops that `vectors.ts` writes out by itself. */
const COMPOSED = new Set<ExprOp>([
  ...(["index", "affine", "state", "fold", "folded", "select", "rarely", "shared"] as const),
  ...(["fma", "rotl", "wrap_i64", "reinterpret", "lt_u", "le_u"] as const),
]);

/** The instruction's name after the dot. A conversion's names its operand's type. */
export function mnemonic({ op, args }: Expr): string {
  return args.length > 1
    ? op
    : op.replace(/^(convert|trunc_sat|reinterpret)/, `$1_${args[0]?.type}`);
}

export const isShift = (op: ExprOp): boolean => op === "shl" || op === "shr_s" || op === "shr_u";

/** The one instruction that does an op lane by lane, if there is one. */
export function vectorInstruction(expr: Expr): string | undefined {
  const { op, type, args } = expr;
  if (op === "and" || op === "or" || op === "xor") return `v128.${op}`;
  const shape = shapeOf(type === "bool" ? args[0].type : type);
  const name = `${shape}.${mnemonic(expr).replace(/_([if])32_/, "_$132x4_")}`;
  return OPCODES.has(name) ? name : undefined;
}

/** Otherwise it is computed a lane at a time. */
export function hasVectorForm(expr: Expr, loop: Loop): boolean {
  const { op, type, args } = expr;
  if (isShift(op)) return !args[1].variesWith(loop);
  if (op === "quotient") return Number.isInteger(Math.log2(expr.data as number));
  const key = `${type} ${mnemonic(expr)}`;
  return COMPOSED.has(op) || !!(WIDENING[key] ?? NARROWING[key] ?? vectorInstruction(expr));
}
