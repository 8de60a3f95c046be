// Random programs that are long and wide enough to be fused, cut into stretches and run in lanes.
import { attr, type Builder, tensorType, type Value } from "@refinery/ir";
import { type DType, elementCount, fromValues, realPart } from "@refinery/tensor";
import { RANDOM_OPS } from "../random-ops.ts";
import { emit, RandomProgram, upTo } from "../random-program.ts";

const { int, ints } = attr;
const SIZES = [1, 1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 19, 33, 37, 67];
const SUMMED: DType[] = ["f32", "f64", "i32", "i64"];
const [COUNT, FLAG] = [tensorType("i32", []), tensorType("i1", [])];

export class RandomGraph extends RandomProgram {
  protected override readonly reusedSize = 3000;
  private state: number;

  constructor(seed: number) {
    super(undefined!);
    this.state = seed;
  }

  /** The tensors have too many elements to draw each through fast-check. */
  override int(min: number, max: number): number {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return min + Math.floor((this.state / 2 ** 32) * (max - min + 1));
  }

  shape(rank: number): number[] {
    const shape = upTo(rank).map(() => this.oneOf(SIZES));
    return elementCount(shape) > 1500 ? this.shape(rank) : shape;
  }

  override operand(dtypes: readonly DType[], minRank = 0): Value {
    const fitting = this.exact.filter(
      (value) => dtypes.includes(this.dtypeOf(value)) && this.shapeOf(value).length >= minRank,
    );
    if (fitting.length > 0 && this.int(0, 4) > 0) return this.oneOf(fitting.slice(-3));
    return this.input(this.oneOf(dtypes), this.shape(this.int(minRank, 3)));
  }

  /** Returns only some results, since one that is returned is not fused away. */
  override module() {
    const used = new Set(this.b.ops.flatMap(({ operands }) => operands));
    const kept = this.results.filter((value) => !used.has(value) || this.int(0, 5) === 0);
    this.results.splice(0, Infinity, ...kept);
    return super.module();
  }
}

function compare(b: Builder, direction: string, x: Value, y: Value): Value {
  const comparison_direction = attr.enum("stablehlo.comparison_direction", direction);
  return emit(b, "compare", [x, y], { ...x.type, dtype: "i1" }, { comparison_direction });
}

/** Makes a region's value of one type from others of that type, in one of the ways that loops do. */
function mix(p: RandomGraph, b: Builder, values: Value[], counter: Value, depth: number): Value {
  const [x, y] = [p.oneOf(values), p.oneOf(values)];
  const { type } = x;
  const { shape, dtype } = type;
  const axis = p.int(0, shape.length - 1);
  const slice = (from: number, to: number) =>
    emit(b, "slice", [x], tensorType(dtype, shape.with(axis, to - from)), {
      start_indices: ints(shape.map((_, a) => (a === axis ? from : 0))),
      limit_indices: ints(shape.with(axis, to)),
      strides: ints(shape.map(() => 1)),
    });
  const ways = [
    () => x,
    () => emit(b, p.oneOf(["add", "subtract", "xor", "multiply"]), [x, y], type),
    () => emit(b, "add", [mix(p, b, values, counter, depth), y], type),
    () => emit(b, "reverse", [x], type, { dimensions: ints([axis]) }),
    function roll() {
      const cut = p.int(0, shape[axis]);
      const parts = [slice(cut, shape[axis]), slice(0, cut)];
      return emit(
        b,
        "add",
        [emit(b, "concatenate", parts, type, { dimension: int(axis) }), y],
        type,
      );
    },
    function moveRow() {
      const sizes = shape.with(axis, 1);
      const starts = (first: Value) =>
        shape.map((_, a) => (a === axis ? first : b.splat("i32", [], 0)));
      const row = emit(
        b,
        "dynamic_slice",
        [y, ...starts(b.splat("i32", [], 1))],
        tensorType(dtype, sizes),
        {
          slice_sizes: ints(sizes),
        },
      );
      return emit(
        b,
        "dynamic_update_slice",
        [x, emit(b, "not", [row], row.type), ...starts(counter)],
        type,
      );
    },
    function subtractTotal() {
      const scalar = tensorType(dtype, []);
      const dimensions = ints(upTo(shape.length));
      const [total] = b.add(
        "stablehlo.reduce",
        [y, b.splat(dtype, [], 0)],
        [scalar],
        { dimensions },
        [p.body(dtype, "add")],
      );
      const spread = emit(b, "broadcast_in_dim", [total], type, { broadcast_dimensions: ints([]) });
      return emit(b, "subtract", [x, spread], type);
    },
    function branch() {
      const regions = upTo(p.int(1, 3)).map(() =>
        b.region([], (inner) => [mix(p, inner, values, counter, depth + 1)]),
      );
      return b.add("stablehlo.case", [counter], [type], {}, regions)[0];
    },
    function innerLoop() {
      const operands = [b.splat("i32", [], 0), x, y];
      const regions = loopRegions(p, b, [x, y], counter, depth + 1);
      return b.add("stablehlo.while", operands, [COUNT, type, type], {}, regions)[p.int(1, 2)];
    },
  ];
  return p.oneOf(depth < 2 ? ways : ways.slice(0, -2))();
}

