// Ops that only say where an element comes from.
import { type DenseAttribute, denseTensor, literalOf } from "@refinery/ir";
import { type DType, elementCount, rowMajorStrides, type Tensor } from "@refinery/tensor";
import { below, clampIndex, divMod, dot, type Index, scaled, unflatten } from "../expr/affine.ts";
import type { Expr, Pool } from "../expr/expr.ts";
import { place } from "../graph/axes.ts";
import type { Graph } from "../graph/graph.ts";
import type { Element, Node, Shape } from "../graph/node.ts";
import { conversion } from "./convert.ts";
import { choose } from "./elementwise.ts";
import { MAX_INDEX, type Rules } from "./site.ts";

/** With more operands than this, a concatenation copies each into place and does not fuse. */
const MAX_FUSED_OPERANDS = 8;

export function view(
  graph: Graph,
  input: Node,
  shape: Shape,
  source: (index: Index, pool: Pool) => Index,
): Node {
  return graph.node(
    { dtype: input.dtype, shape },
    { inputs: [input], at: (index, r) => r.read(input, source(index, r.pool)) },
  );
}

export function broadcast(
  graph: Graph,
  input: Node,
  shape: Shape,
  dimensions: readonly number[],
): Node {
  if (shape.length === 0) return input;
  return view(graph, input, shape, (index, pool) =>
    dimensions.map((axis, i) => (input.shape[i] === 1 ? pool.index(0) : index[axis])),
  );
}

/** Runs of axes with the same element count on both sides are mapped apart from each other. */
function reshapeIndex(pool: Pool, index: Index, from: Shape, to: Shape): Index {
  const result = to.map(() => pool.index(0));
  for (let i = 0, j = 0; i < from.length && j < to.length;) {
    const [firstFrom, firstTo] = [i, j];
    let [a, b] = [from[i++], to[j++]];
    while (a !== b) {
      if (a < b) a *= from[i++];
      else b *= to[j++];
    }
    const flat = dot(pool, index.slice(firstFrom, i), rowMajorStrides(from.slice(firstFrom, i)));
    result.splice(firstTo, j - firstTo, ...unflatten(flat, to.slice(firstTo, j)));
  }
  return result;
}

export function iota(graph: Graph, dtype: DType, shape: Shape, axis: number): Node | undefined {
  const convert = conversion("i32", dtype);
  return (
    convert && graph.node({ dtype, shape }, { inputs: [], at: (index) => convert([index[axis]]) })
  );
}

/** Reads neither side where the test is known. */
export function either(test: Expr, onTrue: () => Element, onFalse: () => Element): Element {
  if (test.value === undefined) return choose(test, onTrue(), onFalse());
  return test.value ? onTrue() : onFalse();
}

/** Whether a position falls on an array that is padded so, and the nearest of its elements. */
export function inset(pool: Pool, index: Index, shape: Shape, low: Shape, interior: Shape = []) {
  let inside = pool.constant("bool", 1);
  const source = index.map((position, axis) => {
    const step = (interior[axis] ?? 0) + 1;
    const last = (shape[axis] - 1) * step;
    const shifted = scaled(position, 1, -low[axis]);
    inside = inside.and(below(shifted, 0).not()).and(below(shifted, last + 1));
    if (step === 1) return clampIndex(shifted, 0, last);
    const [quotient, remainder] = divMod(clampIndex(shifted, 0, last), step);
    inside = inside.and(remainder.eq(0));
    return quotient;
  });
  return { inside, source };
}

export function pad(
  graph: Graph,
  input: Node,
  padding: Node,
  shape: Shape,
  low: Shape,
  interior: Shape,
): Node {
  if (input.size === 0) return broadcast(graph, padding, shape, []);
  if (shape.every((size, axis) => size === input.shape[axis] && !low[axis] && !interior[axis]))
    return input;
  return graph.node(
    { dtype: input.dtype, shape },
    {
      inputs: [input, padding],
      cost: 1,
      at(index, r) {
        const { inside, source } = inset(r.pool, index, input.shape, low, interior);
        return either(
          inside,
          () => r.read(input, source),
          () => r.read(padding, []),
        );
      },
    },
  );
}

