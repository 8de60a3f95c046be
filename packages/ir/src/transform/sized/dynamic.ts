import { fromValues, integerRange } from "@refinery/tensor";
import { asInts, asList, attr, type Attribute, type Attributes } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import { writeFields } from "../../core/fields.ts";
import type { Region, Value } from "../../core/module.ts";
import { tensorType } from "../../core/types.ts";
import { subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import { attributesFor, attributesOf } from "../../ops/registry.ts";
import { WRAPPED_CALL } from "../../ops/sized-calls.ts";
import { paddingAttribute } from "../../ops/syntax/special.ts";
import { convert, join } from "../../passes/size-ops.ts";
import { isFixed, omitAttributes, type SizedOp, SIZES_OP } from "./form.ts";
import type { SizeValues } from "./size-values.ts";

// Spells an op of the sized form in StableHLO: as itself where it can be, else as its dynamic twin.

interface Writing {
  readonly b: Builder;
  readonly op: SizedOp;
  readonly operands: readonly Value[];
  readonly regions: readonly Region[];
  readonly sizes: SizeValues;
  /** Makes a function of a region, and gives its name. */
  readonly outline: (body: Region) => string;
}

type Spelling = (w: Writing) => readonly Value[] | undefined;

const typesOf = ({ results }: SizedOp) => results.map(({ type }) => type);
const hasFixedSizes = (op: SizedOp) => Object.values(op.sizes).every(isFixed);

/** For an op whose result says its size. */
function withShape(name: string, alsoForOperands = false): Spelling {
  return ({ b, op, operands, sizes }) => {
    const values = [...op.results, ...(alsoForOperands ? op.operands : [])];
    if (values.every(({ dims }) => isFixed(dims))) return undefined;
    return b.add(name, [...operands, sizes.vector(op.results[0].dims)], typesOf(op), op.attributes);
  };
}

/** For an op whose attributes do. */
function withSizes(name: string, keys: readonly string[]): Spelling {
  return ({ b, op, operands, sizes }) => {
    if (hasFixedSizes(op)) return undefined;
    const lists = keys.map((key) => sizes.vector(op.sizes[key]));
    return b.add(name, [...operands, ...lists], typesOf(op), op.attributes);
  };
}

function paddingTable({ b, op, sizes }: Writing): Value {
  const { padding } = op.sizes;
  return b.op("reshape", [sizes.vector(padding)], tensorType("i64", [padding.length / 2, 2]));
}

function sizedCall(
  { b, op }: Writing,
  target: string,
  operands: readonly Value[],
  more: Attributes = {},
) {
  return b.add("stablehlo.custom_call", operands, typesOf(op), {
    call_target_name: attr.string(target),
    api_version: attr.int(2, "i32"),
    ...more,
  });
}

const spellSizes: Spelling = ({ b, op, sizes }) => {
  const [{ type, dims }] = op.results;
  const { value } = op.sizes;
  const [least, greatest] = integerRange(type.dtype);
  if (isFixed(value) && value.every((number) => number >= least && number <= greatest))
    return [b.constant(fromValues(type.dtype, dims as number[], value))];
  const wide = dims.length === 0 ? sizes.scalar(value[0]) : sizes.vector(value);
  const shaped = dims.length > 1 ? b.op("reshape", [wide], tensorType("i64", type.shape)) : wide;
  return [convert(b, shaped, type.dtype)];
};

/** Upstream knows the size of the slice only if its limit is its start plus that size. */
const spellDynamicSlice: Spelling = ({ b, op, operands: [operand, ...starts], sizes }) => {
  if (hasFixedSizes(op)) return undefined;
  const lengths = op.sizes.slice_sizes;
  const last = op.operands[0].dims.map((dim, axis) => subtract(dim, lengths[axis]));
  const given = join(
    b,
    starts.map((start) => convert(b, start, "i64")),
  );
  const [zeros, ones] = [0, 1].map((number) => sizes.vector(lengths.map(() => number)));
  const start = b.op("clamp", [zeros, given, sizes.vector(last)], given.type);
  const limit = b.op("add", [start, sizes.vector(lengths)], given.type);
  return b.add("stablehlo.real_dynamic_slice", [operand, start, limit, ones], typesOf(op));
};

const spellReduceWindow: Spelling = (w) => {
  const { op, operands, regions, sizes, outline } = w;
  if (hasFixedSizes(op)) return undefined;
  const { window_dimensions, window_strides } = op.sizes;
  const dilations = ["base_dilations", "window_dilations"].map(
    (name) => asInts(op.attributes[name]) ?? window_dimensions.map(() => 1),
  );
  const lists = [window_dimensions, window_strides, ...dilations].map((list) => sizes.vector(list));
  return sizedCall(w, "stablehlo.dynamic_reduce_window", [...operands, ...lists, paddingTable(w)], {
    called_computations: attr.list([attr.symbol(outline(regions[0]))]),
  });
};

const spellCustomCall: Spelling = (w) => {
  const { b, op, operands, sizes } = w;
  const { sizedConfig = {} } = attributesOf(op, "stablehlo.custom_call");
  const keys = Object.keys(sizedConfig);
  if (keys.length === 0 && op.results.every(({ dims }) => isFixed(dims))) return undefined;
  const shapes = op.results.map(({ dims }) => sizes.vector(dims));
  const attributes = omitAttributes(op.attributes, ["sdy.sharding_rule"]);
  if (keys.length > 0) {
    const dims = Object.values(sizedConfig).flatMap((own) =>
      own?.kind === "sizes" ? own.dims : [],
    );
    const call = attributesFor("stablehlo.custom_call", { sizedConfig: undefined }, attributes);
    const given = [...operands, sizes.vector(dims), ...shapes];
    return sizedCall(w, "refinery.dynamic_call", given, writeFields(WRAPPED_CALL, { call, keys }));
  }
  const places = shapes.map((_, i) => operands.length + i);
  const layouts = asList(op.attributes.operand_layouts);
  const vector = attr.dense(fromValues("index", [1], [0]));
  return b.add(op.name, [...operands, ...shapes], typesOf(op), {
    ...attributes,
    indices_of_shape_operands: attr.dense(fromValues("i64", [places.length], places)),
    ...(layouts && { operand_layouts: attr.list([...layouts, ...shapes.map(() => vector)]) }),
  });
};

const SPELLINGS = new Map<string, Spelling>([
  [SIZES_OP, spellSizes],
  ["stablehlo.iota", withShape("stablehlo.dynamic_iota")],
  ["stablehlo.broadcast_in_dim", withShape("stablehlo.dynamic_broadcast_in_dim", true)],
  ["stablehlo.reshape", withShape("stablehlo.dynamic_reshape", true)],
  [
    "stablehlo.slice",
    withSizes("stablehlo.real_dynamic_slice", ["start_indices", "limit_indices", "strides"]),
  ],
  [
    "stablehlo.pad",
    withSizes("stablehlo.dynamic_pad", [
      "edge_padding_low",
      "edge_padding_high",
      "interior_padding",
    ]),
  ],
  ["stablehlo.gather", withSizes("stablehlo.dynamic_gather", ["slice_sizes"])],
  ["stablehlo.dynamic_slice", spellDynamicSlice],
  ["stablehlo.reduce_window", spellReduceWindow],
  ["stablehlo.custom_call", spellCustomCall],
  [
    "stablehlo.convolution",
    (w) =>
      hasFixedSizes(w.op)
        ? undefined
        : w.b.add(
            "stablehlo.dynamic_conv",
            [...w.operands, paddingTable(w)],
            typesOf(w.op),
            w.op.attributes,
          ),
  ],
  [
    "stablehlo.fft",
    (w) =>
      hasFixedSizes(w.op)
        ? undefined
        : sizedCall(
            w,
            "refinery.dynamic_fft",
            [...w.operands, w.sizes.vector(w.op.sizes.fft_length)],
            w.op.attributes,
          ),
  ],
  [
    "chlo.top_k",
    (w) =>
      hasFixedSizes(w.op)
        ? undefined
        : sizedCall(w, "stablehlo.dynamic_top_k", [
            ...w.operands,
            convert(w.b, w.sizes.scalar(w.op.sizes.k[0]), "i32"),
          ]),
  ],
  [
    "stablehlo.rng_bit_generator",
    (w) => {
      const { dims } = w.op.results[1];
      if (isFixed(dims)) return undefined;
      return sizedCall(
        w,
        "stablehlo.dynamic_rng_bit_generator",
        [...w.operands, w.sizes.vector(dims)],
        w.op.attributes,
      );
    },
  ],
]);

function fixedAttribute(op: SizedOp, name: string, dims: readonly Dim[]): Attribute {
  if (!isFixed(dims)) {
    const message = `The ${name} of this ${op.name} would be [${dims.map(formatDim).join(", ")}], but StableHLO takes only numbers there. Keep this axis at a fixed size, and share one export for each size.`;
    return fail("fixed-attribute", message, op.span);
  }
  if (name === "padding") return paddingAttribute(dims);
  return name === "k" ? attr.int(dims[0]) : attr.ints(dims);
}

export function addDynamicOp(w: Writing): readonly Value[] {
  const { b, op, operands, regions } = w;
  const made = SPELLINGS.get(op.name)?.(w);
  if (made) return made;
  const fixed = Object.entries(op.sizes).map(
    ([name, dims]) => [name, fixedAttribute(op, name, dims)] as const,
  );
  return b.add(
    op.name,
    operands,
    typesOf(op),
    { ...op.attributes, ...Object.fromEntries(fixed) },
    regions,
  );
}
