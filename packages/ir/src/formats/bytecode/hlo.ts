import { attr, type Attribute } from "../../core/attributes.ts";
import { TOKEN } from "../../core/types.ts";
import { printAttribute, printType } from "../../syntax/attribute-printer.ts";
import {
  API_VERSIONS,
  CONV_FIELDS,
  DOT_FIELDS,
  GATHER_FIELDS,
  SCATTER_FIELDS,
  withoutBatching,
} from "../vhlo/ops.ts";
import { Unreadable } from "./cursor.ts";
import type { Codec, DecodedType, EntryReader } from "./entries.ts";
import * as v from "./values.ts";

const ENUMS = {
  comparison_direction: ["EQ", "NE", "GE", "GT", "LE", "LT"],
  comparison_type: ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"],
  fft_type: ["FFT", "IFFT", "RFFT", "IRFFT"],
  precision: ["DEFAULT", "HIGH", "HIGHEST"],
  rng_algorithm: ["DEFAULT", "THREE_FRY", "PHILOX"],
  rng_distribution: [undefined, "UNIFORM", "NORMAL"],
  transpose: ["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"],
  result_accuracy_mode: ["DEFAULT", "HIGHEST", "TOLERANCE"],
} as const;

type Decoder = (r: EntryReader) => Attribute;

function enumOf(name: keyof typeof ENUMS, dialect = "stablehlo"): Decoder {
  return (r) => {
    const code = r.varint();
    const value = ENUMS[name][code];
    if (value === undefined) throw new Unreadable(`case ${code} of ${name}`);
    return attr.enum(`${dialect}.${name}`, value);
  };
}

/** A field is a list of integers if its name is plural, and one integer otherwise. */
function structOf(name: string, fields: readonly string[]): Decoder {
  return (r) => {
    const read = (field: string) =>
      /(s|_map)$/.test(field) ? attr.ints(r.ints()) : attr.int(r.signed());
    return attr.struct(`stablehlo.${name}`, Object.fromEntries(fields.map((f) => [f, read(f)])));
  };
}

/** Batching dimensions were added under the same code, so only the entry's length tells. */
function withOrWithoutBatching(name: string, fields: readonly string[]): Decoder {
  return (r) => {
    const start = r.at;
    let lists = 0;
    for (; !onlyOneLeft(r); lists++) r.ints();
    r.at = start;
    return structOf(name, lists > 3 ? fields : withoutBatching(fields))(r);
  };
}

function onlyOneLeft(r: EntryReader): boolean {
  const start = r.at;
  r.big();
  const last = r.done;
  r.at = start;
  return last;
}

const text = (r: EntryReader): string => printAttribute(r.attribute());
const optional = (label: string, attribute: Attribute | undefined): string =>
  attribute ? `, ${label} = ${printAttribute(attribute)}` : "";

const outputOperandAlias = structOf("output_operand_alias", [
  "output_tuple_indices",
  "operand_index",
  "operand_tuple_indices",
]);
const accuracyMode = enumOf("result_accuracy_mode");
const resultAccuracy: Decoder = (r) => {
  const tolerance = (): Attribute => ({ kind: "float", value: v.floatValue(r), dtype: "f64" });
  return attr.struct("stablehlo.result_accuracy", {
    atol: tolerance(),
    rtol: tolerance(),
    ulps: attr.int(r.signed()),
    mode: r.attribute(),
  });
};
const dotAlgorithm: Decoder = (r) =>
  attr.struct("stablehlo.dot_algorithm", {
    lhs_precision_type: { kind: "type", type: r.type() },
    rhs_precision_type: { kind: "type", type: r.type() },
    accumulation_type: { kind: "type", type: r.type() },
    lhs_component_count: attr.int(r.signed()),
    rhs_component_count: attr.int(r.signed()),
    num_primitive_operations: attr.int(r.signed()),
    allow_imprecise_accumulation: attr.bool(r.varint() !== 0),
  });

const subAxisInfo: Decoder = (r) => v.opaque(`(${r.signed()})${r.signed()}`);
const axisRef: Decoder = (r) => {
  const name = text(r);
  // A flag of its own, unlike other optional attributes.
  const info = r.varint() === 0 ? undefined : r.attribute();
  return v.opaque(`#stablehlo.axis_ref<name = ${name}${optional("sub_axis_info", info)}>`);
};
const meshAxis: Decoder = (r) => v.opaque(`<name = ${text(r)}, size = ${r.signed()}>`);
const mesh: Decoder = (r) =>
  v.opaque(`#stablehlo.mesh<axes=${text(r)}${optional("device_ids", r.optionalAttribute())}>`);
const replicaGroupMeshAxes: Decoder = (r) => {
  const ref = r.attribute();
  const name = printAttribute(ref.kind === "string" ? attr.symbol(ref.value) : ref);
  return v.opaque(`#stablehlo.replica_group_mesh_axes<mesh = ${name}, axes = ${text(r)}>`);
};

const future = (r: EntryReader): DecodedType => {
  const types = r.types().map((type) => printType(type));
  return v.opaque(`!stablehlo.future<${types.join(", ")}>`);
};

