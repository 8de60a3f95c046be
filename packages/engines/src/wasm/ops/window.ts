import { cumulativeAxis, pick, type Slide, slides, soleOp } from "@refinery/ir";
import { DTYPES, elementCount, rowMajorStrides } from "@refinery/tensor";
import { clampIndex, dot, type Index, linear, scaled } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { abs, narrowTo, twoSum, widen } from "../expr/math.ts";
import { otherAxes, place } from "../graph/axes.ts";
import { type Graph, stored } from "../graph/graph.ts";
import type { Kernel } from "../graph/kernel.ts";
import type { Node } from "../graph/node.ts";
import { compileBody } from "./body.ts";
import { type Combiner, combinerOf, foldOver, join, SHORT_SUM } from "./combine.ts";
import { choose } from "./elementwise.ts";
import { broadcast, inset, pad, view } from "./movement.ts";
import { reduceOver } from "./reduction.ts";
import { MAX_INDEX, type Rules } from "./site.ts";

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

export const WINDOW = {
  "stablehlo.select_and_scatter"(site, attributes) {
    const { graph, op } = site;
    const [operand, source, init] = site.operands;
    const [select, scatter] = op.regions.map((region) => compileBody(site, region));
    const [along, sizes] = [slides(attributes), attributes.windowDimensions];
    const reach = along.map(({ low, high }) => Math.abs(low) + Math.abs(high));
    if (!select || !scatter || init.dtype !== operand.dtype) return undefined;
    if (operand.size + Math.max(...reach, elementCount(sizes)) > MAX_INDEX) return undefined;
    const strides = rowMajorStrides(operand.shape);
    // The position that each window selects, or -1 if it is all padding.
    const chosen = graph.node(
      { dtype: "i32", shape: source.shape },
      {
        inputs: [operand, init, ...select.inputs],
        cost: select.cost + 4,
        reads: elementCount(sizes),
        at(index, r) {
          const none = [[r.pool.index(-1)], r.read(init, [])];
          return foldOver(r.pool, index, sizes, none, ([[position], best], inner) => {
            const at = along.map((slide, axis) => inWindow(slide, index[axis], inner[axis]));
            const { inside, source: own } = inset(
              r.pool,
              at,
              operand.shape,
              along.map(({ low }) => low),
            );
            const next = r.read(operand, own);
            const wins = inside.and(position.lt(0).or(select.apply([best, next], r)[0][0].not()));
            return [[wins.select(dot(r.pool, own, strides), position)], choose(wins, next, best)];
          })[0];
        },
      },
    );
    const start = broadcast(graph, init, [operand.size], []);
    const write = (k: Kernel, [output]: readonly Node[]): void =>
      k.nest(source.shape, source.shape.length, (index) => {
        const [position] = k.read(chosen, index);
        const at = [clampIndex(position, 0, operand.size - 1)];
        const old = k.current(output, at);
        const [combined] = scatter.apply([old, k.read(source, index)], k);
        k.store(output, at, choose(position.lt(0), old, combined));
      });
    const [flat] = graph.procedure([start], [chosen, source, ...scatter.inputs], write, [start]);
    return view(graph, flat, operand.shape, (index, pool) => [dot(pool, index, strides)]);
  },

  "stablehlo.reduce_window"(site, attributes) {
    const { graph, op, operands, types } = site;
    const [along, sizes] = [slides(attributes), attributes.windowDimensions];
    const initValues = operands.slice(types.length);
    const run = cumulativeAxis(operands[0].shape, along);
    if (run && sizes[run.axis] > SHORT_SUM) {
      const combiner = combinerOf(soleOp(op.regions[0])?.name ?? "", types[0].dtype);
      // The interpreter takes n steps for any body whose initial value allows it.
      if (!combiner || !isIdentity(initValues[0], combiner)) return undefined;
      return cumulate(graph, operands[0], initValues[0], run.axis, run.isReverse, combiner);
    }
    const inputs = initValues.map((init, i) => padded(graph, operands[i], init, along));
    if (!inputs.every((input) => input !== undefined)) return undefined;
    return reduceOver(site, inputs, sizes, (index, inner) =>
      along.map((slide, a) => inWindow(slide, index[a], inner[a])),
    );
  },
} satisfies Rules;
