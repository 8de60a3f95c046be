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

export interface CompleteInputs {
  readonly inputs: Tensor[];
  /** The names of the arguments whose values were made up. */
  readonly generated: string[];
  /** One for each array that was rounded to its argument's type. They must reach the user. */
  readonly roundings: string[];
}

/** Every argument in its own element type, with those not given generated from `seed`. */
export function completeInputs(
  analysis: Pick<Analysis, "arguments">,
  given: readonly (Tensor | undefined)[],
  sizes: Sizes,
  seed: number,
): CompleteInputs {
  const generated: string[] = [];
  const roundings: string[] = [];
  const inputs = analysis.arguments.map(({ name, dtype, shape, contents, span }, i) => {
    const tensor = given[i];
    if (tensor) {
      const converted = within(name, () => convertExactly(tensor, dtype));
      if (converted.note) roundings.push(`${name}: ${converted.note}`);
      return converted.tensor;
    }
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
    generated.push(name);
    return generate(defaultGenerator(name, dtype, shape.length), dtype, extents, seed + i);
  });
  return { inputs, generated, roundings };
}
