import { DTYPES, elementCount } from "@refinery/tensor";
import { readFields } from "../../core/fields.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Op, Value } from "../../core/module.ts";
import type { Element, Type } from "../../core/types.ts";
import { same } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { ANY } from "../../dims/ranges.ts";
import { formatDim } from "../../dims/spelling.ts";
import { printElement, printType } from "../../syntax/attribute-printer.ts";
import { FAMILIES, type Family, isIn, type OpDef } from "../definition.ts";
import type { Shape, TensorShape } from "./shapes.ts";
import { formatShape, sameElement, shapeOfType } from "./shapes.ts";
import { dependsOnData, hasFree, type Solver } from "./solver.ts";

/** Ends the rule for one op. Without a message it means "cannot tell", which is not "wrong". */
export class Violation {
  readonly message: string | undefined;

  constructor(message?: string) {
    this.message = message;
  }
}

/** What a shape rule can ask of the op before it, and demand of the sizes. */
export abstract class Context {
  op!: Op;
  operands: readonly Shape[] = [];
  abstract readonly solver: Solver;
  /** False for a module with no open size, where no integer's value matters. */
  abstract readonly followsContents: boolean;

  /** Applies an op's rule to the op and operands at hand. */
  protected infer(definition: OpDef): Shape | readonly Shape[] {
    const { op } = this;
    const fields = definition.attributes;
    return definition.infer(this, fields ? readFields(fields, op, op.attributes, this.rank) : {});
  }

  private readonly rank = (): number => this.tensor(0).shape.length;

  /** Follows one of the op's regions, and gives what it returns. */
  abstract region(index: number, args: readonly Shape[]): readonly Shape[];
  /** Follows a function, and gives what it returns. */
  abstract call(name: string, args: readonly Shape[]): readonly Shape[];
  /** Demands that a boolean that follows from the sizes be true. */
  abstract assert(condition: Dim, message: string): void;
  /** A size that the op leaves open: `free` for later ops to fix, `runtime` if data does. */
  abstract open(kind: "free" | "runtime"): Dim;
  protected abstract remember(value: Value, shape: Shape): void;

  fail(message: string): never {
    throw new Violation(message);
  }

  check(holds: boolean, message: string): void {
    if (!holds) this.fail(message);
  }

  asTensor(shape: Shape, role: string, family: Family = FAMILIES.any): TensorShape {
    if (shape.kind === "tensor") {
      if (!isIn(shape, family))
        this.fail(`${role} must hold ${family.name}, not ${printElement(shape)}`);
      return shape;
    }
    if (shape.kind === "other" && shape.type.kind !== "token") throw new Violation();
    return this.fail(`${role} must be a tensor, not ${formatShape(shape)}`);
  }

  tensor(index: number, family?: Family): TensorShape {
    const shape = this.operands[index];
    if (shape.kind === "tensor" && (!family || isIn(shape, family))) return shape;
    return this.asTensor(shape, this.nameOf(index), family);
  }

  tensors(from = 0, to = this.operands.length): TensorShape[] {
    return this.operands.slice(from, to).map((_, i) => this.tensor(from + i));
  }

  scalar(index: number, family?: Family): TensorShape {
    const shape = this.tensor(index, family);
    if (shape.shape.length > 0)
      this.fail(`${this.nameOf(index)} must be a scalar, not ${this.show(shape)}`);
    return shape;
  }

  nameOf(index: number): string {
    const { name } = this.op.operands[index];
    return name === undefined ? `operand ${index}` : `%${name}`;
  }

  show(shape: Shape): string {
    return formatShape(
      shape.kind === "tensor"
        ? { ...shape, shape: shape.shape.map((dim) => this.solver.simplify(dim)) }
        : shape,
    );
  }

  /** The declared element type of a result. */
  resultElement(index = 0): Element {
    const { type } = this.op.results[index];
    if (type.kind === "tensor" || type.kind === "unranked" || type.kind === "scalar") return type;
    throw new Violation(
      type.kind === "opaque" ? undefined : `its result must be a tensor, not ${printType(type)}`,
    );
  }

  /** A result as it is declared, for an op that does not determine it. */
  declared(index = 0, kind: "free" | "runtime" = "free"): Shape {
    return shapeOfType(this.op.results[index].type, () => this.open(kind));
  }

  declaredTensor(index = 0): TensorShape {
    return this.asTensor(this.declared(index), "its result");
  }

  allDeclared(kind: "free" | "runtime" = "free"): Shape[] {
    return this.op.results.map((_, i) => this.declared(i, kind));
  }

  axis(axis: number, rank: number, name: string): number {
    return this.distinctAxes([axis], rank, `'${name}'`)[0];
  }

  distinctAxes(list: readonly number[], rank: number, role: string): readonly number[] {
    list.forEach((axis, i) => {
      if (axis < 0 || axis >= rank)
        this.fail(`${role} names axis ${axis}, but there are ${rank} axes, counted from 0`);
      if (list.indexOf(axis) < i) this.fail(`${role} names axis ${axis} twice`);
    });
    return list;
  }

  // The values of integer operands.

  /** Elements that are not known get unknowns of their own, so that `(i + 4) - i` is still 4. */
  contents(index: number): readonly Dim[] {
    const shape = this.tensor(index, FAMILIES.bits);
    if (shape.contents) return shape.contents;
    const sizes = shape.shape.map((dim) => this.solver.simplify(dim));
    if (!sizes.every((dim) => typeof dim === "number"))
      this.fail(`${this.nameOf(index)} must have a fixed size`);
    const length = elementCount(sizes);
    if (length > 2 * LIMITS.rank)
      this.fail(`${this.nameOf(index)} is too long to describe a shape`);
    const range = DTYPES[shape.dtype].kind === "boolean" ? ([0, 1] as const) : ANY;
    const contents = Array.from({ length }, () => this.solver.fresh("runtime", range));
    this.remember(this.op.operands[index], { ...shape, contents });
    return contents;
  }

