// A stable merge sort without branches. Each pass is a kernel that merges pairs of runs side by
// side, in lanes and across threads.
import { pick } from "@refinery/ir";
import { clampIndex, type Index, plus, scaled } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { otherAxes, place } from "../graph/axes.ts";
import type { Graph } from "../graph/graph.ts";
import type { Element, Node, Reader } from "../graph/node.ts";
import type { Kernel } from "../graph/kernel.ts";
import { compileBody } from "./body.ts";
import { choose, comparison } from "./elementwise.ts";
import { iota } from "./movement.ts";
import type { Rules } from "./site.ts";

interface Order {
  readonly inputs: readonly Node[];
  /** Whether one element of each operand goes strictly before another. */
  before(a: readonly Element[], b: readonly Element[], reader: Reader): Expr;
}

/** Merges runs of `run` elements in pairs, keeping the first `keep` of each. */
function mergePass(
  graph: Graph,
  inputs: readonly Node[],
  axis: number,
  run: number,
  keep: number,
  order: Order,
): Node[] {
  const { shape } = inputs[0];
  const pairs = Math.floor(shape[axis] / (2 * run));
  const rest = shape[axis] % (2 * run);
  const merged = Math.min(2 * run, keep);
  const types = inputs.map(({ dtype }) => ({
    dtype,
    shape: shape.with(axis, pairs * merged + Math.min(rest, keep)),
  }));
  const others = otherAxes(shape.length, [axis]);

  function merge(
    k: Kernel,
    outputs: readonly Node[],
    outer: Index,
    pair: Expr,
    length: number,
  ): void {
    const at = (position: Expr): Index => place([...outer, position], [...others, axis]);
    const from = (start: number, offset: Expr, count: number): Element[] => {
      const index = at(plus(pair, scaled(clampIndex(offset, 0, count - 1), 1, start), 2 * run));
      return inputs.map((input) => k.read(input, index));
    };
    const put = (o: Expr, elements: readonly Element[]): void =>
      outputs.forEach((output, i) => k.store(output, at(plus(pair, o, merged)), elements[i]));
    if (length <= run) return k.loop(length, (o) => put(o, from(0, o, length)));
    k.carry(Math.min(length, keep), [k.pool.index(0)], (o, [taken]) => {
      const fromRight = o.sub(taken);
      const [left, right] = [from(0, taken, run), from(run, fromRight, length - run)];
      const takesLeft = taken.lt(run).and(
        fromRight
          .lt(length - run)
          .and(order.before(right, left, k))
          .not(),
      );
      put(
        o,
        left.map((element, i) => choose(takesLeft, element, right[i])),
      );
      return [taken.add(takesLeft.select(taken.like(1), 0))];
    });
  }

  return graph.procedure(types, [...inputs, ...order.inputs], (k, outputs) =>
    k.nest(pick(shape, others), 0, (outer) => {
      if (pairs > 0) k.loop(pairs, (pair) => merge(k, outputs, outer, pair, 2 * run));
      if (rest > 0) merge(k, outputs, outer, k.pool.index(pairs), rest);
    }),
  );
}

/** The first `keep` elements in order. Runs never grow past that, so this takes n log(keep) steps. */
function sort(
  graph: Graph,
  inputs: readonly Node[],
  axis: number,
  keep: number,
  order: Order,
): readonly Node[] {
  for (let run = 1; run < inputs[0].shape[axis]; run = Math.min(2 * run, keep)) {
    inputs = mergePass(graph, inputs, axis, run, keep, order);
  }
  return inputs;
}

export const SORT = {
  "stablehlo.sort"(site, { dimension }) {
    const { graph, op, operands } = site;
    const body = compileBody(site, op.regions[0]);
    if (!body) return undefined;
    const { shape } = operands[0];
    const axis = (dimension + shape.length) % shape.length;
    return sort(graph, operands, axis, shape[axis], {
      inputs: body.inputs,
      before: (a, b, reader) =>
        body.apply(
          a.flatMap((element, i) => [element, b[i]]),
          reader,
        )[0][0],
    });
  },

  "chlo.top_k"({ graph, operands: [input] }, { k, largest }) {
    const axis = input.shape.length - 1;
    const compare = comparison(input.dtype, largest ? "GT" : "LT", true);
    const inputs = [input, iota(graph, "i32", input.shape, axis)!];
    return sort(graph, inputs, axis, k, {
      inputs: [],
      before: ([a], [b]) => compare(a, b)[0],
    });
  },
} satisfies Rules;
