import type { Dim } from "@refinery/ir";
import { add, axes, isFixed, multiply, product, same, subtract } from "@refinery/ir/sized";
import { elementCount, unravel } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import {
  type Held,
  held,
  intsOf,
  refuse,
  regroup,
  type Rule,
  type Rules,
  type Site,
  whole,
  wiresOf,
} from "../site.ts";
import { combinerOf, vectorized } from "./combiner.ts";
import { scatterFlat } from "./indexing.ts";
import { pad } from "./movement.ts";
import { reduce } from "./reduction.ts";

/** Up to this many elements, a window is one strided slice for each. */
const SMALL_WINDOW = 32;
const MAX_SELECTED_WINDOW = 4096;

export interface Windows {
  readonly sizes: readonly Dim[];
  readonly strides: readonly Dim[];
  readonly dilations: readonly number[];
  /** How many there are along each axis. */
  readonly counts: readonly Dim[];
}

export const orOnes = (given: readonly number[], rank: number) =>
  given.length > 0 ? given : axes(rank).fill(1);

/** `padding` holds the low and the high width of each axis in turn. */
export function padWindows(
  g: Builder,
  x: Shaped,
  filler: Wire,
  padding: readonly Dim[],
  dilations: readonly number[] = [],
): Shaped {
  const [low, high] = [0, 1].map((end) => padding.filter((_, i) => i % 2 === end));
  return pad(
    g,
    x,
    filler,
    low,
    high,
    dilations.map((by) => by - 1),
  );
}

/** The element at `position` of every window. */
function tap(
  g: Builder,
  x: Shaped,
  { strides, dilations, counts }: Windows,
  position: readonly number[],
): Wire {
  const starts = position.map((at, axis) => at * dilations[axis]);
  const limits = counts.map((count, axis) => add(starts[axis], multiply(count, strides[axis])));
  return g.slice(x, starts, limits, strides, [...counts]).wire;
}

/** Each axis becomes two: the window, and the place in it. */
export function unfold(
  g: Builder,
  x: Shaped,
  { sizes, strides, dilations, counts }: Windows,
): Shaped {
  let { wire } = x;
  const dims = counts.flatMap((count, axis) => [count, sizes[axis]]);
  const now: Dim[] = [];
  for (const axis of axes(counts.length).reverse()) {
    if (sizes[axis] === 1 && strides[axis] === 1) {
      now.unshift(counts[axis]);
      continue;
    }
    const starts = g.mul(g.iota(counts[axis], 0, 2).wire, g.size(strides[axis]));
    wire = g.gather(
      wire,
      g.add(starts, g.mul(g.iota(sizes[axis], 1, 2).wire, dilations[axis])),
      axis,
    );
    now.unshift(counts[axis], sizes[axis]);
  }
  return g.reshape({ wire, dims: now }, dims);
}

/** The axis of a cumulative op, whose window covers all before an element, or all after it. */
function cumulativeAxis({
  op,
  operands: [{ dims }],
}: Site): { axis: number; isReverse: boolean } | undefined {
  const { window_dimensions: sizes, window_strides: strides, padding } = op.sizes;
  const steps = [
    ...strides,
    ...intsOf(op.attributes, "base_dilations"),
    ...intsOf(op.attributes, "window_dilations"),
  ];
  const [axis, ...others] = axes(dims.length).filter(
    (i) => sizes[i] !== 1 || padding[2 * i] !== 0 || padding[2 * i + 1] !== 0,
  );
  if (
    axis === undefined ||
    others.length > 0 ||
    steps.some((step) => step !== 1) ||
    !same(sizes[axis], dims[axis])
  )
    return undefined;
  const ends = padding.slice(2 * axis, 2 * axis + 2);
  const wide = ends.findIndex(
    (width, end) => same(width, subtract(dims[axis], 1)) && ends[1 - end] === 0,
  );
  return wide < 0 ? undefined : { axis, isReverse: wide === 1 };
}

