import type { Dim, IndexingNumbers } from "@refinery/ir";
import { axes, omit, pick, product, type SizedRegion, subtract } from "@refinery/ir/sized";
import { isFloat } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { eachPart, type Held, regroup, type Rule, type Site, whole } from "../site.ts";
import { combinerOf, vectorized } from "./combiner.ts";
import { clampStart, dynamicSlice, toIndex } from "./movement.ts";

function readNumbers(g: Builder, indices: Held, numbers: IndexingNumbers, rank: number) {
  const { indexMap: map, operandBatchingDims: operandBatch, indexVectorDim: vectorAxis } = numbers;
  const batchAxes = omit(axes(indices.dims.length), [vectorAxis]);
  const [{ wire }] = whole(g, indices);
  return {
    window: numbers.windowDims,
    map,
    operandBatch,
    batch: pick(indices.dims, batchAxes),
    /** The operand's axes that the window runs along. */
    kept: omit(axes(rank), [...numbers.collapsedDims, ...operandBatch]),
    /** The start on an axis of `map`, with the shape of the batch. */
    start: (axis: number) =>
      vectorAxis < indices.dims.length
        ? g.gather(wire, g.size(map.indexOf(axis)), vectorAxis)
        : wire,
    /** The axis of the batch that goes with one of `operandBatch`. */
    partner: (axis: number) =>
      batchAxes.indexOf(numbers.indicesBatchingDims[operandBatch.indexOf(axis)]),
  };
}

/** The row-major position, given one coordinate for each of `dims`. */
function flatIndex(
  g: Builder,
  coordinates: readonly (Wire | undefined)[],
  dims: readonly Dim[],
): Wire {
  const terms = coordinates.flatMap((wire, axis) => {
    const stride = product(dims.slice(axis + 1));
    return wire ? [stride === 1 ? wire : g.mul(wire, g.size(stride))] : [];
  });
  return terms.length > 0 ? terms.reduce((a, b) => g.add(a, b)) : g.size(0);
}

/** Axes that no index moves along stay whole rows, so only the others cost an index per element. */
const gather: Rule<"stablehlo.gather"> = (s, { numbers, sliceSizes: sizes }) => {
  const { g, op, operands } = s;
  const [{ dims }, indices] = operands;
  const { window, map, operandBatch, batch, kept, start, partner } = readNumbers(
    g,
    indices,
    numbers,
    dims.length,
  );
  const result = op.results[0].dims;
  if (batch.length === 0) {
    const starts = dims.map((_, axis) => (map.includes(axis) ? start(axis) : g.size(0)));
    return eachPart(s, (x) => g.reshape(dynamicSlice(g, x, starts, sizes), result).wire);
  }
  const moving = axes(dims.length).filter(
    (axis) => map.includes(axis) || operandBatch.includes(axis),
  );
  const still = omit(axes(dims.length), moving);
  const wide = moving.filter((axis) => kept.includes(axis));
  const shape = [...batch, ...pick(sizes, wide)];
  const coordinates = moving.map((axis) => {
    if (!map.includes(axis)) return g.iota(dims[axis], partner(axis), shape.length).wire;
    const placed = g.place({ wire: start(axis), dims: batch }, axes(batch.length), shape.length);
    const first = clampStart(g, placed.wire, dims[axis], sizes[axis]);
    return wide.includes(axis)
      ? g.add(first, g.iota(sizes[axis], batch.length + wide.indexOf(axis), shape.length).wire)
      : first;
  });
  const rows = g.expand(flatIndex(g, coordinates, pick(dims, moving)), shape);
  const offsets = [...wide, ...still.filter((axis) => kept.includes(axis))];
  const places = [
    ...omit(axes(result.length), window),
    ...offsets.map((axis) => window[kept.indexOf(axis)]),
  ];
  return eachPart(s, (x) => {
    const cut = g.slice(
      x,
      dims.map(() => 0),
      dims.map((dim, axis) => (moving.includes(axis) ? dim : sizes[axis])),
    );
    const table = g.reshape(g.transpose(cut, [...moving, ...still]), [
      product(pick(dims, moving)),
      ...pick(sizes, still),
    ]);
    const taken = {
      wire: g.gather(table.wire, rows.wire),
      dims: [...shape, ...pick(sizes, still)],
    };
    return g.place(g.reshape(taken, [...batch, ...pick(sizes, offsets)]), places, result.length)
      .wire;
  });
};

