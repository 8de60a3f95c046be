import { DTYPES, isFloat } from "@refinery/tensor";
import { Graph, type Operand, type Wire } from "./graph.ts";

/** Elementwise nodes, which broadcast as in NumPy. */
export class Arithmetic extends Graph {
  private wires(operands: readonly Operand[]): Wire[] {
    const { dtype } = operands.find((operand) => typeof operand === "object") as Wire;
    return operands.map((operand) =>
      typeof operand === "object" ? operand : this.scalar(dtype, operand),
    );
  }

  readonly apply = (op: string, ...operands: Operand[]): Wire =>
    this.node(op, this.wires(operands));

  readonly add = (a: Operand, b: Operand) => this.apply("Add", a, b);
  readonly sub = (a: Operand, b: Operand) => this.apply("Sub", a, b);
  readonly mul = (a: Operand, b: Operand) => this.apply("Mul", a, b);
  readonly div = (a: Operand, b: Operand) => this.apply("Div", a, b);
  readonly eq = (a: Operand, b: Operand) => this.apply("Equal", a, b);
  readonly lt = (a: Operand, b: Operand) => this.apply("Less", a, b);
  readonly le = (a: Operand, b: Operand) => this.apply("LessOrEqual", a, b);
  readonly abs = (x: Wire) => this.apply("Abs", x);
  readonly exp = (x: Wire) => this.apply("Exp", x);
  readonly log = (x: Wire) => this.apply("Log", x);
  readonly sqrt = (x: Wire) => this.apply("Sqrt", x);
  readonly floor = (x: Wire) => this.apply("Floor", x);
  /** Ties go to the even number. */
  readonly round = (x: Wire) => this.apply("Round", x);
  readonly isNaN = (x: Wire) => this.apply("IsNaN", x);
  readonly isInf = (x: Wire) => this.apply("IsInf", x);
  readonly neg = (x: Wire) => (isFloat(x.dtype) ? this.apply("Neg", x) : this.sub(0, x));

  private logic(op: string, ...operands: Operand[]): Wire {
    const wires = this.wires(operands);
    return this.node(wires[0].dtype === "i1" ? op : `Bitwise${op}`, wires);
  }

  readonly and = (a: Operand, b: Operand) => this.logic("And", a, b);
  readonly or = (a: Operand, b: Operand) => this.logic("Or", a, b);
  readonly xor = (a: Operand, b: Operand) => this.logic("Xor", a, b);
  /** ONNX Runtime would fuse Not into a Where and swap its sides, which undoes `select`. */
  readonly not = (x: Wire) => (x.dtype === "i1" ? this.xor(x, 1) : this.logic("Not", x));

  /** ONNX Runtime gives 0 for a -0 in `onTrue`. Where that matters, use `select`. */
  readonly where = (condition: Wire, onTrue: Operand, onFalse: Operand): Wire => {
    const [a, b] = this.wires([onTrue, onFalse]);
    if (a.dtype !== "i1") return this.node("Where", [condition, a, b]);
    return this.or(this.and(condition, a), this.and(this.not(condition), b));
  };

  readonly select = (condition: Wire, onTrue: Wire, onFalse: Wire): Wire => {
    const isSafe = ({ literal }: Wire) => literal !== undefined && !Object.is(literal, -0);
    if (!isFloat(onTrue.dtype) || isSafe(onTrue)) return this.where(condition, onTrue, onFalse);
    const opposite = this.not(condition);
    if (isSafe(onFalse)) return this.where(opposite, onFalse, onTrue);
    return this.mul(this.where(opposite, 1, onTrue), this.where(condition, 1, onFalse));
  };

  private extreme(op: "Max" | "Min", operands: readonly Operand[]): Wire {
    const [a, b] = this.wires(operands);
    if (a.dtype === "i1") return op === "Max" ? this.or(a, b) : this.and(a, b);
    if (isFloat(a.dtype) || DTYPES[a.dtype].bits < 64) return this.node(op, [a, b]);
    // Some builds of ONNX Runtime order 64-bit integers by their halves in Max and Min.
    return op === "Max" ? this.where(this.lt(a, b), b, a) : this.where(this.lt(b, a), b, a);
  }

  readonly max = (a: Operand, b: Operand) => this.extreme("Max", [a, b]);
  readonly min = (a: Operand, b: Operand) => this.extreme("Min", [a, b]);
  readonly clamp = (x: Wire, low: Operand, high: Operand) => this.min(this.max(x, low), high);

  /** Of unsigned integers, by less than their width. */
  readonly shift = (x: Wire, direction: "LEFT" | "RIGHT", by: Operand): Wire =>
    this.node("BitShift", this.wires([x, by]), { direction });

  /** A total that starts from 0, and so is never -0. ONNX Runtime would drop an Add of 0. */
  readonly fromZero = (sum: Wire) => (isFloat(sum.dtype) ? this.apply("Sum", sum, 0) : sum);

  /** A NaN counts as positive: no ONNX op of this opset reads its sign. */
  readonly signBit = (x: Wire) => this.or(this.lt(x, 0), this.lt(this.div(1, x), 0));

  /** `magnitude`, negated where `isNegative`. */
  readonly signed = (magnitude: Wire, isNegative: Wire) =>
    this.mul(magnitude, this.where(isNegative, this.scalar(magnitude.dtype, -1), 1));

  readonly shapeOf = (x: Wire) => this.nodes("Shape", [x], ["i64"])[0];

  /** `x`, stretched to broadcast with `other`. */
  readonly like = (x: Wire, other: Wire) => this.node("Expand", [x, this.shapeOf(other)]);

  /** Horner's rule; `terms[0]` is the constant. */
  polynomial(terms: readonly number[], x: Wire): Wire {
    const last = this.scalar(x.dtype, terms[terms.length - 1]);
    return terms.slice(0, -1).reduceRight((sum, term) => this.add(this.mul(sum, x), term), last);
  }
}
