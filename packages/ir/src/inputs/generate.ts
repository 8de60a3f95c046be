import {
  convertExactly,
  defaultGenerator,
  fromValues,
  generate,
  type Tensor,
  within,
} from "@refinery/tensor";
import type { Analysis } from "../analysis/analysis.ts";
import { fail } from "../core/diagnostic.ts";
import type { Dim, Sizes } from "../dims/dim.ts";
import { evaluate } from "../dims/evaluate.ts";
import { formatDim } from "../dims/spelling.ts";

/** Made-up values for every argument, for a check that needs only some input. */
export function generateInputs(
  analysis: Pick<Analysis, "arguments">,
  sizes: Sizes,
  seed: number,
): Tensor[] {
  return analysis.arguments.map(({ name, dtype, shape, contents, span }, i) => {
    const known = (dim: Dim): number =>
      evaluate(dim, sizes) ??
      fail(
        "unknown-size",
        `${name} cannot be generated without the size ${formatDim(dim)}. Give its array.`,
        span,
      );
    const extents = shape.map(known);
    if (contents)
      return within(name, () =>
        convertExactly(fromValues("i64", extents, contents.map(known)), dtype),
      ).tensor;
    return generate(defaultGenerator(name, dtype, shape.length), dtype, extents, seed + i);
  });
}
