import { portIndex } from "@refinery/runner";
import { fit, freedomsOf } from "@refinery/runner/fit";
import { fromValues, InputError, within } from "@refinery/tensor";
import type { FitSetup, NamedTensor } from "@refinery/workspace";
import { fitFacts } from "../fit-report.ts";
import type { Opened } from "../open.ts";
import { arrayOf, engineFor, planFor, tensorOf } from "./run.ts";
import type { Fit, FitOptions, NdArray } from "./types.ts";

function named(name: string, given: NdArray | number | undefined): NamedTensor | undefined {
  if (given === undefined) return undefined;
  const tensor =
    typeof given === "number"
      ? fromValues("f64", [], [given])
      : within(name, () => tensorOf(given));
  return { name, tensor };
}

/** The options over a bundle's own fit. */
function setupOf({ analysis, document }: Opened, options: FitOptions): FitSetup {
  const { minimize, bounds } = options;
  const stored = document?.fit;
  const observed = named("observed", options.observed);
  if (minimize !== undefined && (options.observed ?? options.sigma ?? options.of) !== undefined)
    throw new InputError("minimize takes no observed, sigma or of. Leave those out.");
  if (minimize === undefined && !observed && !stored)
    throw new InputError("Give the measurements as observed, or a likelihood as minimize.");
  const key = minimize ?? options.of;
  return {
    free: freedomsOf(analysis, options.free ?? stored?.free ?? [], bounds),
    result:
      key === undefined
        ? stored?.result
        : analysis.results[portIndex(analysis.results, key, "result")].name,
    observed: observed ?? (minimize === undefined ? stored?.observed : undefined),
    // Stored errors are those of other measurements.
    sigma: named("sigma", options.sigma) ?? (observed ? undefined : stored?.sigma),
  };
}

export async function fitOpened(opened: Opened, options: FitOptions): Promise<Fit> {
  const { plan, notes } = planFor(opened, options);
  const { signal, maxIterations } = options;
  const outcome = await fit(plan, setupOf(opened, options), await engineFor(options), {
    signal,
    maxIterations,
  });
  return {
    ...fitFacts(outcome),
    parameters: outcome.parameters.map(({ name, value, error }) => {
      return { name, value: arrayOf(value), error: error ? arrayOf(error) : null };
    }),
    curve: arrayOf(outcome.curve),
    warnings: [...notes, ...outcome.notes].map(({ message }) => message),
  };
}
