export const NEWEST_VHLO = "1.27.4";

export const API_VERSIONS = [
  "API_VERSION_UNSPECIFIED",
  "API_VERSION_ORIGINAL",
  "API_VERSION_STATUS_RETURNING",
  "API_VERSION_STATUS_RETURNING_UNIFIED",
  "API_VERSION_TYPED_FFI",
];

export const CONV_FIELDS = [
  "input_batch_dimension",
  "input_feature_dimension",
  "input_spatial_dimensions",
  "kernel_input_feature_dimension",
  "kernel_output_feature_dimension",
  "kernel_spatial_dimensions",
  "output_batch_dimension",
  "output_feature_dimension",
  "output_spatial_dimensions",
];

export const DOT_FIELDS = [
  "lhs_batching_dimensions",
  "rhs_batching_dimensions",
  "lhs_contracting_dimensions",
  "rhs_contracting_dimensions",
];

export const ALGORITHM_FIELDS = [
  "lhs_precision_type",
  "rhs_precision_type",
  "accumulation_type",
  "lhs_component_count",
  "rhs_component_count",
  "num_primitive_operations",
  "allow_imprecise_accumulation",
];

export const GATHER_FIELDS = [
  "offset_dims",
  "collapsed_slice_dims",
  "operand_batching_dims",
  "start_indices_batching_dims",
  "start_index_map",
  "index_vector_dim",
];

export const SCATTER_FIELDS = [
  "update_window_dims",
  "inserted_window_dims",
  "input_batching_dims",
  "scatter_indices_batching_dims",
  "scatter_dims_to_operand_dims",
  "index_vector_dim",
];

export const withoutBatching = (fields: readonly string[]): string[] =>
  fields.filter((field) => !field.includes("batching"));

/** Ops that gained `result_accuracy` in their second version. */
export const ACCURACY_OPS =
  "cbrt cosine exponential exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tan tanh";

const PLAIN_OPS = `${ACCURACY_OPS} abs add after_all and async_done async_start atan2
  bitcast_convert case ceil clamp complex compute_reshape_shape convert count_leading_zeros
  create_token cstr_reshapable divide dynamic_pad dynamic_reshape dynamic_update_slice floor fma if imag
  is_finite maximum minimum multiply negate not optimization_barrier or partition_id popcnt power
  real real_dynamic_slice remainder replica_id reshape return round_nearest_afz round_nearest_even
  select shift_left shift_right_arithmetic shift_right_logical sign subtract tuple
  uniform_dequantize uniform_quantize while xor`;

const CONV = `${CONV_FIELDS.join(" ")} batch_group_count feature_group_count lhs_dilation
  precision_config rhs_dilation window_reversal window_strides`;
const CUSTOM_CALL = `api_version backend_config call_target_name called_computations
  has_side_effect operand_layouts output_operand_aliases result_layouts`;
const DOT = `${DOT_FIELDS.join(" ")} ${ALGORITHM_FIELDS.join(" ")} precision_config`;
const CHANNEL = "channel_id channel_type is_host_transfer";
const GROUPS = "channel_id replica_groups";

