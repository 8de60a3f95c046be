import { length, type Mode, type Quadratic, type Vector } from "./quadratic.ts";

// Minimises within a box by Moré's trust-region method, with each step solved exactly along the
// principal axes of the cost's quadratic. A parameter that presses on a bound is held there.

export interface Objective {
  /** Half of χ², or a negative log-likelihood. NaN where the model is not finite. */
  cost(x: Vector): Promise<number>;
  expand(x: Vector): Promise<Quadratic | undefined>;
  /** What the cost gains when a parameter moves by its error, twice over: 1 unless errors are scaled. */
  variance(cost: number): number;
  /** The relative rounding of the model's element type. */
  readonly epsilon: number;
  /** Its quadratic may have no floor, and would send a long first step into some other valley. */
  readonly mayCurveDown?: boolean;
}

export interface Box {
  readonly min: Vector;
  readonly max: Vector;
}

export interface Minimum {
  readonly x: Vector;
  readonly cost: number;
  readonly quadratic: Quadratic | undefined;
  readonly iterations: number;
  /** `blocked` is `stalled` with NaN just beyond. */
  readonly end: "converged" | "stalled" | "blocked" | "unfinished";
}

/** How steps are measured: by what they do to the model, or as shares of the starting values. */
export type Metric = "stiffness" | "relative" | "plain";

export interface Search {
  readonly metric: Metric;
  readonly maxIterations: number;
  readonly onStep?: ((x: Vector, cost: number) => Promise<void> | void) | undefined;
}

/** Stopping this many standard errors short of the minimum changes no result. */
const CLOSE = 0.02;
/** Beyond this, more digits are not worth an iteration. */
const EXACT = 1e-9;

/** How far to go along each mode, for the least cost within `radius`. */
function strides(modes: readonly Mode[], radius: number): Vector {
  const along = (shift: number): Vector =>
    Float64Array.from(modes, ({ slope, curvature }) => slope && -slope / (curvature + shift));
  const least = Math.min(...modes.map(({ curvature }) => curvature));
  if (least >= 0 && length(along(0)) <= radius) return along(0);
  const floor = Math.max(0, -least);
  let high = length(Float64Array.from(modes, ({ slope }) => slope)) / radius;
  let low = high * 1e-60;
  for (let i = 0; i < 12; i++) {
    const middle = Math.sqrt(low) * Math.sqrt(high);
    if (length(along(floor + middle)) > radius) low = middle;
    else high = middle;
  }
  const found = along(floor + high);
  // On a ridge, no slope leads off it: spend the rest of the radius going down its side.
  if (least < 0 && length(found) < radius / 2) {
    const k = modes.findIndex(({ curvature }) => curvature === least);
    found[k] = (modes[k].slope > 0 ? -1 : 1) * Math.sqrt(radius ** 2 - length(found) ** 2);
  }
  return found;
}

/** How far the way of steepest descent leads before the curvature matters. NaN where it is level. */
function descent(modes: readonly Mode[]): number {
  const slope = Math.hypot(...modes.map((mode) => mode.slope));
  const bend = modes.reduce((sum, m) => sum + Math.abs(m.curvature) * (m.slope / slope) ** 2, 0);
  return slope / bend;
}

/** The parameters that do not press on a bound. */
export function movable({ gradient }: Quadratic, x: Vector, { min, max }: Box): number[] {
  return [...x.keys()].filter(
    (j) => !((x[j] <= min[j] && gradient[j] >= 0) || (x[j] >= max[j] && gradient[j] <= 0)),
  );
}

export const unitScale = ({ stiffness }: Quadratic): Vector => stiffness.map((s) => s || 1);

