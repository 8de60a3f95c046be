import type { Code, ValueType } from "../../binary/code.ts";
import type { Real } from "../scalar.ts";
import { here, type Scope } from "./scope.ts";

/** A truth value is an i32, or a mask of the vector type that was compared. */
export type Type = "i32" | "f64" | "f64x2" | "f32x4";
export type Operand = Value | number;

const isVector = (type: Type): type is "f64x2" | "f32x4" => type.includes("x");
export const wasmType = (type: Type): ValueType => (isVector(type) ? "v128" : type);

const FOLDS: Readonly<Record<string, ((a: number, b: number) => number) | undefined>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: Math.imul,
};

/** A number that is computed where it is written, and never changes. */
export class Value implements Real<Value> {
  readonly type: Type;
  /** Undefined for a constant. */
  readonly scope: Scope | undefined;
  /** Its local, or a constant's value. */
  readonly held: number;

  constructor(type: Type, scope: Scope | undefined, held: number) {
    this.type = type;
    this.scope = scope;
    this.held = held;
  }

  push(code: Code): Code {
    const { type, held } = this;
    if (this.scope) return code.get(held);
    if (isVector(type)) return code.vector(type === "f64x2" ? "f64" : "f32", [held]);
    return code.constant(type, held);
  }

  /** What it is now, whatever a variable is set to later. */
  fixed(): Value {
    return this;
  }

  like(operand: Operand): Value {
    return typeof operand === "number" ? new Value(this.type, undefined, operand) : operand;
  }

  /** In every lane of a vector type. */
  spread(type: Type): Value {
    if (type === this.type || !isVector(type)) return this;
    if (!this.scope) return new Value(type, undefined, this.held);
    return computed(type, [this], (code) =>
      (type === "f32x4" ? code.op("f32.demote_f64") : code).op(`${type}.splat`),
    );
  }

  lane(index: number): Value {
    return computed("f64", [this], (code) => {
      code.with(`${this.type}.extract_lane`, index);
      if (this.type === "f32x4") code.op("f64.promote_f32");
    });
  }

  /** An integer as an f64. */
  toReal(): Value {
    return computed("f64", [this], (code) => code.op("f64.convert_i32_s"));
  }

  unary(op: "abs" | "neg" | "sqrt"): Value {
    return computed(this.type, [this], (code) => code.op(`${this.type}.${op}`));
  }

  abs(): Value {
    return this.unary("abs");
  }

  neg(): Value {
    return this.type === "i32" ? int(0).sub(this) : this.unary("neg");
  }

  sqrt(): Value {
    return this.unary("sqrt");
  }

  square(): Value {
    return this.mul(this);
  }

  add(other: Operand): Value {
    return this.#arithmetic("add", other);
  }

  sub(other: Operand): Value {
    return this.#arithmetic("sub", other);
  }

  mul(other: Operand): Value {
    return this.#arithmetic("mul", other);
  }

  /** Integers must not be negative. */
  div(other: Operand): Value {
    return this.#arithmetic(this.type === "i32" ? "div_u" : "div", other);
  }

  /** This, unless the other is greater: so a NaN stays here, and is ignored there. */
  max(other: Operand): Value {
    const [a, b] = this.#paired(other);
    return isVector(a.type) ? a.#arithmetic("pmax", b) : a.lt(b).select(b, a);
  }

  min(other: Operand): Value {
    return this.gt(other).select(this.like(other), this);
  }

  eq(other: Operand): Value {
    return this.#compare("eq", other);
  }

  ne(other: Operand): Value {
    return this.#compare("ne", other);
  }

  lt(other: Operand): Value {
    return this.#compare("lt", other);
  }

  le(other: Operand): Value {
    return this.#compare("le", other);
  }

  gt(other: Operand): Value {
    return this.#compare("gt", other);
  }

  ge(other: Operand): Value {
    return this.#compare("ge", other);
  }

  and(other: Operand): Value {
    return this.#bitwise("and", other);
  }

  or(other: Operand): Value {
    return this.#bitwise("or", other);
  }

  not(): Value {
    const op = isVector(this.type) ? "v128.not" : "i32.eqz";
    return computed(this.type, [this], (code) => code.op(op));
  }