const REDUCTIONS: Readonly<Record<string, string>> = {
  second: "none",
  add: "add",
  multiply: "mul",
  maximum: "max",
  minimum: "min",
};
const BOOLEAN: Readonly<Record<string, string>> = {
  ...REDUCTIONS,
  add: "max",
  or: "max",
  and: "min",
};

/** Combines each update into its row-major position. One just past the end is dropped. */
export function scatterFlat(
  s: Site,
  region: SizedRegion,
  targets: readonly Shaped[],
  positions: Shaped,
  updates: readonly Shaped[],
): Wire[] {
  const { g } = s;
  const [
    {
      dims,
      wire: { dtype },
    },
  ] = targets;
  const count = product(dims);
  const [at, ...values] = [positions, ...updates].map((x) => g.flatten(x));
  const flat = targets.map((x) => g.concat([g.flatten(x), g.values(x.wire.dtype, [1], [0])], 0));
  // Not ScatterND, whose threads race on a repeated index.
  const put = (x: Wire, where: Wire, what: Wire, reduction: string) =>
    g.node("ScatterElements", [x, where, what], { reduction });
  const reduction = (dtype === "i1" ? BOOLEAN : REDUCTIONS)[combinerOf(region) ?? ""];
  let filled: Wire[];
  if (reduction && (targets.length === 1 || reduction === "none" || reduction === "add")) {
    filled = flat.map((x, i) => put(x, at, values[i], reduction));
    if (isFloat(dtype) && (reduction === "max" || reduction === "min")) {
      const [own, given] = [flat[0], values[0]].map((x) => g.cast(g.isNaN(x), "f32"));
      filled = [g.where(g.lt(0, put(own, at, given, "add")), NaN, filled[0])];
    }
  } else {
    const combine = vectorized(s, region);
    filled = g.loop({ count: g.size(product(positions.dims)) }, flat, (now, k, goesOn) => {
      const [where, ...given] = [at, ...values].map((x) => g.gather(x, g.vector([k])));
      const combined = combine([...now.map((x) => g.gather(x, where)), ...given]);
      return [goesOn, ...now.map((x, i) => put(x, where, combined[i], "none"))];
    });
  }
  return filled.map(
    (wire) =>
      g.reshape({ wire: g.cut(wire, 0, g.size(0), g.size(count)), dims: [count] }, dims).wire,
  );
}

/** As in XLA, a window that is partly out of bounds is dropped whole. */
const scatter: Rule<"stablehlo.scatter"> = (s, { numbers }) => {
  const { g, op, operands } = s;
  const count = op.results.length;
  const [inputs, indices, updates] = [
    operands.slice(0, count),
    operands[count],
    operands.slice(count + 1),
  ];
  const [{ dims }, { dims: shape }] = [inputs[0], updates[0]];
  const { window, map, operandBatch, batch, kept, start, partner } = readNumbers(
    g,
    indices,
    numbers,
    dims.length,
  );
  const batchPlaces = omit(axes(shape.length), window);
  const along = (place: number) => g.iota(shape[place], place, shape.length).wire;
  const inside: Wire[] = [];
  const coordinates = dims.map((dim, axis) => {
    if (operandBatch.includes(axis)) return along(batchPlaces[partner(axis)]);
    const place = kept.includes(axis) ? window[kept.indexOf(axis)] : undefined;
    const offset = place === undefined ? undefined : along(place);
    if (!map.includes(axis)) return offset;
    const first = g.place(
      { wire: toIndex(g, start(axis)), dims: batch },
      batchPlaces,
      shape.length,
    ).wire;
    inside.push(
      g.le(0, first),
      g.le(first, g.size(subtract(dim, place === undefined ? 1 : shape[place]))),
    );
    return offset ? g.add(first, offset) : first;
  });
  const flat = flatIndex(g, coordinates, dims);
  const positions =
    inside.length === 0
      ? flat
      : g.where(
          inside.reduce((a, b) => g.and(a, b)),
          flat,
          g.size(product(dims)),
        );
  const [targets, values] = [inputs, updates].map((list) =>
    list.flatMap((value) => whole(g, value)),
  );
  return regroup(
    scatterFlat(s, op.regions[0], targets, g.expand(positions, shape), values),
    inputs,
  );
};

export const INDEXING = { "stablehlo.gather": gather, "stablehlo.scatter": scatter };
