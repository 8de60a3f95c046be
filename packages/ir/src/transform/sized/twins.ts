import { asInt, asInts, attr, type Attributes } from "../../core/attributes.ts";
import { Builder } from "../../core/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import { readFields } from "../../core/fields.ts";
import { customCallTarget, type Op, type Value } from "../../core/module.ts";
import { staticTensor, tensorType } from "../../core/types.ts";
import type { Dim } from "../../dims/dim.ts";
import { axes } from "../../ops/definition.ts";
import { attributesFor, fieldsOf, OPS } from "../../ops/registry.ts";
import { WRAPPED_CALL, wrappedCount } from "../../ops/sized-calls.ts";
import type { SizedBuilder } from "./builder.ts";
import {
  isFixed,
  omitAttributes,
  SIZED_ATTRIBUTES,
  type SizedAttributes,
  type SizedRegion,
  type SizedValue,
  sizedValue,
} from "./form.ts";

// Turns each op that takes its sizes as operands into the static op that holds them as formulas.

interface Reading {
  readonly b: SizedBuilder;
  readonly op: Op;
  readonly results: readonly SizedValue[];
  readonly regions: readonly SizedRegion[];
  readonly use: (value: Value) => SizedValue;
  /** The elements of an integer operand, unless they depend on data. */
  readonly known: (operand: number) => readonly Dim[] | undefined;
  readonly calleeBody: () => SizedRegion;
}

type Twin = (r: Reading) => readonly SizedValue[];

function needed({ op, known }: Reading, operand: number): readonly Dim[] {
  const message = `Operand ${operand} of this ${op.name} depends on the data, so no formula gives it. Export it with sizes that follow from the arguments' shapes.`;
  return known(operand) ?? fail("data-dependent", message, op.span);
}

/** `name` on the first `count` operands; the operands after them hold the attributes `sized`. */
function twin(name: string, count: number, sized: readonly string[] = []): Twin {
  return (r) => {
    const { b, op, use, results } = r;
    const sizes = Object.fromEntries(sized.map((key, i) => [key, needed(r, count + i)]));
    const attributes = omitAttributes(op.attributes, [...sized, "call_target_name", "api_version"]);
    return b.add(name, op.operands.slice(0, count).map(use), results, { attributes, sizes });
  };
}

const identity: Twin = ({ op, use }) => [use(op.operands[0])];

const slice: Twin = (r) => {
  const { b, op, use, known, results } = r;
  if ((known(1) && known(2)) || needed(r, 3).some((stride) => stride !== 1))
    return twin("stablehlo.slice", 1, SIZED_ATTRIBUTES.get("stablehlo.slice"))(r);
  const [operand, start] = op.operands.slice(0, 2).map(use);
  const starts = operand.dims.map((_, axis) => b.reshape(b.slice(start, [axis], [axis + 1]), []));
  return b.add("stablehlo.dynamic_slice", [operand, ...starts], results, {
    sizes: { slice_sizes: results[0].dims },
  });
};

const reduceWindow: Twin = (r) => {
  const { b, op, use, results } = r;
  const first = 2 * results.length;
  const [window_dimensions, window_strides, base, window, padding] = axes(5).map((i) =>
    needed(r, first + i),
  );
  if (!isFixed(base) || !isFixed(window))
    return fail(
      "sized-dilation",
      "A dilation cannot follow a placeholder. Give it a fixed size.",
      op.span,
    );
  const { arguments: args, ops } = r.calleeBody();
  const end = { ...ops[ops.length - 1], name: "stablehlo.return" };
  return b.add("stablehlo.reduce_window", op.operands.slice(0, first).map(use), results, {
    attributes: { base_dilations: attr.ints(base), window_dilations: attr.ints(window) },
    sizes: { window_dimensions, window_strides, padding },
    regions: [{ arguments: args, ops: ops.with(-1, end) }],
  });
};

const customCall: Twin = (r) => {
  const { b, op, use, results } = r;
  const [{ call, keys }, count] = [readFields(WRAPPED_CALL, op), wrappedCount(op)];
  const formulas = needed(r, count).map((dim, i) => [keys[i], attr.sizes([dim])]);
  const attributes = attributesFor(
    "stablehlo.custom_call",
    { sizedConfig: Object.fromEntries(formulas) },
    call,
  );
  return b.add(op.name, op.operands.slice(0, count).map(use), results, { attributes });
};