  /** Whether this truth value holds in any lane. */
  any(): Value {
    return isVector(this.type) ? computed("i32", [this], (code) => code.op("v128.any_true")) : this;
  }

  /** Of this truth value. `onTrue` gives the type. */
  select(onTrue: Value, onFalse: Operand): Value {
    const [a, b] = onTrue.spread(this.type).#paired(onFalse);
    const op = isVector(this.type) ? "v128.bitselect" : "select";
    return computed(a.type, [a, b, this], (code) => code.op(op));
  }

  /** 1 or -1, by the sign bit. */
  sign(): Value {
    if (isVector(this.type)) return this.and(-0).or(1);
    return computed("f64", [real(1), this], (code) => code.op("f64.copysign"));
  }

  /** The power of two at or below an f64's magnitude; 0 for a subnormal one. */
  binade(): Value {
    if (isVector(this.type)) return this.and(Infinity);
    return computed("f64", [this], (code) => {
      code.op("i64.reinterpret_f64").constant("i64", 0x7ffn << 52n);
      code.op("i64.and").op("f64.reinterpret_i64");
    });
  }

  #paired(operand: Operand): [Value, Value] {
    const other = this.like(operand);
    const pair: [Value, Value] = [this.spread(other.type), other.spread(this.type)];
    if (pair[0].type !== pair[1].type) throw new Error(`${this.type} meets ${other.type}`);
    return pair;
  }

  #arithmetic(op: string, other: Operand): Value {
    const [a, b] = this.#paired(other);
    const fold = a.type === "i32" && FOLDS[op];
    if (fold && !a.scope && !b.scope) return int(fold(a.held, b.held));
    if (fold && !b.scope && b.held === Number(op === "mul")) return a.fixed();
    return computed(a.type, [a, b], (code) => code.op(`${a.type}.${op}`));
  }

  #compare(op: string, other: Operand): Value {
    const [a, b] = this.#paired(other);
    const name = a.type === "i32" && op !== "eq" && op !== "ne" ? `${op}_s` : op;
    const type = isVector(a.type) ? a.type : "i32";
    return computed(type, [a, b], (code) => code.op(`${a.type}.${name}`));
  }

  #bitwise(op: string, other: Operand): Value {
    const [a, b] = this.#paired(other);
    return computed(a.type, [a, b], (code) => code.op(`${wasmType(a.type)}.${op}`));
  }
}

/** Wherever it is an operand, it stands for what it holds at that point. */
export class Variable extends Value {
  constructor(first: Value) {
    super(first.type, here(), here().fn.local(wasmType(first.type)));
    this.set(first);
  }

  set(value: Operand): void {
    this.like(value).spread(this.type).push(here().code).set(this.held);
  }

  override fixed(): Value {
    return emitted(this.type, [this], () => {});
  }
}

export const variable = (first: Value): Variable => new Variable(first);

export function int(operand: Operand): Value {
  return typeof operand === "number" ? new Value("i32", undefined, operand) : operand.fixed();
}

export function real(operand: Operand): Value {
  return typeof operand === "number" ? new Value("f64", undefined, operand) : operand.fixed();
}

/** Two f64 as one vector. */
export function pairOf(first: Value, second: Value): Value {
  const lanes = [first.spread("f64x2"), second];
  return computed("f64x2", lanes, (code) => code.with("f64x2.replace_lane", 1));
}

/** The result of what `write` does to the operands on the stack. */
export function emitted(
  type: Type,
  operands: readonly Value[],
  write: (code: Code) => void,
  scope = here(),
): Value {
  for (const operand of operands) operand.push(scope.code);
  write(scope.code);
  const local = scope.fn.local(wasmType(type));
  scope.code.set(local);
  return new Value(type, scope, local);
}

/** The same for a pure instruction, which moves out of the loops that do not change its operands. */
function computed(type: Type, operands: readonly Value[], write: (code: Code) => void): Value {
  let scope = here();
  const changes = (operand: Value): boolean =>
    operand instanceof Variable || operand.scope === scope;
  while (scope.repeats && !operands.some(changes)) scope = scope.parent!;
  return emitted(type, operands, write, scope);
}
