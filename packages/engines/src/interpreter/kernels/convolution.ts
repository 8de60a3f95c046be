import { asFields, type Op } from "@refinery/ir";
import { contiguous, DTYPES, reverse, type Tensor, transpose, zeros } from "@refinery/tensor";
import {
  demand,
  dtypeOf,
  intOf,
  intsOf,
  type Kernels,
  numbersOf,
  range,
  showShape,
  type Work,
} from "../kernel.ts";
import { alongAxes, CHUNK, narrow, offsetsOf } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { summation } from "./inner-product.ts";
import { slides, windowsOf } from "./window.ts";

/** Each output element is the inner product of a window of `lhs` and one kernel. */
function* convolution(op: Op, lhs: Tensor, rhs: Tensor, padding: readonly number[]): Work<Tensor> {
  const { attributes } = op;
  const numbers = asFields(attributes.dimension_numbers);
  const layout = (first: string, spatial: string, last: string) => [
    intOf(numbers, `${first}_dimension`),
    ...intsOf(numbers, `${spatial}_spatial_dimensions`),
    intOf(numbers, `${last}_dimension`),
  ];
  const to = dtypeOf(op.results[0]);
  const { dtype, innerProduct } = summation(lhs.dtype, rhs.dtype, to);
  const rank = lhs.shape.length;
  const spatial = range(rank - 2, 1);

  // From here on the input is [batch, spatial…, feature] and the kernel [output, spatial…, input].
  const input = convert(transpose(lhs, layout("input_batch", "input", "input_feature")), dtype);
  const turned = transpose(rhs, layout("kernel_output_feature", "kernel", "kernel_input_feature"));
  const reversal = intsOf(attributes, "window_reversal");
  const kernel = contiguous(
    convert(
      reverse(
        turned,
        spatial.filter((_, i) => reversal[i]),
      ),
      dtype,
    ),
  );

  const featureGroups = intOf(attributes, "feature_group_count", 1);
  const batchGroups = intOf(attributes, "batch_group_count", 1);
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

  const spatialOnly = (name: string) => [1, ...intsOf(attributes, name)];
  const along = slides(
    [1, ...kernel.shape.slice(1, -1), 1],
    spatialOnly("window_strides"),
    spatialOnly("lhs_dilation"),
    spatialOnly("rhs_dilation"),
    [0, 0, ...padding],
  );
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
  const order = layout("output_batch", "output", "output_feature");
  return transpose(
    convert(result, to),
    order.map((_, axis) => order.indexOf(axis)),
  );
}

export const CONVOLUTION: Kernels = {
  "stablehlo.convolution"(op) {
    const padding = intsOf(op.attributes, "padding");
    return ([lhs, rhs]) => convolution(op, lhs, rhs, padding);
  },

  "stablehlo.dynamic_conv":
    (op) =>
    ([lhs, rhs, padding]) =>
      convolution(op, lhs, rhs, numbersOf(padding)),
};