function concatenate(graph: Graph, inputs: readonly Node[], shape: Shape, axis: number): Node {
  if (inputs.length === 1) return inputs[0];
  const type = { dtype: inputs[0].dtype, shape };
  const starts = [0];
  for (const input of inputs) starts.push(starts.at(-1)! + input.shape[axis]);
  if (inputs.length > MAX_FUSED_OPERANDS) {
    return graph.procedure([type], inputs, (kernel, [output]) => {
      inputs.forEach((input, i) =>
        kernel.sweep(input.shape, (index, k) =>
          k.store(
            output,
            index.with(axis, scaled(index[axis], 1, starts[i])),
            k.read(input, index),
          ),
        ),
      );
    })[0];
  }
  return graph.node(type, {
    inputs,
    cost: 1,
    at(index, r) {
      const from = (i: number): Element => {
        const within = clampIndex(scaled(index[axis], 1, -starts[i]), 0, inputs[i].shape[axis] - 1);
        const read = (): Element => r.read(inputs[i], index.with(axis, within));
        return either(below(index[axis], starts[i + 1]).or(+(i === inputs.length - 1)), read, () =>
          from(i + 1),
        );
      };
      return from(0);
    },
  });
}

/** The one value of a constant that repeats it. */
export function splatted(value: DenseAttribute): Tensor {
  return denseTensor({ ...value, type: { ...value.type, shape: [] } });
}

export const MOVEMENT = {
  "stablehlo.constant"({ graph, op, types: [{ shape }] }) {
    const value = literalOf(op);
    if (!value) return undefined;
    if (!value.splat || shape.length === 0) return graph.constant(denseTensor(value));
    return broadcast(graph, graph.constant(splatted(value)), shape, []);
  },

  "stablehlo.iota": ({ graph, types: [{ dtype, shape }] }, { dimension }) =>
    iota(graph, dtype, shape, dimension),

  "stablehlo.broadcast_in_dim": (
    { graph, operands: [input], types: [{ shape }] },
    { dimensions },
  ) => broadcast(graph, input, shape, dimensions),

  "stablehlo.reshape"({ graph, operands: [input], types: [{ shape }] }) {
    if (shape.join() === input.shape.join()) return input;
    const [from, to] = [shape, input.shape].map((sizes) => sizes.filter((size) => size > 1).join());
    if (from !== to && elementCount(shape) > MAX_INDEX) return undefined;
    return view(graph, input, shape, (index, pool) =>
      reshapeIndex(pool, index, shape, input.shape),
    );
  },

  "stablehlo.transpose": ({ graph, operands: [input], types: [{ shape }] }, { permutation }) =>
    view(graph, input, shape, (index) => place(index, permutation)),

  "stablehlo.reverse": ({ graph, operands: [input] }, { dimensions }) =>
    view(graph, input, input.shape, (index) =>
      index.map((i, axis) =>
        dimensions.includes(axis) ? scaled(i, -1, input.shape[axis] - 1) : i,
      ),
    ),

  "stablehlo.slice": ({ graph, operands: [input], types: [{ shape }] }, { starts, strides }) =>
    view(graph, input, shape, (index) =>
      index.map((i, axis) => scaled(i, strides[axis], starts[axis])),
    ),

  "stablehlo.pad"({ graph, operands: [input, padding], types: [{ shape }] }, { low, interior }) {
    const reach = (axis: number): number =>
      Math.abs(low[axis]) + shape[axis] + input.shape[axis] * (interior[axis] + 1);
    if (shape.some((_, axis) => reach(axis) > MAX_INDEX)) return undefined;
    return pad(graph, input, padding, shape, low, interior);
  },

  "stablehlo.concatenate": ({ graph, operands, types: [{ shape }] }, { dimension }) =>
    concatenate(
      graph,
      operands.filter(({ size }) => size > 0),
      shape,
      dimension,
    ),
} satisfies Rules;
