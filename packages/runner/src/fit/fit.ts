import type { Engine, TaskOptions } from "@refinery/engines";
import { type Analysis, type Diagnostic, DiagnosticError, error } from "@refinery/ir";
import { InputError, isComplex, isFloat, type Tensor, unravel, zeros } from "@refinery/tensor";
import type { FitSetup } from "@refinery/workspace";
import { missingInputs } from "../inputs/inputs.ts";
import { listed } from "../inputs/names.ts";
import type { Plan } from "../plan.ts";
import { extentsOf } from "../sizes.ts";
import { heldFormulas, poorFit } from "./cautions.ts";
import { type Data, dataFor } from "./data.ts";
import { estimate, type Estimate } from "./estimate.ts";
import { type Compiled, leastSquares, likelihood } from "./objectives.ts";
import { canBeFree, numbersOf, Parameters } from "./parameters.ts";
import type { Vector } from "./quadratic.ts";
import { minimize } from "./trust-region.ts";

/** NIST's hardest problem takes about 700. */
export const MAX_ITERATIONS = 2000;

export interface FitStep {
  readonly iteration: number;
  /** One for each label. */
  readonly values: Vector;
  /** χ², or the negative log-likelihood. */
  readonly cost: number;
  /** The fitted result at these values. */
  readonly curve: Tensor;
}

export interface FitOptions extends TaskOptions {
  readonly maxIterations?: number | undefined;
  /** Asks for `band`, which costs about as much as a step. */
  readonly withBand?: boolean | undefined;
  /** After each step that lowers the cost. */
  readonly onStep?: ((step: FitStep) => Promise<void> | void) | undefined;
}

/** Plain data, so that it can leave a worker. */
export interface FitOutcome extends FitStep {
  /** Whether it found a clear minimum. If not, `doubts` says why, and nothing has an error. */
  readonly converged: boolean;
  readonly doubts: readonly string[];
  readonly result: string;
  /** The free arguments, whole. An element that was not free has the error 0. */
  readonly parameters: readonly {
    readonly name: string;
    readonly value: Tensor;
    readonly error?: Tensor | undefined;
  }[];
  /** One for each free element. */
  readonly labels: readonly string[];
  readonly errors: Vector | undefined;
  readonly covariance: readonly Vector[] | undefined;
  readonly correlations: readonly Vector[] | undefined;
  /** Points less parameters, for least squares. */
  readonly freedom: number | undefined;
  /** Whether the errors were scaled by the residuals, for want of the measurements' own. */
  readonly isScaled: boolean;
  /** The standard error of each number of `curve`. */
  readonly band: Vector | undefined;
  readonly generated: readonly string[];
  readonly notes: readonly Diagnostic[];
}

/** The result that a set-up names, or else the only one that could be meant. */
export function fittedResult(
  { results }: Analysis,
  { result, observed: data }: FitSetup,
  observed = data !== undefined,
): number {
  const isSmooth = (i: number) =>
    isFloat(results[i].dtype) || (observed && isComplex(results[i].dtype));
  const suits = (i: number) => isSmooth(i) && (observed || results[i].shape.length === 0);
  const candidates = [...results.keys()].filter(suits);
  const index = results.findIndex(({ name }) => name === result);
  if (result === undefined ? candidates.length === 1 : candidates.includes(index))
    return result === undefined ? candidates[0] : index;
  const wanted = observed ? "a float or complex result" : "a float scalar";
  const names = listed(candidates.map((i) => results[i].name));
  const way = candidates.length > 0 ? `Choose from ${names}.` : "The model has none.";
  throw new InputError(
    `This fit needs ${wanted}${result === undefined ? "" : `, and ${result} is not one`}. ${way}`,
  );
}

