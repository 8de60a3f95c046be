// Expressions for all the lanes of a loop at once.
import type { Code } from "../binary/code.ts";
import { linear, strideOf, termsOf } from "../expr/affine.ts";
import type { Expr, ExprType } from "../expr/expr.ts";
import { range } from "../graph/node.ts";
import { loadSplat, loadVectors } from "./access.ts";
import {
  hasVectorForm,
  isShift,
  mnemonic,
  NARROWING,
  vectorInstruction,
  WIDENING,
} from "./instructions.ts";
import { emitFolds } from "./loops.ts";
import { operate, push, scalar } from "./scalars.ts";
import { scalarType, type Scope, shapeOf, type Width, widthOf } from "./scope.ts";
import { branching, laneSelect } from "./select.ts";
import { sharedFunction } from "./shared.ts";

type Vectors = readonly number[];

/** The locals that hold the value for every lane. Only a boolean has a choice of `width`. */
export function vectors(from: Scope, expr: Expr, width = widthOf(expr.type)): Vectors {
  const scope = from.home(expr);
  if (!from.varies(expr)) return range(from.vectorCount(width)).fill(splatOf(from, expr, width));
  return scope.known(expr, width) ?? scope.remember(expr, width, compute(scope, expr, width));
}

/** The local that holds in every lane a value that is the same for all. */
export function splatOf(from: Scope, expr: Expr, width: Width): number {
  const scope = from.home(expr);
  // This leaves a fused one known in a vector.
  if (expr.op === "fma") scalar(scope, expr);
  if (
    from.inBusyBranch &&
    from.loop &&
    expr.value &&
    expr.type !== "bool" &&
    !scope.known(expr, width)
  ) {
    // V8 would move a constant into the branch, and build it there on every trip.
    scope.code.with("global.get", scope.target.module.vectorGlobal(expr.type, expr.value));
    scope.remember(expr, width, [scope.keep("v128")]);
  }
  return (scope.known(expr, width) ?? scope.remember(expr, width, [splat(scope, expr, width)]))[0];
}

/** `localsOf` gives an operand's vectors. */
export function multiplyAdd(scope: Scope, expr: Expr, localsOf: (arg: Expr) => Vectors): Vectors {
  const { code } = scope;
  const shape = shapeOf(expr.type);
  const negated = expr.args[0].op === "neg";
  const [a, b, c] = expr.args.with(0, (negated ? expr.args[0] : expr).args[0]).map(localsOf);
  return c.map((term, i) => {
    if (scope.target.module.relaxed) {
      code.get(a[i]).get(b[i]).get(term);
      code.op(`${shape}.relaxed_${negated ? "nmadd" : "madd"}`);
    } else {
      code.get(term).get(a[i]).get(b[i]).op(`${shape}.mul`);
      code.op(`${shape}.${negated ? "sub" : "add"}`);
    }
    return scope.keep("v128");
  });
}

/**
 * V8 finishes one value's chain of instructions before it starts the next, and then each waits on
 * itself. A shuffle that picks only its first operand costs nothing, and makes them take turns.
 */
export function entwined(scope: Scope, locals: Vectors): Vectors {
  if (locals.length === 1 || !scope.survey.hasLongChain(scope.loop)) return locals;
  scope.code.get(locals[0]);
  for (const local of locals.slice(1)) scope.code.get(local).shuffle(0, 1, 2, 3);
  return locals.with(0, scope.keep("v128"));
}

/** Leaves one lane's value on the stack. */
export function pushLane(scope: Scope, expr: Expr, lane: number): void {
  if (!scope.varies(expr)) return void push(scope, expr);
  const stride = expr.type === "i32" ? strideOf(expr, scope.lanes!.loop) : undefined;
  if (stride === undefined) extractLane(scope.code, expr.type, vectors(scope, expr), lane);
  else
    push(scope, expr)
      .i32(stride * lane)
      .op("i32.add");
}

