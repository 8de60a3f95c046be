// Exports write a piecewise polynomial as one polynomial whose every coefficient is a select.
// Moving the selects outward gives a polynomial per piece, and unneeded pieces can be skipped.
import type { Expr, ExprOp } from "./expr.ts";

/** How far into nested selects to look. */
const DEPTH = 2;

/** Selects among constants, and what has been made of them here. */
const piecewise = new WeakSet<Expr>();

function isTable(expr: Expr, depth = DEPTH): boolean {
  const isEntry = (arm: Expr): boolean => arm.value !== undefined || isTable(arm, depth - 1);
  return depth > 0 && expr.op === "select" && expr.args.slice(1).every(isEntry);
}

function mentions({ op, args }: Expr, test: Expr, depth = DEPTH): boolean {
  if (depth === 0 || op !== "select") return false;
  return args[0] === test || args.slice(1).some((arm) => mentions(arm, test, depth - 1));
}

/** `x < a` implies `x < b` for any greater b. */
function implies(first: Expr, second: Expr): boolean {
  if (first === second) return true;
  const alike = first.op === "lt" && second.op === "lt" && first.args[0] === second.args[0];
  return alike && Number(first.args[1].value) <= Number(second.args[1].value);
}

/** What `expr` is wherever `test` has the given answer. */
function given(expr: Expr, test: Expr, holds: boolean, depth = DEPTH): Expr {
  if (depth === 0 || expr.op !== "select") return expr;
  const [own, onTrue, onFalse] = expr.args;
  const within = (arm: Expr): Expr => given(arm, test, holds, depth - 1);
  if (holds ? implies(test, own) : implies(own, test)) return within(holds ? onTrue : onFalse);
  return own.select(within(onTrue), within(onFalse));
}

/** An op on two selects that share a test, as one select. Each element has the same value. */
export function byPieces(op: ExprOp, args: readonly Expr[]): Expr | undefined {
  if (op !== "add" && op !== "mul" && op !== "select") return undefined;
  const [a, b] = args.slice(-2);
  if (a.op !== "select" || b.op !== "select" || a.type[0] !== "f") return undefined;
  const made = [a, b].filter((arg) => piecewise.has(arg));
  if (made.length === 0 && (op === "select" || isTable(a) === isTable(b))) return undefined;
  const lead = made[0] ?? (isTable(a) ? b : a);
  const [test] = lead.args;
  if (!mentions(lead === a ? b : a, test)) return undefined;
  const arms = [true, false].map((holds) => {
    const [x, y] = [given(a, test, holds), given(b, test, holds)];
    if (op !== "select") return x.binary(op, y);
    if (holds ? implies(test, args[0]) : implies(args[0], test)) return holds ? x : y;
    return args[0].select(x, y);
  });
  const result = test.pool.intern("select", a.type, [test, ...arms]);
  piecewise.add(result);
  return result;
}
