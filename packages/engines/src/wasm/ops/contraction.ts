// dot_general and convolution: sums of products, fused when small and tiled when large.
import { pick, slides } from "@refinery/ir";
import { type DType, DTYPES, elementCount } from "@refinery/tensor";
import { divMod, type Index, plus, scaled } from "../expr/affine.ts";
import { otherAxes, place } from "../graph/axes.ts";
import type { Graph, NodeType } from "../graph/graph.ts";
import type { Node } from "../graph/node.ts";
import { combined, fromZero, sumOfProducts } from "./combine.ts";
import { arithmetic, convert, map } from "./elementwise.ts";
import { complexProduct } from "./complex.ts";
import { broadcast } from "./movement.ts";
import type { Rules } from "./site.ts";
import { type Contraction, tiled } from "./tiled.ts";
import { inWindow, padded } from "./window.ts";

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
  const dtype = summedIn(result.dtype, [given.lhs.node.dtype, given.rhs.node.dtype]);
  if (!dtype) return undefined;
  const { extents } = given;
  if (elementCount(extents) === 0)
    return broadcast(graph, graph.zero(result.dtype), result.shape, []);
  const [lhs, rhs] = [given.lhs, given.rhs].map((factor) => ({
    ...factor,
    node: convert(graph, factor.node, dtype)!,
  }));
  const type = { dtype, shape: result.shape };
  const multiply =
    DTYPES[dtype].lanes === 2 ? complexProduct : arithmetic("stablehlo.multiply", dtype)!;
  const sum = sumOfProducts(dtype);
  const fused = (): Node => {
    const products = combined(graph, type, sum, {
      inputs: [lhs.node, rhs.node],
      extents,
      cost: 2 * DTYPES[dtype].lanes ** 2,
      term: (index, inner, r) =>
        multiply(r.read(lhs.node, lhs.at(index, inner)), r.read(rhs.node, rhs.at(index, inner))),
    });
    return sum.block
      ? map(graph, "from zero", dtype, [products], (x) => fromZero(sum, x))
      : products;
  };
  const total = tiled(graph, type, { ...given, lhs, rhs }) ?? fused();
  return convert(graph, total, result.dtype);
}

export const CONTRACTION = {
  "stablehlo.dot_general"({ graph, operands: [lhs, rhs], types: [type] }, { numbers }) {
    const [left, right] = (["lhs", "rhs"] as const).map((side, i) => {
      const [batching, contracting] = [numbers[`${side}Batching`], numbers[`${side}Contracting`]];
      const free = otherAxes([lhs, rhs][i].shape.length, [...batching, ...contracting]);
      return { contracting, free, order: [...batching, ...free, ...contracting] };
    });
    const rank = type.shape.length;
    const firstColumn = rank - right.free.length;
    const firstRow = firstColumn - left.free.length;
    return contract(graph, type, {
      lhs: {
        node: lhs,
        at: (index, inner) => place([...index.slice(0, firstColumn), ...inner], left.order),
        free: left.free.map((own, i) => ({ axis: firstRow + i, own })),
        summed: left.contracting.at(-1),
      },
      rhs: {
        node: rhs,
        at: (index, inner) =>
          place([...index.slice(0, firstRow), ...index.slice(firstColumn), ...inner], right.order),
        free: right.free.map((own, i) => ({ axis: firstColumn + i, own })),
        summed: right.contracting.at(-1),
      },
      extents: pick(lhs.shape, left.contracting),
    });
  },

  "stablehlo.convolution"({ graph, operands: [input, kernel], types: [type] }, attributes) {
    const { numbers: n, windowReversal: reversal } = attributes;
    const { featureGroupCount: featureGroups, batchGroupCount: batchGroups } = attributes;
    const inputAxes = [n.inputBatch, ...n.inputSpatial, n.inputFeature];
    const kernelAxes = [n.kernelOutputFeature, ...n.kernelSpatial, n.kernelInputFeature];
    const outputAxes = [n.outputBatch, ...n.outputSpatial, n.outputFeature];
    const [outputs, ...extents] = pick(kernel.shape, kernelAxes);
    const along = slides({ ...attributes, windowDimensions: extents.slice(0, -1) });
    const still = { size: 1, stride: 1, low: 0, high: 0, baseDilation: 1, windowDilation: 1 };
    const lhs = padded(
      graph,
      input,
      graph.zero(input.dtype),
      place([still, ...along, still], inputAxes),
    );
    if (!lhs) return undefined;
    const groups = featureGroups * batchGroups;

    function lhsAt(index: Index, inner: Index): Index {
      const [batch, ...rest] = pick(index, outputAxes);
      const [group] = divMod(rest.pop()!, outputs / groups);
      const feature = inner.at(-1)!;
      return place(
        [
          batchGroups > 1 ? plus(group, batch, type.shape[outputAxes[0]]) : batch,
          ...rest.map((window, i) => inWindow(along[i], window, inner[i])),
          featureGroups > 1 ? plus(group, feature, extents.at(-1)) : feature,
        ],
        inputAxes,
      );
    }
    const featureAxis = outputAxes.at(-1)!;
    const rhsAt = (index: Index, inner: Index): Index => {
      const taps = inner.map((tap, i) => (reversal[i] ? scaled(tap, -1, extents[i] - 1) : tap));
      return place([index[featureAxis], ...taps], kernelAxes);
    };
    const rows = outputAxes.slice(0, -1).map((axis) => ({ axis }));
    const columns = groups === 1 ? [{ axis: featureAxis, own: n.kernelOutputFeature }] : [];
    return contract(graph, type, {
      lhs: { node: lhs, at: lhsAt, free: rows, summed: n.inputFeature },
      rhs: { node: kernel, at: rhsAt, free: columns, summed: n.kernelInputFeature },
      extents,
    });
  },
} satisfies Rules;