/** How far the quadratic's own minimum lies: in cost, and as a share of each parameter. */
async function remaining(
  quadratic: Quadratic,
  x: Vector,
  free: readonly number[],
  epsilon: number,
) {
  const scale = unitScale(quadratic);
  const step = new Float64Array(free.length);
  let gain = 0;
  for (const mode of free.length > 0 ? await quadratic.modes(free, scale) : []) {
    const { direction, slope, curvature } = mode;
    if (curvature < -Math.sqrt(epsilon)) return { gain: Infinity, share: Infinity };
    if (Math.abs(curvature) <= quadratic.flat(epsilon)) continue;
    gain += slope ** 2 / Math.abs(curvature) / 2;
    direction.forEach((part, i) => (step[i] += (part * slope) / curvature));
  }
  const shares = free.map((j, i) => step[i] && Math.abs(step[i] / scale[j] / x[j]));
  return { gain, share: Math.max(0, ...shares) };
}

export async function minimize(
  objective: Objective,
  start: Vector,
  box: Box,
  { metric, maxIterations, onStep }: Search,
): Promise<Minimum> {
  const { epsilon } = objective;
  let x = start;
  let cost = await objective.cost(x);
  let quadratic = await objective.expand(x);
  let scale: Vector = x.map((value) =>
    metric === "stiffness" ? 0 : metric === "plain" ? 1 : 1 / (Math.abs(value) || 1),
  );
  let radius: number | undefined;
  let isBlocked = false;

  for (let iterations = 0; ; iterations++) {
    const stop = (end: Minimum["end"]): Minimum => ({ x, cost, quadratic, iterations, end });
    if (!quadratic || !Number.isFinite(cost)) return stop("blocked");
    const free = movable(quadratic, x, box);
    const { gain, share } = await remaining(quadratic, x, free, epsilon);
    const errorsAway = Math.sqrt((2 * gain) / objective.variance(cost));
    const isClose = errorsAway <= CLOSE || share <= Math.sqrt(epsilon);
    if (errorsAway <= EXACT || share <= 4 * epsilon) return stop("converged");
    if (iterations === maxIterations) return stop(isClose ? "converged" : "unfinished");

    // A scale never shrinks, or a parameter that has stopped mattering would run away.
    const { stiffness } = quadratic;
    if (metric === "stiffness") scale = scale.map((s, j) => Math.max(s, stiffness[j]));
    const weights = scale.map((s) => s || 1);
    const reach = length(x.map((value, j) => value * weights[j])) || 1;
    const modes = await quadratic.modes(free, weights);
    radius ??= Math.min((objective.mayCurveDown && descent(modes)) || reach, reach);

    let moved: { x: Vector; cost: number; quadratic: Quadratic } | undefined;
    while (!moved) {
      const along = strides(modes, radius);
      const next = x.slice();
      free.forEach((j, i) => {
        const step = modes.reduce((sum, { direction }, k) => sum + along[k] * direction[i], 0);
        next[j] = Math.min(Math.max(x[j] + step / weights[j], box.min[j]), box.max[j]);
      });
      const step = next.map((value, j) => value - x[j]);
      const taken = length(along);
      const isSpent =
        !(taken > epsilon ** 2 * reach) ||
        step.every((d, j) => Math.abs(d) <= epsilon * Math.abs(x[j]));
      if (isSpent) return stop(isClose ? "converged" : isBlocked ? "blocked" : "stalled");

      const predicted = -quadratic.change(step);
      const trial = predicted > 0 ? await objective.cost(next) : cost;
      // So near the minimum the cost's rounding hides any gain, but its slope still shows the way.
      const isHidden =
        isClose &&
        Math.abs(trial - cost) <= 1e3 * epsilon * Math.abs(cost) &&
        predicted <= 1e3 * epsilon * Math.abs(cost);
      const ratio = isHidden ? 1 : (cost - trial) / predicted;
      const expanded = ratio > 1e-4 ? await objective.expand(next) : undefined;
      if (isHidden) {
        const after =
          expanded && (await remaining(expanded, next, movable(expanded, next, box), epsilon));
        if (!after || !(after.gain < gain)) return stop("converged");
      }
      if (expanded) moved = { x: next, cost: trial, quadratic: expanded };
      isBlocked = !Number.isFinite(trial) || (ratio > 1e-4 && !expanded);
      if (!moved || ratio < 0.25) radius = taken / 4;
      else if (ratio > 0.75) radius = Math.max(radius, 2 * taken);
    }
    ({ x, cost, quadratic } = moved);
    await onStep?.(x, cost);
  }
}
