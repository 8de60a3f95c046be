import type { TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { asInts } from "../core/attributes.ts";
import { field, type Read } from "../core/fields.ts";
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
import { checkPrecision, PRECISION } from "./contraction.ts";
import { axes, type Costing, define, FAMILIES, pick, tensor } from "./definition.ts";
import { attributes, functionType, operandsInParentheses } from "./syntax/pieces.ts";
import { convolutionWindow } from "./syntax/special.ts";
import { paddingField, slides, windowCounts } from "./windows.ts";

const axis = (name: string) => field.lenient(field.int(`${name}_dimension`), 0);
const spatial = (side: string) => field.lenient(field.ints(`${side}_spatial_dimensions`), []);
const spatialRank = (rank: number) => rank - 2;

const windowStrides = field.filled(field.ints("window_strides"), 1, spatialRank);
const SETTINGS = {
  numbers: field.struct("dimension_numbers", "conv", {
    inputBatch: axis("input_batch"),
    inputFeature: axis("input_feature"),
    inputSpatial: spatial("input"),
    kernelInputFeature: axis("kernel_input_feature"),
    kernelOutputFeature: axis("kernel_output_feature"),
    kernelSpatial: spatial("kernel"),
    outputBatch: axis("output_batch"),
    outputFeature: axis("output_feature"),
    outputSpatial: spatial("output"),
  }),
  windowStrides,
  baseDilations: field.filled(field.ints("lhs_dilation"), 1, spatialRank),
  windowDilations: field.filled(field.ints("rhs_dilation"), 1, spatialRank),
  /** 1 for each spatial axis along which the kernel is reversed. */
  windowReversal: field.filled<readonly number[]>(
    {
      ...field.ints("window_reversal"),
      write: (values) => ({ kind: "array", dtype: "i1", values }),
    },
    0,
    spatialRank,
  ),
  featureGroupCount: field.lenient(field.int("feature_group_count"), 1),
  batchGroupCount: field.lenient(field.int("batch_group_count"), 1),
  precision: PRECISION,
};

type Settings = Read<typeof SETTINGS>;

/** Some exports of 2023 repeat one stride more often than their dynamic convolution has axes. */
const trimmedStrides: typeof windowStrides = {
  ...windowStrides,
  read(attribute, { operands: [{ type }] }) {
    const values = asInts(attribute);
    const isRepeated = type.kind === "tensor" && values?.every((value) => value === values[0]);
    return isRepeated ? values?.slice(0, spatialRank(type.shape.length)) : values;
  },
};

function convolution(c: Context, settings: Settings, padding: readonly Dim[]): TensorShape {
  const [{ shape: lhs }, { shape: rhs }] = c.tensors(0, 2);
  c.check(
    lhs.length === rhs.length && lhs.length >= 2,
    "its input and kernel need the same number of axes, and at least 2",
  );
  const { numbers: n, featureGroupCount: featureGroups, batchGroupCount: batchGroups } = settings;
  const [input, kernel, output] = Object.entries({
    input: [n.inputBatch, n.inputFeature, ...n.inputSpatial],
    kernel: [n.kernelInputFeature, n.kernelOutputFeature, ...n.kernelSpatial],
    output: [n.outputBatch, n.outputFeature, ...n.outputSpatial],
  }).map(([side, layout]) => {
    c.check(
      layout.length === lhs.length,
      `the ${side} layout needs ${lhs.length - 2} spatial dimensions, but has ${layout.length - 2}`,
    );
    return c.distinctAxes(layout, lhs.length, `the ${side} layout`);
  });
  const [batch, features, ...extents] = pick(lhs, input);
  const [inputFeatures, outputFeatures, ...sizes] = pick(rhs, kernel);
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
  checkPrecision(c, settings.precision);
  const counts = windowCounts(
    c,
    extents,
    slides({ ...settings, windowDimensions: sizes, padding }),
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
function flops(
  { operands: [lhs, rhs], results: [result] }: Costing,
  settings: Settings & { readonly padding?: readonly number[] },
): Dim {
  const { numbers: n, windowStrides, baseDilations, windowDilations } = settings;
  const pairs = pick(lhs, n.inputSpatial).map((extent, axis) => {
    const [stride, base, spread] = [windowStrides, baseDilations, windowDilations].map(
      (list) => list[axis],
    );
    const [size, count] = [rhs[n.kernelSpatial[axis]], result[n.outputSpatial[axis]]];
    if (typeof size !== "number" || size > MAX_TAPS || base > MAX_TAPS)
      return floordiv(multiply(size, count), base);
    const low = settings.padding?.[2 * axis] ?? 0;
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
  return product([
    2,
    rhs[n.kernelInputFeature],
    result[n.outputFeature],
    result[n.outputBatch],
    ...pairs,
  ]);
}

export const CONVOLUTIONS = [
  define({
    name: "stablehlo.convolution",
    traits: ["core"],
    attributes: { ...SETTINGS, padding: paddingField(spatialRank) },
    operands: 2,
    syntax: [operandsInParentheses, convolutionWindow, attributes, functionType],
    infer: (c, settings) => convolution(c, settings, settings.padding),
    flops,
  }),
  define({
    name: "stablehlo.dynamic_conv",
    traits: ["sized"],
    attributes: { ...SETTINGS, windowStrides: trimmedStrides },
    operands: 3,
    infer(c, settings) {
      c.equalSizes(
        c.tensor(2, FAMILIES.integer).shape,
        [settings.windowStrides.length, 2],
        "its padding and a table of [low, high] per spatial axis",
      );
      return convolution(c, settings, c.contents(2));
    },
    flops,
  }),
];
