import { DTYPES } from "@refinery/tensor";
import type { Instance, Shape } from "../analysis/analysis.ts";
import { shapeLeaves } from "../ops/inference/shapes.ts";
import type { Value } from "../core/module.ts";
import { product, sum } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";

const known = new WeakMap<Shape, Dim>();

/** Sizes that the module computes take no memory, since refinement folds them away. */
export function bytesOf({ shapes }: Instance, value: Value): Dim {
  const shape = shapes.get(value);
  if (!shape) return 0;
  let bytes = known.get(shape);
  if (bytes === undefined) {
    const own = (leaf: Shape): Dim =>
      leaf.kind === "tensor" && !leaf.contents
        ? product([DTYPES[leaf.dtype].bytes, ...leaf.shape])
        : 0;
    known.set(shape, (bytes = sum(shapeLeaves(shape).map(own))));
  }
  return bytes;
}
