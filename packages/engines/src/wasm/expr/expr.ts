import type { NumberType } from "../binary/code.ts";
import { simplify } from "./simplify.ts";

export type ExprType = NumberType | "bool";
type Signedness = "s" | "u";
export type UnaryOp =
  | ("abs" | "neg" | "sqrt" | "ceil" | "floor" | "trunc" | "nearest" | "clz" | "popcnt")
  | ("promote_f32" | "demote_f64" | "wrap_i64" | "reinterpret" | `extend_i32_${Signedness}`)
  | `${"convert" | "trunc_sat"}_${Signedness}`;
export type BinaryOp =
  | ("add" | "sub" | "mul" | "div" | "min" | "max" | "pmin" | "pmax" | "and" | "or" | "xor" | "shl")
  | "rotl"
  | `${"div" | "rem" | "min" | "max" | "shr"}_${Signedness}`;
export type CompareOp = "eq" | "ne" | "lt" | "le" | `${"lt" | "le"}_${Signedness}`;
/** The first three kinds are named as in WebAssembly. `emit` spells out the others. */
export type ExprOp =
  | (UnaryOp | BinaryOp | CompareOp | "fma" | "select" | "rarely" | "call" | "shared")
  | (
      | "load"
      | "pointer"
      | "constant"
      | "index"
      | "affine"
      | "quotient"
      | "state"
      | "fold"
      | "folded"
    );
/** The `data` of a "shared" expression, whose arguments all have its own type. */
export interface Shared {
  readonly name: string;
  readonly define: (args: readonly Expr[]) => Expr;
}
export type Operand = Expr | number | bigint;

/**
 * A counted loop from 0 to `extent`. Loops form a tree: `parent` is the innermost loop that this
 * one must run inside, so two sums over the same range at the same place share one loop.
 */
export class Loop {
  readonly parent: Loop | undefined;
  readonly depth: number;
  readonly extent: number;
  /** How often its body runs in all. */
  readonly trips: number;
  /** Whether it belongs to a reduction, and not to the kernel's result. */
  readonly reduces: boolean;
  readonly index: Expr;
  /** Its trips depend on each other, so neither lanes nor threads may share them out. */
  ordered = false;
  /** How many trips to run at once, where the kernel's author knows best. */
  lanes: number | undefined = undefined;

  constructor(pool: Pool, parent: Loop | undefined, extent: number, reduces: boolean) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
    this.extent = extent;
    this.trips = (parent?.trips ?? 1) * extent;
    this.reduces = reduces;
    this.index = pool.within(this, "index", "i32", []);
    this.index.narrow(0, extent - 1);
  }
}

/** A pure scalar computation. Equal ones are the same object within a `Pool`. */
export class Expr {
  readonly pool: Pool;
  readonly id: number;
  readonly op: ExprOp;
  readonly type: ExprType;
  readonly args: readonly Expr[];
  /** What the op needs besides its arguments. */
  readonly data: unknown;
  /** Set for constants: a bigint for i64, else a number. */
  value: number | bigint | undefined = undefined;
  /** Bit d is set when it varies with the enclosing loop of depth d. */
  varies = 0;
  /** The innermost loop that it varies with, which is where it is computed. */
  loop: Loop | undefined = undefined;
  /** The longest chain of reductions beneath it. Reductions of one generation are independent. */
  generation = 0;
  /** Known bounds of an index. */
  min = -Infinity;
  max = Infinity;
  /** The last `visit` that reached it. */
  mark: object | undefined = undefined;

  constructor(pool: Pool, op: ExprOp, type: ExprType, args: readonly Expr[], data: unknown) {
    this.pool = pool;
    this.id = pool.size++;
    this.op = op;
    this.type = type;
    this.args = args;
    this.data = data;
    for (const arg of args) {
      this.varies |= arg.varies;
      if (arg.loop && arg.loop.depth > (this.loop?.depth ?? -1)) this.loop = arg.loop;
      if (arg.generation > this.generation) this.generation = arg.generation;
    }
  }

  variesWith(loop: Loop): boolean {
    if (!(this.varies & (1 << loop.depth))) return false;
    let own = this.loop!;
    while (own.depth > loop.depth) own = own.parent!;
    return own === loop;
  }

  /** Records bounds that hold wherever this expression occurs. */
  narrow(min: number, max: number): this {
    this.min = Math.max(this.min, min);
    this.max = Math.min(this.max, max);
    return this;
  }

  /** A number as a constant of this expression's type. */
  like(operand: Operand): Expr {
    return typeof operand === "object" ? operand : this.pool.constant(this.type, operand);
  }

  unary(op: UnaryOp, type: ExprType = this.type): Expr {
    return this.pool.apply(op, type, [this]);
  }

  binary(op: BinaryOp, other: Operand): Expr {
    return this.pool.apply(op, this.type, [this, this.like(other)]);
  }

  compare(op: CompareOp, other: Operand): Expr {
    return this.pool.apply(op, "bool", [this, this.like(other)]);
  }

  add(other: Operand): Expr {
    return this.binary("add", other);
  }