/** By the name of the op, or by the target of a custom call. */
const TWINS = new Map<string, Twin>([
  ["stablehlo.dynamic_iota", twin("stablehlo.iota", 0)],
  ["stablehlo.dynamic_broadcast_in_dim", twin("stablehlo.broadcast_in_dim", 1)],
  ["stablehlo.dynamic_reshape", twin("stablehlo.reshape", 1)],
  ["stablehlo.dynamic_pad", twin("stablehlo.pad", 2, SIZED_ATTRIBUTES.get("stablehlo.pad"))],
  ["stablehlo.dynamic_gather", twin("stablehlo.gather", 2, ["slice_sizes"])],
  ["stablehlo.dynamic_conv", twin("stablehlo.convolution", 2, ["padding"])],
  ["stablehlo.real_dynamic_slice", slice],
  ["stablehlo.dynamic_reduce_window", reduceWindow],
  ["stablehlo.dynamic_top_k", twin("chlo.top_k", 1, ["k"])],
  ["stablehlo.dynamic_rng_bit_generator", twin("stablehlo.rng_bit_generator", 1)],
  ["refinery.dynamic_fft", twin("stablehlo.fft", 1, ["fft_length"])],
  ["refinery.dynamic_call", customCall],
  ["stablehlo.shape_refinement_operand_wrapper", identity],
  ["tensor.cast", identity],
  ["sdy.sharding_constraint", identity],
  ["Sharding", identity],
  [
    "stablehlo.get_dimension_size",
    ({ b, op, use }) => [
      b.sizes([use(op.operands[0]).dims[asInt(op.attributes.dimension) ?? 0]], [], "i32"),
    ],
  ],
]);

/** An elementwise op of another dialect, by what its refinement makes of scalars. */
function viaScalars({ b, op, use, results: [{ type, dims }] }: Reading): SizedValue[] | undefined {
  const made = new Map<Value, SizedValue>();
  const operands = op.operands.map((operand) => {
    const value = use(operand);
    const [rank, stated] = [value.dims.length, asInts(op.attributes.broadcast_dimensions)];
    const places = stated?.length === rank ? stated : axes(dims.length).slice(dims.length - rank);
    const scalar = { type: tensorType(value.type.dtype, []) };
    made.set(scalar, b.broadcast(value, dims, places));
    return scalar;
  });
  const scalars = new Builder(op);
  const results = OPS.get(op.name)?.refine?.(
    {
      op: { ...op, operands },
      b: scalars,
      types: [staticTensor(tensorType(type.dtype, []))],
      known: () => undefined,
      calleeBody: () => op.regions[0],
    },
    readFields(fieldsOf(op.name), op) as never,
  );
  for (const {
    name,
    operands: inputs,
    attributes,
    results: [result],
  } of results ? scalars.ops : []) {
    const own = sizedValue(staticTensor(result.type), inputs.length > 0 ? dims : []);
    b.add(
      name,
      inputs.map((value) => made.get(value) as SizedValue),
      [own],
      { attributes },
    );
    made.set(result, b.broadcast(own, dims));
  }
  return results?.map((value) => made.get(value) as SizedValue);
}

function usualSizes(name: string, { name: op, attributes }: Op, rank: number): readonly number[] {
  const given = attributes[name];
  if (given?.kind === "int") return [Number(given.value)];
  const spatial = op === "stablehlo.convolution" ? rank - 2 : rank;
  return asInts(given) ?? (name === "padding" ? axes(2 * spatial).fill(0) : axes(rank).fill(1));
}

function withoutShapeOperands({ operands, attributes }: Op): [readonly Value[], Attributes] {
  const stated = asInts(attributes.indices_of_shape_operands);
  if (!stated) return [operands, attributes];
  const isData = (_: unknown, i: number) => !stated.includes(i);
  const layouts = attributes.operand_layouts;
  return [
    operands.filter(isData),
    {
      ...omitAttributes(attributes, ["indices_of_shape_operands"]),
      ...(layouts?.kind === "list" && { operand_layouts: attr.list(layouts.items.filter(isData)) }),
    },
  ];
}

export function addStaticTwin(r: Reading): readonly SizedValue[] {
  const { b, op, use, results, regions } = r;
  const isForeign = /^(chlo\.(broadcast_|constant_like)|arith\.|stablehlo\.(exp2|log2|fma)$)/.test(
    op.name,
  );
  const made = isForeign ? viaScalars(r) : TWINS.get(customCallTarget(op) ?? op.name)?.(r);
  if (made) return made;
  const [operands, attributes] = withoutShapeOperands(op);
  const names = SIZED_ATTRIBUTES.get(op.name) ?? [];
  const sizes: SizedAttributes = Object.fromEntries(
    names.map((name) => [name, usualSizes(name, op, results[0].dims.length)]),
  );
  return b.add(op.name, operands.map(use), results, {
    attributes: omitAttributes(attributes, names),
    sizes,
    regions,
  });
}
