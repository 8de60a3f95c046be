import { type Diagnostic, error } from "@refinery/ir";
import type { Choices } from "../inputs/choices.ts";

/**
 * Says which formulas read these scalars. A derivative is of the model, so it holds such an input
 * still where a slider would move it.
 */
export function heldFormulas(
  inputs: Choices,
  scalars: readonly string[],
  moving = scalars,
): string[] {
  return Object.entries(inputs).flatMap(([name, choice]) => {
    if (choice.kind !== "formula" || moving.includes(name)) return [];
    const words: readonly string[] = choice.formula.match(/[\p{L}_][\p{L}\p{N}_]*/gu) ?? [];
    const read = scalars.filter((scalar) => words.includes(scalar)).join(", ");
    return read
      ? [`The formula of ${name} reads ${read}, but a derivative holds ${name} as it is.`]
      : [];
  });
}

/** By Wilson and Hilferty's cube root, warns of a χ² that chance gives less than once in a thousand. */
export function poorFit(chi2: number, freedom: number): Diagnostic[] {
  const variance = 2 / (9 * freedom);
  if (!(Math.cbrt(chi2 / freedom) > 1 - variance + 3.09 * Math.sqrt(variance))) return [];
  const message =
    "χ² is too high for chance, so do not rely on the errors. Another start may find a lower minimum; or the model does not describe the data, or their errors are too small.";
  return [{ ...error("poor-fit", message), severity: "warning" }];
}