  sub(other: Operand): Expr {
    return this.binary("sub", other);
  }

  mul(other: Operand): Expr {
    return this.binary("mul", other);
  }

  div(other: Operand): Expr {
    return this.binary("div", other);
  }

  /** `this * factor + term`, rounded once where the host can and twice where it cannot. */
  fma(factor: Operand, term: Operand): Expr {
    return this.pool.apply("fma", this.type, [this, this.like(factor), this.like(term)]);
  }

  neg(): Expr {
    return this.unary("neg");
  }

  and(other: Operand): Expr {
    return this.binary("and", other);
  }

  or(other: Operand): Expr {
    return this.binary("or", other);
  }

  xor(other: Operand): Expr {
    return this.binary("xor", other);
  }

  not(): Expr {
    return this.xor(this.type === "bool" ? 1 : -1);
  }

  eq(other: Operand): Expr {
    return this.compare("eq", other);
  }

  /** Signed for integers. */
  lt(other: Operand): Expr {
    return this.compare(this.type[0] === "f" ? "lt" : "lt_s", other);
  }

  le(other: Operand): Expr {
    return this.compare(this.type[0] === "f" ? "le" : "le_s", other);
  }

  gt(other: Operand): Expr {
    return this.like(other).lt(this);
  }

  /** Of this boolean. One of the two must be an expression, to give the type. */
  select(onTrue: Operand, onFalse: Operand): Expr {
    const model = (typeof onTrue === "object" ? onTrue : onFalse) as Expr;
    return this.pool.apply("select", model.type, [this, model.like(onTrue), model.like(onFalse)]);
  }

  /** A select that is seldom true. `onTrue` is taken to cost nothing, and is skipped when it can be. */
  rarely(onTrue: Expr, onFalse: Expr): Expr {
    return this.pool.apply("rarely", onTrue.type, [this, onTrue, onFalse]);
  }

  /** The same bits as an integer, or as a float. */
  reinterpret(): Expr {
    const type = `${this.type[0] === "f" ? "i" : "f"}${this.type.slice(1)}` as NumberType;
    return this.unary("reinterpret", type);
  }
}

/** Makes and remembers the expressions of one kernel. */
export class Pool {
  size = 0;
  readonly #known = new Map<string, Expr>();
  readonly #loops = new Map<string, Loop>();

  /** `tag` tells apart expressions that differ only in `data`. */
  intern(op: ExprOp, type: ExprType, args: readonly Expr[], tag = "", data?: unknown): Expr {
    let key = `${op} ${type} ${tag}`;
    for (const arg of args) key += ` ${arg.id}`;
    let expr = this.#known.get(key);
    if (!expr) this.#known.set(key, (expr = new Expr(this, op, type, args, data)));
    return expr;
  }

  apply(op: ExprOp, type: ExprType, args: readonly Expr[]): Expr {
    return simplify(this, op, type, args) ?? this.intern(op, type, args);
  }

  constant(type: ExprType, given: number | bigint): Expr {
    let value: number | bigint;
    if (type === "i64") value = BigInt.asIntN(64, BigInt(given));
    else if (type === "f64") value = Number(given);
    else if (type === "f32") value = Math.fround(Number(given));
    else value = typeof given === "bigint" ? Number(BigInt.asIntN(32, given)) : given | 0;
    const expr = this.intern("constant", type, [], Object.is(value, -0) ? "-0" : `${value}`);
    expr.value = value;
    return type === "i32" ? expr.narrow(Number(value), Number(value)) : expr;
  }

  index(value: number): Expr {
    return this.constant("i32", value);
  }

  /** A fresh expression that changes with every trip of `loop`, whatever its arguments. */
  within(loop: Loop, op: ExprOp, type: ExprType, args: readonly Expr[], data?: unknown): Expr {
    const expr = new Expr(this, op, type, args, data);
    expr.varies |= 1 << loop.depth;
    expr.loop = loop;
    return expr;
  }

  /** The loop of a reduction whose position is given by `index`. */
  reductionLoop(index: readonly Expr[], extent: number): Loop {
    const parent = innermost(index);
    const key = `${parent?.index.id} ${extent}`;
    if (!this.#loops.has(key)) this.#loops.set(key, new Loop(this, parent, extent, true));
    return this.#loops.get(key)!;
  }
}

export function innermost(exprs: readonly Expr[]): Loop | undefined {
  let deepest: Loop | undefined;
  for (const { loop } of exprs) if (loop && loop.depth > (deepest?.depth ?? -1)) deepest = loop;
  return deepest;
}

/** Visits each expression beneath `roots` once, in no particular order. */
export function visit(roots: readonly Expr[], visitor: (expr: Expr) => void): void {
  const [found, mark]: [Expr[], object] = [[], {}];
  const reach = (expr: Expr): void => {
    if (expr.mark !== mark) found.push(expr);
    expr.mark = mark;
  };
  roots.forEach(reach);
  for (const expr of found) expr.args.forEach(reach);
  for (const expr of found) visitor(expr);
}
