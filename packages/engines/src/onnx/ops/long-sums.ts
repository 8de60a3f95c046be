import type { Dim } from "@refinery/ir";
import { elementCount } from "@refinery/tensor";
import type { Builder, Shaped } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { offloaded } from "../webgpu.ts";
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

/**
 * A sum of products of the f32 elements of `x` and `y` over a box of `sizes`, added up pairwise
 * from blocks. `block` gives the sum over one.
 */
export function inBlocks(
  g: Builder,
  [x, y]: readonly Wire[],
  sizes: readonly number[],
  block: (starts: readonly number[], sizes: readonly number[]) => Wire,
): Wire {
  function halves(starts: readonly number[], box: readonly number[]): Wire {
    if (elementCount(box) <= BLOCK) return block(starts, box);
    const axis = box.findIndex((size) => size > 1);
    const half = box[axis] >> 1;
    return g.add(
      halves(starts, box.with(axis, half)),
      halves(starts.with(axis, starts[axis] + half), box.with(axis, box[axis] - half)),
    );
  }
  const build = () =>
    halves(
      sizes.map(() => 0),
      sizes,
    );
  return sizes.includes(0) ? build() : offloaded(g, x, y, build);
}
