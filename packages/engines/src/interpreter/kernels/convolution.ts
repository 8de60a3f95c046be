import { type AttributesOf, type Op, slides } from "@refinery/ir";
import { contiguous, DTYPES, reverse, type Tensor, transpose, zeros } from "@refinery/tensor";
import {
  demand,
  dtypeOf,
  type Kernels,
  numbersOf,
  range,
  showShape,
  type Work,
} from "../kernel.ts";
import { alongAxes, CHUNK, narrow, offsetsOf } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { summation } from "./inner-product.ts";
import { windowsOf } from "./window.ts";

/** Each output element is the inner product of a window of `lhs` and one kernel. */
function* convolution(
  op: Op,
  settings: AttributesOf<"stablehlo.convolution">,
  lhs: Tensor,
  rhs: Tensor,
): Work<Tensor> {
  const { numbers: n, featureGroupCount: featureGroups, batchGroupCount: batchGroups } = settings;
  const to = dtypeOf(op.results[0]);
  const { dtype, innerProduct } = summation(lhs.dtype, rhs.dtype, to);
  const rank = lhs.shape.length;
  const spatial = range(rank - 2, 1);

  // From here on the input is [batch, spatial…, feature] and the kernel [output, spatial…, input].
  const input = convert(transpose(lhs, [n.inputBatch, ...n.inputSpatial, n.inputFeature]), dtype);
  const turned = transpose(rhs, [n.kernelOutputFeature, ...n.kernelSpatial, n.kernelInputFeature]);
  const reversed = spatial.filter((_, i) => settings.windowReversal[i]);
  const kernel = contiguous(convert(reverse(turned, reversed), dtype));

  const features = kernel.shape[rank - 1];
  const batch = input.shape[0] / batchGroups;
  const outputs = kernel.shape[0] / (featureGroups * batchGroups);
  demand(
    features * featureGroups === input.shape[rank - 1] &&
      Number.isInteger(batch) &&
      Number.isInteger(outputs),
    () =>
      `the features and groups of ${showShape(lhs.shape)} and ${showShape(rhs.shape)} do not match.`,
  );

  const still = { size: 1, stride: 1, low: 0, high: 0, baseDilation: 1, windowDilation: 1 };
  const along = [
    still,
    ...slides({ ...settings, windowDimensions: kernel.shape.slice(1, -1) }),
    still,
  ];
  const windows = windowsOf(input, zeros(dtype, []), along);
  const result = zeros(dtype, [batch, ...windows.shape.slice(1, rank - 1), kernel.shape[0]]);
  const part = narrow(narrow(windows, 0, 0, batch), rank - 1, 0, features);
  const starts = offsetsOf(alongAxes(part, range(rank - 1)));
  const taps = offsetsOf(alongAxes(part, [...range(rank - 2, rank + 1), rank - 1]));
  const patch = zeros(dtype, [taps.length]).data;
  const { lanes } = DTYPES[dtype];
  const groupStride =
    batchGroups > 1 ? batch * windows.strides[0] : features * windows.strides[rank - 1];
  const period = Math.ceil((4 * CHUNK) / (taps.length * kernel.shape[0] + 1));

  for (let i = 0, o = 0; i < starts.length; i++) {
    for (let group = 0; group < featureGroups * batchGroups; group++) {
      const start = windows.offset + starts[i] + group * groupStride;
      for (let k = 0; k < taps.length; k++) {
        patch[k * lanes] = windows.data[(start + taps[k]) * lanes];
        if (lanes === 2) patch[2 * k + 1] = windows.data[2 * (start + taps[k]) + 1];
      }
      for (let output = group * outputs; output < (group + 1) * outputs; output++) {
        innerProduct(result.data, o++, patch, 0, kernel.data, output * taps.length, taps.length);
      }
    }
    if (i % period === period - 1) yield;
  }
  const order = [n.outputBatch, ...n.outputSpatial, n.outputFeature];
  return transpose(
    convert(result, to),
    order.map((_, axis) => order.indexOf(axis)),
  );
}

export const CONVOLUTION = {
  "stablehlo.convolution":
    (op, settings) =>
    ([lhs, rhs]) =>
      convolution(op, settings, lhs, rhs),

  "stablehlo.dynamic_conv":
    (op, settings) =>
    ([lhs, rhs, padding]) =>
      convolution(op, { ...settings, padding: numbersOf(padding) }, lhs, rhs),
} satisfies Kernels;
