import { fromValues } from "@refinery/tensor";
import type { Builder } from "../../build/builder.ts";
import type { Attributes } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { writeFields } from "../../core/fields.ts";
import type { Region, Value } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import { subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { CALL } from "../../library/attributes.ts";
import { fits } from "../../ops/inference/contents.ts";
import { attributesFor, fieldsOf } from "../../ops/registry.ts";
import { ruleFor, type RuleTable } from "../../ops/rules.ts";
import { WRAPPED_CALL } from "../../ops/sized-calls.ts";
import { typesOf } from "../../passes/lower/emit.ts";
import { printAttribute } from "../../syntax/attribute-printer.ts";
import { isFixed, omitAttributes, type SizedOp } from "./form.ts";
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

type Made = readonly Value[] | undefined;

const isOpen = (values: readonly SizedValue[]) => values.some(({ dims }) => !isFixed(dims));

/** The op's twin, which takes `more` operands in place of the attributes that hold sizes. */
function twin(
  { b, op, operands }: Writing,
  name: string,
  more: readonly Value[],
  extra: Attributes = {},
): Made {
  const sized = Object.values(fieldsOf(op.name)).flatMap((own) => (own.sized ? own.name : []));
  return b.add(name, [...operands, ...more], typesOf(op.results), {
    ...omitAttributes(op.attributes, sized),
    ...extra,
  });
}

function sizedCall(
  w: Writing,
  target: string,
  more: readonly Value[],
  calledComputations?: string[],
): Made {
  return twin(
    w,
    "stablehlo.custom_call",
    more,
    attributesFor("stablehlo.custom_call", { target, apiVersion: 2, calledComputations }),
  );
}

/** For an op whose result says its size. */
const withShape =
  (name: string) =>
  (w: Writing): Made =>
    isOpen([...w.op.results, ...w.op.operands])
      ? twin(w, name, [w.sizes.vector(w.op.results[0].dims)])
      : undefined;

/** For an op whose attributes do. */
function withSizes(w: Writing, name: string, ...lists: (readonly Dim[])[]): Made {
  return lists.every(isFixed)
    ? undefined
    : twin(
        w,
        name,
        lists.map((list) => w.sizes.vector(list)),
      );
}

const table = ({ b, sizes }: Writing, padding: readonly Dim[]) =>
  b.reshape(sizes.vector(padding), [padding.length / 2, 2]);

const SPELLINGS: Partial<RuleTable<Writing, Made, Dim>> = {
  "refinery.sizes"({ b, op, sizes }, { value }) {
    const [{ type, dims }] = op.results;
    if (isFixed(value) && value.every((number) => fits(number, type.dtype)))
      return [b.constant(fromValues(type.dtype, dims as number[], value))];
    const wide = dims.length === 0 ? sizes.scalar(value[0]) : sizes.vector(value);
    return [b.convert(b.reshape(wide, dims), type.dtype)];
  },
  "stablehlo.iota": withShape("stablehlo.dynamic_iota"),
  "stablehlo.broadcast_in_dim": withShape("stablehlo.dynamic_broadcast_in_dim"),
  "stablehlo.reshape": withShape("stablehlo.dynamic_reshape"),
  "stablehlo.slice": (w, { starts, limits, strides }) =>
    withSizes(w, "stablehlo.real_dynamic_slice", starts, limits, strides),
  "stablehlo.pad": (w, { low, high, interior }) =>
    withSizes(w, "stablehlo.dynamic_pad", low, high, interior),
  "stablehlo.gather": (w, { sliceSizes }) => withSizes(w, "stablehlo.dynamic_gather", sliceSizes),
  "stablehlo.convolution": (w, { padding }) =>
    isFixed(padding) ? undefined : twin(w, "stablehlo.dynamic_conv", [table(w, padding)]),
  "stablehlo.fft": (w, { lengths }) =>
    isFixed(lengths) ? undefined : sizedCall(w, "refinery.dynamic_fft", [w.sizes.vector(lengths)]),
  "chlo.top_k": (w, { k }) =>
    isFixed([k])
      ? undefined
      : sizedCall(w, "stablehlo.dynamic_top_k", [w.b.convert(w.sizes.scalar(k), "i32")]),
  "stablehlo.rng_bit_generator"(w) {
    const { dims } = w.op.results[1];
    return isFixed(dims)
      ? undefined
      : sizedCall(w, "stablehlo.dynamic_rng_bit_generator", [w.sizes.vector(dims)]);
  },

  /** Upstream knows the size of the slice only if its limit is its start plus that size. */
  "stablehlo.dynamic_slice"({ b, op, operands: [operand, ...starts], sizes }, { sliceSizes }) {
    if (isFixed(sliceSizes)) return undefined;
    const last = op.operands[0].dims.map((dim, axis) => subtract(dim, sliceSizes[axis]));
    const given = b.concatenate(
      starts.map((start) => b.reshape(b.convert(start, "i64"), [1])),
      0,
    );
    const [zeros, ones] = [0, 1].map((number) => sizes.vector(last.map(() => number)));
    const start = b.math("clamp", zeros, given, sizes.vector(last));
    const limit = b.plus(start, sizes.vector(sliceSizes));
    return b.add(
      "stablehlo.real_dynamic_slice",
      [operand, start, limit, ones],
      typesOf(op.results),
    );
  },

  "stablehlo.reduce_window"(w, own) {
    const lists = [own.windowDimensions, own.windowStrides, own.baseDilations, own.windowDilations];
    if ([...lists, own.padding].every(isFixed)) return undefined;
    const more = [...lists.map((list) => w.sizes.vector(list)), table(w, own.padding)];
    const bare = { ...w, op: { ...w.op, attributes: {} } };
    return sizedCall(bare, "stablehlo.dynamic_reduce_window", more, [w.outline(w.regions[0])]);
  },

  "stablehlo.custom_call"(w, { sizedConfig = {}, operandLayouts }) {
    const { b, op, operands, sizes } = w;
    const keys = Object.keys(sizedConfig);
    if (keys.length === 0 && !isOpen(op.results)) return undefined;
    const shapes = op.results.map(({ dims }) => sizes.vector(dims));
    const call = writeFields(
      CALL,
      { sizedConfig: undefined },
      omitAttributes(op.attributes, ["sdy.sharding_rule"]),
    );
    if (keys.length > 0) {
      const dims = Object.values(sizedConfig).flatMap((own) =>
        own?.kind === "sizes" ? own.dims : [],
      );
      const wrapper = { ...op, attributes: writeFields(WRAPPED_CALL, { call, keys }) };
      return sizedCall({ ...w, op: wrapper }, "refinery.dynamic_call", [
        sizes.vector(dims),
        ...shapes,
      ]);
    }
    const changes = {
      shapeOperands: shapes.map((_, i) => operands.length + i),
      operandLayouts: operandLayouts && [...operandLayouts, ...shapes.map(() => [0])],
    };
    return b.add(
      op.name,
      [...operands, ...shapes],
      typesOf(op.results),
      writeFields(CALL, changes, call),
    );
  },
};

export function addDynamicOp(w: Writing): readonly Value[] {
  const { b, op, operands, regions } = w;
  const rule = ruleFor<Writing, Made>(SPELLINGS, op);
  const made = typeof rule === "function" && rule(w);
  if (made) return made;
  for (const [name, own] of Object.entries(op.attributes)) {
    if (own?.kind !== "sizes") continue;
    const message = `The ${name} of this ${op.name} would be ${printAttribute(own)}, but StableHLO takes only numbers there. Keep this axis at a fixed size, and share one export for each size.`;
    fail("fixed-attribute", message, op.span);
  }
  return b.add(op.name, operands, typesOf(op.results), op.attributes, regions);
}
