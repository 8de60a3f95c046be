import { fromValues } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import { axesOf } from "../../../core/sized.ts";
import { subtract } from "../../../dims/arithmetic.ts";
import type { Dim } from "../../../dims/dim.ts";
import { axes, omit } from "../../../ops/definition.ts";
import type { IndexingNumbers } from "../../../ops/indexing.ts";
import { orZero, type Site, type V } from "../site.ts";

// Gather clamps a window that is out of range, and scatter drops it. So each is the other's
// transpose only once that is made explicit.

/** The indices in i64, and beside each the greatest at which its window still fits. */
function ranged(
  b: SizedBuilder,
  indices: V,
  { indexMap, indexVectorDim }: IndexingNumbers,
  dims: readonly Dim[],
  sizes: readonly Dim[],
) {
  const last = indexMap.map((axis) => subtract(dims[axis], sizes[axis]));
  const isVector = indexVectorDim < indices.dims.length;
  const limits = b.sizes(last, isVector ? [last.length] : []);
  // An unsigned index past 2⁶³ must not turn negative.
  const small = indices.type.dtype === "ui64" ? b.math("minimum", indices, 2n ** 62n) : indices;
  return {
    wide: b.convert(small, "i64"),
    limits: b.broadcast(limits, indices.dims, isVector ? [indexVectorDim] : []),
    isVector,
  };
}

/** Adds `updates` into `sum` where a gather with these settings read. */
export function ungather(
  b: SizedBuilder,
  sum: V,
  indices: V,
  updates: V,
  numbers: IndexingNumbers,
  sizes: readonly Dim[],
): V {
  const { wide, limits } = ranged(b, indices, numbers, sum.dims, sizes);
  return b.scatter(
    sum,
    b.math("maximum", b.math("minimum", wide, limits), 0),
    updates,
    numbers,
    "add",
  );
}

/** What `x` holds where each update of a scatter lands, and 0 for those that it drops. */
export function unscatter(
  b: SizedBuilder,
  x: V,
  indices: V,
  updateDims: readonly Dim[],
  numbers: IndexingNumbers,
): V {
  const { windowDims, collapsedDims, operandBatchingDims, indexVectorDim } = numbers;
  const windowAxes = omit(axesOf(x), [...collapsedDims, ...operandBatchingDims]);
  const sizes = x.dims.map((_, axis) => updateDims[windowDims[windowAxes.indexOf(axis)]] ?? 1);
  if (x.dims.includes(0)) return b.splat(x.type.dtype, updateDims, 0);
  const { wide, limits, isVector } = ranged(b, indices, numbers, x.dims, sizes);
  const each = b.math("and", b.compare("GE", wide, 0), b.compare("LE", wide, limits));
  const fits = isVector
    ? b.reduce(each, b.constant(fromValues("i1", [], [1])), [indexVectorDim], "and")
    : each;
  const lands = b.broadcast(fits, updateDims, omit(axes(updateDims.length), windowDims));
  return b.select(lands, b.gather(x, indices, numbers, sizes), 0);
}

/** As NumPy's `take_along_axis`. */
export function takeAlong(b: SizedBuilder, x: V, indices: V, axis: number): V {
  const batch = omit(axesOf(x), [axis]);
  const numbers = {
    collapsedDims: [axis],
    operandBatchingDims: batch,
    indicesBatchingDims: batch,
    indexMap: [axis],
    indexVectorDim: x.dims.length,
  };
  if (x.dims.includes(0)) return b.splat(x.type.dtype, indices.dims, 0);
  return b.gather(
    x,
    indices,
    numbers,
    x.dims.map(() => 1),
  );
}

/** A scatter by minimum or maximum. As in JAX, the values that tie share the tangent equally. */
export function scatteredExtreme(
  { b, x: [x, indices, updates], y: [y], t }: Site,
  numbers: IndexingNumbers,
): V {
  const stays = b.compare("EQ", x, y);
  const wins = b.compare("EQ", updates, unscatter(b, y, indices, updates.dims, numbers));
  const summed = (kept: V, won: V | undefined) =>
    won ? b.scatter(kept, indices, won, numbers, "add") : kept;
  const count = summed(b.convert(stays, x.type.dtype), b.convert(wins, x.type.dtype));
  const own = orZero(b, t[0] && b.select(stays, t[0], 0), x);
  return b.over(summed(own, t[2] && b.select(wins, t[2], 0)), count);
}
