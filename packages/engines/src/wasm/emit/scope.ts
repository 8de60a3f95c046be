import { Code, type NumberType, type ValueType } from "../binary/code.ts";
import type { WasmFunction, WasmModule } from "../binary/module.ts";
import type { Expr, ExprType, Loop } from "../expr/expr.ts";
import type { Node } from "../graph/node.ts";
import type { Buffer } from "../plan/memory.ts";
import type { Survey } from "./survey.ts";

/** Where a kernel's code goes, and where its arrays are. */
export interface Target {
  readonly module: WasmModule;
  readonly fn: WasmFunction;
  readonly buffers: ReadonlyMap<Node, Buffer>;
  /** Small arrays that live in locals, one per storage slot. */
  readonly slots: ReadonlyMap<Buffer, readonly number[]>;
}

/** A loop that runs `count` trips at once. */
export interface Lanes {
  readonly loop: Loop;
  readonly count: number;
}

/** Bits per lane. A boolean is a mask of whichever width its user needs. */
export type Width = 32 | 64;
/** A value as one scalar, or as vectors with lanes of some width. */
export type Form = "scalar" | Width;

export const widthOf = (type: ExprType): Width => (type === "f64" || type === "i64" ? 64 : 32);
export const scalarType = (type: ExprType): NumberType => (type === "bool" ? "i32" : type);

/** The prefix of vector instructions, such as f64x2. */
export function shapeOf(type: ExprType, width = widthOf(type)): string {
  return `${type[0] === "f" ? "f" : "i"}${width === 64 ? "64x2" : "32x4"}`;
}

/**
 * The body of a loop, or of the kernel, as it is being written. A loop's code joins its parent's
 * only when it is complete, so whatever is added to the parent meanwhile runs before the loop.
 */
export class Scope {
  readonly target: Target;
  readonly survey: Survey;
  readonly parent: Scope | undefined;
  readonly loop: Loop | undefined;
  /** Of this loop or one around it. */
  readonly lanes: Lanes | undefined;
  readonly code = new Code();
  /** The final state of each reduction that has run here. */
  readonly folded = new Map<Expr, readonly (readonly number[])[]>();
  /** Whether the code being written is in a branch that is often taken. */
  inBusyBranch = false;
  readonly #locals = new Map<number, readonly number[]>();
  #added: number[] | undefined;

  constructor(target: Target, survey: Survey, parent?: Scope, loop?: Loop, lanes?: Lanes) {
    this.target = target;
    this.survey = survey;
    this.parent = parent;
    this.loop = loop;
    this.lanes = lanes;
  }

  child(loop: Loop, count: number): Scope {
    return new Scope(
      this.target,
      this.survey,
      this,
      loop,
      count > 1 ? { loop, count } : this.lanes,
    );
  }

  /** The outermost scope in which `expr` can be computed. */
  home(expr: Expr): Scope {
    return this.loop === expr.loop ? this : this.parent!.home(expr);
  }

  /** Whether `expr` differs from lane to lane. */
  varies(expr: Expr): boolean {
    return this.lanes !== undefined && expr.variesWith(this.lanes.loop);
  }

  /** How many vectors hold a value. With two or six lanes of 32 bits, half of the last is unused. */
  vectorCount(width: Width): number {
    return Math.ceil((this.lanes!.count * width) / 128);
  }

  known(expr: Expr, form: Form): readonly number[] | undefined {
    return this.#locals.get(keyOf(expr, form));
  }

  remember(expr: Expr, form: Form, locals: readonly number[]): readonly number[] {
    this.#locals.set(keyOf(expr, form), locals);
    this.#added?.push(keyOf(expr, form));
    return locals;
  }

  /** Writes code that may not run, so nothing that it computes is known afterwards. */
  conditionally(often: boolean, write: () => void): void {
    const [outer, wasOften] = [this.#added, this.inBusyBranch];
    this.#added = [];
    this.inBusyBranch = often && (wasOften || !outer);
    this.code.open("if");
    write();
    this.code.end();
    for (const key of this.#added) this.#locals.delete(key);
    [this.#added, this.inBusyBranch] = [outer, wasOften];
  }

  /** Pops the stack into a new local. */
  keep(type: ValueType): number {
    const local = this.target.fn.local(type);
    this.code.set(local);
    return local;
  }
}

function keyOf({ id }: Expr, form: Form): number {
  return 3 * id + (form === "scalar" ? 0 : form / 32);
}
