// dot_general and convolution: sums of products, fused when small and tiled when large.
import { asFields } from "@refinery/ir";
import { type DType, DTYPES, elementCount } from "@refinery/tensor";
import { divMod, type Index, plus, scaled } from "../expr/affine.ts";
import { otherAxes, pick, place } from "../graph/axes.ts";
import type { Graph, NodeType } from "../graph/graph.ts";
import type { Node } from "../graph/node.ts";
import { combined, combinerOf, fromZero } from "./combine.ts";
import { arithmetic, convert, map } from "./elementwise.ts";
import { complexProduct } from "./complex.ts";
import { broadcast } from "./movement.ts";
import { intOf, intsOf, type Rules } from "./site.ts";
import { type Contraction, tiled } from "./tiled.ts";
import { inWindow, padded, slides } from "./window.ts";

/** The type that products are summed in, if it holds both operands' values or wraps as the result does. */
function summedIn(result: DType, operands: readonly DType[]): DType | undefined {
  const dtype = DTYPES[result].minifloat ? "f32" : result;
  const { kind, bits } = DTYPES[dtype];
  const fits = (operand: DType): boolean => {
    const info = DTYPES[operand];
    if (kind === "signed" || kind === "unsigned")
      return info.kind !== "float" && info.kind !== "complex";
    return info.kind === kind && info.bits <= bits;
  };
  return operands.every(fits) ? dtype : undefined;
}

function contract(graph: Graph, result: NodeType, given: Contraction): Node | undefined {
  const dtype = summedIn(result.dtype, [given.lhs.dtype, given.rhs.dtype]);
  if (!dtype) return undefined;
  const { extents, lhsAt, rhsAt } = given;
  if (elementCount(extents) === 0)
    return broadcast(graph, graph.zero(result.dtype), result.shape, []);
  const [lhs, rhs] = [given.lhs, given.rhs].map((operand) => convert(graph, operand, dtype)!);
  const type = { dtype, shape: result.shape };
  const multiply =
    DTYPES[dtype].lanes === 2 ? complexProduct : arithmetic("stablehlo.multiply", dtype)!;
  const sum = combinerOf("stablehlo.add", dtype)!;
  const fused = (): Node => {
    const products = combined(graph, type, sum, {
      inputs: [lhs, rhs],
      extents,
      cost: 2,
      term: (index, inner, r) =>
        multiply(r.read(lhs, lhsAt(index, inner)), r.read(rhs, rhsAt(index, inner))),
    });
    return sum.block
      ? map(graph, "from zero", dtype, [products], (x) => fromZero(sum, x))
      : products;
  };
  const total = tiled(graph, type, { ...given, lhs, rhs }) ?? fused();
  return convert(graph, total, result.dtype);
}

export const CONTRACTION: Rules = {
  "stablehlo.dot_general"({ graph, op, operands: [lhs, rhs], types: [type] }) {
    const fields = asFields(op.attributes.dot_dimension_numbers);
    const [left, right] = (["lhs", "rhs"] as const).map((side, i) => {
      const batching = intsOf(fields, `${side}_batching_dimensions`);
      const contracting = intsOf(fields, `${side}_contracting_dimensions`);
      const free = otherAxes([lhs, rhs][i].shape.length, [...batching, ...contracting]);
      return { contracting, free, order: [...batching, ...free, ...contracting] };
    });
    const rank = type.shape.length;
    const firstColumn = rank - right.free.length;
    const firstRow = firstColumn - left.free.length;
    return contract(graph, type, {
      lhs,
      rhs,
      extents: pick(lhs.shape, left.contracting),
      lhsAt: (index, inner) => place([...index.slice(0, firstColumn), ...inner], left.order),
      rhsAt: (index, inner) =>
        place([...index.slice(0, firstRow), ...index.slice(firstColumn), ...inner], right.order),
      rows: left.free.map((_, i) => firstRow + i),
      columns: right.free.map((rhsAxis, i) => ({ axis: firstColumn + i, rhsAxis })),
    });
  },

  "stablehlo.convolution"({ graph, op: { attributes }, operands: [input, kernel], types: [type] }) {
    const numbers = asFields(attributes.dimension_numbers);
    const layout = (first: string, spatial: string, last: string): number[] => [
      intOf(numbers, `${first}_dimension`),
      ...intsOf(numbers, `${spatial}_spatial_dimensions`),
      intOf(numbers, `${last}_dimension`),
    ];
    const inputAxes = layout("input_batch", "input", "input_feature");
    const kernelAxes = layout("kernel_output_feature", "kernel", "kernel_input_feature");
    const outputAxes = layout("output_batch", "output", "output_feature");
    const [outputs, ...extents] = pick(kernel.shape, kernelAxes);
    const spatial = (name: string): number[] => [1, ...intsOf(attributes, name)];
    const along = slides(
      [1, ...extents.slice(0, -1), 1],
      spatial("window_strides"),
      spatial("lhs_dilation"),
      spatial("rhs_dilation"),
      [0, 0, ...intsOf(attributes, "padding")],
    );
    const lhs = padded(graph, input, graph.zero(input.dtype), place(along, inputAxes));
    if (!lhs) return undefined;
    const reversal = intsOf(attributes, "window_reversal");
    const featureGroups = intOf(attributes, "feature_group_count", 1);
    const batchGroups = intOf(attributes, "batch_group_count", 1);
    const groups = featureGroups * batchGroups;

    function lhsAt(index: Index, inner: Index): Index {
      const [batch, ...rest] = pick(index, outputAxes);
      const [group] = divMod(rest.pop()!, outputs / groups);
      const feature = inner.at(-1)!;
      return place(
        [
          batchGroups > 1 ? plus(group, batch, type.shape[outputAxes[0]]) : batch,
          ...rest.map((window, i) => inWindow(along[i + 1], window, inner[i])),
          featureGroups > 1 ? plus(group, feature, extents.at(-1)) : feature,
        ],
        inputAxes,
      );
    }
    const featureAxis = outputAxes.at(-1)!;
    return contract(graph, type, {
      lhs,
      rhs: kernel,
      extents,
      lhsAt,
      rhsAt: (index, inner) =>
        place(
          [
            index[featureAxis],
            ...inner.map((tap, i) => (reversal[i] ? scaled(tap, -1, extents[i] - 1) : tap)),
          ],
          kernelAxes,
        ),
      rows: outputAxes.slice(0, -1),
      columns: groups === 1 ? [{ axis: featureAxis, rhsAxis: kernelAxes[0] }] : [],
    });
  },
};