/** MHLO's codes agree with StableHLO's as far as 14. */
const HLO_ATTRIBUTES: Codec["attributes"] = {
  1: structOf("channel_handle", ["handle", "type"]),
  2: enumOf("comparison_direction"),
  3: enumOf("comparison_type"),
  4: structOf("conv", CONV_FIELDS),
  5: structOf("dot", DOT_FIELDS),
  6: enumOf("fft_type"),
  7: withOrWithoutBatching("gather", GATHER_FIELDS),
  8: enumOf("precision"),
  9: enumOf("rng_algorithm"),
  10: enumOf("rng_distribution"),
  11: withOrWithoutBatching("scatter", SCATTER_FIELDS),
  12: enumOf("transpose"),
  13: v.bounds,
  14: outputOperandAlias,
};

export const mhlo: Codec = { attributes: HLO_ATTRIBUTES, types: { 0: () => TOKEN } };

export const stablehlo: Codec = {
  attributes: {
    ...HLO_ATTRIBUTES,
    15: dotAlgorithm,
    16: accuracyMode,
    17: resultAccuracy,
    18: (r) => {
      const name = text(r);
      const axes = printAttribute(v.list(r));
      return v.opaque(`#stablehlo.replica_group_mesh_axes<mesh = ${name}, axes = ${axes}>`);
    },
    19: subAxisInfo,
    20: (r) => {
      const name = printAttribute(attr.string(r.string()));
      const info = r.byte() > 0 ? r.attribute() : undefined;
      return v.opaque(`#stablehlo.axis_ref<name = ${name}${optional("sub_axis_info", info)}>`);
    },
    21: (r) =>
      v.opaque(`<name = ${printAttribute(attr.string(r.string()))}, size = ${r.signed()}>`),
    22: mesh,
  },
  types: { 0: () => TOKEN, 1: future },
};

export const chlo: Codec = {
  attributes: { 0: enumOf("comparison_direction", "chlo"), 1: enumOf("comparison_type", "chlo") },
  types: {},
};

function quantized(r: EntryReader, perAxis: boolean): DecodedType {
  const signed = r.varint() & 1;
  const stored = v.dtypeOf(r.type());
  const dtype = v.dtypeOf(v.namedType(stored.replace(/^u?i/, signed ? "i" : "ui")));
  const expressed = v.dtypeOf(r.type());
  const quantization = perAxis
    ? {
        dimension: r.varint(),
        min: r.signed(),
        max: r.signed(),
        scales: r.list(() => v.floatValue(r)),
        zeroPoints: r.ints(),
      }
    : {
        dimension: null,
        scales: [v.floatValue(r)],
        zeroPoints: [r.signed()],
        min: r.signed(),
        max: r.signed(),
      };
  return { kind: "quantized", element: { dtype, quantization: { expressed, ...quantization } } };
}

const VHLO_PLAIN_TYPES = {
  0: "i1",
  2: "bf16",
  3: "f16",
  4: "f32",
  5: "f64",
  6: "f8E4M3FN",
  7: "f8E5M2",
  9: "index",
  10: "i4",
  11: "i8",
  12: "i16",
  13: "i32",
  14: "i64",
  15: "ui4",
  16: "ui8",
  17: "ui16",
  18: "ui32",
  19: "ui64",
  26: "!shape.witness",
  27: "f8E4M3FNUZ",
  28: "f8E5M2FNUZ",
  29: "f8E4M3B11FNUZ",
  31: "i2",
  32: "ui2",
  33: "none",
  34: "tf32",
  35: "f8E4M3",
  36: "f8E3M4",
  37: "f4E2M1FN",
  38: "f6E2M3FN",
  39: "f6E3M2FN",
  40: "f8E8M0FNU",
};

/** Each VHLO attribute and type is read as the builtin or StableHLO one that it stands for. */
export const vhlo: Codec = {
  attributes: {
    1: v.list,
    2: (r) => attr.bool(r.varint() !== 0),
    3: enumOf("comparison_direction"),
    4: enumOf("comparison_type"),
    5: (r) => attr.enum("stablehlo.api_version", r.pick(API_VERSIONS)),
    6: v.dictionary,
    7: enumOf("fft_type"),
    8: v.float,
    9: v.integer,
    10: outputOperandAlias,
    11: enumOf("precision"),
    12: enumOf("rng_algorithm"),
    13: enumOf("rng_distribution"),
    14: (r) => attr.string(r.string()),
    15: (r) => v.dense(r),
    16: enumOf("transpose"),
    17: (r) => ({ kind: "type", type: r.type() }),
    18: v.bounds,
    19: accuracyMode,
    20: resultAccuracy,
    21: subAxisInfo,
    22: axisRef,
    23: replicaGroupMeshAxes,
    24: meshAxis,
    25: mesh,
  },
  types: {
    ...v.plainTypes(VHLO_PLAIN_TYPES),
    1: v.complex,
    8: v.functionType,
    20: (r) => v.rankedTensor(r),
    21: (r) => v.rankedTensor(r, r.attribute()),
    22: () => TOKEN,
    23: v.tuple,
    24: (r) => quantized(r, false),
    25: v.unrankedTensor,
    30: (r) => quantized(r, true),
    41: (r) => v.shapedText("memref", r.extents(), r.type()),
    42: future,
  },
};
