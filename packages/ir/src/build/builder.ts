import { type DType, DTYPES, fromValues, isComplex, type Tensor } from "@refinery/tensor";
import { attr, type Attributes, type DenseAttribute } from "../core/attributes.ts";
import { type Op, type Region, type Value, yielded } from "../core/module.ts";
import {
  axesOf,
  dimsOf,
  isFixed,
  sameDims,
  type SizedOp,
  sizedValue,
  type SizedValue,
  sourceOf,
  tensorOf,
} from "../core/sized.ts";
import type { Type } from "../core/types.ts";
import { keyOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import type { DotNumbers } from "../ops/contraction.ts";
import { omit } from "../ops/definition.ts";
import type { Direction } from "../ops/elementwise.ts";
import type { IndexingNumbers } from "../ops/indexing.ts";
import {
  attributesFor,
  type NewAttributes,
  type OpName,
  OPS,
  type OpWith,
} from "../ops/registry.ts";
import { type Declared, resultsOf } from "./results.ts";

/** A number takes the type of the values beside it, and a scalar their shape. */
export type Operand = Value | number | bigint;

type Short<Name> = Name extends `${string}.${infer Rest}` ? Rest : never;

/** An elementwise op that needs no attribute, without its dialect: `cosine`, `erf`. */
export type MathOp = Exclude<
  Short<OpWith<"core" | "elementwise">>,
  "compare" | "convert" | "reduce_precision" | "select"
>;

type Body<V extends Value, Result> = (b: Builder<V>, args: V[]) => Result;
type Combiner<V extends Value> = MathOp | Body<V, readonly Value[]>;
type OpOf<V> = V extends SizedValue ? SizedOp : Op;
type RegionOf<V> = OpOf<V>["regions"][number];
type Origin = Pick<Op, "span" | "location">;

const isValue = (operand: Operand): operand is Value => typeof operand === "object";

/**
 * Collects the ops of one region, each with the span and location of `origin`. Sizes may be numbers
 * or, in the sized form, formulas. Result shapes come from each op's own rule. Helpers leave out
 * an op that would change nothing.
 */
export class Builder<V extends Value = Value> {
  readonly ops: OpOf<V>[] = [];
  origin: Origin;
  private readonly onOp: ((op: Op) => void) | undefined;
  private splats: Map<string, V> | undefined;

  /** `onOp` sees every op, those of nested regions too. */
  constructor(origin: Origin = {}, onOp?: (op: Op) => void) {
    this.origin = origin;
    this.onOp = onOp;
  }

  /** Adds an op whose results the caller has made, as when it copies one. Nothing is checked. */
  push(
    name: string,
    operands: readonly Value[],
    results: readonly Value[],
    attributes: Attributes = {},
    regions: readonly Region[] = [],
  ): readonly V[] {
    const { span, location } = this.origin;
    const op: Op = { name, operands, results, attributes, regions, span, location };
    this.onOp?.(op);
    this.ops.push(op as OpOf<V>);
    return results as readonly V[];
  }

  /** Likewise, given the results' types. */
  add(
    name: string,
    operands: readonly Value[],
    types: readonly Type[],
    attributes?: Attributes,
    regions?: readonly Region[],
  ): Value[] {
    return [
      ...this.push(
        name,
        operands,
        types.map((type) => ({ type })),
        attributes,
        regions,
      ),
    ];
  }

  /** Any op whose rule gives its results, from its typed attributes. */
  makeAll<Name extends OpName>(
    name: Name,
    operands: readonly Value[],
    values: NewAttributes<Name>,
    { regions = [], ...declared }: Declared & { regions?: readonly Region[] } = {},
  ): readonly V[] {
    const attributes = attributesFor(name, values);
    const { span } = this.origin;
    const results = resultsOf({ name, operands, results: [], attributes, regions, span }, declared);
    if (!declared.dims?.some(sourceOf))
      return this.push(name, operands, results, attributes, regions);
    // Outside the sized form, a `?` is read from a tensor that has it.
    const shape = this.shapeTensor(declared.dims);
    return this.push(name.replace(".", ".dynamic_"), [...operands, shape], results, attributes);
  }

  make<Name extends OpName>(
    name: Name,
    operands: readonly Value[],
    values: NewAttributes<Name>,
    more?: Declared & { regions?: readonly Region[] },
  ): V {
    return this.makeAll(name, operands, values, more)[0];
  }

  /** A nested region that returns what `body` does. Its arguments are like these values or types. */
  region(like: readonly (Value | Type)[], body: Body<V, readonly Value[]>): RegionOf<V> {
    const args = like.map((own) => fresh("type" in own ? own : { type: own }));
    return this.regionOn(args, (b) => body(b, args as V[]));
  }

  regionOn(
    args: readonly Value[],
    body: (b: Builder<V>) => readonly Value[],
    terminator = "stablehlo.return",
  ): RegionOf<V> {
    const inner = new Builder<V>(this.origin, this.onOp);
    inner.push(terminator, body(inner), []);
    return { arguments: args, ops: inner.ops } as RegionOf<V>;
  }

  // Values from nothing.

  constant(given: Tensor | DenseAttribute): V {
    const value = "kind" in given ? given : attr.dense(given);
    const attributes = attributesFor("stablehlo.constant", { value });
    return this.push("stablehlo.constant", [], [fresh(value)], attributes)[0];
  }

  splat(dtype: DType, dims: readonly Dim[], number: number | bigint): V {
    if (!isFixed(dims)) {
      // Derivatives ask for the same zeros again and again.
      const key = `${dtype} ${Object.is(number, -0) ? "-0" : number} ${dims.map(keyOf).join()}`;
      const splat = this.splats?.get(key) ?? this.broadcast(this.scalar(dtype, number), dims);
      (this.splats ??= new Map()).set(key, splat);
      return splat;
    }
    const parts = DTYPES[dtype].lanes === 2 ? [number, 0] : [number];
    return this.constant(attr.splat(fromValues(dtype, [], parts), dims));
  }

  scalar(dtype: DType, number: number | bigint): V {
    return this.splat(dtype, [], number);
  }

  fill(like: Value, number: number | bigint): V {
    return this.splat(tensorOf(like).dtype, dimsOf(like), number);
  }

  iota(dtype: DType, dims: readonly Dim[], dimension: number): V {
    return this.make("stablehlo.iota", [], { dimension }, { dtype, dims });
  }

  /** For the sized form: an integer tensor whose elements are these formulas. */
  sizes(value: readonly Dim[], dims: readonly number[], dtype: DType = "i64"): V {
    return this.make("refinery.sizes", [], { value }, { dtype, dims });
  }

  /** A size as an i64 scalar. */
  size(dim: Dim): V {
    if (typeof dim === "number") return this.scalar("i64", dim);
    const source = sourceOf(dim);
    if (!source) return this.sizes([dim], []);
    const { value, axis: dimension } = source;
    return this.convert(this.make("stablehlo.get_dimension_size", [value], { dimension }), "i64");
  }

  shapeTensor(dims: readonly Dim[]): V {
    if (isFixed(dims)) return this.constant(fromValues("i64", [dims.length], dims));
    return this.concatenate(
      dims.map((dim) => this.reshape(this.size(dim), [1])),
      0,
    );
  }

  // Elementwise ops.

  private alike(operands: readonly Operand[], dims: readonly Dim[] = []): Value[] {
    const values = operands.filter(isValue);
    const wide = values.map(dimsOf).find(({ length }) => length > 0) ?? dims;
    return operands.map((operand) => {
      if (!isValue(operand)) return this.splat(tensorOf(values[0]).dtype, wide, operand);
      return tensorOf(operand).shape.length === 0 ? this.broadcast(operand, wide) : operand;
    });
  }

  math(name: MathOp, ...operands: Operand[]): V {
    const full = `${OPS.has(`stablehlo.${name}`) ? "stablehlo" : "chlo"}.${name}`;
    return this.make(full as "stablehlo.add", this.alike(operands), {});
  }

  plus(x: Operand, y: Operand): V {
    return this.math("add", x, y);
  }

  minus(x: Operand, y: Operand): V {
    return this.math("subtract", x, y);
  }

  times(x: Operand, y: Operand): V {
    return this.math("multiply", x, y);
  }

  over(x: Operand, y: Operand): V {
    return this.math("divide", x, y);
  }

  compare(direction: Direction, x: Operand, y: Operand): V {
    return this.make("stablehlo.compare", this.alike([x, y]), { direction });
  }

  /** One of the two choices must be a value. */
  select(predicate: Value, onTrue: Operand, onFalse: Operand): V {
    return this.make(
      "stablehlo.select",
      [predicate, ...this.alike([onTrue, onFalse], dimsOf(predicate))],
      {},
    );
  }

  convert(x: Value, dtype: DType): V {
    return tensorOf(x).dtype === dtype
      ? (x as V)
      : this.make("stablehlo.convert", [x], {}, { dtype });
  }

  bitcast(x: Value, dtype: DType): V {
    return tensorOf(x).dtype === dtype
      ? (x as V)
      : this.make("stablehlo.bitcast_convert", [x], {}, { dtype });
  }

  conjugate(x: Value): V {
    if (!isComplex(tensorOf(x).dtype)) return x as V;
    return this.math("complex", this.math("real", x), this.math("negate", this.math("imag", x)));
  }

  // Moving elements.

  /** By default the axes of `x` become the leading ones. */
  broadcast(x: Value, dims: readonly Dim[], dimensions: readonly number[] = axesOf(x)): V {
    if (sameDims(dimsOf(x), dims) && dimensions.every((to, axis) => to === axis)) return x as V;
    return this.make("stablehlo.broadcast_in_dim", [x], { dimensions }, { dims });
  }

  reshape(x: Value, dims: readonly Dim[]): V {
    return sameDims(dimsOf(x), dims) ? (x as V) : this.make("stablehlo.reshape", [x], {}, { dims });
  }

  transpose(x: Value, permutation: readonly number[]): V {
    if (permutation.every((from, axis) => from === axis)) return x as V;
    return this.make("stablehlo.transpose", [x], { permutation });
  }

  moveAxis(x: Value, from: number, to: number): V {
    return from === to
      ? (x as V)
      : this.transpose(x, omit(axesOf(x), [from]).toSpliced(to, 0, from));
  }

  slice(
    x: Value,
    starts: readonly Dim[],
    limits: readonly Dim[],
    strides: readonly Dim[] = starts.map(() => 1),
  ): V {
    return this.make("stablehlo.slice", [x], { starts, limits, strides });
  }

  sliceAxis(x: Value, axis: number, start: Dim, limit: Dim): V {
    const dims = dimsOf(x);
    return this.slice(x, dims.map((): Dim => 0).with(axis, start), dims.with(axis, limit));
  }

  /** The leading block of that shape. */
  crop(x: Value, dims: readonly Dim[]): V {
    return sameDims(dimsOf(x), dims)
      ? (x as V)
      : this.slice(
          x,
          dims.map(() => 0),
          dims,
        );
  }

  /** Negative amounts cut. */
  pad(
    x: Value,
    filler: Operand,
    low: readonly Dim[],
    high: readonly Dim[],
    interior: readonly Dim[] = low.map(() => 0),
  ): V {
    if ([...low, ...high, ...interior].every((amount) => amount === 0)) return x as V;
    const value = isValue(filler) ? filler : this.scalar(tensorOf(x).dtype, filler);
    return this.make("stablehlo.pad", [x, value], { low, high, interior });
  }

  /** A negative axis counts from the end. */
  padAxis(x: Value, axis: number, low: Dim, high: Dim, filler: Operand = 0): V {
    const none = dimsOf(x).map((): Dim => 0);
    return this.pad(x, filler, none.with(axis, low), none.with(axis, high));
  }

  concatenate(parts: readonly Value[], dimension: number): V {
    return parts.length === 1
      ? (parts[0] as V)
      : this.make("stablehlo.concatenate", parts, { dimension });
  }

  dynamicSlice(x: Value, starts: readonly Operand[], sliceSizes: readonly Dim[]): V {
    return this.make("stablehlo.dynamic_slice", [x, ...this.alike(starts)], { sliceSizes });
  }

  dynamicUpdateSlice(x: Value, update: Value, starts: readonly Operand[]): V {
    return this.make("stablehlo.dynamic_update_slice", [x, update, ...this.alike(starts)], {});
  }

  /** What `x` has at `index` of its first axis. */
  row(x: Value, index: Value): V {
    const [, ...rest] = dimsOf(x);
    return this.reshape(this.dynamicSlice(x, [index, ...rest.map(() => 0)], [1, ...rest]), rest);
  }

  withRow(x: Value, index: Value, row: Value): V {
    const dims = dimsOf(row);
    return this.dynamicUpdateSlice(x, this.reshape(row, [1, ...dims]), [
      index,
      ...dims.map(() => 0),
    ]);
  }

  gather(
    x: Value,
    indices: Value,
    numbers: Partial<IndexingNumbers>,
    sliceSizes: readonly Dim[],
  ): V {
    return this.make("stablehlo.gather", [x, indices], {
      numbers: numbers as IndexingNumbers,
      sliceSizes,
    });
  }

  /** Without `combine`, an update takes the place of what was there. */
  scatter(
    x: Value,
    indices: Value,
    updates: Value,
    numbers: Partial<IndexingNumbers>,
    combine: Combiner<V> = (_, args) => [args[1]],
    uniqueIndices = false,
  ): V {
    const [values, regions] = [
      { numbers: numbers as IndexingNumbers, uniqueIndices },
      [this.combiner([x], combine)],
    ];
    return this.make("stablehlo.scatter", [x, indices, updates], values, { regions });
  }

  // Reductions.

  /** A body that takes a scalar like each input, and then another. */
  combiner(inputs: readonly Value[], combine: Combiner<V>): RegionOf<V> {
    const scalars = inputs.map((input) => sizedValue(tensorOf(input), []));
    return this.region(
      [...scalars, ...scalars],
      typeof combine === "string" ? (b, args) => [b.math(combine, ...args)] : combine,
    );
  }

  reduce(x: Value, init: Operand, dimensions: readonly number[], combine: Combiner<V>): V {
    const operands = [x, isValue(init) ? init : this.scalar(tensorOf(x).dtype, init)];
    return this.make(
      "stablehlo.reduce",
      operands,
      { dimensions },
      { regions: [this.combiner([x], combine)] },
    );
  }

  sum(x: Value, dimensions: readonly number[] = axesOf(x)): V {
    return dimensions.length === 0 ? (x as V) : this.reduce(x, 0, dimensions, "add");
  }

  /** The result has the type of `lhs`, unless another is given. */
  dot(lhs: Value, rhs: Value, numbers: Partial<DotNumbers>, dtype = tensorOf(lhs).dtype): V {
    return this.make(
      "stablehlo.dot_general",
      [lhs, rhs],
      { numbers: numbers as DotNumbers },
      { dtype },
    );
  }

  /** Stable. `isBefore` takes two elements of each input in turn. */
  sort(inputs: readonly Value[], dimension: number, isBefore: Body<V, Value>): readonly V[] {
    const pairs = inputs.flatMap((x) => [x, x]).map((x) => sizedValue(tensorOf(x), []));
    const regions = [this.region(pairs, (b, args) => [isBefore(b, args)])];
    return this.makeAll("stablehlo.sort", inputs, { dimension, isStable: true }, { regions });
  }

  // Control flow.

  loop(
    state: readonly Value[],
    goesOn: Body<V, Value>,
    step: Body<V, readonly Value[]>,
  ): readonly V[] {
    const regions = [this.region(state, (b, args) => [goesOn(b, args)]), this.region(state, step)];
    return this.push("stablehlo.while", state, state.map(fresh), {}, regions);
  }

  /** Counts from 0, in i64 or in the type of `count`. */
  repeat(
    count: Dim | Value,
    state: readonly Value[],
    step: (b: Builder<V>, i: V, state: V[]) => readonly Value[],
  ): readonly V[] {
    const isGiven = typeof count === "object" && "type" in count;
    return this.loop(
      [isGiven ? this.fill(count, 0) : this.scalar("i64", 0), ...state],
      (b, [i]) => b.compare("LT", i, isGiven ? count : b.size(count)),
      (b, [i, ...now]) => [b.plus(i, 1), ...step(b, i, now)],
    ).slice(1);
  }

  /** A boolean chooses between two bodies, the first if it is true, and an i32 among any number. */
  branch(choice: Value, bodies: readonly ((b: Builder<V>) => readonly Value[])[]): readonly V[] {
    const regions = bodies.map((body) => this.regionOn([], body));
    const name = tensorOf(choice).dtype === "i1" ? "stablehlo.if" : "stablehlo.case";
    return this.push(name, [choice], yielded<Region>(regions[0]).map(fresh), {}, regions);
  }
}

export type SizedBuilder = Builder<SizedValue>;

/** Another value of the same type. */
function fresh(like: Value): Value {
  const { type } = like;
  return { type, dims: type.kind === "tensor" ? dimsOf(like) : [] } as SizedValue;
}
