import type { SizedBuilder } from "../../../build/builder.ts";
import type { SizedOp } from "../../../core/sized.ts";
import { add, multiply, negate, subtract, sum } from "../../../dims/arithmetic.ts";
import type { Dim } from "../../../dims/dim.ts";
import type { AttributesOf } from "../../../ops/registry.ts";
import { cumulativeAxis, type Slide, slides } from "../../../ops/windows.ts";
import { Copier } from "../copier.ts";
import type { V } from "../site.ts";

/** The reach of `count` elements that lie `step` apart. */
export const dilated = (count: Dim, step: Dim): Dim => add(multiply(subtract(count, 1), step), 1);

/** The padding with which the windows, slid over their own results, come back to `sizes`. */
export function paddingBack(
  along: readonly Slide<Dim>[],
  sizes: readonly Dim[],
  counts: readonly Dim[],
): Dim[] {
  return along.flatMap(({ size, stride, low, baseDilation, windowDilation }, axis) => [
    sum([dilated(size, windowDilation), negate(low), -1]),
    sum([dilated(sizes[axis], baseDilation), negate(dilated(counts[axis], stride)), low]),
  ]);
}

/** The padding that ends just where the last window does. */
export function paddingForKernel(
  along: readonly Slide<Dim>[],
  sizes: readonly Dim[],
  counts: readonly Dim[],
): Dim[] {
  return along.flatMap(({ size, stride, low, baseDilation, windowDilation }, axis) => {
    const reach = sum([dilated(counts[axis], stride), dilated(size, windowDilation), -1]);
    return [low, subtract(reach, add(dilated(sizes[axis], baseDilation), low))];
  });
}

export function transposeWindowSum(
  b: SizedBuilder,
  ct: V,
  x: V,
  attributes: AttributesOf<"stablehlo.reduce_window", Dim>,
): V {
  const along = slides(attributes);
  const { windowDimensions, windowDilations, baseDilations } = attributes;
  const summed = (of: V, padding: readonly Dim[], windowStrides: readonly Dim[]) =>
    b.make(
      "stablehlo.reduce_window",
      [of, b.scalar(ct.type.dtype, 0)],
      { windowDimensions, windowDilations, windowStrides, padding },
      { regions: [b.combiner([ct], "add")] },
    );
  // In this form the engines still see a running sum.
  if (cumulativeAxis(x.dims, along))
    return summed(
      ct,
      along.flatMap(({ low, high }) => [high, low]),
      baseDilations,
    );
  const padding = paddingBack(along, x.dims, ct.dims);
  const [low, high] = [0, 1].map((end) => along.map((_, axis) => padding[2 * axis + end]));
  const spread = b.pad(
    ct,
    0,
    low,
    high,
    along.map(({ stride }) => subtract(stride, 1)),
  );
  return summed(
    spread,
    padding.map(() => 0),
    baseDilations,
  );
}

/** What `ct` holds at the element that select_and_scatter chooses in each window. */
export function selectAndGather(
  b: SizedBuilder,
  ct: V,
  op: SizedOp,
  attributes: AttributesOf<"stablehlo.select_and_scatter", Dim>,
): V {
  // Padding is never chosen, whatever the comparison would say of it.
  const inputs = [op.operands[0], ct, b.splat("i1", ct.dims, 1)];
  const body = b.combiner(inputs, (c, [x, t, isReal, ...next]) => {
    const [prefers] = new Copier().inline(c, op.regions[0], [x, next[0]]);
    const stays = c.math("or", c.math("not", next[2]), c.math("and", isReal, prefers));
    return [x, t, isReal].map((own, i) => c.select(stays, own, next[i]));
  });
  const inits = inputs.map(({ type }) => b.scalar(type.dtype, 0));
  return b.makeAll("stablehlo.reduce_window", [...inputs, ...inits], attributes, {
    regions: [body],
  })[1];
}
