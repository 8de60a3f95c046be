import { listed } from "@refinery/runner";
import { fit } from "@refinery/runner/fit";
import { fromValues, InputError, within } from "@refinery/tensor";
import type { NamedTensor } from "@refinery/workspace";
import { fitFacts } from "../fit-report.ts";
import { type FitRequest, requestedWith, setupOf } from "../fitting.ts";
import type { Opened } from "../open.ts";
import { arrayOf, complete, engineFor, requestOf, tensorOf } from "./run.ts";
import type { Fit, FitOptions, NdArray } from "./types.ts";

function named(name: string, given: NdArray | number | undefined): NamedTensor | undefined {
  if (given === undefined) return undefined;
  const tensor =
    typeof given === "number"
      ? fromValues("f64", [], [given])
      : within(name, () => tensorOf(given));
  return { name, tensor };
}

/** Python may give the measurements as a table, and the errors as the name of a column. */
export async function fitOpened(
  opened: Opened,
  options: FitOptions,
  {
    observed = named("observed", options.observed),
    sigma = named("sigma", options.sigma),
  }: FitRequest = {},
): Promise<Fit> {
  const { minimize, signal, maxIterations } = options;
  if (minimize !== undefined && (observed ?? sigma ?? options.of) !== undefined)
    throw new InputError("minimize takes no observed, sigma or of. Leave those out.");
  if (minimize === undefined && !observed && !opened.document?.fit)
    throw new InputError("Give the measurements as observed, or a likelihood as minimize.");
  const { setup, inputs, spare } = setupOf(opened, { ...options, observed, sigma });
  const { plan, notes } = complete(requestedWith(opened, requestOf(options), inputs));
  const outcome = await fit(plan, setup, await engineFor(options), { signal, maxIterations });
  const warnings = [...notes, ...outcome.notes].map(({ message }) => message);
  if (spare.length > 0) warnings.push(`Left out ${listed(spare)}, which no input is named after.`);
  return {
    ...fitFacts(outcome),
    parameters: outcome.parameters.map(({ name, value, error }) => {
      return { name, value: arrayOf(value), error: error ? arrayOf(error) : null };
    }),
    curve: arrayOf(outcome.curve),
    warnings,
  };
}