  /** An integer vector, with `count` entries if that is given. */
  vector(index: number, count?: number): readonly Dim[] {
    const { shape } = this.tensor(index, FAMILIES.integer);
    if (shape.length !== 1)
      this.fail(`${this.nameOf(index)} must be a vector, with one entry per axis`);
    if (count !== undefined)
      this.equal(shape[0], count, `the length of ${this.nameOf(index)} and the number of axes`);
    return this.contents(index).map((dim) => this.solver.simplify(dim));
  }

  /** An integer vector that gives a shape. */
  sizes(index: number, count?: number): readonly Dim[] {
    return this.vector(index, count).map((dim) =>
      this.size(dim, `a size in ${this.nameOf(index)}`),
    );
  }

  // Demands.

  size(dim: Dim, role: string): Dim {
    this.atLeast(dim, 0, role);
    return this.solver.simplify(dim);
  }

  /** Returns the more telling of the two. */
  equal(a: Dim, b: Dim, role: string): Dim {
    if (same(a, b)) return a;
    const [x, y] = [this.solver.simplify(a), this.solver.simplify(b)];
    if (!this.solver.equal(x, y))
      this.fail(`${role} must be equal, but are ${formatDim(x)} and ${formatDim(y)}`);
    return this.solver.simplify(typeof y === "number" || dependsOnData(x) || hasFree(x) ? y : x);
  }

  atLeast(a: Dim, least: Dim, role: string): void {
    if (this.solver.atLeast(a, least)) return;
    const [x, y] = [a, least].map((dim) => formatDim(this.solver.simplify(dim)));
    this.fail(`${role} is ${x}, but must be at least ${y}`);
  }

  atMost(a: Dim, most: Dim, role: string): void {
    if (this.solver.atLeast(most, a)) return;
    const [x, y] = [a, most].map((dim) => formatDim(this.solver.simplify(dim)));
    this.fail(`${role} is ${x}, but must be at most ${y}`);
  }

  equalSizes(a: readonly Dim[], b: readonly Dim[], role: string): readonly Dim[] {
    if (a === b || (a.length === b.length && a.every((dim, axis) => same(dim, b[axis])))) return a;
    const list = (dims: readonly Dim[]): string =>
      `[${dims.map((dim) => formatDim(this.solver.simplify(dim))).join(", ")}]`;
    const [before, other] = [list(a), list(b)];
    if (a.length !== b.length || !a.every((dim, axis) => this.solver.equal(dim, b[axis]))) {
      this.fail(`${role} must have the same shape, but have ${before} and ${other}`);
    }
    return a.map((dim, axis) => this.equal(dim, b[axis], role));
  }

  equalElements(a: Element, b: Element, role: string): void {
    if (sameElement(a, b)) return;
    this.fail(
      `${role} must have the same element type, but have ${printElement(a)} and ${printElement(b)}`,
    );
  }

  /** Checks a value against the type that is declared for it, and takes in what that adds. */
  conform(shape: Shape, type: Type, role: string): Shape {
    if (shape.kind === "tensor" && type.kind === "tensor" && isPlainly(shape, type)) return shape;
    if (type.kind === "opaque") {
      const isTensor = shape.kind === "tensor" && type.text.startsWith("tensor<");
      return isTensor
        ? this.fail(`${role} is ${this.show(shape)}, but is declared as ${type.text}`)
        : shape;
    }
    if (shape.kind === "other" && shape.type.kind !== "token")
      return shapeOfType(type, () => this.open("runtime"));
    const mismatch = (): never =>
      this.fail(`${role} is ${this.show(shape)}, but is declared as ${printType(type)}`);
    if (shape.kind === "other") return type.kind === "token" ? shape : mismatch();
    if (shape.kind === "tuple") {
      if (type.kind !== "tuple" || type.elements.length !== shape.elements.length)
        return mismatch();
      return {
        kind: "tuple",
        elements: shape.elements.map((part, i) => this.conform(part, type.elements[i], role)),
      };
    }
    if (
      type.kind === "token" ||
      type.kind === "tuple" ||
      type.kind === "function" ||
      !sameElement(shape, type)
    )
      return mismatch();
    const quantization = type.kind === "scalar" ? undefined : type.quantization;
    if (type.kind === "unranked") return { ...shape, quantization };
    const declared = type.kind === "tensor" ? type.shape : [];
    if (declared.length !== shape.shape.length) return mismatch();
    const sizes = shape.shape.map((dim, axis) => {
      const bound = type.kind === "tensor" ? type.bounds?.[axis] : undefined;
      if (typeof bound === "number" && !this.solver.atLeast(bound, dim)) mismatch();
      const size = declared[axis];
      return size === null ? dim : this.solver.equal(dim, size) ? size : mismatch();
    });
    return { ...shape, quantization, shape: sizes };
  }
}

/** The usual case, which needs no solving and no new object. */
function isPlainly(shape: TensorShape, type: Type & { kind: "tensor" }): boolean {
  if (shape.dtype !== type.dtype || shape.quantization !== type.quantization || type.bounds)
    return false;
  if (shape.shape.length !== type.shape.length) return false;
  for (let axis = 0; axis < type.shape.length; axis++) {
    if (type.shape[axis] !== null && type.shape[axis] !== shape.shape[axis]) return false;
  }
  return true;
}
