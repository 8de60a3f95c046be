// Ops whose positions are data.
import { type IndexingNumbers, omit, pick } from "@refinery/ir";
import { DTYPES, elementCount } from "@refinery/tensor";
import { clampIndex, type Index, plus } from "../expr/affine.ts";
import type { Expr } from "../expr/expr.ts";
import { otherAxes, place } from "../graph/axes.ts";
import { constantly, type Graph } from "../graph/graph.ts";
import type { Kernel } from "../graph/kernel.ts";
import type { Element, Node, Reader, Shape } from "../graph/node.ts";
import { compileBody } from "./body.ts";
import { choose } from "./elementwise.ts";
import { either, inset } from "./movement.ts";
import { MAX_INDEX, type Rules } from "./site.ts";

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

/** The operand's axes that a window runs along. */
function windowAxesOf({ shape }: Node, numbers: IndexingNumbers): number[] {
  return otherAxes(shape.length, [...numbers.collapsedDims, ...numbers.operandBatchingDims]);
}

/** Where an element of gather's result or scatter's updates is in the operand, and whether its window fits. */
function locator(numbers: IndexingNumbers, operand: Node, indices: Node, sizes: Shape) {
  const { windowDims, operandBatchingDims, indicesBatchingDims, indexVectorDim } = numbers;
  const windowAxes = windowAxesOf(operand, numbers);
  return (r: Reader, index: Index): { position: Index; fits: Expr } => {
    const { pool } = r;
    const batch = omit(index, windowDims);
    const entry = (k: number): Index =>
      indexVectorDim < indices.shape.length
        ? batch.toSpliced(indexVectorDim, 0, pool.index(k))
        : batch;
    const position = sizes.map(() => pool.index(0));
    windowAxes.forEach((axis, i) => (position[axis] = index[windowDims[i]]));
    operandBatchingDims.forEach((axis, i) => (position[axis] = entry(0)[indicesBatchingDims[i]]));
    let fits = pool.constant("bool", 1);
    numbers.indexMap.forEach((axis, k) => {
      const { start, inside } = startAt(r, indices, entry(k), operand.shape[axis] - sizes[axis]);
      position[axis] = plus(start, position[axis]);
      fits = fits.and(inside);
    });
    return { position, fits };
  };
}

/**
 * `target` with one window changed, as a node that can fuse. Undefined unless `start` is constant
 * and the window is so large that a change in place would save little.
 */
function patched(
  graph: Graph,
  [target, ...others]: readonly Node[],
  sizes: Shape,
  start: (reader: Reader) => Index | undefined,
  change: (index: Index, old: () => Element, reader: Reader) => Element,
): Node | undefined {
  if (target.size > MAX_INDEX || 2 * elementCount(sizes) < target.size) return undefined;
  const low = constantly(start)?.map(Number);
  if (!low) return undefined;
  return graph.node(target, {
    inputs: [target, ...others],
    cost: 2,
    at(index, r) {
      const { inside, source } = inset(r.pool, index, sizes, low);
      const old = (): Element => r.read(target, index);
      return either(inside, () => change(source, old, r), old);
    },
  });
}

export const INDEXING = {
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
    const corner = (r: Reader): Index =>
      shifted(
        r,
        starts.map(() => r.pool.index(0)),
        starts,
        target.shape,
        update.shape,
      );
    const fused = patched(graph, [target, update], update.shape, corner, (index, _, r) =>
      r.read(update, index),
    );
    if (fused) return fused;
    const write = (k: Kernel, [output]: readonly Node[]): void =>
      k.sweep(update.shape, (index) =>
        k.store(
          output,
          shifted(k, index, starts, target.shape, update.shape),
          k.read(update, index),
        ),
      );
    const [result] = graph.procedure([target], [update, ...starts], write, [target]);
    if (update.shape[0] === 1 && update.size * target.shape[0] === target.size)
      graph.rowUpdates.set(result, { target, row: starts[0] });
    return result;
  },

  "stablehlo.gather"({ graph, operands: [operand, indices], types: [type] }, attributes) {
    const sizes = attributes.sliceSizes;
    if (operand.size === 0 || sizes.includes(0)) return undefined;
    const locate = locator(attributes.numbers, operand, indices, sizes);
    return graph.node(type, {
      inputs: [operand, indices],
      cost: indices.constant && indices.size <= sizes.length ? 0 : 3,
      at: (index, r) => r.read(operand, locate(r, index).position),
    });
  },

  "stablehlo.scatter"(site, { numbers }) {
    const { graph, op, operands, types } = site;
    const targets = operands.slice(0, types.length);
    const [indices, ...updates] = operands.slice(types.length);
    if (updates[0].size === 0) return targets;
    const body = compileBody(site, op.regions[0]);
    if (!body) return undefined;
    const [{ windowDims }, windowAxes] = [numbers, windowAxesOf(targets[0], numbers)];
    const { shape } = updates[0];
    const sizes = targets[0].shape.map(
      (_, axis) => shape[windowDims[windowAxes.indexOf(axis)]] ?? 1,
    );
    const locate = locator(numbers, targets[0], indices, sizes);
    const batchDims = otherAxes(shape.length, windowDims);
    const order = [...batchDims, ...windowDims];
    const inputs = [indices, ...updates, ...body.inputs];
    if (targets.length === 1 && batchDims.every((axis) => shape[axis] === 1)) {
      const origin = ({ pool }: Reader, axes: Shape): Index => axes.map(() => pool.index(0));
      const corner = (r: Reader): Index | undefined => {
        const { position, fits } = locate(r, origin(r, shape));
        return fits.value ? position : undefined;
      };
      const whole = patched(graph, [targets[0], ...inputs], sizes, corner, (index, old, r) => {
        const source = place([...origin(r, batchDims), ...pick(index, windowAxes)], order);
        return body.apply([old(), r.read(updates[0], source)], r)[0];
      });
      if (whole) return whole;
    }
    const write = (k: Kernel, outputs: readonly Node[]): void =>
      // Two windows may overlap, but the elements of one are apart.
      k.nest(pick(shape, batchDims), batchDims.length, (batch) =>
        k.sweep(pick(shape, windowDims), (window) => {
          const index = place([...batch, ...window], order);
          const { position, fits } = locate(k, index);
          const old = outputs.map((output) => k.current(output, position));
          const combined = body.apply([...old, ...updates.map((each) => k.read(each, index))], k);
          // As in XLA, a window that is partly out of bounds is dropped whole.
          outputs.forEach((output, i) =>
            k.store(output, position, choose(fits, combined[i], old[i])),
          );
        }),
      );
    return graph.procedure(targets, inputs, write, targets);
  },
} satisfies Rules;
