import type { TensorShape } from "../analysis/analysis.ts";
import type { Context } from "../analysis/context.ts";
import { asFields, asInt, asInts, attr } from "../core/attributes.ts";
import type { Op } from "../core/module.ts";
import {
  add,
  floordiv,
  max,
  min,
  mod,
  multiply,
  product,
  subtract,
  sum,
} from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { checkPrecision } from "./contraction.ts";
import { axes, type Costing, FAMILIES, type OpDef, pick, tensor } from "./definition.ts";
import { paddingOf, windowCounts } from "./reduction.ts";
import { attributes, functionType, operandsInParentheses } from "./syntax/pieces.ts";
import { convolutionWindow, paddingAttribute } from "./syntax/special.ts";

const LAYOUTS = [
  ["input", "batch", "feature"],
  ["kernel", "input_feature", "output_feature"],
  ["output", "batch", "feature"],
] as const;

/** Some exports of 2023 repeat one stride more often than their dynamic convolution has axes. */
function trimmedStrides(op: Op, count: number): readonly number[] | undefined {
  const values = asInts(op.attributes.window_strides) ?? [];
  const isRepeated = values.length > count && values.every((value) => value === values[0]);
  return op.name === "stablehlo.dynamic_conv" && isRepeated ? values.slice(0, count) : undefined;
}

function convolution(c: Context, padding: (spatialRank: number) => readonly Dim[]): TensorShape {
  const [{ shape: lhs }, { shape: rhs }] = c.tensors(0, 2);
  c.check(
    lhs.length === rhs.length && lhs.length >= 2,
    "its input and kernel need the same number of axes, and at least 2",
  );
  const fields = c.fields("dimension_numbers");
  const count = lhs.length - 2;
  const [input, kernel, output] = LAYOUTS.map(([side, ...roles]) => {
    const spatial = c.ints(`${side}_spatial_dimensions`, [], fields);
    c.check(
      spatial.length === count,
      `the ${side} layout needs ${count} spatial dimensions, but has ${spatial.length}`,
    );
    return c.distinctAxes(
      [...roles.map((role) => c.int(`${side}_${role}_dimension`, 0, fields)), ...spatial],
      lhs.length,
      `the ${side} layout`,
    );
  });
  const [batch, features, ...extents] = pick(lhs, input);
  const [inputFeatures, outputFeatures, ...sizes] = pick(rhs, kernel);
  const [featureGroups, batchGroups] = [
    c.int("feature_group_count", 1),
    c.int("batch_group_count", 1),
  ];
  c.check(
    Math.min(featureGroups, batchGroups) === 1,
    "one of its group counts must be 1, and the other at least 1",
  );
  c.equal(
    features,
    multiply(inputFeatures, featureGroups),
    "the input's features, and the kernel's times the feature groups,",
  );
  c.equal(mod(batch, batchGroups), 0, "the batch size modulo the batch groups, and 0,");
  c.equal(
    mod(outputFeatures, featureGroups * batchGroups),
    0,
    "the output features modulo the groups, and 0,",
  );
  c.perAxis("window_reversal", count, 0);
  checkPrecision(c);
  const [strides, baseDilations, windowDilations] = [
    "window_strides",
    "lhs_dilation",
    "rhs_dilation",
  ].map((name, i) => (i === 0 && trimmedStrides(c.op, count)) || c.perAxis(name, count, 1));
  const counts = windowCounts(
    c,
    extents,
    { sizes, strides, baseDilations, windowDilations, padding: padding(count) },
    0,
  );
  const ordered = [floordiv(batch, batchGroups), outputFeatures, ...counts];
  return tensor(
    c.resultElement(),
    axes(lhs.length).map((axis) => ordered[output.indexOf(axis)]),
  );
}

/** Longer kernels are counted as if they met no padding. */
const MAX_TAPS = 256;

/** As XLA does, this leaves out the products with padding and with the holes of a dilated input. */
function flops({ op, operands: [lhs, rhs], results: [result] }: Costing): Dim {
  const fields = asFields(op.attributes.dimension_numbers) ?? {};
  const [extents, taps, counts] = [lhs, rhs, result].map((shape, i) =>
    pick(shape, asInts(fields[`${LAYOUTS[i][0]}_spatial_dimensions`]) ?? []),
  );
  const pairs = extents.map((extent, axis) => {
    const [stride, base, spread] = ["window_strides", "lhs_dilation", "rhs_dilation"].map(
      (name) => asInts(op.attributes[name])?.[axis] ?? 1,
    );
    const [size, count] = [taps[axis], counts[axis]];
    if (typeof size !== "number" || size > MAX_TAPS || base > MAX_TAPS)
      return floordiv(multiply(size, count), base);
    const low = asInts(op.attributes.padding)?.[2 * axis] ?? 0;
    const hits = (tap: number): Dim => {
      const offset = tap * spread - low;
      const inside = Math.max(0, Math.ceil(-offset / stride));
      const aligned = axes(base)
        .map((i) => inside + i)
        .filter((place) => (place * stride + offset) % base === 0);
      if (aligned.length === 0) return 0;
      const last = min(
        subtract(count, 1),
        floordiv(subtract(multiply(subtract(extent, 1), base), offset), stride),
      );
      const found = add(floordiv(subtract(last, aligned[0]), base / aligned.length), 1);
      return typeof found === "number" ? max(found, 0) : found;
    };
    return sum(axes(size).map(hits));
  });
  const axis = (name: string): number => asInt(fields[`${name}_dimension`]) ?? 0;
  return product([
    2,
    rhs[axis("kernel_input_feature")],
    result[axis("output_feature")],
    result[axis("output_batch")],
    ...pairs,
  ]);
}

export const CONVOLUTIONS: readonly OpDef[] = [
  {
    name: "stablehlo.convolution",
    operands: 2,
    syntax: [operandsInParentheses, convolutionWindow, attributes, functionType],
    infer: (c) => convolution(c, (rank) => paddingOf(c, rank)),
    flops,
  },
  {
    name: "stablehlo.dynamic_conv",
    operands: 3,
    sized: true,
    infer: (c) =>
      convolution(c, (rank) => {
        c.equalSizes(
          c.tensor(2, FAMILIES.integer).shape,
          [rank, 2],
          "its padding and a table of [low, high] per spatial axis",
        );
        return c.contents(2);
      }),
    refine(r) {
      const padding = r.known(2);
      const strides = padding && trimmedStrides(r.op, padding.length / 2);
      return (
        padding &&
        r.b.add("stablehlo.convolution", r.op.operands.slice(0, 2), r.types, {
          ...r.op.attributes,
          padding: paddingAttribute(padding),
          ...(strides && { window_strides: attr.ints(strides) }),
        })
      );
    },
    flops,
  },
];
