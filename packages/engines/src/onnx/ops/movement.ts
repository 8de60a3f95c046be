import { denseTensor, type Dim, fail } from "@refinery/ir";
import {
  add,
  axes,
  isFixed,
  max,
  multiply,
  negate,
  pick,
  same,
  subtract,
  sum,
} from "@refinery/ir/sized";
import { contiguous, DTYPES, fromStorage } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { carrierOf, eachPart, type Held, held, type Rule, type Rules, whole } from "../site.ts";
import { convert } from "./elementwise.ts";

const constant: Rule<"stablehlo.constant"> = ({ g, op }, { value }) => {
  const [{ type, dims }] = op.results;
  if (value.kind !== "dense")
    fail(
      "elided-constant",
      "This constant has no data. Supply it with --weights, or drop the file on the page.",
      op.span,
    );
  const shape = value.splat ? [] : value.type.shape;
  const { data } = contiguous(denseTensor({ ...value, type: { ...value.type, shape } }));
  const { lanes } = DTYPES[type.dtype];
  const carrier = carrierOf(type.dtype);
  const parts = axes(lanes).map((lane) => {
    // As a JavaScript number, a NaN may lose its sign.
    if (shape.length === 0 && !Number.isNaN(data[lane])) return g.scalar(carrier, data[lane]);
    const own = lanes === 1 ? data : (data as Float64Array).filter((_, i) => i % 2 === lane);
    return g.constant(fromStorage(carrier, shape, own));
  });
  return [{ parts, dims, own: shape }];
};

function broadcast(g: Builder, x: Held, places: readonly number[], dims: readonly Dim[]): Held {
  if (x.own.length === 0) return { ...x, dims };
  const placed = x.parts.map((wire) => g.place({ wire, dims: x.own }, places, dims.length));
  const own = placed[0].dims;
  // An axis that may or may not be 1 cannot wait.
  if (own.every((dim, axis) => dim === 1 || same(dim, dims[axis])))
    return { parts: placed.map(({ wire }) => wire), dims, own };
  return held(
    placed.map(({ wire }) => g.expand(wire, dims).wire),
    dims,
  );
}

function padEdges(
  g: Builder,
  x: Shaped,
  filler: Wire,
  low: readonly Dim[],
  high: readonly Dim[],
): Shaped {
  if ([...low, ...high].every((width) => width === 0)) return x;
  const dims = x.dims.map((dim, axis) => sum([dim, low[axis], high[axis]]));
  return { wire: g.node("Pad", [x.wire, g.sizes([...low, ...high]), filler]), dims };
}

export function pad(
  g: Builder,
  x: Shaped,
  filler: Wire,
  low: readonly Dim[],
  high: readonly Dim[],
  interior: readonly Dim[] = [],
): Shaped {
  const none = (rank: number): Dim[] => axes(rank).fill(0);
  const rank = x.dims.length;
  interior.forEach((gap, axis) => {
    if (gap === 0) return;
    const { dims } = x;
    const spread = multiply(dims[axis], add(gap, 1));
    const columns = padEdges(
      g,
      g.reshape(x, dims.toSpliced(axis + 1, 0, 1)),
      filler,
      none(rank + 1),
      none(rank + 1).with(axis + 1, gap),
    );
    x = g.slice(
      g.reshape(columns, dims.with(axis, spread)),
      none(rank),
      dims.with(axis, max(subtract(spread, gap), 0)),
    );
  });
  const [before, after] = [low, high].map((list) => list.map((width) => max(width, 0)));
  const padded = padEdges(g, x, filler, before, after);
  const dims = x.dims.map((dim, axis) => sum([dim, low[axis], high[axis]]));
  const starts = low.map((width) => max(negate(width), 0));
  return g.slice(
    padded,
    starts,
    starts.map((start, axis) => add(start, dims[axis])),
    undefined,
    dims,
  );
}

/** An index of any integer type as i64. Unsigned ones past its range stay past every axis. */
export function toIndex(g: Builder, index: Wire): Wire {
  return g.cast(index.dtype === "ui64" ? g.min(index, 2n ** 62n) : index, "i64");
}

