import { listed } from "@refinery/runner";
import { type FitOutcome, formatEstimate } from "@refinery/runner/fit";
import { contiguous, type Tensor } from "@refinery/tensor";
import { print } from "./report.ts";
import { printTable } from "./table.ts";

type Nested = number | Nested[];

function nested(tensor: Tensor): Nested {
  const { data, shape } = contiguous(tensor);
  let next = 0;
  const build = (axis: number): Nested =>
    axis < shape.length
      ? Array.from({ length: shape[axis] }, () => build(axis + 1))
      : Number(data[next++]);
  return build(0);
}

/** What `fit --json` and the library's `fit` share. */
export function fitFacts({
  converged,
  doubts,
  labels,
  correlations,
  cost,
  freedom,
  iteration,
  generated,
}: FitOutcome) {
  return {
    converged,
    doubts,
    labels,
    correlations: correlations?.map((row) => [...row]) ?? null,
    chi2: freedom === undefined ? null : cost,
    dof: freedom ?? null,
    minimum: freedom === undefined ? cost : null,
    iterations: iteration,
    generated,
  };
}

export function fitJson(outcome: FitOutcome): object {
  const parameters = outcome.parameters.map(({ name, value, error }) => {
    return { name, value: nested(value), error: error ? nested(error) : null };
  });
  return { ...fitFacts(outcome), parameters };
}

const MAX_CORRELATED = 10;
const short = (value: number) => String(Number(value.toPrecision(6)));

export function printFit(outcome: FitOutcome): void {
  const { labels, values, errors, correlations, cost, freedom, generated } = outcome;
  const made = generated.length > 0 ? `, on generated ${listed(generated)}` : "";
  printTable(
    (outcome.converged
      ? `Fitted in ${outcome.iteration} steps`
      : "NOT A RESULT: where the fit stopped") + made,
    labels.map((label, j) => [label, formatEstimate(values[j], errors?.[j])]),
  );
  if (correlations && labels.length > 1 && labels.length <= MAX_CORRELATED) {
    const cell = (value: number) => value.toFixed(3).padStart(6);
    printTable(
      "Correlations",
      correlations.map((row, i) => [labels[i], ...Array.from(row.subarray(0, i + 1), cell)]),
    );
  }
  if (freedom === undefined) return print(`${outcome.result} = ${short(cost)}`);
  const each = freedom > 0 ? `: ${short(cost / freedom)} for each` : "";
  print(
    `${outcome.isScaled ? "Sum of squares" : "χ²"} = ${short(cost)}, with ${freedom} degrees of freedom${each}`,
  );
  if (outcome.isScaled && errors)
    print("The errors are scaled by the residuals. --sigma gives the measurements' own.");
}
