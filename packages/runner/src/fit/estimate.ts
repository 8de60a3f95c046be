import { listed } from "../inputs/names.ts";
import { dot, type Vector } from "./quadratic.ts";
import {
  type Box,
  type Metric,
  type Minimum,
  minimize,
  type Objective,
  type Search,
  unitScale,
} from "./trust-region.ts";

// From a minimum to values with errors, or to the reasons why there are none.

export interface Estimate extends Minimum {
  /** Why the values are not to be trusted. With any, there is no covariance. */
  readonly doubts: readonly string[];
  readonly covariance: readonly Vector[] | undefined;
}

/** A search that ends badly in one measure of steps often does well in another. */
const METRICS: readonly Metric[] = ["relative", "stiffness", "plain"];

const ENDS: Readonly<Record<Minimum["end"], string | undefined>> = {
  converged: undefined,
  stalled:
    "The fit did not converge: no step lowers the cost, though its slope says that one should. The model may have a jump or a kink here. Start elsewhere, or tighten its solver.",
  blocked:
    "The fit met NaN or infinity, in the model or in its derivative. Start elsewhere, or keep away with bounds.",
  unfinished: "The fit did not converge in time. Start nearer, or allow more iterations.",
};

async function assess(
  objective: Objective,
  found: Minimum,
  box: Box,
  labels: readonly string[],
): Promise<Estimate> {
  const { x, quadratic, cost, end } = found;
  const doubting = (...doubts: string[]) => ({ ...found, doubts, covariance: undefined });
  const where = (test: (j: number) => boolean) => listed(labels.filter((_, j) => test(j)));
  const fault = ENDS[end];
  if (fault || !quadratic) return doubting(fault ?? "");
  const bound = where((j) => x[j] <= box.min[j] || x[j] >= box.max[j]);
  if (bound) return doubting(`The fit ended on a bound of ${bound}. Widen it, or fix that value.`);
  const idle = where((j) => quadratic.stiffness[j] === 0);
  if (idle)
    return doubting(
      `Here the result does not depend on ${idle}. Fix its value, or start elsewhere.`,
    );

  const scale = unitScale(quadratic);
  const modes = await quadratic.modes([...x.keys()], scale);
  const flat = modes.filter(({ curvature }) => !(curvature > quadratic.flat(objective.epsilon)));
  if (flat.length > 0) {
    const tied = where((j) => flat.some(({ direction }) => Math.abs(direction[j]) > 0.01));
    return doubting(
      `The data cannot tell ${tied} apart: a change in one can be made up for by the rest. Fix one, or add data.`,
    );
  }
  const variance = objective.variance(cost);
  if (!Number.isFinite(variance))
    return doubting(
      "With as many parameters as points, no scatter is left to give errors. Give the measurements' errors, or more points.",
    );
  const rows = Array.from(scale, (size, i) =>
    Float64Array.from(
      modes,
      ({ direction, curvature }) => direction[i] / Math.sqrt(curvature) / size,
    ),
  );
  const covariance = rows.map((row) =>
    Float64Array.from(rows, (other) => variance * dot(row, other)),
  );
  return { ...found, doubts: [], covariance };
}

/** The first search that ends in a clear minimum, else the one that got lowest. */
export async function estimate(
  objective: Objective,
  start: Vector,
  box: Box,
  labels: readonly string[],
  search: Omit<Search, "metric">,
): Promise<Estimate> {
  let best: Estimate | undefined;
  let iterations = 0;
  for (const metric of METRICS) {
    const minimum = await minimize(objective, start, box, { ...search, metric });
    const found = await assess(objective, minimum, box, labels);
    iterations += found.iterations;
    // A clear minimum that lies above a doubtful one is not the answer.
    const margin = found.covariance ? 1e-6 * Math.abs(found.cost) : 0;
    if (!best || found.cost < best.cost + margin) best = found;
    if (best.covariance) break;
  }
  return { ...best!, iterations };
}
