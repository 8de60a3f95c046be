import { asFields, type Attribute, type Attributes } from "../../core/attributes.ts";
import { ACCURACY_OPS, VHLO_OPS, words } from "../vhlo/ops.ts";
import type { OpName } from "./container.ts";
import { Unreadable } from "./cursor.ts";
import type { EntryReader } from "./entries.ts";

// An op's properties are stored without names, in alphabetical order; `?` marks an optional one.
// Only VHLO is stable. Where another dialect changed an op, `|` separates layouts of different lengths.

const WINDOW = "precision_config? rhs_dilation? window_reversal? window_strides?";
const CONV = "batch_group_count dimension_numbers feature_group_count lhs_dilation?";
const CALL = "api_version? backend_config? call_target_name called_computations?";
const CALL_LAYOUTS = "has_side_effect? operand_layouts? output_operand_aliases? result_layouts?";

const STABLEHLO = {
  [`${ACCURACY_OPS} exp2 log2`]: "result_accuracy?",
  all_gather: "all_gather_dim channel_handle? replica_groups use_global_device_ids?",
  all_reduce: "channel_handle? replica_groups use_global_device_ids?",
  all_to_all: "channel_handle? concat_dimension replica_groups split_count split_dimension",
  "batch_norm_grad batch_norm_inference batch_norm_training": "epsilon feature_index",
  broadcast: "broadcast_sizes",
  broadcast_in_dim: "broadcast_dimensions",
  cholesky: "lower?",
  collective_broadcast:
    "channel_handle? replica_groups | channel_handle? has_dynamic_root? replica_groups",
  collective_permute: "channel_handle? source_target_pairs",
  collective_reduce: "channel_handle? has_dynamic_root? replica_groups use_global_device_ids?",
  compare: "compare_type? comparison_direction",
  composite: "composite_attributes? decomposition name version?",
  "concatenate get_dimension_size set_dimension_size": "dimension",
  constant: "value",
  convolution: `${CONV} padding? ${WINDOW}`,
  "cross-replica-sum": "replica_groups",
  custom_call: `${CALL} ${CALL_LAYOUTS} | ${CALL} ${CALL_LAYOUTS} result_tilings?`,
  dot: "precision_config?",
  dot_general: `dot_dimension_numbers precision_config? |
    algorithm? dot_dimension_numbers precision_config? |
    algorithm? block_scaling_config? dot_dimension_numbers precision_config? sparsity_config?`,
  dynamic_broadcast_in_dim:
    "broadcast_dimensions known_expanding_dimensions? known_nonexpanding_dimensions?",
  dynamic_conv: `${CONV} ${WINDOW} | ${CONV} padding? ${WINDOW}`,
  dynamic_gather: "dimension_numbers indices_are_sorted?",
  "dynamic_iota iota": "iota_dimension",
  dynamic_slice: "slice_sizes",
  "einsum unary_einsum": "einsum_config",
  fft: "fft_length fft_type",
  gather: "dimension_numbers indices_are_sorted? slice_sizes",
  get_tuple_element: "index",
  infeed: "infeed_config? layout?",
  "map reduce reverse": "dimensions",
  outfeed: "outfeed_config?",
  pad: "edge_padding_high edge_padding_low interior_padding",
  "recv send":
    "channel_handle is_host_transfer? | channel_handle is_host_transfer? source_target_pairs?",
  reduce_precision: "exponent_bits mantissa_bits",
  reduce_scatter: "channel_handle? replica_groups scatter_dimension use_global_device_ids?",
  reduce_window: "base_dilations? padding? window_dilations? window_dimensions window_strides?",
  rng: "rng_distribution",
  rng_bit_generator: "rng_algorithm",
  scatter: "indices_are_sorted? scatter_dimension_numbers unique_indices?",
  select_and_scatter: "padding? window_dimensions? window_strides?",
  slice: "limit_indices start_indices strides",
  sort: "dimension? is_stable?",
  torch_index_select: "batch_dims dim",
  transpose: "permutation",
  triangular_solve: "left_side lower transpose_a unit_diagonal",
};

