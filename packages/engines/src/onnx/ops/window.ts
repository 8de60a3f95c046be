import { cumulativeAxis, type Dim, type Slide, slides } from "@refinery/ir";
import { add, axes, isFixed, multiply, product } from "@refinery/ir/sized";
import { elementCount, unravel } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { type Held, held, refuse, regroup, type Rule, type Site, whole, wiresOf } from "../site.ts";
import { combinerOf, vectorized } from "./combiner.ts";
import { scatterFlat } from "./indexing.ts";
import { widened } from "./long-sums.ts";
import { pad } from "./movement.ts";
import { reduce } from "./reduction.ts";

/** Up to this many elements, a window is one strided slice for each. */
const SMALL_WINDOW = 32;
const MAX_SELECTED_WINDOW = 4096;

type Slides = readonly Slide<Dim>[];

export function padWindows(g: Builder, x: Shaped, filler: Wire, along: Slides): Shaped {
  const [low, high] = (["low", "high"] as const).map((end) => along.map((slide) => slide[end]));
  const interior = along.map(({ baseDilation }) => add(baseDilation, -1));
  return pad(g, x, filler, low, high, interior);
}

/** The element at `position` of every window. There are `counts` of them along each axis. */
function tap(
  g: Builder,
  x: Shaped,
  along: Slides,
  counts: readonly Dim[],
  position: number[],
): Wire {
  const strides = along.map(({ stride }) => stride);
  const starts = position.map((at, axis) => multiply(at, along[axis].windowDilation));
  const limits = counts.map((count, axis) => add(starts[axis], multiply(count, strides[axis])));
  return g.slice(x, starts, limits, strides, [...counts]).wire;
}

/** Each axis becomes two: the window, and the place in it. */
export function unfold(g: Builder, x: Shaped, along: Slides, counts: readonly Dim[]): Shaped {
  let { wire } = x;
  const dims = counts.flatMap((count, axis) => [count, along[axis].size]);
  const now: Dim[] = [];
  for (const axis of axes(counts.length).reverse()) {
    const { size, stride, windowDilation } = along[axis];
    if (size === 1 && stride === 1) {
      now.unshift(counts[axis]);
      continue;
    }
    const starts = g.mul(g.iota(counts[axis], 0, 2).wire, g.size(stride));
    const offsets = g.mul(g.iota(size, 1, 2).wire, g.size(windowDilation));
    wire = g.gather(wire, g.add(starts, offsets), axis);
    now.unshift(counts[axis], size);
  }
  return g.reshape({ wire, dims: now }, dims);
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
  const sums = (wire: Wire) =>
    g.node("CumSum", [wire, g.scalar(wire.dtype === "i32" ? "i64" : "i32", axis)], {
      reverse: Number(isReverse),
    });
  if (isSum) return wires.map((wire) => g.fromZero(widened(g, inputs[0].dims[axis], [wire], sums)));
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

const reduceWindow: Rule<"stablehlo.reduce_window"> = (s, attributes) => {
  const { g, op, operands } = s;
  const [inputs, inits] = [operands.slice(0, op.results.length), operands.slice(op.results.length)];
  const starts = wiresOf(g, inits);
  const counts = op.results[0].dims;
  const [sizes, along] = [attributes.windowDimensions, slides(attributes)];
  const scan = cumulativeAxis(inputs[0].dims, along);
  const isSmall = isFixed(sizes) && elementCount(sizes) <= SMALL_WINDOW;
  if (scan && !isSmall)
    return regroup(cumulative(s, inputs, starts, scan.axis, scan.isReverse), inputs, counts);
  const padded = inputs
    .flatMap((input) => whole(g, input))
    .map((x, i) => padWindows(g, x, starts[i], along));
  if (!isSmall) {
    const unfolded = padded.map((x) => unfold(g, x, along, counts));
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
      combine([...total, ...padded.map((x) => tap(g, x, along, counts, unravel(sizes, flat)))]),
    starts.map((start) => g.expand(start, counts).wire),
  );
  return regroup(totals, inputs, counts);
};

const selectAndScatter: Rule<"stablehlo.select_and_scatter"> = (s, attributes) => {
  const { g, op, operands } = s;
  const [operand, source, init] = operands;
  const [sizes, along] = [attributes.windowDimensions, slides(attributes)];
  if (elementCount(sizes) > MAX_SELECTED_WINDOW)
    refuse(op, ` with a window of over ${MAX_SELECTED_WINDOW} elements`);
  const count = product(operand.dims);
  // The position past the last marks the padding, which is never selected.
  const outside = g.size(count);
  const places = padWindows(g, g.reshape(g.iota(count), operand.dims), outside, along);
  const values = whole(g, operand).map((x) => padWindows(g, x, g.scalar(x.wire.dtype, 0), along));
  const keeps = vectorized(s, op.regions[0]);
  const [chosen] = axes(elementCount(sizes))
    .map((flat) =>
      [places, ...values].map((x) => tap(g, x, along, source.dims, unravel(sizes, flat))),
    )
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

export const WINDOWS = {
  "stablehlo.reduce_window": reduceWindow,
  "stablehlo.select_and_scatter": selectAndScatter,
};