export function extractLane(code: Code, type: ExprType, locals: Vectors, lane: number): void {
  const per = 128 / widthOf(type);
  code.get(locals[Math.floor(lane / per)]).with(`${shapeOf(type)}.extract_lane`, lane % per);
  if (type === "bool") code.i32(1).op("i32.and");
}

/** One new local per vector, from what `write` leaves on the stack. */
export function eachVector(scope: Scope, width: Width, write: (i: number) => void): Vectors {
  return range(scope.vectorCount(width)).map((i) => {
    write(i);
    return scope.keep("v128");
  });
}

/** Builds vectors from the scalars that `write` leaves on the stack. */
export function fromLanes(scope: Scope, type: ExprType, write: (lane: number) => void): Vectors {
  const per = 128 / widthOf(type);
  return eachVector(scope, widthOf(type), (i) => {
    for (let lane = 0; lane < Math.min(per, scope.lanes!.count - i * per); lane++) {
      write(i * per + lane);
      if (lane === 0) scope.code.op(`${shapeOf(type)}.splat`);
      else scope.code.with(`${shapeOf(type)}.replace_lane`, lane);
    }
  });
}

function splat(scope: Scope, expr: Expr, width: Width): number {
  const { code } = scope;
  const { type, value } = expr;
  if (value !== undefined) {
    code.vector(scalarType(type), [type === "bool" ? -Number(value) : value]);
  } else if (type === "bool") {
    code.i32(0).get(scalar(scope, expr)).op("i32.sub").op("i32x4.splat");
  } else if (expr.op !== "load" || scope.known(expr, "scalar") || !loadSplat(scope, expr)) {
    push(scope, expr).op(`${shapeOf(type, width)}.splat`);
  }
  return scope.keep("v128");
}

function widened(scope: Scope, source: Vectors, instruction: string): Vectors {
  return eachVector(scope, 64, (i) => {
    scope.code.get(source[i >> 1]);
    if (i % 2) scope.code.get(source[i >> 1]).shuffle(2, 3, 2, 3);
    scope.code.op(instruction);
  });
}

/** Without an instruction, it takes the low half of each lane. */
function narrowed(scope: Scope, source: Vectors, instruction?: string): Vectors {
  return eachVector(scope, 32, (i) => {
    for (const local of [source[2 * i], source[2 * i + 1] ?? source[2 * i]]) {
      scope.code.get(local);
      if (instruction) scope.code.op(instruction);
    }
    scope.code.shuffle(...(instruction ? [0, 1, 4, 5] : [0, 2, 4, 6]));
  });
}

/** The width in which a boolean comes about, if it has one. */
function maskWidth({ op, args }: Expr): Width | undefined {
  if (op === "and" || op === "or" || op === "xor" || op === "select") return undefined;
  return args.length === 2 ? widthOf(args[0].type) : 32;
}