/** Each key lists ops that have the same attributes. */
const ATTRIBUTES: Readonly<Record<string, string>> = {
  "all_gather_v1 all_gather_v2": `${GROUPS} all_gather_dim use_global_device_ids`,
  "all_reduce_v1 all_reduce_v2": `${GROUPS} use_global_device_ids`,
  "all_to_all_v1 all_to_all_v2": `${GROUPS} concat_dimension split_count split_dimension`,
  "batch_norm_grad_v1 batch_norm_inference_v1 batch_norm_training_v1": "epsilon feature_index",
  broadcast_in_dim_v1: "broadcast_dimensions",
  broadcast_v1: "broadcast_sizes",
  call_v1: "callee",
  cholesky_v1: "lower",
  collective_broadcast_v1: GROUPS,
  collective_broadcast_v2: `${GROUPS} has_dynamic_root`,
  collective_permute_v1: "channel_id source_target_pairs",
  collective_reduce_v1: `${GROUPS} has_dynamic_root use_global_device_ids`,
  compare_v1: "compare_type comparison_direction",
  "composite_v1 composite_v2": "composite_attributes decomposition name version",
  "concatenate_v1 get_dimension_size_v1 set_dimension_size_v1": "dimension",
  constant_v1: "value",
  "convolution_v1 dynamic_conv_v1": `${CONV} padding`,
  "cross-replica-sum_v1": "replica_groups",
  custom_call_v1: CUSTOM_CALL,
  custom_call_v2: `${CUSTOM_CALL} result_tilings`,
  dot_general_v1: `${DOT_FIELDS.join(" ")} precision_config`,
  dot_general_v2: DOT,
  dot_general_v3: `${DOT} block_scaling_config sparsity_config`,
  dot_v1: "precision_config",
  dynamic_broadcast_in_dim_v1:
    "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions",
  dynamic_conv_v2: CONV,
  dynamic_gather_v1: `${withoutBatching(GATHER_FIELDS).join(" ")} indices_are_sorted`,
  dynamic_gather_v2: `${GATHER_FIELDS.join(" ")} indices_are_sorted`,
  "dynamic_iota_v1 iota_v1": "iota_dimension",
  dynamic_slice_v1: "slice_sizes",
  "einsum_v1 unary_einsum_v1": "einsum_config",
  "exp2_v1 log2_v1": "result_accuracy",
  fft_v1: "fft_length fft_type",
  func_v1: "arg_attrs function_type res_attrs sym_name sym_visibility",
  gather_v1: `${withoutBatching(GATHER_FIELDS).join(" ")} indices_are_sorted slice_sizes`,
  gather_v2: `${GATHER_FIELDS.join(" ")} indices_are_sorted slice_sizes`,
  get_tuple_element_v1: "index",
  infeed_v1: "infeed_config layout",
  "map_v1 reduce_v1 reverse_v1": "dimensions",
  outfeed_v1: "outfeed_config",
  pad_v1: "edge_padding_high edge_padding_low interior_padding",
  "recv_v1 send_v1": CHANNEL,
  "recv_v2 send_v2": `${CHANNEL} source_target_pairs`,
  reduce_precision_v1: "exponent_bits mantissa_bits",
  reduce_scatter_v1: `${GROUPS} scatter_dimension use_global_device_ids`,
  reduce_window_v1: "base_dilations padding window_dilations window_dimensions window_strides",
  rng_bit_generator_v1: "rng_algorithm",
  rng_v1: "rng_distribution",
  scatter_v1: `${withoutBatching(SCATTER_FIELDS).join(" ")} indices_are_sorted unique_indices`,
  scatter_v2: `${SCATTER_FIELDS.join(" ")} indices_are_sorted unique_indices`,
  select_and_scatter_v1: "padding window_dimensions window_strides",
  slice_v1: "limit_indices start_indices strides",
  sort_v1: "dimension is_stable",
  torch_index_select_v1: "batch_dims dim",
  trace_v1: "tag",
  transpose_v1: "permutation",
  triangular_solve_v1: "left_side lower transpose_a unit_diagonal",
};

export const words = (text: string): string[] => text.split(/\s+/);

/** Every VHLO op, with its attributes in alphabetical order, as bytecode stores them. */
export const VHLO_OPS: ReadonlyMap<string, readonly string[]> = new Map([
  ...words(PLAIN_OPS).map((name): [string, string[]] => [`vhlo.${name}_v1`, []]),
  ...words(ACCURACY_OPS).map((name): [string, string[]] => [
    `vhlo.${name}_v2`,
    ["result_accuracy"],
  ]),
  ...Object.entries(ATTRIBUTES).flatMap(([names, attributes]) =>
    words(names).map((name): [string, string[]] => [`vhlo.${name}`, words(attributes).sort()]),
  ),
]);
