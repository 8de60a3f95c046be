// A small use of each op, for op-table.ts. `T` is the element type, `R` its real part.

const BODY = `({ ^bb0(%a: tensor<T>, %b: tensor<T>): %c = stablehlo.add %a, %b : tensor<T> stablehlo.return %c : tensor<T> })`;
const TEST = `({ ^bb0(%a: tensor<T>, %b: tensor<T>): %c = stablehlo.compare GE, %a, %b : (tensor<T>, tensor<T>) -> tensor<i1> stablehlo.return %c : tensor<i1> })`;
const ints = (name: string, ...values: number[]) => `${name} = array<i64: ${values.join(", ")}>`;

/** The operands' types, the result's, the attributes and the regions. */
export type Sample = readonly [
  operands: string,
  result: string,
  attributes?: string,
  regions?: string,
];

/** An op that is not here is tried as an elementwise op, in each of these forms. */
export const ELEMENTWISE: readonly Sample[] = [
  ["4xT", "4xT"],
  ["4xT", "4xR"],
  ["4xT", "4xi1"],
  ["4xT 4xT", "4xT"],
  ["4xT 4xT", "4xcomplex<T>"],
  ["4xT 4xT 4xT", "4xT"],
];

export const SAMPLES: Readonly<Record<string, Sample>> = {
  "chlo.top_k": ["4xT", "2xT 2xi32", "k = 2 : i64"],
  "stablehlo.broadcast_in_dim": ["4xT", "2x4xT", ints("broadcast_dimensions", 1)],
  "stablehlo.cholesky": ["4x4xT", "4x4xT", "lower = true"],
  "stablehlo.compare": [
    "4xT 4xT",
    "4xi1",
    "comparison_direction = #stablehlo<comparison_direction EQ>",
  ],
  "stablehlo.concatenate": ["4xT 4xT", "8xT", "dimension = 0 : i64"],
  "stablehlo.convert": ["4xT", "4xf32"],
  "stablehlo.convolution": [
    "1x4x1xT 2x1x1xT",
    "1x3x1xT",
    "dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, batch_group_count = 1 : i64, feature_group_count = 1 : i64",
  ],
  "stablehlo.dot_general": [
    "4xT 4xT",
    "T",
    "dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0]>",
  ],
  "stablehlo.dynamic_slice": ["4xT i32", "2xT", ints("slice_sizes", 2)],
  "stablehlo.dynamic_update_slice": ["4xT 2xT i32", "4xT"],
  "stablehlo.fft": ["4xT", "4xT", `fft_type = #stablehlo<fft_type FFT>, ${ints("fft_length", 4)}`],
  "stablehlo.gather": [
    "4xT 2x1xi32",
    "2xT",
    `dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, ${ints("slice_sizes", 1)}`,
  ],
  "stablehlo.iota": ["", "4xT", "iota_dimension = 0 : i64"],
  "stablehlo.pad": [
    "4xT T",
    "6xT",
    [ints("edge_padding_low", 1), ints("edge_padding_high", 1), ints("interior_padding", 0)].join(
      ", ",
    ),
  ],
  "stablehlo.reduce": ["4xT T", "T", ints("dimensions", 0), BODY],
  "stablehlo.reduce_precision": ["4xT", "4xT", "exponent_bits = 3 : i32, mantissa_bits = 1 : i32"],
  "stablehlo.reduce_window": ["4xT T", "3xT", ints("window_dimensions", 2), BODY],
  "stablehlo.reshape": ["4xT", "2x2xT"],
  "stablehlo.reverse": ["4xT", "4xT", ints("dimensions", 0)],
  "stablehlo.rng_bit_generator": [
    "2xui64",
    "2xui64 4xT",
    "rng_algorithm = #stablehlo<rng_algorithm THREE_FRY>",
  ],
  "stablehlo.scatter": [
    "4xT 2x1xi32 2xT",
    "4xT",
    "scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>",
    BODY,
  ],
  "stablehlo.select": ["4xi1 4xT 4xT", "4xT"],
  "stablehlo.select_and_scatter": [
    "4xT 3xT T",
    "4xT",
    ints("window_dimensions", 2),
    `${TEST.slice(0, -1)}, ${BODY.slice(1)}`,
  ],
  "stablehlo.slice": [
    "4xT",
    "2xT",
    [ints("start_indices", 1), ints("limit_indices", 3), ints("strides", 1)].join(", "),
  ],
  "stablehlo.sort": ["4xT", "4xT", "dimension = 0 : i64", TEST.replace("GE", "GT")],
  "stablehlo.transpose": ["2x4xT", "4x2xT", ints("permutation", 1, 0)],
  "stablehlo.triangular_solve": [
    "4x4xT 4x1xT",
    "4x1xT",
    "left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>",
  ],
};
