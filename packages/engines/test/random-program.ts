import {
  attr,
  type Attributes,
  Builder,
  type Module,
  type Region,
  tensorType,
  type Value,
} from "@refinery/ir";
import {
  type DType,
  DTYPES,
  elementCount,
  fromValues,
  integerRange,
  isComplex,
  isFloat,
  isInteger,
  type Tensor,
  toValues,
} from "@refinery/tensor";
import fc from "fast-check";
import { evaluateOp } from "../src/interpreter/index.ts";

export const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

const NO_MODULE: Module = { attributes: {}, functions: [], others: [] };

/**
 * A program under construction. Later ops take only results that no rounding has touched, so two
 * correct engines cannot be driven apart by a `floor` or a comparison.
 */
/** An op with the type and attributes given, whatever its own rule would say. */
export function emit(b: Builder, name: string, operands: Value[], type, attributes = {}): Value {
  return b.add(`stablehlo.${name}`, operands, [type], attributes)[0];
}

export class RandomProgram {
  readonly b = new Builder();
  readonly inputs: Tensor[] = [];
  readonly results: Value[] = [];
  private readonly args: Value[] = [];
  private readonly tensors = new Map<Value, Tensor>();
  protected readonly exact: Value[] = [];
  /** The most elements that a result may have for later ops to take it. */
  protected readonly reusedSize: number = 64;
  private readonly gen: fc.GeneratorValue;

  constructor(gen: fc.GeneratorValue) {
    this.gen = gen;
  }

  int(min: number, max: number): number {
    return this.gen(() => fc.noBias(fc.integer({ min, max })));
  }

  flag = () => this.int(0, 1) === 1;
  ints = (count: number, min: number, max: number) => upTo(count).map(() => this.int(min, max));
  oneOf = <Item>(items: readonly Item[]) => items[this.int(0, items.length - 1)];
  some = <Item>(items: readonly Item[]) => items.filter(this.flag);
  shapeOf = (value: Value) => [...this.tensors.get(value)!.shape];
  dtypeOf = (value: Value) => this.tensors.get(value)!.dtype;

  shuffled<Item>(items: readonly Item[]): Item[] {
    const rest = [...items];
    return items.map(() => rest.splice(this.int(0, rest.length - 1), 1)[0]);
  }

  /** An argument of `@main`, so that XLA cannot fold the op away. */
  input(dtype: DType, shape: number[], element = () => this.element(dtype)): Value {
    const values = upTo(elementCount(shape) * DTYPES[dtype].lanes).map(element);
    const value = { type: tensorType(dtype, shape) };
    const tensor = fromValues(dtype, shape, values);
    this.args.push(value);
    this.inputs.push(tensor);
    this.tensors.set(value, tensor);
    return value;
  }

  protected element(dtype: DType): number | bigint {
    if (isFloat(dtype) || isComplex(dtype)) return this.int(-8, 8) / 2;
    const [min, max] = integerRange(dtype);
    const near = (x: number) => (BigInt(x) < min ? min : BigInt(x) > max ? max : BigInt(x));
    return this.oneOf([min, max, max / 3n, near(-1), near(this.int(-9, 70)), near(this.int(0, 3))]);
  }

  /** An earlier result if one fits, and then often a strided view; else a new input. */
  operand(dtypes: readonly DType[], minRank = 0): Value {
    const fitting = this.exact.filter(
      (value) => dtypes.includes(this.dtypeOf(value)) && this.shapeOf(value).length >= minRank,
    );
    if (fitting.length > 0 && this.flag()) return this.oneOf(fitting);
    return this.input(this.oneOf(dtypes), this.ints(this.int(minRank, 3), 1, 4));
  }

  like = (value: Value) => this.input(this.dtypeOf(value), this.shapeOf(value));

  /** A scalar constant. */
  scalar(dtype: DType, x: number | bigint): Value {
    const value = this.b.splat(dtype, [], x);
    this.tensors.set(value, evaluateOp(NO_MODULE, this.b.ops.at(-1)!, [])[0]);
    return value;
  }

  body(dtype: DType, name: string): Region {
    const type = tensorType(dtype, []);
    return this.b.region([type, type], (b, args) => [
      name === "second" ? args[1] : emit(b, name, args, type),
    ]);
  }

  comparator(dtypes: DType[], direction: string): Region {
    const types = dtypes.flatMap((dtype) => [tensorType(dtype, []), tensorType(dtype, [])]);
    const comparison_direction = attr.enum("stablehlo.comparison_direction", direction);
    return this.b.region(types, (b, args) => [
      emit(b, "compare", args.slice(0, 2), tensorType("i1", []), { comparison_direction }),
    ]);
  }

  /** Result shapes are the interpreter's, unless given. XLA's verifier checks them. */
  add(name: string, operands: Value[], attributes: Attributes = {}, more: More = {}): Value[] {
    const { dtypes = [this.dtypeOf(operands[0])], shape = [], regions = [] } = more;
    const full = name.includes(".") ? name : `stablehlo.${name}`;
    const trial = new Builder();
    trial.add(
      full,
      operands,
      dtypes.map((dtype) => tensorType(dtype, shape)),
      attributes,
      regions,
    );
    const tensors = evaluateOp(
      NO_MODULE,
      trial.ops[0],
      operands.map((value) => this.tensors.get(value)!),
    );
    const types = tensors.map((tensor) => tensorType(tensor.dtype, tensor.shape));
    const results = this.b.add(full, operands, types, attributes, regions);
    results.forEach((value, i) => {
      this.tensors.set(value, tensors[i]);
      this.results.push(value);
      const small =
        elementCount(tensors[i].shape) <= this.reusedSize && !tensors[i].shape.includes(0);
      if (small && !more.rounds && isExact(tensors[i])) this.exact.push(value);
    });
    return results;
  }

  module(): Module {
    this.b.add("func.return", this.results, []);
    const main = {
      name: "main",
      visibility: "public" as const,
      body: { arguments: this.args, ops: this.b.ops },
      resultTypes: this.results.map(({ type }) => type),
      argumentAttributes: this.args.map(() => ({})),
      resultAttributes: this.results.map(() => ({})),
      attributes: {},
    };
    return { ...NO_MODULE, functions: [main] };
  }
}

interface More {
  dtypes?: DType[];
  shape?: number[];
  regions?: Region[];
  /** The result is approximate even where it looks whole. */
  rounds?: boolean;
}

function isExact(tensor: Tensor): boolean {
  if (isInteger(tensor.dtype)) return true;
  const plain = (x: number) => Math.abs(x) <= 8 && Number.isInteger(2 * x) && !Object.is(x, -0);
  return toValues(tensor).map(Number).every(plain);
}
