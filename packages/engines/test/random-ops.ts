import { attr, type Attribute, tensorType } from "@refinery/ir";
import {
  type DType,
  elementCount,
  fromValues,
  integerRange,
  isFloat,
  realPart,
} from "@refinery/tensor";
import { emit, type RandomProgram, upTo } from "./random-program.ts";

const SIGNED: DType[] = ["i8", "i16", "i32", "i64"];
const INTEGERS: DType[] = [...SIGNED, "ui8", "ui16", "ui32", "ui64"];
const WIDE: DType[] = ["f32", "f64"];
const FLOATS: DType[] = [...WIDE, "f16", "bf16"];
const COMPLEX: DType[] = ["complex<f32>", "complex<f64>"];
const REAL = [...INTEGERS, ...FLOATS];
const NUMBERS = [...REAL, ...COMPLEX];
const ALL: DType[] = [...NUMBERS, "i1"];
const SUMMED: DType[] = [...WIDE, ...COMPLEX, "i32", "i64"];

const { int, ints } = attr;
const words = (text: string) => text.split(/\s+/);
const without = (axes: number[], dropped: number[]) => axes.filter((a) => !dropped.includes(a));
const pairs = (flat: number[]) => attr.dense(fromValues("i64", [flat.length / 2, 2], flat));
const enumOf = (name: string, value: string) => attr.enum(`stablehlo.${name}`, value);

/** Lays named axes out in a random order. */
function layout(p: RandomProgram, sizes: number[]) {
  const at = p.shuffled(upTo(sizes.length));
  return { at, shape: upTo(sizes.length).map((axis) => sizes[at.indexOf(axis)]) };
}

/** Dimension numbers that gather and scatter share, with indices that are often out of bounds. */
function indexing(p: RandomProgram, shape: number[], unique: boolean) {
  const axes = upTo(shape.length);
  const batching = p.some(p.some(axes.slice(1)));
  const chosen = p.shuffled(p.some(without(axes, batching)));
  // XLA skips a scatter whose index vectors are empty, though the spec has it update the origin.
  const map = chosen.length > 0 ? chosen : without(axes, batching).slice(0, 1);
  const collapsed = p.some(without(axes, batching));
  const sizes = shape.map((size, a) =>
    batching.includes(a) || collapsed.includes(a) ? 1 : p.int(1, size),
  );
  const batch = layout(p, [
    ...batching.map((a) => shape[a]),
    ...(unique ? [] : p.ints(p.int(0, 2), 1, 3)),
  ]);
  const implicit = map.length === 1 && p.flag();
  const vectorDim = implicit ? batch.shape.length : p.int(0, batch.shape.length);
  const indicesShape = implicit ? batch.shape : batch.shape.toSpliced(vectorDim, 0, map.length);
  const indices = p.input(p.oneOf<DType>(["i32", "i64", "i8"]), indicesShape, () => p.int(-1, 4));
  const window = without(axes, [...batching, ...collapsed]).map((a) => sizes[a]);
  const rank = window.length + batch.shape.length;
  const windowDims = p
    .shuffled(upTo(rank))
    .slice(0, window.length)
    .sort((a, b) => a - b);
  const rest = [...batch.shape];
  const outer = upTo(rank).map((a) => window[windowDims.indexOf(a)] ?? rest.shift()!);
  const paired = batch.at.slice(0, batching.length).map((a) => (a < vectorDim ? a : a + 1));
  const fields = (names: string): Record<string, Attribute> => ({
    ...Object.fromEntries(
      words(names).map((name, i) => [
        name,
        ints([windowDims, collapsed, batching, paired, map][i]),
      ]),
    ),
    index_vector_dim: int(vectorDim),
  });
  return { indices, sizes, outer, fields };
}

function identityOf(name: string, dtype: DType): number | bigint {
  if (name === "add" || name === "or") return 0;
  if (name === "multiply") return 1;
  const [min, max] = isFloat(dtype) ? [-Infinity, Infinity] : integerRange(dtype);
  return name === "maximum" ? min : max;
}

