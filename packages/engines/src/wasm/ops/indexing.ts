// Ops whose positions are data.
import { asFields, type Attributes } from "@refinery/ir";
import { DTYPES } from "@refinery/tensor";
import { clampIndex, type Index, plus } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { otherAxes, pick, place } from "../graph/axes.ts";
import type { Node, Reader, Shape } from "../graph/node.ts";
import { compileBody } from "./body.ts";
import { choose } from "./elementwise.ts";
import { intOf, intsOf, type Rules } from "./site.ts";

/** A start index brought into the range from 0 to `max`, and whether it was there already. */
function startAt(
  r: Reader,
  indices: Node,
  index: Index,
  max: number,
): { start: Expr; inside: Expr } {
  let [given] = r.read(indices, index);
  const signed = DTYPES[indices.dtype].kind === "signed";
  if (given.op === "extend_i32_s" && signed) [given] = given.args;
  const inside = given.compare("le_u", max);
  if (given.type === "i32" && signed) return { start: clampIndex(given, 0, max), inside };
  const clamped = inside.select(given, signed ? given.lt(0).select(given.like(0), max) : max);
  const start = clamped.type === "i32" ? clamped : clamped.unary("wrap_i64", "i32");
  return { start: start.narrow(0, max), inside };
}

/** `index` moved by one scalar start per axis, for a window of `sizes` in `whole`. */
function shifted(
  r: Reader,
  index: Index,
  starts: readonly Node[],
  whole: Shape,
  sizes: Shape,
): Index {
  return index.map((i, axis) =>
    whole[axis] === sizes[axis]
      ? i
      : plus(startAt(r, starts[axis], [], whole[axis] - sizes[axis]).start, i),
  );
}

/** Gather's dimension numbers; scatter has the same under other names. */
class Numbers {
  /** The axes of gather's result, or of scatter's updates, that run within a window. */
  readonly windowDims: readonly number[];
  /** The operand's axes that they run along. */
  readonly windowAxes: readonly number[];
  readonly #operandBatchingDims: readonly number[];
  readonly #indicesBatchingDims: readonly number[];
  readonly #indexMap: readonly number[];
  readonly #indexVectorDim: number;
  readonly #operand: Node;
  readonly #indices: Node;

  constructor(
    fields: Attributes | undefined,
    names: readonly string[],
    operand: Node,
    indices: Node,
  ) {
    const [windowDims, collapsed, batching, indicesBatching, indexMap] = names.map((name) =>
      intsOf(fields, name),
    );
    this.windowDims = windowDims;
    this.windowAxes = otherAxes(operand.shape.length, [...collapsed, ...batching]);
    this.#operandBatchingDims = batching;
    this.#indicesBatchingDims = indicesBatching;
    this.#indexMap = indexMap;
    this.#indexVectorDim = intOf(fields, "index_vector_dim");
    this.#operand = operand;
    this.#indices = indices;
  }

  /** Where an element of the result or updates is in the operand, and whether its window fits. */
  locate(r: Reader, index: Index, sizes: Shape): { position: Index; fits: Expr } {
    const { pool } = r;
    const batch = pick(index, otherAxes(index.length, this.windowDims));
    const explicit = this.#indexVectorDim < this.#indices.shape.length;
    const entry = (k: number): Index =>
      explicit ? batch.toSpliced(this.#indexVectorDim, 0, pool.index(k)) : batch;
    const position = sizes.map(() => pool.index(0));
    this.windowAxes.forEach((axis, i) => (position[axis] = index[this.windowDims[i]]));
    this.#operandBatchingDims.forEach(
      (axis, i) => (position[axis] = entry(0)[this.#indicesBatchingDims[i]]),
    );
    let fits = pool.constant("bool", 1);
    this.#indexMap.forEach((axis, k) => {
      const { start, inside } = startAt(
        r,
        this.#indices,
        entry(k),
        this.#operand.shape[axis] - sizes[axis],
      );
      position[axis] = plus(start, position[axis]);
      fits = fits.and(inside);
    });
    return { position, fits };
  }
}

const GATHER = [
  "offset_dims",
  "collapsed_slice_dims",
  "operand_batching_dims",
  "start_indices_batching_dims",
  "start_index_map",
];
const SCATTER = [
  "update_window_dims",
  "inserted_window_dims",
  "input_batching_dims",
  "scatter_indices_batching_dims",
  "scatter_dims_to_operand_dims",
];

export const INDEXING: Rules = {
  "stablehlo.dynamic_slice": ({ graph, operands, types: [type] }) => {
    const [input, ...starts] = operands;
    return graph.node(type, {
      inputs: operands,
      at: (index, r) => r.read(input, shifted(r, index, starts, input.shape, type.shape)),
    });
  },

  "stablehlo.dynamic_update_slice"({ graph, operands: [target, update, ...starts] }) {
    if (update.size === 0) return target;
    if (update.size === target.size) return update;
    return graph.procedure(
      [target],
      [update, ...starts],
      (kernel, [output]) =>
        kernel.sweep(update.shape, (index, k) =>
          k.store(
            output,
            shifted(k, index, starts, target.shape, update.shape),
            k.read(update, index),
          ),
        ),
      [target],
    );
  },

  "stablehlo.gather"({ graph, op, operands: [operand, indices], types: [type] }) {
    const sizes = intsOf(op.attributes, "slice_sizes");
    if (operand.size === 0 || sizes.includes(0)) return undefined;
    const numbers = new Numbers(
      asFields(op.attributes.dimension_numbers),
      GATHER,
      operand,
      indices,
    );
    return graph.node(type, {
      inputs: [operand, indices],
      cost: indices.constant && indices.size <= sizes.length ? 0 : 3,
      at: (index, r) => r.read(operand, numbers.locate(r, index, sizes).position),
    });
  },

  "stablehlo.scatter"(site) {
    const { graph, op, operands, types } = site;
    const targets = operands.slice(0, types.length);
    const [indices, ...updates] = operands.slice(types.length);
    if (updates[0].size === 0) return targets;
    const body = compileBody(site, op.regions[0]);
    if (!body) return undefined;
    const numbers = new Numbers(
      asFields(op.attributes.scatter_dimension_numbers),
      SCATTER,
      targets[0],
      indices,
    );
    const { windowDims, windowAxes } = numbers;
    const { shape } = updates[0];
    const sizes = targets[0].shape.map(
      (_, axis) => shape[windowDims[windowAxes.indexOf(axis)]] ?? 1,
    );
    const batchDims = otherAxes(shape.length, windowDims);
    const order = [...batchDims, ...windowDims];
    return graph.procedure(
      targets,
      [indices, ...updates, ...body.inputs],
      (k, outputs) =>
        // Two windows may overlap, but the elements of one are apart.
        k.nest(pick(shape, order), batchDims.length, (turned) => {
          const index = place(turned, order);
          const { position, fits } = numbers.locate(k, index, sizes);
          const old = outputs.map((output) => k.current(output, position));
          const combined = body.apply(
            [...old, ...updates.map((update) => k.read(update, index))],
            k,
          );
          // As in XLA, a window that is partly out of bounds is dropped whole.
          outputs.forEach((output, i) =>
            k.store(output, position, choose(fits, combined[i], old[i])),
          );
        }),
      targets,
    );
  },
};
