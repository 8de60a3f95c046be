import { isComplex } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import { axesOf } from "../../../core/sized.ts";
import { floordiv, multiply } from "../../../dims/arithmetic.ts";
import type { Dim } from "../../../dims/dim.ts";
import { omit, pick } from "../../../ops/definition.ts";
import type { AttributesOf } from "../../../ops/registry.ts";
import { slides } from "../../../ops/windows.ts";
import type { V } from "../site.ts";
import { paddingBack, paddingForKernel } from "./windows.ts";

/** The cotangent of operand `side` of a product. `other` is the other operand, conjugated. */
export function transposeDot(
  b: SizedBuilder,
  ct: V,
  other: V,
  own: V,
  side: number,
  { numbers, precision }: AttributesOf<"stablehlo.dot_general", Dim>,
): V {
  const batching = [numbers.lhsBatching, numbers.rhsBatching];
  const contracting = [numbers.lhsContracting, numbers.rhsContracting];
  const free = (x: V, k: number) => omit(axesOf(x), [...batching[k], ...contracting[k]]);
  const [ownFree, otherFree] = [free(own, side), free(other, 1 - side)];
  const { length } = batching[0];
  const first = length + (side === 0 ? ownFree.length : 0);
  const turned = {
    lhsBatching: axesOf(ct).slice(0, length),
    rhsBatching: batching[1 - side],
    lhsContracting: otherFree.map((_, i) => first + i),
    rhsContracting: otherFree,
  };
  const product = b.make("stablehlo.dot_general", [ct, other], { numbers: turned, precision });
  // What was contracted comes out in the order that the other operand has it.
  const theirs = contracting[1 - side];
  const contracted = theirs
    .toSorted((p, q) => p - q)
    .map((axis) => contracting[side][theirs.indexOf(axis)]);
  const order = [...batching[side], ...ownFree, ...contracted];
  return b.transpose(
    product,
    axesOf(own).map((axis) => order.indexOf(axis)),
  );
}

/** Moves the `groups` that axis `from` is made of to axis `to`, as its major part. */
function regroup(b: SizedBuilder, x: V, from: number, to: number, groups: number): V {
  if (groups === 1) return x;
  const each = x.dims.with(from, floordiv(x.dims[from], groups));
  const split = b.reshape(x, each.toSpliced(from, 0, groups));
  return b.reshape(b.moveAxis(split, from, to), each.with(to, multiply(each[to], groups)));
}

/** Likewise, for a convolution. */
export function transposeConvolution(
  b: SizedBuilder,
  ct: V,
  other: V,
  own: V,
  side: number,
  attributes: AttributesOf<"stablehlo.convolution", Dim>,
): V {
  const {
    numbers: n,
    precision,
    windowStrides,
    baseDilations,
    windowDilations,
    windowReversal,
  } = attributes;
  const { featureGroupCount: features, batchGroupCount: batches } = attributes;
  const [input, kernel] = side === 0 ? [own, other] : [other, own];
  const along = slides({ ...attributes, windowDimensions: pick(kernel.dims, n.kernelSpatial) });
  const [sizes, counts] = [pick(input.dims, n.inputSpatial), pick(ct.dims, n.outputSpatial)];
  const flipped = (x: V, isReversed: number) => {
    const dimensions = n.kernelSpatial.filter((_, i) => Number(windowReversal[i]) === isReversed);
    return dimensions.length > 0 ? b.make("stablehlo.reverse", [x], { dimensions }) : x;
  };
  if (side === 0) {
    const groups = features * batches;
    const turned = regroup(
      b,
      flipped(kernel, 0),
      n.kernelOutputFeature,
      n.kernelInputFeature,
      groups,
    );
    const result = b.make("stablehlo.convolution", [ct, turned], {
      numbers: {
        inputBatch: n.outputBatch,
        inputFeature: n.outputFeature,
        inputSpatial: n.outputSpatial,
        kernelInputFeature: n.kernelOutputFeature,
        kernelOutputFeature: n.kernelInputFeature,
        kernelSpatial: n.kernelSpatial,
        outputBatch: n.inputBatch,
        outputFeature: n.inputFeature,
        outputSpatial: n.inputSpatial,
      },
      windowStrides: baseDilations,
      baseDilations: windowStrides,
      windowDilations,
      padding: paddingBack(along, sizes, counts),
      featureGroupCount: groups,
      batchGroupCount: 1,
      precision,
    });
    return regroup(b, result, n.inputFeature, n.inputBatch, batches);
  }
  const result = b.make("stablehlo.convolution", [input, ct], {
    numbers: {
      inputBatch: n.inputFeature,
      inputFeature: n.inputBatch,
      inputSpatial: n.inputSpatial,
      kernelInputFeature: n.outputBatch,
      kernelOutputFeature: n.outputFeature,
      kernelSpatial: n.outputSpatial,
      outputBatch: n.kernelInputFeature,
      outputFeature: n.kernelOutputFeature,
      outputSpatial: n.kernelSpatial,
    },
    windowStrides: windowDilations,
    baseDilations,
    windowDilations: windowStrides,
    padding: paddingForKernel(along, sizes, counts),
    featureGroupCount: batches,
    batchGroupCount: features,
    precision,
  });
  return flipped(result, 1);
}

/**
 * `product(ct, other)`, in which a zero of `ct` takes no NaN or infinity from `other`. That costs a
 * second product, so it is done only when `other` holds one.
 */
export function strongly(
  b: SizedBuilder,
  ct: V,
  other: V,
  product: (b: SizedBuilder, ct: V, other: V) => V,
): V {
  const { dtype } = ct.type;
  const isFinite = b.math("is_finite", isComplex(dtype) ? b.math("abs", other) : other);
  const isClean = b.reduce(isFinite, 1, axesOf(isFinite), "and");
  return b.branch(isClean, [
    (c) => [product(c, ct, other)],
    (c) => {
      const [used, spoilt] = [c.compare("NE", ct, 0), c.math("not", isFinite)];
      const meetings = product(c, c.convert(used, dtype), c.convert(spoilt, dtype));
      const [plain, rest] = [other, c.select(isFinite, other, 0)].map((x) => product(c, ct, x));
      return [c.select(c.compare("EQ", meetings, 0), rest, plain)];
    },
  ])[0];
}