function cumulative(
  s: Site,
  inputs: readonly Held[],
  starts: readonly Wire[],
  axis: number,
  isReverse: boolean,
): readonly Wire[] {
  const { g, op } = s;
  const wires = wiresOf(g, inputs);
  const isSum =
    combinerOf(op.regions[0]) === "add" &&
    starts.every(({ literal, dtype }) => dtype !== "i1" && Number(literal) === 0);
  if (isSum)
    return wires.map((wire) =>
      g.node("CumSum", [wire, g.scalar(wire.dtype === "i32" ? "i64" : "i32", axis)], {
        reverse: Number(isReverse),
      }),
    );
  const combine = vectorized(s, op.regions[0]);
  const length = g.size(inputs[0].dims[axis]);
  // Hillis and Steele's scan: each element takes in the one `reach` away.
  const scanned = g.doubling(inputs[0].dims[axis], wires, (now, reach) => {
    const rest = g.sub(length, reach);
    const [earlier, later] = [
      now.map((wire) => g.cut(wire, axis, g.size(0), rest)),
      now.map((wire) => g.cut(wire, axis, reach, length)),
    ];
    return combine([...earlier, ...later]).map((wire, i) =>
      g.concat(
        isReverse
          ? [wire, g.cut(now[i], axis, rest, length)]
          : [g.cut(now[i], axis, g.size(0), reach), wire],
        axis,
      ),
    );
  });
  return combine([...starts.map((start, i) => g.like(start, scanned[i])), ...scanned]);
}

const reduceWindow: Rule = (s) => {
  const { g, op, operands } = s;
  const [inputs, inits] = [operands.slice(0, op.results.length), operands.slice(op.results.length)];
  const starts = wiresOf(g, inits);
  const counts = op.results[0].dims;
  const scan = cumulativeAxis(s);
  const { window_dimensions: sizes, window_strides: strides, padding } = op.sizes;
  const isSmall = isFixed(sizes) && elementCount(sizes) <= SMALL_WINDOW;
  if (scan && !isSmall)
    return regroup(cumulative(s, inputs, starts, scan.axis, scan.isReverse), inputs, counts);
  const windows = {
    sizes,
    strides,
    counts,
    dilations: orOnes(intsOf(op.attributes, "window_dilations"), counts.length),
  };
  const padded = inputs
    .flatMap((input) => whole(g, input))
    .map((x, i) => padWindows(g, x, starts[i], padding, intsOf(op.attributes, "base_dilations")));
  if (!isSmall) {
    const unfolded = padded.map((x) => unfold(g, x, windows));
    const all = regroup(
      unfolded.map(({ wire }) => wire),
      inputs,
      unfolded[0].dims,
    );
    return reduce(
      s,
      all,
      inits,
      counts.map((_, axis) => 2 * axis + 1),
    );
  }
  const combine = vectorized(s, op.regions[0]);
  const totals = axes(elementCount(sizes)).reduce(
    (total, flat) =>
      combine([...total, ...padded.map((x) => tap(g, x, windows, unravel(sizes, flat)))]),
    starts.map((start) => g.expand(start, counts).wire),
  );
  return regroup(totals, inputs, counts);
};

const selectAndScatter: Rule = (s) => {
  const {
    g,
    op,
    operands: [operand, source, init],
  } = s;
  const [sizes, strides] = ["window_dimensions", "window_strides"].map((name) =>
    orOnes(intsOf(op.attributes, name), operand.dims.length),
  );
  if (elementCount(sizes) > MAX_SELECTED_WINDOW)
    refuse(op, ` with a window of over ${MAX_SELECTED_WINDOW} elements`);
  const windows = { sizes, strides, counts: source.dims, dilations: sizes.map(() => 1) };
  const count = product(operand.dims);
  // The position past the last marks the padding, which is never selected.
  const outside = g.size(count);
  const places = padWindows(g, g.reshape(g.iota(count), operand.dims), outside, op.sizes.padding);
  const values = whole(g, operand).map((x) =>
    padWindows(g, x, g.scalar(x.wire.dtype, 0), op.sizes.padding),
  );
  const keeps = vectorized(s, op.regions[0]);
  const [chosen] = axes(elementCount(sizes))
    .map((flat) => [places, ...values].map((x) => tap(g, x, windows, unravel(sizes, flat))))
    .reduce((best, next) => {
      const [isKept] = keeps([...best.slice(1), ...next.slice(1)]);
      const stays = g.or(g.eq(next[0], outside), g.and(g.lt(best[0], outside), isKept));
      return best.map((wire, i) => g.where(stays, wire, next[i]));
    });
  const targets = init.parts.map((wire) => g.expand(wire, operand.dims));
  const scattered = scatterFlat(
    s,
    op.regions[1],
    targets,
    { wire: chosen, dims: source.dims },
    whole(g, source),
  );
  return [held(scattered, operand.dims)];
};

export const WINDOWS: Rules = {
  "stablehlo.reduce_window": reduceWindow,
  "stablehlo.select_and_scatter": selectAndScatter,
};