/** Moves a start so that a window of `size` lies inside `extent`. */
export function clampStart(g: Builder, start: Wire, extent: Dim, size: Dim): Wire {
  const last = subtract(extent, size);
  if (start.literal !== undefined && start.literal <= 0) return g.size(0);
  return last === 0 ? g.size(0) : g.clamp(toIndex(g, start), 0, g.size(last));
}

/** `starts` are scalars. */
export function dynamicSlice(
  g: Builder,
  x: Shaped,
  starts: readonly Wire[],
  sizes: readonly Dim[],
): Shaped {
  const cut = axes(sizes.length).filter((axis) => !same(sizes[axis], x.dims[axis]));
  if (cut.length === 0) return x;
  const from = g.vector(cut.map((axis) => clampStart(g, starts[axis], x.dims[axis], sizes[axis])));
  return {
    wire: g.node("Slice", [x.wire, from, g.add(from, g.sizes(pick(sizes, cut))), g.ints(cut)]),
    dims: sizes,
  };
}

const dynamicUpdateSlice: Rule<"stablehlo.dynamic_update_slice"> = (s) => {
  const {
    g,
    operands: [operand, update, ...starts],
  } = s;
  const replace = (x: Wire, patch: Wire, axis: number): Wire => {
    if (axis === starts.length) return patch;
    const [extent, size] = [operand.dims[axis], update.dims[axis]];
    if (same(extent, size)) return replace(x, patch, axis + 1);
    const start = clampStart(g, starts[axis].parts[0], extent, size);
    const limit = g.add(start, g.size(size));
    const middle = replace(g.cut(x, axis, start, limit), patch, axis + 1);
    return g.concat(
      [g.cut(x, axis, g.size(0), start), middle, g.cut(x, axis, limit, g.size(extent))],
      axis,
    );
  };
  return eachPart(s, ({ wire }, part) => replace(wire, whole(g, update)[part].wire, 0));
};

export const MOVEMENT = {
  "stablehlo.constant": constant,
  "refinery.sizes"({ g, op }, { value }) {
    const [{ type, dims }] = op.results;
    if (isFixed(value)) return [held([g.values(type.dtype, dims as number[], value)], dims)];
    const wire =
      dims.length === 0
        ? g.size(value[0])
        : g.reshape({ wire: g.sizes(value), dims: [value.length] }, dims).wire;
    return [held([g.cast(wire, type.dtype)], dims)];
  },
  "stablehlo.iota"({ g, op }, { dimension }) {
    const [{ type, dims }] = op.results;
    const range = g.iota(dims[dimension], dimension, dims.length);
    return [{ parts: convert(g, [range.wire], type.dtype), dims, own: range.dims }];
  },
  "stablehlo.broadcast_in_dim": ({ g, op, operands: [x] }, { dimensions }) => [
    broadcast(g, x, dimensions, op.results[0].dims),
  ],
  "stablehlo.transpose"({ g, op, operands: [x] }, { permutation }) {
    const places = permutation.map((_, axis) => permutation.indexOf(axis));
    return [broadcast(g, x, places, op.results[0].dims)];
  },
  "stablehlo.reshape"(s) {
    const { dims } = s.op.results[0];
    return s.operands[0].own.length === 0
      ? [{ ...s.operands[0], dims }]
      : eachPart(s, (x) => s.g.reshape(x, dims).wire);
  },
  "stablehlo.reverse": (s, { dimensions }) =>
    eachPart(s, ({ wire }) => s.g.reverse(wire, dimensions)),
  "stablehlo.slice": (s, { starts, limits, strides }) =>
    eachPart(s, (x) => s.g.slice(x, starts, limits, strides).wire),
  "stablehlo.concatenate"(s, { dimension }) {
    const pieces = (part: number) => s.operands.map((x) => whole(s.g, x)[part].wire);
    return eachPart(s, (_, part) => s.g.concat(pieces(part), dimension));
  },
  "stablehlo.pad": (s, { low, high, interior }) =>
    eachPart(s, (x, part) => pad(s.g, x, s.operands[1].parts[part], low, high, interior).wire),
  "stablehlo.dynamic_slice"(s, { sliceSizes }) {
    const starts = s.operands.slice(1).map(({ parts }) => parts[0]);
    return eachPart(s, (x) => dynamicSlice(s.g, x, starts, sliceSizes).wire);
  },
  "stablehlo.dynamic_update_slice": dynamicUpdateSlice,
} satisfies Partial<Rules>;
