import { fail } from "../../core/diagnostic.ts";
import {
  asBool,
  asFields,
  asInt,
  asInts,
  asList,
  asString,
  attr,
  type Attribute,
  type Attributes,
} from "../../core/attributes.ts";
import type { Func, Module, Op, Region, Value } from "../../core/module.ts";
import {
  ALGORITHM_FIELDS,
  API_VERSIONS,
  CONV_FIELDS,
  DOT_FIELDS,
  GATHER_FIELDS,
  NEWEST_VHLO,
  SCATTER_FIELDS,
  VHLO_OPS,
  words,
} from "./ops.ts";

// VHLO spells out every attribute, one per field. StableHLO groups them and leaves out defaults.

type Fields = Record<string, Attribute | undefined>;
type Test = (attribute: Attribute) => boolean;

const allAre =
  (value: number): Test =>
  (a) =>
    asInts(a)?.every((item) => item === value) ?? false;
const isFalse: Test = (a) => asBool(a) === false;
const isEmpty: Test = (a) =>
  a.kind === "dictionary"
    ? Object.keys(a.entries).length === 0
    : (a.kind === "string" ? a.value : (asList(a) ?? asInts(a)))?.length === 0;

const DEFAULTS: ReadonlyMap<string, Test> = new Map(
  Object.entries<Test>({
    "backend_config called_computations composite_attributes known_expanding_dimensions": isEmpty,
    "known_nonexpanding_dimensions layout output_operand_aliases result_tilings": isEmpty,
    "has_dynamic_root has_side_effect indices_are_sorted is_host_transfer is_stable": isFalse,
    "unique_indices use_global_device_ids": isFalse,
    "base_dilations lhs_dilation rhs_dilation window_dilations window_strides": allAre(1),
    "padding window_reversal": allAre(0),
    "block_scaling_config sparsity_config": (a) => a.kind === "type",
    api_version: (a) => asString(a) === "API_VERSION_ORIGINAL",
    compare_type: (a) => asString(a) === "NOTYPE",
    precision_config: (a) => asList(a)?.every((item) => asString(item) === "DEFAULT") ?? false,
    result_accuracy: (a) => asString(asFields(a)?.mode) === "DEFAULT",
    version: (a) => asInt(a) === 0,
  }).flatMap(([names, test]) => words(names).map((name): [string, Test] => [name, test])),
);

/** Dense integer attributes that stay dense. The others become arrays. */
const MATRICES = new Set(["padding", "replica_groups", "source_target_pairs", "value"]);

const symbol = (a: Attribute): Attribute => (a.kind === "string" ? attr.symbol(a.value) : a);

function convert(name: string, a: Attribute): Attribute {
  switch (name) {
    case "api_version":
      return a.kind === "enum" ? attr.int(API_VERSIONS.indexOf(a.value), "i32") : a;
    case "callee":
    case "decomposition":
      return symbol(a);
    case "called_computations":
      return a.kind === "list" ? attr.list(a.items.map(symbol)) : a;
    case "has_dynamic_root":
    case "use_global_device_ids":
      return { kind: "unit" };
  }
  const values = a.kind === "dense" && !MATRICES.has(name) ? asInts(a) : undefined;
  if (!values) return a;
  return { kind: "array", dtype: name === "window_reversal" ? "i1" : "i64", values };
}

function group(fields: Fields, key: string, struct: string, names: readonly string[]): void {
  const members: Fields = {};
  for (const name of names) {
    const member = fields[name];
    delete fields[name];
    if (member && (struct === "conv" || !isEmpty(member))) members[name] = member;
  }
  fields[key] = attr.struct(`stablehlo.${struct}`, members);
}

function regroup(op: string, fields: Fields): void {
  const drop = (name: string, test: Test) => {
    if (fields[name] && test(fields[name])) delete fields[name];
  };
  switch (op) {
    case "cholesky":
      return drop("lower", isFalse);
    case "sort":
      return drop("dimension", (a) => asInt(a) === -1);
    case "recv":
    case "send":
      return drop("source_target_pairs", isEmpty);
    case "custom_call":
      // The two come together or not at all.
      if ([fields.operand_layouts, fields.result_layouts].every((a) => !a || isEmpty(a))) {
        delete fields.operand_layouts;
        delete fields.result_layouts;
      }
      return;
    case "dynamic_conv":
      // The first version also had this, but its operand is what counts.
      delete fields.padding;
      return group(fields, "dimension_numbers", "conv", CONV_FIELDS);
    case "convolution":
      return group(fields, "dimension_numbers", "conv", CONV_FIELDS);
    case "gather":
    case "dynamic_gather":
      return group(fields, "dimension_numbers", "gather", GATHER_FIELDS);
    case "scatter":
      return group(fields, "scatter_dimension_numbers", "scatter", SCATTER_FIELDS);
    case "dot_general": {
      const chosen = fields.lhs_component_count?.kind === "int";
      group(fields, "algorithm", "dot_algorithm", ALGORITHM_FIELDS);
      if (!chosen) delete fields.algorithm;
      return group(fields, "dot_dimension_numbers", "dot", DOT_FIELDS);
    }
  }
}

