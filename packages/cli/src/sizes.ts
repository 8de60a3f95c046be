import { type Analysis, checkSizes, fail, type Sizes, sizesFromInputs } from "@refinery/ir";
import type { Given } from "./inputs.ts";
import { insist, type Opened } from "./open.ts";
import type { InputOptions } from "./options.ts";

function checkNames({ dimensions }: Analysis, given: Sizes): void {
  const names = dimensions.map(({ name }) => name);
  const unknown = Object.keys(given).filter((name) => !names.includes(name));
  if (unknown.length === 0) return;
  const way =
    names.length > 0
      ? `Its dimensions are ${names.join(", ")}.`
      : "All its sizes are fixed; `refinery lift` gives it a placeholder.";
  fail("unknown-dimension", `The model has no dimension ${unknown.join(", ")}. ${way}`);
}

/** The sizes that `--dim` and the arrays settle, checked against the model's constraints. */
export function chosenSizes(
  { model, analysis }: Opened,
  given: Given,
  { dim = {} }: InputOptions,
): Sizes {
  checkNames(analysis, dim);
  const { sizes, diagnostics } = sizesFromInputs(analysis, given, dim);
  insist(model, diagnostics);
  insist(model, checkSizes(analysis, sizes));
  return sizes;
}

export function unsetDimensions({ dimensions }: Analysis, sizes: Sizes): string[] {
  return dimensions.map(({ name }) => name).filter((name) => !Object.hasOwn(sizes, name));
}

export function formatSizes(sizes: Sizes): string {
  return Object.entries(sizes)
    .map(([name, size]) => `${name} = ${size}`)
    .join(", ");
}
