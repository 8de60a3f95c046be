import { type Dim, slides } from "@refinery/ir";
import { axes, floordiv, isFixed, omit, pick, product } from "@refinery/ir/sized";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { held, type Rule, type Site, whole } from "../site.ts";
import { convert } from "./elementwise.ts";
import { padWindows, unfold } from "./window.ts";

/** Both operands in the result's element type. */
function factors({ g, op, operands }: Site): Shaped[][] {
  return operands.map((operand) => {
    const wires = whole(g, operand).map(({ wire }) => wire);
    return convert(g, wires, op.results[0].type.dtype).map((wire) => ({
      wire,
      dims: operand.dims,
    }));
  });
}

/** Extends a product of real tensors to complex and boolean ones. */
export function bilinear(
  g: Builder,
  [a, b]: readonly Wire[],
  [c, d]: readonly Wire[],
  times: (x: Wire, y: Wire) => Wire,
): Wire[] {
  if (a.dtype === "i1") return [g.lt(0, times(g.cast(a, "f32"), g.cast(c, "f32")))];
  return b ? [g.sub(times(a, c), times(b, d)), g.add(times(a, d), times(b, c))] : [times(a, c)];
}

/**
 * ONNX Runtime fuses a scalar factor on either side of MatMul into an attribute, which is an f32.
 * In f64, an axis of size 1 comes and goes around it, which copies nothing and prevents that.
 */
export const matMul = (g: Builder) => (x: Wire, y: Wire) => {
  if (x.dtype !== "f64") return g.node("MatMul", [x, y]);
  const first = g.ints([0]);
  const raised = [x, y].map((wire) => g.node("Unsqueeze", [wire, first]));
  return g.node("Squeeze", [g.node("MatMul", raised), first]);
};

/** Each group of axes becomes one. */
function grouped(g: Builder, x: Shaped, groups: readonly (readonly number[])[]): Wire {
  return g.reshape(
    g.transpose(x, groups.flat()),
    groups.map((group) => product(pick(x.dims, group))),
  ).wire;
}

const dot: Rule<"stablehlo.dot_general"> = (s, { numbers }) => {
  const { g, op } = s;
  const [left, right] = [
    [numbers.lhsBatching, numbers.lhsContracting],
    [numbers.rhsBatching, numbers.rhsContracting],
  ].map(([batch, sum], i) => {
    const { dims } = s.operands[i];
    const free = omit(axes(dims.length), [...batch, ...sum]);
    const leading = batch.length > 0 ? [batch] : [];
    const parts = factors(s)[i].map((x) =>
      grouped(g, x, [...leading, ...(i === 0 ? [free, sum] : [sum, free])]),
    );
    return {
      parts,
      outer: [...(i === 0 ? leading : []), free].map((group) => product(pick(dims, group))),
    };
  });
  const { dims } = op.results[0];
  const parts = bilinear(g, left.parts, right.parts, matMul(g));
  return [
    held(
      parts.map((wire) => g.reshape({ wire, dims: [...left.outer, ...right.outer] }, dims).wire),
      dims,
    ),
  ];
};

/** How the window treats the batch and the features. */
const STILL = { size: 1, stride: 1, low: 0, high: 0, baseDilation: 1, windowDilation: 1 };

const convolution: Rule<"stablehlo.convolution"> = (s, attributes) => {
  const { g, op } = s;
  const { numbers, padding, batchGroupCount: batchGroups } = attributes;
  const { windowStrides: strides, baseDilations: spread, windowDilations: dilations } = attributes;
  const places = [numbers.outputBatch, numbers.outputFeature, ...numbers.outputSpatial];
  const shape = pick(op.results[0].dims, places);
  const [batch, features, ...counts] = shape;
  const spatial = axes(counts.length).map((axis) => axis + 2);
  const groups = attributes.featureGroupCount * batchGroups;
  const [lhs, rhs] = factors(s);
  const reversed = spatial.filter((_, i) => attributes.windowReversal[i]);
  const kernels = rhs.map((x) => {
    const { wire, dims } = g.transpose(x, [
      numbers.kernelOutputFeature,
      numbers.kernelInputFeature,
      ...numbers.kernelSpatial,
    ]);
    return { wire: g.reverse(wire, reversed), dims };
  });
  const [, depth, ...sizes] = kernels[0].dims;
  const along = [STILL, STILL, ...slides({ ...attributes, windowDimensions: sizes })];
  const isNative = kernels[0].wire.dtype === "f32" && counts.length >= 1 && counts.length <= 3;
  const padsItself =
    isNative &&
    isFixed(padding) &&
    padding.every((width) => width >= 0) &&
    spread.every((by) => by === 1);
  const images = lhs.map((given) => {
    let x = g.transpose(given, [numbers.inputBatch, numbers.inputFeature, ...numbers.inputSpatial]);
    if (batchGroups > 1) {
      // Groups of the batch become groups of features.
      const extents = x.dims.slice(2);
      const split = g.transpose(g.reshape(x, [groups, batch, depth, ...extents]), [
        1,
        0,
        ...axes(extents.length + 1).map((axis) => axis + 2),
      ]);
      x = g.reshape(split, [batch, product([groups, depth]), ...extents]);
    }
    return padsItself ? x : padWindows(g, x, g.scalar(x.wire.dtype, 0), along);
  });

  const native = (image: Wire, kernel: Wire): Wire => {
    const pads = [0, 1].flatMap((end) =>
      counts.map((_, i) => (padsItself ? padding[2 * i + end] : 0)),
    );
    return g.node("Conv", [image, kernel], { group: groups, strides, dilations, pads });
  };
  // ONNX Runtime convolves only f32, so other types multiply the kernel by a matrix of the windows.
  const byMatrix = (wire: Wire, kernel: Wire): Wire => {
    const { dims } = images[0];
    const all = g.transpose(unfold(g, { wire, dims }, along, [batch, dims[1], ...counts]), [
      0,
      1,
      2,
      3,
      ...spatial.map((axis) => 2 * axis + 1),
      ...spatial.map((axis) => 2 * axis),
    ]);
    const [inner, outputs, positions]: Dim[] = [
      product([depth, ...sizes]),
      floordiv(features, groups),
      product(counts),
    ];
    const filters = g.reshape({ wire: kernel, dims: kernels[0].dims }, [groups, outputs, inner]);
    const sums = matMul(g)(filters.wire, g.reshape(all, [batch, groups, inner, positions]).wire);
    return g.reshape({ wire: sums, dims: [batch, groups, outputs, positions] }, shape).wire;
  };
  const [left, right] = [images, kernels].map((parts) => parts.map(({ wire }) => wire));
  const parts = bilinear(g, left, right, isNative ? native : byMatrix);
  return [
    held(
      parts.map((wire) => g.place({ wire, dims: shape }, places, shape.length).wire),
      op.results[0].dims,
    ),
  ];
};

export const CONTRACTIONS = {
  "stablehlo.dot_general": dot,
  "stablehlo.convolution": convolution,
};
