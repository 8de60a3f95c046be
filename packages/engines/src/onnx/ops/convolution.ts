import { type Dim, slides } from "@refinery/ir";
import { add, axes, floordiv, isFixed, pick, product } from "@refinery/ir/sized";
import { elementCount } from "@refinery/tensor";
import type { Wire } from "../graph.ts";
import { held, type Rule } from "../site.ts";
import { bilinear, factors, matMul } from "./contraction.ts";
import { BLOCK, inBlocks, widened } from "./long-sums.ts";
import { padWindows, unfold } from "./window.ts";

/** A larger kernel would take too many nodes in blocks. */
const MAX_BLOCKED = 1024 * BLOCK;

/** How the window treats the batch and the features. */
const STILL = { size: 1, stride: 1, low: 0, high: 0, baseDilation: 1, windowDilation: 1 };

export const convolution: Rule<"stablehlo.convolution"> = (s, attributes) => {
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
  const [, ...summed] = kernels[0].dims;
  const [depth, ...sizes] = summed;
  const along = [STILL, STILL, ...slides({ ...attributes, windowDimensions: sizes })];
  const isNative =
    kernels[0].wire.dtype === "f32" &&
    counts.length >= 1 &&
    counts.length <= 3 &&
    isFixed(summed) &&
    elementCount(summed) <= MAX_BLOCKED;
  const padsItself =
    isNative &&
    elementCount(sizes as number[]) <= BLOCK &&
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

  const pads = [0, 1].flatMap((end) =>
    counts.map((_, i) => (padsItself ? padding[2 * i + end] : 0)),
  );
  /** Convolves with the box of the kernel that has those channels and positions. */
  function block(
    image: Wire,
    kernel: Wire,
    starts: readonly number[],
    box: readonly number[],
  ): Wire {
    const limits = starts.map((start, i) => start + box[i]);
    const filters = g.slice(
      { wire: kernel, dims: kernels[0].dims },
      [0, ...starts],
      [features, ...limits],
    );
    const { dims } = images[0];
    const spacing = [1, ...dilations];
    const extents = [depth, ...dims.slice(2)];
    const seen = g.slice(
      g.reshape({ wire: image, dims }, [batch, groups, ...extents]),
      [0, 0, ...starts.map((start, i) => start * spacing[i])],
      [
        batch,
        groups,
        ...extents.map((extent, i) =>
          add(extent, (limits[i] - (summed[i] as number)) * spacing[i]),
        ),
      ],
    );
    const isWhole = elementCount(box) === product(summed);
    const part = isWhole
      ? image
      : g.reshape(seen, [batch, groups * box[0], ...seen.dims.slice(3)]).wire;
    return g.node("Conv", [part, filters.wire], { group: groups, strides, dilations, pads });
  }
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
      product(summed),
      floordiv(features, groups),
      product(counts),
    ];
    const filters = g.reshape({ wire: kernel, dims: kernels[0].dims }, [groups, outputs, inner]);
    const sums = matMul(g)(filters.wire, g.reshape(all, [batch, groups, inner, positions]).wire);
    return g.reshape({ wire: sums, dims: [batch, groups, outputs, positions] }, shape).wire;
  };
  const [left, right] = [images, kernels].map((parts) => parts.map(({ wire }) => wire));
  const parts = bilinear(g, left, right, (x, y) =>
    isNative
      ? inBlocks(g, summed, (starts, box) => block(x, y, starts, box))
      : widened(g, product(summed), [x, y], byMatrix),
  );
  return [
    held(
      parts.map(
        (wire) => g.place({ wire: g.fromZero(wire), dims: shape }, places, shape.length).wire,
      ),
      op.results[0].dims,
    ),
  ];
};
