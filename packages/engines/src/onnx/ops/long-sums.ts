import type { Dim } from "@refinery/ir";
import { elementCount } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { pad } from "./movement.ts";

// ONNX Runtime adds f32 terms one by one, so that its error grows with their number.

/** The most terms that it gets in one sum of products: their error stays under 3e-6. */
export const BLOCK = 256;
/** The most terms that it gets in one reduction. */
const SHORT = 16;

/** For a sum or product of `count` terms: computes in f64 where f32 would drift. */
export function widened(
  g: Builder,
  count: Dim,
  wires: readonly Wire[],
  compute: (...wires: Wire[]) => Wire,
): Wire {
  if (wires[0].dtype !== "f32" || (typeof count === "number" && count <= SHORT))
    return compute(...wires);
  return g.cast(compute(...wires.map((wire) => g.cast(wire, "f64"))), "f32");
}

/** In f32 where the size allows, since onnxruntime-web's WebGPU build has no f64. */
export function sumAlong(g: Builder, x: Shaped, axis: number): Shaped {
  const { dims } = x;
  const size = dims[axis];
  const sum = (wire: Wire) => g.node("ReduceSum", [wire, g.ints([axis])], { keepdims: 0 });
  if (typeof size !== "number" || size <= SHORT)
    return { wire: widened(g, size, [x.wire], sum), dims: dims.toSpliced(axis, 1) };
  const rest = Math.ceil(size / SHORT);
  const none = dims.map(() => 0);
  const padded = pad(g, x, g.scalar("f32", 0), none, none.with(axis, SHORT * rest - size));
  const { wire } = g.reshape(padded, dims.toSpliced(axis, 1, SHORT, rest));
  return sumAlong(g, { wire: sum(wire), dims: dims.with(axis, rest) }, axis);
}

/** A sum over a box of `sizes`, added up pairwise from the sums that `block` gives. */
export function inBlocks(
  g: Builder,
  sizes: readonly number[],
  block: (starts: readonly number[], sizes: readonly number[]) => Wire,
  starts: readonly number[] = sizes.map(() => 0),
): Wire {
  if (elementCount(sizes) <= BLOCK) return block(starts, sizes);
  const axis = sizes.findIndex((size) => size > 1);
  const half = sizes[axis] >> 1;
  const later = starts.with(axis, starts[axis] + half);
  return g.add(
    inBlocks(g, sizes.with(axis, half), block, starts),
    inBlocks(g, sizes.with(axis, sizes[axis] - half), block, later),
  );
}
