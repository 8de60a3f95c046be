import { pick, soleOp } from "@refinery/ir";
import { DTYPES, elementCount } from "@refinery/tensor";
import type { Index } from "../expr/affine.ts";
import { otherAxes, place } from "../graph/axes.ts";
import type { Node, Shape } from "../graph/node.ts";
import { compileBody } from "./body.ts";
import { combined, combinerOf, foldOver, join, SHORT_SUM } from "./combine.ts";
import { convert, map } from "./elementwise.ts";
import { MAX_INDEX, type Rules, type Site } from "./site.ts";

/** Reduces, for each element of the results, the inputs at `locate(index, inner)`. */
export function reduceOver(
  site: Site,
  inputs: readonly Node[],
  extents: Shape,
  locate: (index: Index, inner: Index) => Index,
): readonly Node[] | undefined {
  const { graph, op, operands, types } = site;
  const initValues = operands.slice(types.length);
  const count = elementCount(extents);
  const [{ dtype, shape }] = types;
  const name = soleOp(op.regions[0])?.name ?? "";
  // Short reductions keep their order, and so agree with XLA to the last bit.
  const wide = DTYPES[dtype].minifloat && name === "stablehlo.add" ? "f32" : dtype;
  const combiner = count > SHORT_SUM ? combinerOf(name, wide) : undefined;
  if (combiner) {
    const [input, init] = [inputs[0], initValues[0]].map((node) => convert(graph, node, wide)!);
    const total = combined(graph, { dtype: wide, shape }, combiner, {
      inputs: [input],
      extents,
      cost: 1,
      term: (index, inner, r) => r.read(input, locate(index, inner)),
    });
    const result = convert(
      graph,
      map(graph, name, wide, [init, total], (a, b) => join(combiner, a, b)),
      dtype,
    );
    return result && [result];
  }
  const body = compileBody(site, op.regions[0]);
  if (!body || count > MAX_INDEX) return undefined;
  return types.map((type, i) =>
    graph.node(type, {
      inputs: [...inputs, ...initValues, ...body.inputs],
      cost: body.cost,
      reads: count,
      at: (index, r) =>
        foldOver(
          r.pool,
          index,
          extents,
          initValues.map((init) => r.read(init, [])),
          (state, inner) =>
            body.apply(
              [...state, ...inputs.map((input) => r.read(input, locate(index, inner)))],
              r,
            ),
        )[i],
    }),
  );
}

export const REDUCTION = {
  "stablehlo.reduce"(site, attributes) {
    const inputs = site.operands.slice(0, site.types.length);
    const { shape } = inputs[0];
    const dimensions = attributes.dimensions.toSorted((a, b) => a - b);
    const order = [...otherAxes(shape.length, dimensions), ...dimensions];
    return reduceOver(site, inputs, pick(shape, dimensions), (index, inner) =>
      place([...index, ...inner], order),
    );
  },

  "stablehlo.map"(site) {
    const { graph, op, operands, types } = site;
    const body = compileBody(site, op.regions[0]);
    return (
      body &&
      graph.node(types[0], {
        inputs: [...operands, ...body.inputs],
        cost: body.cost,
        at: (index, r) =>
          body.apply(
            operands.map((input) => r.read(input, index)),
            r,
          )[0],
      })
    );
  },
} satisfies Rules;
