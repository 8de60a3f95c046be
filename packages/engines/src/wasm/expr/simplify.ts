import { below, linear } from "./affine.ts";
import type { Expr, ExprOp, ExprType, Pool } from "./expr.ts";
import { byPieces } from "./piecewise.ts";

type Constant = number | bigint;
type Table<T> = Partial<Record<ExprOp, T>>;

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

function evaluate(op: ExprOp, args: readonly Expr[]): Constant | boolean | undefined {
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

const INDEX_LIMIT = 2 ** 31;

/** The i32 with known bounds that an integer is, or was widened from. */
function asIndex(expr: Expr): Expr | undefined {
  if (expr.type === "i32") return expr.max - expr.min < Infinity ? expr : undefined;
  if (expr.type !== "i64") return undefined;
  if (expr.value !== undefined) {
    return Math.abs(Number(expr.value)) < INDEX_LIMIT
      ? expr.pool.index(Number(expr.value))
      : undefined;
  }
  const [narrow] = expr.args;
  const widened = expr.op === "extend_i32_s" || (expr.op === "extend_i32_u" && narrow.min >= 0);
  return widened ? asIndex(narrow) : undefined;
}

/** Keeps arithmetic on iotas in index form: 32 bits wide, with bounds and strides that show. */
function onIndices(
  pool: Pool,
  op: ExprOp,
  type: ExprType,
  args: readonly Expr[],
): Expr | undefined {
  const a = asIndex(args[0]);
  if (!a) return undefined;
  if (op === "convert_u" ? a.min >= 0 : op === "convert_s" && a !== args[0])
    return a.unary("convert_s", type);
  const b = args[1] && asIndex(args[1]);
  if (!b) return undefined;
  if (type === "bool") {
    if (op === "lt_s" && b.value !== undefined) return below(a, b.min);
    return args[0].type === "i64" && !op.endsWith("_u") ? pool.apply(op, type, [a, b]) : undefined;
  }
  let result: Expr | undefined;
  if (op === "add" || op === "sub") {
    result = linear(pool, [
      [a, 1],
      [b, op === "add" ? 1 : -1],
    ]);
  } else if (op === "mul" && (a.value ?? b.value) !== undefined) {
    result = linear(pool, [a.value === undefined ? [a, b.min] : [b, a.min]]);
  } else if (op === "shr_u" && a.min >= 0 && b.value === 32 && type === "i64") {
    result = pool.index(0);
  } else if (op.startsWith("rem_") && a.min >= 0 && b.value !== undefined && b.min > 0) {
    const masks = (b.min & (b.min - 1)) === 0;
    const remainder = pool.intern(masks ? "and" : "rem_u", "i32", [a, pool.index(b.min - +masks)]);
    result = remainder.narrow(0, b.min - 1);
  }
  const scale = Math.max(-a.min, a.max, 1) * Math.max(-b.min, b.max, 1);
  if (!result || result.min < -INDEX_LIMIT || result.max >= INDEX_LIMIT) return undefined;
  // A constant result has wrapped already.
  if (result.value !== undefined && scale >= INDEX_LIMIT / 2) return undefined;
  return type === "i64" ? result.unary("extend_i32_s", type) : result;
}

/** StableHLO has no rotation, so hashes and random generators write one as two shifts. */
function asRotation(left: Expr, right: Expr): Expr | undefined {
  if (left.op !== "shl" || right.op !== "shr_u" || left.type !== "i32") return undefined;
  const [[x, count], [y, rest]] = [left.args, right.args];
  return x === y && Number(count.value) + Number(rest.value) === 32
    ? x.binary("rotl", count)
    : undefined;
}

const COMMUTATIVE = new Set<ExprOp>(["add", "mul", "and", "or", "xor"]);

/** A simpler expression with the very same value, if one is known. */
export function simplify(
  pool: Pool,
  op: ExprOp,
  type: ExprType,
  args: readonly Expr[],
): Expr | undefined {
  if (op === "fma") {
    const [a, b, c] = args;
    return is(a, 1) || is(b, 1) || is(c, -0) ? a.mul(b).add(c) : undefined;
  }
  if (op === "select" || op === "rarely") {
    if (args[0].value !== undefined) return args[args[0].value ? 1 : 2];
    return args[1] === args[2] ? args[1] : byPieces(op, args);
  }
  const pieces = byPieces(op, args);
  if (pieces) return pieces;
  if (args.every((arg) => arg.value !== undefined)) {
    const value = evaluate(op, args);
    // JavaScript does not keep the sign of a NaN.
    if (value !== undefined && !Number.isNaN(value)) {
      return pool.constant(type, typeof value === "boolean" ? Number(value) : value);
    }
  }
  const index = onIndices(pool, op, type, args);
  if (index) return index;
  let [a, b] = args;
  if (!b) {
    if (op === "neg" && a.op === op) return a.args[0];
    if (op === "reinterpret" && a.op === op) return a.args[0];
    return op === "wrap_i64" && a.op.startsWith("extend_i32") ? a.args[0] : undefined;
  }
  const rotation = op === "or" ? (asRotation(a, b) ?? asRotation(b, a)) : undefined;
  if (rotation) return rotation;
  if (a.value !== undefined && COMMUTATIVE.has(op)) [a, b] = [b, a];
  if (b.value === undefined) return undefined;
  if (op === "mul" && is(b, 1)) return a;
  if (type[0] === "f") {
    const exponent = Math.round(Math.log2(Math.abs(Number(b.value))));
    const exactInverse = Math.abs(exponent) < 100 && Math.abs(Number(b.value)) === 2 ** exponent;
    if (op === "div" && exactInverse) return a.mul(1 / Number(b.value));
    return op === "add" && (is(b, -0) || (is(b, 0) && neverNegativeZero(a))) ? a : undefined;
  }
  if (type !== a.type) return undefined;
  const ones = is(b, type === "bool" ? 1 : -1);
  if (op === "and") return ones ? a : is(b, 0) ? b : undefined;
  if (op === "or" && ones) return b;
  return is(b, 0) && /^(add|sub|or|xor|sh)/.test(op) ? a : undefined;
}