/** The standard error of each element, from how the parameters move it and their covariance. */
export function propagated(slopes: readonly Vector[], covariance: readonly Vector[]): Vector {
  const [row, places] = [new Float64Array(slopes.length), new Uint32Array(slopes.length)];
  return slopes[0].map((_, at) => {
    // With many parameters, few move any one element.
    let count = 0;
    for (let j = 0; j < slopes.length; j++)
      if (slopes[j][at] !== 0) [row[count], places[count++]] = [slopes[j][at], j];
    let variance = 0;
    for (let i = 0; i < count; i++) {
      const line = covariance[places[i]];
      let sum = (line[places[i]] * row[i]) / 2;
      for (let j = 0; j < i; j++) sum += line[places[j]] * row[j];
      variance += 2 * sum * row[i];
    }
    return Math.sqrt(Math.max(0, variance));
  });
}

/** The likeliest cause of a NaN: a gap in a column that is an input. */
function unsoundInputs(ports: Analysis["arguments"], inputs: readonly Tensor[]): string[] {
  return inputs.flatMap((input, i) => {
    const values = canBeFree(ports[i]) ? numbersOf(input) : [];
    const at = values.findIndex((value) => !Number.isFinite(value));
    if (at < 0) return [];
    const where = input.shape.length > 0 ? ` at [${unravel(input.shape, at).join(", ")}]` : "";
    return `The input ${ports[i].name} is ${values[at]}${where}. Give it a value, or remove that point.`;
  });
}

/** Minimising with one parameter held at each of these many errors from its best value. */
const PROFILE = [0.5, 1, 1.5, 2, 2.5, 3];

/** A fit that is set up and compiled. */
export class Fit {
  private readonly plan: Plan;
  private readonly result: number;
  private readonly parameters: Parameters;
  private readonly data: Data | undefined;
  private readonly objective: Compiled;
  private readonly notes: readonly Diagnostic[];

  private constructor(
    plan: Plan,
    result: number,
    parameters: Parameters,
    data: Data | undefined,
    objective: Compiled,
    notes: readonly Diagnostic[],
  ) {
    this.plan = plan;
    this.result = result;
    this.parameters = parameters;
    this.data = data;
    this.objective = objective;
    this.notes = notes;
  }

  static async prepare(
    plan: Plan,
    setup: FitSetup,
    engine: Engine,
    task?: TaskOptions,
  ): Promise<Fit> {
    const notes = plan.admit();
    const { analysis, sizes, inputs } = plan;
    const result = fittedResult(analysis, setup);
    const parameters = new Parameters(analysis, inputs.all(), setup.free);
    // Measurements are real data, beside which a default is a value that someone forgot.
    const isFree = (name: string) => setup.free.some((free) => free.name === name);
    const forgotten = setup.observed ? inputs.defaulted.filter((name) => !isFree(name)) : [];
    if (forgotten.length > 0) throw new DiagnosticError([missingInputs(forgotten)]);
    const scalars = analysis.arguments.filter(
      ({ name, shape }) => shape.length === 0 && isFree(name),
    );
    const [held] = heldFormulas(
      plan.job.inputs,
      scalars.map(({ name }) => name),
      setup.free.map(({ name }) => name),
    );
    if (held)
      throw new InputError(
        `${held} Write a number in the formula, or work that input out in the model.`,
      );
    const port = analysis.results[result];
    const shape = extentsOf(port.shape, sizes);
    if (!shape)
      throw new InputError(`The size of ${port.name} depends on the data, so it cannot be fitted.`);
    const data = setup.observed && dataFor(port, shape, setup.observed, setup.sigma);
    const setting = { plan, parameters, result, engine, task };
    const objective = await (data ? leastSquares(setting, data) : likelihood(setting));
    return new Fit(plan, result, parameters, data, objective, notes);
  }

  /** One for each free element. */
  get labels(): readonly string[] {
    return this.parameters.labels;
  }

  /** The free arguments, whole, at a step's values. */
  argumentsAt(values: Vector): { name: string; value: Tensor }[] {
    const inputs = this.parameters.inputsAt(values);
    const ports = this.plan.analysis.arguments;
    return this.parameters.arguments.map((i) => ({ name: ports[i].name, value: inputs[i] }));
  }

  private async step(iteration: number, values: Vector, cost: number): Promise<FitStep> {
    return {
      iteration,
      values,
      cost: this.data ? 2 * cost : cost,
      curve: await this.objective.curve(values),
    };
  }