/** The limit is data, or comes from outside the loop, so that the loop is not unrolled. */
function loopRegions(p: RandomGraph, outer: Builder, state: Value[], limit: Value, depth: number) {
  const types = [COUNT, ...state.map(({ type }) => type)];
  return [
    outer.region(types, (b, [i]) => [compare(b, "LT", i, limit)]),
    outer.region(types, (b, [i, ...values]) => {
      const known = [...values, state[0]];
      known.push(mix(p, b, known, i, depth));
      const next = values.map(() => mix(p, b, known, i, depth));
      return [emit(b, "add", [i, b.splat("i32", [], 1)], COUNT), ...next];
    }),
  ];
}

export const GRAPH_OPS: Record<string, (p: RandomGraph) => unknown> = {
  ...RANDOM_OPS,

  nothing(p) {
    const shape = p.shape(2).with(p.int(0, 1), 0);
    const dtype = p.oneOf(SUMMED);
    const [x] = p.add("add", [p.input(dtype, shape), p.input(dtype, shape)]);
    const regions = [p.body(dtype, "add")];
    p.add("reduce", [x, p.input(dtype, [])], { dimensions: ints(p.some([0, 1])) }, { regions });
    const [low, none] = [ints([1, 2]), ints([0, 0])];
    const padding = { edge_padding_low: low, edge_padding_high: none, interior_padding: none };
    p.add("pad", [x, p.input(dtype, [])], padding);
    const contracting = ints([shape.indexOf(0)]);
    const dot_dimension_numbers = attr.struct("stablehlo.dot", {
      lhs_contracting_dimensions: contracting,
      rhs_contracting_dimensions: contracting,
    });
    p.add("dot_general", [x, x], { dot_dimension_numbers });
  },

  controlFlow(p) {
    const [dtype, shape] = [p.oneOf<DType>(["i8", "i32", "ui64"]), p.shape(p.int(1, 2))];
    const state = upTo(p.int(1, 3)).map(() => p.input(dtype, shape));
    const trips = p.int(0, 5);
    const [limit] = p.add("abs", [p.input("i32", [], () => trips)]);
    const regions = loopRegions(p, p.b, state, limit, 0);
    const types = [COUNT, ...state.map(({ type }) => type)];
    p.results.push(
      ...p.b.add("stablehlo.while", [p.scalar("i32", 0), ...state], types, {}, regions),
    );
  },

  argmax(p) {
    const x = p.operand(SUMMED, 1);
    const [dtype, shape] = [p.dtypeOf(x), p.shapeOf(x)];
    const axis = p.int(0, shape.length - 1);
    const [index] = p.add("iota", [], { iota_dimension: int(axis) }, { shape, dtypes: ["i32"] });
    const value = tensorType(dtype, []);
    const body = p.b.region([value, COUNT, value, COUNT], (b, [u, i, v, j]) => {
      const tie = emit(b, "and", [compare(b, "EQ", u, v), compare(b, "LT", i, j)], FLAG);
      const first = emit(b, "or", [compare(b, "GT", u, v), tie], FLAG);
      return [emit(b, "select", [first, u, v], value), emit(b, "select", [first, i, j], COUNT)];
    });
    const operands = [x, index, p.scalar(dtype, -9), p.scalar("i32", 0)];
    p.add(
      "reduce",
      operands,
      { dimensions: ints([axis]) },
      { dtypes: [dtype, "i32"], regions: [body] },
    );
  },

  normalize(p) {
    const x = p.operand([...SUMMED, "i1", "i8"], 1);
    const [dtype, shape] = [p.dtypeOf(x), p.shapeOf(x)];
    const axis = p.int(0, shape.length - 1);
    const broadcast_dimensions = ints(upTo(shape.length).toSpliced(axis, 1));
    let value = x;
    for (const name of ["maximum", dtype === "i1" ? "and" : "add"]) {
      const init = p.scalar(dtype, name === "and" ? 1 : 0);
      const regions = [p.body(dtype, name)];
      const [total] = p.add("reduce", [value, init], { dimensions: ints([axis]) }, { regions });
      const [spread] = p.add("broadcast_in_dim", [total], { broadcast_dimensions }, { shape });
      [value] = p.add(dtype === "i1" ? "xor" : "subtract", [value, spread]);
    }
  },

  longSum(p) {
    const [dtype, shape] = [p.oneOf(SUMMED), p.shuffled([p.int(1, 5), p.int(500, 40_000)])];
    const attributes = { dimensions: ints(p.oneOf([[0], [1], [0, 1]])) };
    const regions = [p.body(dtype, "add")];
    p.add("reduce", [p.input(dtype, shape), p.scalar(dtype, 0)], attributes, { regions });
  },

  matmul(p) {
    const dtype = p.oneOf<DType>(["f32", "f64"]);
    const [batch, rows, depth, columns] = [p.int(1, 2), p.int(1, 45), p.int(1, 300), p.int(1, 45)];
    const [left, right] = [p.int(1, 2), p.int(1, 2)];
    const dot_dimension_numbers = attr.struct("stablehlo.dot", {
      lhs_batching_dimensions: ints([0]),
      rhs_batching_dimensions: ints([0]),
      lhs_contracting_dimensions: ints([left]),
      rhs_contracting_dimensions: ints([right]),
    });
    const lhs = p.input(dtype, [batch, rows].toSpliced(left, 0, depth));
    const rhs = p.input(dtype, [batch, columns].toSpliced(right, 0, depth));
    const [product] = p.add("dot_general", [lhs, rhs], { dot_dimension_numbers });
    p.add("maximum", [product, p.like(product)]);
  },

  wideConvolution(p) {
    const dtype = p.oneOf<DType>(["f32", "f64"]);
    const [channels, features, last] = [p.int(1, 9), p.int(1, 19), p.flag()];
    const axes = (side: string, first: string, second: string) => ({
      [`${side}_${first}_dimension`]: int(0),
      [`${side}_${second}_dimension`]: int(last ? 3 : 1),
      [`${side}_spatial_dimensions`]: ints(last ? [1, 2] : [2, 3]),
    });
    const shape = (first: number, ...spatial: number[]) =>
      [first, ...spatial].toSpliced(last ? 3 : 1, 0, channels);
    const image = p.input(dtype, shape(p.int(1, 2), p.int(5, 14), p.int(5, 21)));
    p.add("convolution", [image, p.input(dtype, shape(features, 3, p.int(1, 3)))], {
      dimension_numbers: attr.struct("stablehlo.conv", {
        ...axes("input", "batch", "feature"),
        ...axes("kernel", "output_feature", "input_feature"),
        ...axes("output", "batch", "feature"),
      }),
      window_strides: ints(p.ints(2, 1, 2)),
      padding: attr.dense(fromValues("i64", [2, 2], p.ints(4, 0, 1))),
      feature_group_count: int(1),
      batch_group_count: int(1),
    });
  },

  longFft(p) {
    const dtype = p.oneOf<DType>(["complex<f32>", "complex<f64>"]);
    const shape = [p.int(1, 9), p.oneOf([p.int(1, 130), 96, 256, 1000])];
    const type = p.oneOf(["FFT", "IFFT", "RFFT"]);
    const fft_type = attr.enum("stablehlo.fft_type", type);
    const attributes = { fft_type, fft_length: ints(shape.slice(p.int(0, 1))) };
    const x = p.input(type === "RFFT" ? realPart(dtype) : dtype, shape);
    p.add("fft", [x], attributes, { dtypes: [dtype], rounds: true });
  },
};