const CHLO_BINARY = `add and atan2 complex divide maximum minimum multiply next_after or polygamma
  power remainder shift_left shift_right_arithmetic shift_right_logical subtract xor zeta`;

const DIALECTS: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  builtin: { module: "sym_name? sym_visibility?" },
  func: {
    func: `arg_attrs? function_type res_attrs? sym_name sym_visibility? |
      arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?`,
    call: `callee | callee no_inline? | arg_attrs? callee res_attrs? |
      arg_attrs? callee no_inline? res_attrs?`,
  },
  stablehlo: STABLEHLO,
  mhlo: { ...STABLEHLO, custom_call: `${CALL} custom_call_schedule? ${CALL_LAYOUTS}` },
  chlo: {
    [CHLO_BINARY.replace(/\w+/g, "broadcast_$&")]: "broadcast_dimensions?",
    broadcast_compare: "broadcast_dimensions? compare_type? comparison_direction",
    "constant constant_like": "value",
    ragged_dot: "precision_config? ragged_dot_dimension_numbers",
    top_k: "k | is_stable? k",
  },
  sdy: {
    all_gather: "gathering_axes out_sharding",
    all_reduce: "out_sharding reduction_axes",
    all_slice: "out_sharding slicing_axes",
    all_to_all: "out_sharding params",
    collective_permute: "out_sharding",
    constant: "value",
    data_flow_edge: "sharding?",
    manual_computation: "in_shardings manual_axes out_shardings",
    mesh: "mesh sym_name",
    named_computation: "in_shardings? name out_shardings?",
    propagation_barrier: "allowed_direction",
    reduce_scatter: "out_sharding reduce_scatter_axes",
    "replicated_to_unreduced sharded_to_unreduced": "axes out_sharding",
    "reshard sharding_constraint": "sharding",
    sharding_group: "group_id",
  },
  arith: {
    constant: "value",
    cmpi: "predicate",
    cmpf: "fastmath? predicate",
    "addi muli shli subi trunci": "overflowFlags?",
    "divsi divui shrsi shrui": "isExact?",
    "extui index_castui uitofp": "nonNeg?",
    "extf maximumf minimumf negf remf": "fastmath?",
    "addf divf mulf subf truncf": "fastmath? | fastmath? roundingmode?",
  },
  shape: {
    const_shape: "shape",
    const_size: "value",
    const_witness: "passing",
    broadcast: "error?",
    cstr_require: "msg",
  },
};

const LAYOUTS = new Map<string, readonly (readonly string[])[]>([
  ...[...VHLO_OPS].map(([name, attributes]): [string, (readonly string[])[]] => [
    name,
    [attributes],
  ]),
  ...Object.entries(DIALECTS).flatMap(([dialect, ops]) =>
    Object.entries(ops).flatMap(([names, layouts]) =>
      words(names).map((name): [string, string[][]] => [
        `${dialect}.${name}`,
        layouts.split(/\s\|\s+/).map(words),
      ]),
    ),
  ),
]);

export function readProperties(r: EntryReader, { name, registered }: OpName): Attributes {
  if (!registered) return asFields(r.attribute()) ?? {};
  const fields: number[] = [];
  while (!r.done) fields.push(r.varint());
  const layouts = LAYOUTS.get(name) ?? [];
  // MLIR 24 gives symbols one more optional property, which comes last and is usually absent.
  const isSymbol = name === "builtin.module" || name === "func.func";
  const count =
    isSymbol && fields.at(-1) === 0 ? [fields.length, fields.length - 1] : [fields.length];
  const [layout] = count.flatMap((length) => layouts.filter((names) => names.length === length));
  if (!layout) throw new Unreadable(`the op ${name}`);
  const attributes: Record<string, Attribute> = {};
  layout.forEach((key, i) => {
    const field = fields[i];
    if (!key.endsWith("?")) attributes[key] = r.attribute(field);
    else if (field % 2 === 1) attributes[key.slice(0, -1)] = r.attribute((field - 1) / 2);
  });
  return attributes;
}