function compute(scope: Scope, expr: Expr, width: Width): Vectors {
  const { code } = scope;
  const { op, type, args } = expr;
  const { loop } = scope.lanes!;
  if (type === "bool" && (maskWidth(expr) ?? width) !== width) {
    if (width === 32) return narrowed(scope, vectors(scope, expr, 64));
    const mask = vectors(scope, expr, 32);
    return eachVector(scope, 64, (i) =>
      code.get(mask[i >> 1]).op(`i64x2.extend_${i % 2 ? "high" : "low"}_i32x4_s`),
    );
  }
  if (op === "load") return loadVectors(scope, expr);
  if (op === "folded") return emitFolds(scope, expr);
  if (op === "index" || op === "affine") return affine(scope, expr);
  if (op === "fma") return multiplyAdd(scope, expr, (arg) => vectors(scope, arg));
  if (op === "rotl") return rotated(scope, expr);
  const branched = branching(scope, expr);
  if (branched) return branched;
  if (!hasVectorForm(expr, loop)) return laneByLane(scope, expr);

  if (isShift(op) || op === "quotient") {
    const source = vectors(scope, args[0]);
    return eachVector(scope, width, (i) => {
      code.get(source[i]);
      if (op === "quotient") code.i32(Math.log2(expr.data as number));
      else push(scope, args[1]);
      if (type === "i64") code.op("i32.wrap_i64");
      code.op(`${shapeOf(type)}.${op === "quotient" ? "shr_u" : op}`);
    });
  }
  const operands = args.map((arg) => vectors(scope, arg, arg.type === "bool" ? width : undefined));
  const key = `${type} ${mnemonic(expr)}`;
  if (op === "reinterpret") return operands[0];
  if (op === "shared") {
    return eachVector(scope, width, (i) => {
      for (const operand of operands) code.get(operand[i]);
      code.with("call", sharedFunction(scope.target, expr, true));
    });
  }
  if (WIDENING[key]) return widened(scope, operands[0], WIDENING[key]);
  if (NARROWING[key] || op === "wrap_i64") return narrowed(scope, operands[0], NARROWING[key]);
  const instruction = op === "select" ? laneSelect(scope) : vectorInstruction(expr);
  if (op === "select") operands.push(operands.shift()!);
  // Only unsigned comparisons of i64 are left. With the top bits flipped they are signed ones.
  const top = instruction ? undefined : vectors(scope, args[0].like(1n << 63n))[0];
  return eachVector(scope, width, (i) => {
    for (const operand of operands) {
      code.get(operand[i]);
      if (top !== undefined) code.get(top).op("v128.xor");
    }
    code.op(instruction ?? `i64x2.${op.replace("_u", "_s")}`);
  });
}

function laneByLane(scope: Scope, expr: Expr): Vectors {
  for (const arg of expr.args) vectors(scope, arg);
  return fromLanes(scope, expr.type, (lane) =>
    operate(scope, expr, (arg) => pushLane(scope, arg, lane)),
  );
}

function rotated(scope: Scope, { args: [x, count] }: Expr): Vectors {
  const { code } = scope;
  const [source, bits] = [vectors(scope, x), Number(count.value)];
  return eachVector(scope, 32, (i) => {
    if (bits % 8 === 0) {
      const bytes = range(16).map((k) => (k & 12) + ((k - bits / 8) & 3));
      return code.get(source[i]).get(source[i]).op("i8x16.shuffle").raw(bytes);
    }
    code.get(source[i]).i32(bits).op("i32x4.shl").get(source[i]);
    return code
      .i32(32 - bits)
      .op("i32x4.shr_u")
      .op("v128.or");
  });
}

function affine(scope: Scope, expr: Expr): Vectors {
  const { code } = scope;
  const { pool } = expr;
  const { loop } = scope.lanes!;
  const { terms, offset } = termsOf(expr);
  const irregular = terms.filter(([term]) => term !== loop.index && scope.varies(term));
  const regular = linear(
    pool,
    terms.filter((term) => !irregular.includes(term)),
    offset,
  );
  if (regular === expr) {
    const stride = strideOf(expr, loop)!;
    push(scope, expr).op("i32x4.splat");
    const first = scope.keep("v128");
    const root = scope.home(pool.index(0));
    return eachVector(scope, 32, (i) => {
      root.code.vector(
        "i32",
        range(4, 4 * i).map((lane) => lane * stride),
      );
      code.get(root.keep("v128")).get(first).op("i32x4.add");
    });
  }
  const base = vectors(scope, regular);
  const parts = irregular.map(([term]) => vectors(scope, term));
  return eachVector(scope, 32, (i) => {
    code.get(base[i]);
    irregular.forEach(([, factor], k) => {
      const shift = Math.log2(factor);
      code.get(parts[k][i]);
      if (Number.isInteger(shift)) code.i32(shift).op("i32x4.shl");
      else code.get(vectors(scope, pool.index(factor))[0]).op("i32x4.mul");
      code.op("i32x4.add");
    });
  });
}