function elementwise(names: string, dtypes: DType[], arity: number, rounds = false) {
  return (p: RandomProgram) => {
    const x = p.operand(dtypes);
    p.add(p.oneOf(words(names)), arity === 1 ? [x] : [x, p.like(x)], {}, { rounds });
  };
}

/** On inputs off the poles and branch cuts, where XLA and the spec leave no choice. */
function smooth(names: string, dtypes: DType[], arity: number, low: number, high: number) {
  return (p: RandomProgram) => {
    const [dtype, shape] = [p.oneOf(dtypes), p.ints(1, 1, 6)];
    const element = () => low + ((high - low) * p.int(1, 996)) / 997;
    const operands = upTo(arity).map(() => p.input(dtype, shape, element));
    p.add(p.oneOf(words(names)), operands, {}, { rounds: true });
  };
}

/** Each adds an op with random attributes to a program. */
export const RANDOM_OPS: Record<string, (p: RandomProgram) => unknown> = {
  arithmetic: elementwise("add subtract multiply", NUMBERS, 2),
  division: elementwise("divide remainder maximum minimum", REAL, 2),
  bitwise: elementwise(
    "and or xor shift_left shift_right_logical shift_right_arithmetic",
    INTEGERS,
    2,
  ),
  counting: elementwise("not popcnt count_leading_zeros", INTEGERS, 1),
  signs: elementwise("abs negate sign", [...SIGNED, ...FLOATS], 1),
  rounding: elementwise("ceil floor round_nearest_afz round_nearest_even", FLOATS, 1),
  edges: elementwise("log log_plus_one sqrt rsqrt cbrt exponential tanh logistic", WIDE, 1, true),
  powers: elementwise("power atan2", WIDE, 2, true),
  transcendental: smooth(
    `cosine sine tan tanh exponential exponential_minus_one log log_plus_one logistic sqrt rsqrt
     chlo.asin chlo.acos chlo.atan chlo.sinh chlo.cosh chlo.asinh chlo.atanh`,
    [...WIDE, ...COMPLEX],
    1,
    0.05,
    0.95,
  ),
  special: smooth(
    "chlo.erf chlo.erfc chlo.erf_inv chlo.lgamma chlo.digamma chlo.bessel_i1e",
    WIDE,
    1,
    -0.9,
    0.9,
  ),
  complex: smooth("divide power atan2", COMPLEX, 2, 0.1, 2),

  convert(p) {
    p.add("convert", [p.operand([...REAL, "i1"])], {}, { dtypes: [p.oneOf(ALL)] });
  },

  bitcast(p) {
    const x = p.operand(REAL);
    p.add("bitcast_convert", [x], {}, { dtypes: ["ui8"] });
  },

  reducePrecision(p) {
    const x = p.input(p.oneOf(WIDE), [6], () => p.int(-999, 999) * 2 ** p.int(-20, 12));
    const bits = { exponent_bits: int(p.int(2, 8), "i32"), mantissa_bits: int(p.int(1, 9), "i32") };
    p.add("reduce_precision", [x], bits);
  },

  select(p) {
    const x = p.operand(REAL);
    const comparison_direction = enumOf(
      "comparison_direction",
      p.oneOf(words("EQ NE LT LE GT GE")),
    );
    const [pred] = p.add("compare", [x, p.like(x)], { comparison_direction }, { dtypes: ["i1"] });
    p.add("select", [pred, x, p.like(x)], {}, { dtypes: [p.dtypeOf(x)] });
    p.add("clamp", [p.input(p.dtypeOf(x), []), x, p.like(x)]);
  },

  views(p) {
    const x = p.operand(ALL, 1);
    const axes = upTo(p.shapeOf(x).length);
    const [turned] = p.add("transpose", [x], { permutation: ints(p.shuffled(axes)) });
    const [reversed] = p.add("reverse", [turned], { dimensions: ints(p.some(axes)) });
    const shape = p.shapeOf(reversed);
    const start = shape.map((size) => p.int(0, size - 1));
    const [sliced] = p.add("slice", [reversed], {
      start_indices: ints(start),
      limit_indices: ints(shape.map((size, a) => p.int(start[a], size))),
      strides: ints(p.ints(axes.length, 1, 3)),
    });
    p.add("reshape", [sliced], {}, { shape: [1, elementCount(p.shapeOf(sliced))] });
  },

  broadcast(p) {
    const x = p.operand(ALL);
    const own = p.shapeOf(x).map((size) => (size === 1 ? p.int(1, 3) : size));
    const { at, shape } = layout(p, [...own, p.int(1, 2)]);
    p.add("broadcast_in_dim", [x], { broadcast_dimensions: ints(at.slice(0, -1)) }, { shape });
    p.add("iota", [], { iota_dimension: int(at[0]) }, { shape, dtypes: [p.oneOf(NUMBERS)] });
  },

  pad(p) {
    const x = p.operand(ALL, 1);
    const shape = p.shapeOf(x);
    p.add("pad", [x, p.input(p.dtypeOf(x), [])], {
      edge_padding_low: ints(shape.map((size) => p.int(1 - size, 2))),
      edge_padding_high: ints(p.ints(shape.length, -1, 2)),
      interior_padding: ints(p.ints(shape.length, 0, 2)),
    });
    const dimension = p.int(0, shape.length - 1);
    const other = p.input(p.dtypeOf(x), shape.with(dimension, p.int(0, 2)));
    p.add("concatenate", [x, other, x], { dimension: int(dimension) });
  },

  dynamicSlices(p) {
    const x = p.operand(ALL, 1);
    const sizes = p.shapeOf(x).map((size) => p.int(1, size));
    const dtype = p.oneOf<DType>(["i32", "i64", "ui32"]);
    const starts = () =>
      sizes.map(() => p.input(dtype, [], () => p.int(dtype === "ui32" ? 0 : -2, 5)));
    const [part] = p.add("dynamic_slice", [x, ...starts()], { slice_sizes: ints(sizes) });
    const [once] = p.add("dynamic_update_slice", [x, part, ...starts()]);
    p.add("dynamic_update_slice", [once, p.like(part), ...starts()]);
  },

  gather(p) {
    const x = p.operand(ALL, 1);
    const { indices, sizes, fields } = indexing(p, p.shapeOf(x), false);
    const names = `offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map`;
    const dimension_numbers = attr.struct("stablehlo.gather", fields(names));
    p.add("gather", [x, indices], { dimension_numbers, slice_sizes: ints(sizes) });
  },

  scatter(p) {
    const x = p.operand([...WIDE, ...INTEGERS], 1);
    const combine = p.oneOf(words("add maximum second"));
    // Which of two writes to one element wins is left open.
    const { indices, outer, fields } = indexing(p, p.shapeOf(x), combine === "second");
    const names = `update_window_dims inserted_window_dims input_batching_dims
      scatter_indices_batching_dims scatter_dims_to_operand_dims`;
    const scatter_dimension_numbers = attr.struct("stablehlo.scatter", fields(names));
    const regions = [p.body(p.dtypeOf(x), combine)];
    p.add(
      "scatter",
      [x, indices, p.input(p.dtypeOf(x), outer)],
      { scatter_dimension_numbers },
      { regions },
    );
  },

  reduce(p) {
    const x = p.operand([...WIDE, ...INTEGERS]);
    const [dtype, name] = [p.dtypeOf(x), p.oneOf(words("add maximum minimum"))];
    const dimensions = ints(p.shuffled(p.some(upTo(p.shapeOf(x).length))));
    p.add(
      "reduce",
      [x, p.scalar(dtype, identityOf(name, dtype))],
      { dimensions },
      { regions: [p.body(dtype, name)] },
    );
  },

  reduceWindow(p) {
    const x = p.operand([...WIDE, "i32"], 1);
    const [dtype, rank, name] = [p.dtypeOf(x), p.shapeOf(x).length, p.oneOf(words("add maximum"))];
    const each = (max: number) => ints(p.ints(rank, 1, max));
    const attributes = {
      window_dimensions: each(3),
      window_strides: each(2),
      base_dilations: each(2),
      window_dilations: each(2),
      padding: pairs(p.ints(2 * rank, 0, 2)),
    };
    p.add("reduce_window", [x, p.scalar(dtype, identityOf(name, dtype))], attributes, {
      regions: [p.body(dtype, name)],
    });
  },

  cumulative(p) {
    const [dtype, length, name] = [
      p.oneOf([...WIDE, "i32"] as DType[]),
      p.int(30, 40),
      p.oneOf(words("add minimum")),
    ];
    const padding = pairs([...p.shuffled([length - 1, 0]), 0, 0]);
    const operands = [p.input(dtype, [length, 2]), p.scalar(dtype, identityOf(name, dtype))];
    p.add(
      "reduce_window",
      operands,
      { window_dimensions: ints([length, 1]), padding },
      { regions: [p.body(dtype, name)] },
    );
  },

  selectAndScatter(p) {
    const x = p.operand(WIDE, 1);
    const [dtype, shape] = [p.dtypeOf(x), p.shapeOf(x)];
    const window = shape.map((size) => p.int(1, size));
    const strides = p.ints(shape.length, 1, 2);
    const padding = window.map((size) => p.ints(2, 0, size - 1));
    const source = shape.map(
      (size, a) => Math.floor((size + padding[a][0] + padding[a][1] - window[a]) / strides[a]) + 1,
    );
    const attributes = {
      window_dimensions: ints(window),
      window_strides: ints(strides),
      padding: pairs(padding.flat()),
    };
    const regions = [p.comparator([dtype], "GE"), p.body(dtype, "add")];
    p.add("select_and_scatter", [x, p.input(dtype, source), p.scalar(dtype, 0)], attributes, {
      regions,
    });
  },

  sort(p) {
    const x = p.operand(REAL, 1);
    const shape = p.shapeOf(x);
    const dtypes: DType[] = [p.dtypeOf(x), "i32"];
    const attributes = { dimension: int(p.int(0, shape.length - 1)), is_stable: attr.bool(true) };
    const regions = [p.comparator(dtypes, p.oneOf(["LT", "GT"]))];
    p.add("sort", [x, p.input("i32", shape)], attributes, { dtypes, regions });
    p.add("chlo.top_k", [x], { k: int(p.int(1, shape.at(-1)!)) }, { dtypes });
  },

  dot(p) {
    const dtype = p.oneOf(SUMMED);
    const [batch, summed] = [p.ints(p.int(0, 2), 1, 2), p.ints(p.int(0, 2), 1, 3)];
    const sides = upTo(2).map(() => layout(p, [...batch, ...summed, ...p.ints(p.int(0, 1), 1, 3)]));
    const fields = ["lhs", "rhs"].flatMap((side, i) => [
      [`${side}_batching_dimensions`, ints(sides[i].at.slice(0, batch.length))],
      [
        `${side}_contracting_dimensions`,
        ints(sides[i].at.slice(batch.length, batch.length + summed.length)),
      ],
    ]);
    const dot_dimension_numbers = attr.struct("stablehlo.dot", Object.fromEntries(fields));
    p.add(
      "dot_general",
      sides.map(({ shape }) => p.input(dtype, shape)),
      { dot_dimension_numbers },
    );
  },

  convolution(p) {
    const [dtype, rank] = [p.oneOf([...WIDE, "i32"] as DType[]), p.int(1, 2)];
    const [features, batches] = p.shuffled([p.int(1, 2), 1]);
    const channels = p.int(1, 2);
    const input = layout(p, [batches * p.int(1, 2), features * channels, ...p.ints(rank, 3, 4)]);
    const kernel = layout(p, [channels, features * batches * p.int(1, 2), ...p.ints(rank, 1, 2)]);
    const output = p.shuffled(upTo(rank + 2));
    const numbers = (side: string, at: number[], first: string, second: string) => ({
      [`${side}_${first}_dimension`]: int(at[0]),
      [`${side}_${second}_dimension`]: int(at[1]),
      [`${side}_spatial_dimensions`]: ints(at.slice(2)),
    });
    p.add("convolution", [p.input(dtype, input.shape), p.input(dtype, kernel.shape)], {
      dimension_numbers: attr.struct("stablehlo.conv", {
        ...numbers("input", input.at, "batch", "feature"),
        ...numbers("kernel", kernel.at, "input_feature", "output_feature"),
        ...numbers("output", output, "batch", "feature"),
      }),
      window_strides: ints(p.ints(rank, 1, 2)),
      padding: pairs(upTo(rank).flatMap(() => p.shuffled([p.int(-1, 1), p.int(1, 2)]))),
      lhs_dilation: ints(p.ints(rank, 1, 2)),
      rhs_dilation: ints(p.ints(rank, 1, 2)),
      feature_group_count: int(features),
      batch_group_count: int(batches),
    });
  },

  fft(p) {
    const dtype = p.oneOf(COMPLEX);
    const lengths = [...p.ints(p.int(0, 2), 1, 3), p.oneOf([1, 2, 7, 12, 16, 67])];
    const fft = (type: string, from: DType, to: DType) => {
      const shape = [
        2,
        ...(type === "IRFFT" ? lengths.with(-1, (lengths.at(-1)! >> 1) + 1) : lengths),
      ];
      const attributes = { fft_type: enumOf("fft_type", type), fft_length: ints(lengths) };
      p.add("fft", [p.input(from, shape)], attributes, { dtypes: [to], rounds: true });
    };
    const type = p.oneOf(words("FFT IFFT RFFT IRFFT"));
    fft(
      type,
      type === "RFFT" ? realPart(dtype) : dtype,
      type === "IRFFT" ? realPart(dtype) : dtype,
    );
  },

  triangularSolve(p) {
    const [dtype, n, left] = [p.oneOf([...WIDE, ...COMPLEX]), p.int(1, 3), p.flag()];
    const operands = [
      p.input(dtype, [2, n, n], () => p.oneOf([-2, 1, 1.5, 3])),
      p.input(dtype, left ? [2, n, 2] : [2, 2, n]),
    ];
    const attributes = {
      left_side: attr.bool(left),
      lower: attr.bool(p.flag()),
      unit_diagonal: attr.bool(p.flag()),
      transpose_a: enumOf("transpose", p.oneOf(words("NO_TRANSPOSE TRANSPOSE ADJOINT"))),
    };
    p.add("triangular_solve", operands, attributes, { rounds: true });
  },

  randomBits(p) {
    const algorithm = p.oneOf(["THREE_FRY", "PHILOX"]);
    const state = p.input("ui64", [algorithm === "PHILOX" ? p.int(2, 3) : 2]);
    const dtypes: DType[] = ["ui64", p.oneOf<DType>(["ui8", "ui16", "ui32", "ui64"])];
    const rng_algorithm = enumOf("rng_algorithm", algorithm);
    p.add(
      "rng_bit_generator",
      [state],
      { rng_algorithm },
      { dtypes, shape: p.ints(p.int(0, 3), 1, 5) },
    );
  },

  loop(p) {
    const x = p.operand(INTEGERS, 1);
    const [count, shape] = [tensorType("i32", []), p.shapeOf(x)];
    const row = tensorType(p.dtypeOf(x), shape.with(0, 1));
    const comparison_direction = enumOf("comparison_direction", "LT");
    const trips = p.int(0, 5);
    const cond = p.b.region([count, x.type], (b, [i]) => [
      emit(b, "compare", [i, b.splat("i32", [], trips)], tensorType("i1", []), {
        comparison_direction,
      }),
    ]);
    // Reads a row of the state after writing it, which an update in place must not disturb.
    const body = p.b.region([count, x.type], (b, [i, state]) => {
      const next = emit(b, "add", [i, b.splat("i32", [], 1)], count);
      const at = (first: typeof i) => [first, ...shape.slice(1).map(() => b.splat("i32", [], 0))];
      const old = emit(b, "dynamic_slice", [state, ...at(i)], row, {
        slice_sizes: ints(shape.with(0, 1)),
      });
      const once = emit(
        b,
        "dynamic_update_slice",
        [state, emit(b, "not", [old], row), ...at(i)],
        x.type,
      );
      return [next, emit(b, "dynamic_update_slice", [once, old, ...at(next)], x.type)];
    });
    p.add(
      "while",
      [p.scalar("i32", 0), x],
      {},
      { dtypes: ["i32", p.dtypeOf(x)], regions: [cond, body] },
    );
  },
};
