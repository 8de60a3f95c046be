import type { Code } from "../binary/code.ts";
import { linear, termsOf } from "../expr/affine.ts";
import type { Expr, ExprOp } from "../expr/expr.ts";
import { hostIndex } from "../expr/host.ts";
import { loadScalar } from "./access.ts";
import { mnemonic } from "./instructions.ts";
import { emitFolds } from "./loops.ts";
import { scalarType, type Scope, shapeOf, widthOf } from "./scope.ts";
import { branching } from "./select.ts";
import { sharedFunction } from "./shared.ts";
import { multiplyAdd, splatOf } from "./vectors.ts";

/** Ops that pick one operand: the test by which the second wins. */
const CHOICES: Partial<Record<ExprOp, string>> = {
  min_s: "lt_s",
  min_u: "lt_u",
  max_s: "gt_s",
  max_u: "gt_u",
  pmin: "lt",
  pmax: "gt",
};

/** Leaves the value on the stack. Of an index that steps along the lanes, it is the first lane's. */
export function push(scope: Scope, expr: Expr): Code {
  return expr.value === undefined
    ? scope.code.get(scalar(scope, expr))
    : scope.code.constant(scalarType(expr.type), expr.value);
}

/** The local that holds the value. */
export function scalar(from: Scope, expr: Expr): number {
  const scope = from.home(expr);
  if (expr.op === "folded") return emitFolds(scope, expr)[0];
  const known = scope.known(expr, "scalar");
  if (known) return known[0];
  const branched = branching(scope, expr);
  if (branched) return scope.remember(expr, "scalar", branched)[0];
  if (expr.value !== undefined) push(scope, expr);
  else if (expr.op === "fma" && scope.target.module.relaxed) fusedInLane(scope, expr);
  else if (expr.op === "load") loadScalar(scope, expr);
  else if (expr.op === "pointer") scope.code.i32(0).memory("i32.load", expr.data as number);
  else if (expr.op === "affine") affine(scope, expr);
  else {
    // Operands come first, so that none is computed under a condition or deepens the stack.
    for (const arg of expr.args) if (arg.value === undefined) scalar(scope, arg);
    operate(scope, expr, (arg) => push(scope, arg));
  }
  return scope.remember(expr, "scalar", [scope.keep(scalarType(expr.type))])[0];
}

/**
 * Only vectors have a fused multiply-add. A scalar borrows it, since a function must give the same
 * value wherever it is computed.
 */
function fusedInLane(scope: Scope, expr: Expr): void {
  const width = widthOf(expr.type);
  const local = multiplyAdd(scope, expr, (arg) => [splatOf(scope, arg, width)])[0];
  scope.remember(expr, width, [local]);
  scope.code.get(local).with(`${shapeOf(expr.type)}.extract_lane`, 0);
}

/** The terms that belong to outer loops are summed there. */
function affine(scope: Scope, expr: Expr): void {
  const { terms, offset } = termsOf(expr);
  const outer = terms.filter(([term]) => term.loop !== expr.loop);
  push(scope, linear(expr.pool, outer, offset));
  for (const [term, factor] of terms) {
    if (term.loop !== expr.loop) continue;
    push(scope, term);
    if (factor !== 1) scope.code.i32(factor).op("i32.mul");
    scope.code.op("i32.add");
  }
}

/** Applies the op of `expr` to scalars that `operand` puts on the stack. */
export function operate(scope: Scope, expr: Expr, operand: (arg: Expr) => void): void {
  const { code } = scope;
  const { op, type, args, data } = expr;
  const [a, b, c] = args;
  const choice = CHOICES[op];
  if (choice) {
    [b, a, b, a].forEach(operand);
    code.op(`${type}.${choice}`).op("select");
  } else if (op === "select") {
    // V8 branches on a float's select, and data would make that branch hard to predict.
    const bits = type[0] === "f" && (b.op === "load" || c.op === "load") && `i${type.slice(1)}`;
    for (const arm of [b, c]) {
      operand(arm);
      if (bits) code.op(`${bits}.reinterpret_${type}`);
    }
    operand(a);
    code.op("select");
    if (bits) code.op(`${type}.reinterpret_${bits}`);
  } else if (op === "fma") {
    [a, b].forEach(operand);
    code.op(`${type}.mul`);
    operand(c);
    code.op(`${type}.add`);
  } else {
    args.forEach(operand);
    if (op === "call") code.with("call", hostIndex(data as string));
    else if (op === "shared") code.with("call", sharedFunction(scope.target, expr, false));
    else if (op === "quotient") code.i32(data as number).op("i32.div_u");
    else code.op(`${scalarType(type === "bool" ? a.type : type)}.${mnemonic(expr)}`);
  }
}