  async run({
    maxIterations = MAX_ITERATIONS,
    withBand,
    onStep,
  }: FitOptions = {}): Promise<FitOutcome> {
    const { parameters, objective } = this;
    let count = 0;
    const found = await estimate(objective, parameters.start, parameters, parameters.labels, {
      maxIterations,
      onStep: onStep && (async (x, cost) => onStep(await this.step(++count, x, cost))),
    });
    return this.outcome(found, withBand);
  }

  private async outcome(
    { x, cost, iterations, end, doubts, covariance }: Estimate,
    withBand = false,
  ): Promise<FitOutcome> {
    const { plan, parameters, objective, data } = this;
    const errors = covariance && x.map((_, j) => Math.sqrt(covariance[j][j]));
    const inputs = parameters.inputsAt(x);
    const blank = inputs.map((input, i) =>
      parameters.arguments.includes(i) ? zeros("f64", input.shape) : input,
    );
    const spread = errors && parameters.inputsAt(errors, blank);
    const ports = plan.analysis.arguments;
    const free = parameters.arguments.map((i) => ports[i].name);
    const skipped = data ? data.observed.length - data.places.length : 0;
    const note = {
      ...error("missing-points", `Left out ${skipped} values whose measurement is NaN.`),
      severity: "note" as const,
    };
    const freedom = data && data.places.length - x.length;
    const poor = covariance && data?.sigma && freedom ? poorFit(2 * cost, freedom) : [];
    const slopes = covariance && withBand ? await objective.slopes?.(x) : undefined;
    return {
      ...(await this.step(iterations, x, cost)),
      converged: doubts.length === 0,
      doubts: end === "blocked" ? [...unsoundInputs(ports, inputs), ...doubts] : doubts,
      result: plan.analysis.results[this.result].name,
      parameters: this.argumentsAt(x).map((argument, k) => ({
        ...argument,
        error: spread?.[parameters.arguments[k]],
      })),
      labels: parameters.labels,
      errors,
      covariance,
      correlations:
        errors &&
        covariance.map((row, i) =>
          row.map((c, j) => (i === j ? 1 : c / errors[i] / errors[j] || 0)),
        ),
      freedom,
      isScaled: data !== undefined && !data.sigma,
      band: covariance && slopes && propagated(slopes, covariance),
      generated: plan.inputs.generated.filter((name) => !free.includes(name)),
      notes: [...poor, ...this.notes, ...(skipped > 0 ? [note] : [])],
    };
  }

  /**
   * How χ², or twice the negative log-likelihood, rises when one parameter is held away from its
   * best value and the rest are fitted again. It is 1 at one standard error, if the errors hold.
   */
  async profile(
    { values: best, errors }: FitOutcome,
    index: number,
  ): Promise<{ values: number[]; rises: number[] }> {
    if (!errors) throw new InputError("A profile needs a fit that converged.");
    const { objective, parameters } = this;
    const least = await objective.cost(best);
    const points = [[best[index], 0]];
    for (const side of [-1, 1]) {
      let x = best;
      for (const distance of PROFILE) {
        const held = best[index] + side * distance * errors[index];
        if (held < parameters.min[index] || held > parameters.max[index]) break;
        const box = {
          min: parameters.min.with(index, held),
          max: parameters.max.with(index, held),
        };
        const search = { metric: "stiffness", maxIterations: MAX_ITERATIONS } as const;
        const found = await minimize(objective, x.with(index, held), box, search);
        if (found.end !== "converged") break;
        points.push([held, (2 * (found.cost - least)) / objective.variance(least)]);
        x = found.x;
      }
    }
    points.sort(([a], [b]) => a - b);
    return { values: points.map(([value]) => value), rises: points.map(([, rise]) => rise) };
  }

  dispose(): void {
    this.objective.dispose();
  }
}

/** Sets a fit up, runs it and lets go of it. */
export async function fit(
  plan: Plan,
  setup: FitSetup,
  engine: Engine,
  options: FitOptions = {},
): Promise<FitOutcome> {
  const prepared = await Fit.prepare(plan, setup, engine, options);
  return prepared.run(options).finally(() => prepared.dispose());
}
