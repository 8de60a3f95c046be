import type { Expr, ExprType, Pool } from "./expr.ts";

type Constant = number | bigint;
type Table<T> = Readonly<Record<string, T | undefined>>;

const INTEGER: Table<(a: bigint, b: bigint, bits: number) => bigint | boolean | undefined> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div_s: (a, b) => (b === 0n ? undefined : a / b),
  rem_s: (a, b) => (b === 0n ? undefined : a % b),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b, bits) => a << (b & BigInt(bits - 1)),
  shr_s: (a, b, bits) => a >> (b & BigInt(bits - 1)),
  shr_u: (a, b, bits) => BigInt.asUintN(bits, a) >> (b & BigInt(bits - 1)),
  min_s: (a, b) => (a < b ? a : b),
  max_s: (a, b) => (a > b ? a : b),
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt_s: (a, b) => a < b,
  le_s: (a, b) => a <= b,
  lt_u: (a, b, bits) => BigInt.asUintN(bits, a) < BigInt.asUintN(bits, b),
  le_u: (a, b, bits) => BigInt.asUintN(bits, a) <= BigInt.asUintN(bits, b),
  wrap_i64: (a) => a,
  extend_i32_s: (a) => a,
  extend_i32_u: (a) => BigInt.asUintN(32, a),
};

// An f32 result is rounded again by `Pool.constant`, which is exact for these ops.
const FLOAT: Table<(a: number, b: number) => number | boolean> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  neg: (a) => -a,
  abs: Math.abs,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  promote_f32: (a) => a,
  demote_f64: (a) => a,
};

function evaluate(op: string, args: readonly Expr[]): Constant | boolean | undefined {
  const { type } = args[0];
  const [a, b = 0] = args.map((arg) => arg.value!);
  if (type[0] === "f") return FLOAT[op]?.(Number(a), Number(b));
  if (op.startsWith("convert_") && a >= 0 && a < 2 ** 53) return Number(a);
  return INTEGER[op]?.(BigInt(a), BigInt(b), type === "i64" ? 64 : 32);
}

function is(expr: Expr, value: number): boolean {
  return expr.value !== undefined && Object.is(Number(expr.value), value);
}

/** A square, or a sum that ends in one, is never -0. */
function neverNegativeZero({ op, args }: Expr): boolean {
  return op === "add" ? neverNegativeZero(args[1]) : op === "mul" && args[0] === args[1];
}

const COMMUTATIVE = new Set(["add", "mul", "and", "or", "xor"]);

/** A simpler expression with the very same value, if one is known. */
export function simplify(
  pool: Pool,
  op: string,
  type: ExprType,
  args: readonly Expr[],
): Expr | undefined {
  if (op === "select") {
    if (args[0].value !== undefined) return args[args[0].value ? 1 : 2];
    return args[1] === args[2] ? args[1] : undefined;
  }
  if (args.every((arg) => arg.value !== undefined)) {
    const value = evaluate(op, args);
    // JavaScript does not keep the sign of a NaN.
    if (value !== undefined && !Number.isNaN(value)) {
      return pool.constant(type, typeof value === "boolean" ? Number(value) : value);
    }
  }
  let [a, b] = args;
  if (!b) {
    if (op.startsWith("reinterpret") && a.op.startsWith("reinterpret")) return a.args[0];
    return op === "wrap_i64" && a.op.startsWith("extend_i32") ? a.args[0] : undefined;
  }
  if (a.value !== undefined && COMMUTATIVE.has(op)) [a, b] = [b, a];
  if (b.value === undefined) return undefined;
  if (op === "mul" && is(b, 1)) return a;
  if (type[0] === "f") {
    return op === "add" && (is(b, -0) || (is(b, 0) && neverNegativeZero(a))) ? a : undefined;
  }
  const ones = is(b, type === "bool" ? 1 : -1);
  if (op === "and") return ones ? a : is(b, 0) ? b : undefined;
  if (op === "or" && ones) return b;
  return is(b, 0) && /^(add|sub|or|xor|sh)/.test(op) ? a : undefined;
}
