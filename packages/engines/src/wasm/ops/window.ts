import { DTYPES } from "@refinery/tensor";
import { type Index, linear, scaled } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { abs, narrowTo, twoSum, widen } from "../expr/math.ts";
import { otherAxes, pick, place } from "../graph/axes.ts";
import { type Graph, stored } from "../graph/graph.ts";
import type { Node, Shape } from "../graph/node.ts";
import { soleOp } from "./body.ts";
import { type Combiner, combinerOf, join, SHORT_SUM } from "./combine.ts";
import { pad } from "./movement.ts";
import { reduceOver } from "./reduction.ts";
import { intsOf, MAX_INDEX, type Rules } from "./site.ts";

/** How a window slides along one axis. */
export interface Slide {
  readonly size: number;
  readonly stride: number;
  readonly low: number;
  readonly high: number;
  readonly baseDilation: number;
  readonly windowDilation: number;
}

/** Lists that are empty take their defaults. `padding` is flat: low, high, low, high, …. */
export function slides(
  sizes: Shape,
  strides: Shape,
  base: Shape,
  window: Shape,
  padding: Shape,
): Slide[] {
  return sizes.map((size, axis) => ({
    size,
    stride: strides[axis] ?? 1,
    low: padding[2 * axis] ?? 0,
    high: padding[2 * axis + 1] ?? 0,
    baseDilation: base[axis] ?? 1,
    windowDilation: window[axis] ?? 1,
  }));
}

/** The input with its padding in memory, so that no window has to test its bounds. */
export function padded(
  graph: Graph,
  input: Node,
  padding: Node,
  along: readonly Slide[],
): Node | undefined {
  const dilated = along.map(({ baseDilation }, axis) =>
    Math.max((input.shape[axis] - 1) * baseDilation + 1, 0),
  );
  if (
    along.some(({ low, high }, axis) => dilated[axis] + Math.abs(low) + Math.abs(high) > MAX_INDEX)
  )
    return undefined;
  const shape = along.map(({ low, high }, axis) => Math.max(low + dilated[axis] + high, 0));
  const result = pad(
    graph,
    input,
    padding,
    shape,
    along.map(({ low }) => low),
    along.map(({ baseDilation }) => baseDilation - 1),
  );
  return result === input ? input : stored(result);
}

export function inWindow({ stride, windowDilation }: Slide, window: Expr, offset: Expr): Expr {
  return linear(window.pool, [
    [window, stride],
    [offset, windowDilation],
  ]);
}

/** The axis along which every window reaches one end, as in JAX's `cumsum`, if that is all. */
function cumulativeAxis(shape: Shape, along: readonly Slide[]): number | undefined {
  const axis = along.findIndex(({ size }) => size > 1);
  const fits = along.every(({ size, stride, low, high, baseDilation, windowDilation }, a) => {
    if (stride !== 1 || baseDilation !== 1 || windowDilation !== 1) return false;
    return size === (a === axis ? shape[a] : 1) && low + high === size - 1 && low * high === 0;
  });
  return fits && axis >= 0 ? axis : undefined;
}

/** Each window extends the one before by an element, which takes n steps rather than n². */
function cumulate(
  graph: Graph,
  input: Node,
  init: Node,
  axis: number,
  backward: boolean,
  combiner: Combiner,
): Node[] {
  const length = input.shape[axis];
  const others = otherAxes(input.shape.length, [axis]);
  return graph.procedure([input], [input, init], (k, [output]) =>
    k.nest(pick(input.shape, others), 0, (outer) => {
      const first = k.read(init, []);
      const at = (i: Expr): Index =>
        place([...outer, backward ? scaled(i, -1, length - 1) : i], [...others, axis]);
      if (!combiner.block) {
        return k.carry(length, first, (i, total) => {
          const next = join(combiner, total, k.read(input, at(i)));
          k.store(output, at(i), next);
          return next;
        });
      }
      // A float sum runs in f64 beside its rounding error.
      const start = first.flatMap((part) => [widen(part), widen(part).like(0)]);
      k.carry(length, start, (i, state) => {
        const next = k.read(input, at(i)).map((term, part) => {
          const [sum, error] = twoSum(state[2 * part], widen(term));
          return [sum, state[2 * part + 1].add(error)];
        });
        const total = next.map(([sum, error]) =>
          narrowTo(first[0].type, abs(error).gt(0).select(sum.add(error), sum)),
        );
        k.store(output, at(i), total);
        return next.flat();
      });
    }),
  );
}

function isIdentity({ constant, dtype }: Node, { identity }: Combiner): boolean {
  const parts = Array.from({ length: DTYPES[dtype].lanes }, (_, i) => Number(constant?.data[i]));
  return parts.every((part) => part === Number(identity));
}

export const WINDOW: Rules = {
  "stablehlo.reduce_window"(site) {
    const { graph, op, operands, types } = site;
    const ints = (name: string): Shape => intsOf(op.attributes, name);
    const sizes = ints("window_dimensions");
    const along = slides(
      sizes,
      ints("window_strides"),
      ints("base_dilations"),
      ints("window_dilations"),
      ints("padding"),
    );
    const initValues = operands.slice(types.length);
    const axis = cumulativeAxis(operands[0].shape, along);
    if (axis !== undefined && sizes[axis] > SHORT_SUM) {
      const combiner = combinerOf(soleOp(op.regions[0])?.name ?? "", types[0].dtype);
      // The interpreter takes n steps for any body whose initial value allows it.
      if (!combiner || !isIdentity(initValues[0], combiner)) return undefined;
      return cumulate(graph, operands[0], initValues[0], axis, along[axis].high > 0, combiner);
    }
    const inputs = initValues.map((init, i) => padded(graph, operands[i], init, along));
    if (!inputs.every((input) => input !== undefined)) return undefined;
    return reduceOver(site, inputs, sizes, (index, inner) =>
      along.map((slide, a) => inWindow(slide, index[a], inner[a])),
    );
  },
};