function convertAttributes(op: string, names: readonly string[], given: Attributes): Attributes {
  if (names.length === 0) return given;
  const fields: Fields = { ...given };
  for (const name of names) {
    const attribute = fields[name];
    if (!attribute || DEFAULTS.get(name)?.(attribute)) delete fields[name];
    else fields[name] = convert(name, attribute);
  }
  regroup(op, fields);
  const { channel_id: handle, channel_type: type, ...rest } = fields;
  if (!handle || (!type && asInt(handle) === 0)) return rest;
  const channel = attr.struct("stablehlo.channel_handle", { handle, type: type ?? attr.int(0) });
  return { ...rest, channel_handle: channel };
}

function convertRegion(region: Region, terminator: string, same: Map<Value, Value>): Region {
  const ops: Op[] = [];
  for (const op of region.ops) {
    const operands = same.size > 0 ? op.operands.map((v) => same.get(v) ?? v) : op.operands;
    // Ops of other dialects, such as Shardy's, sit between casts from and to VHLO's types.
    const isCast = op.name === "builtin.unrealized_conversion_cast";
    if (isCast && operands.length === 1 && op.results.length === 1) {
      same.set(op.results[0], operands[0]);
      continue;
    }
    const regions = op.regions.map((nested) => convertRegion(nested, "stablehlo.return", same));
    if (!op.name.startsWith("vhlo.")) {
      ops.push({ ...op, operands, regions });
      continue;
    }
    const names =
      VHLO_OPS.get(op.name) ??
      fail(
        "newer-vhlo",
        `${op.name} is not in VHLO ${NEWEST_VHLO}, the newest that this release knows. Update Refinery, or export the module as StableHLO text.`,
        op.span,
      );
    const base = op.name.slice("vhlo.".length, op.name.lastIndexOf("_"));
    const name =
      base === "return" ? terminator : base === "call" ? "func.call" : `stablehlo.${base}`;
    const attributes = convertAttributes(base, names, op.attributes);
    ops.push({ ...op, name, operands, attributes, regions });
  }
  return { arguments: region.arguments, ops };
}

/** The parts of a function that the generic form keeps among its attributes. */
export function functionParts(given: Attributes, argumentCount: number, resultCount: number) {
  const { sym_visibility, arg_attrs, res_attrs, ...attributes } = given;
  const each = (list: Attribute | undefined, length: number): Attributes[] =>
    Array.from({ length }, (_, i) => asFields(asList(list)?.[i]) ?? {});
  const visibility = asString(sym_visibility);
  return {
    visibility: visibility === "private" || visibility === "nested" ? visibility : "public",
    argumentAttributes: each(arg_attrs, argumentCount),
    resultAttributes: each(res_attrs, resultCount),
    attributes,
  } satisfies Partial<Func>;
}

function toFunc(op: Op): Func {
  const { sym_name, function_type, ...rest } = op.attributes;
  const name = asString(sym_name);
  const type = function_type?.kind === "type" ? function_type.type : undefined;
  if (name === undefined || type?.kind !== "function") {
    return fail("function", "A function has no name or no type. Export it again.", op.span);
  }
  const body = op.regions[0]?.ops.length
    ? op.regions[0]
    : { arguments: type.inputs.map((input) => ({ type: input })), ops: [] };
  const parts = functionParts(rest, body.arguments.length, type.results.length);
  return { name, body, resultTypes: type.results, span: op.span, location: op.location, ...parts };
}

/**
 * Turns VHLO ops, whose types and attributes are already the builtin ones, into StableHLO,
 * and the functions among `module.others` into functions.
 */
export function fromVhlo(module: Module): Module {
  const isFunc = (op: Op) => op.name === "vhlo.func_v1" || op.name === "func.func";
  const functions = [...module.functions, ...module.others.filter(isFunc).map(toFunc)];
  const others = { arguments: [], ops: module.others.filter((op) => !isFunc(op)) };
  return {
    ...module,
    functions: functions.map((f) => ({
      ...f,
      body: convertRegion(f.body, "func.return", new Map()),
    })),
    others: convertRegion(others, "func.return", new Map()).ops,
  };
}
