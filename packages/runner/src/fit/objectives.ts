import type { Engine, TaskOptions } from "@refinery/engines";
import { DiagnosticError } from "@refinery/ir";
import { contiguous, InputError, realPart, type Tensor } from "@refinery/tensor";
import { derivativeOf, Tangents } from "../derivative.ts";
import type { Plan } from "../plan.ts";
import type { Data } from "./data.ts";
import { Factors } from "./factors.ts";
import { numbersOf, type Parameters } from "./parameters.ts";
import { dot, ofHessian, ofResiduals, type Vector } from "./quadratic.ts";
import type { Objective } from "./trust-region.ts";

// What a fit minimises, as compiled derivatives of the model.

export interface Compiled extends Objective {
  /** The fitted result, and for least squares how each parameter moves it. */
  curve(x: Vector): Promise<Tensor>;
  slopes?(x: Vector): Promise<Vector[]>;
  dispose(): void;
}

export interface Setting {
  readonly plan: Plan;
  readonly parameters: Parameters;
  readonly result: number;
  readonly engine: Engine;
  readonly task: TaskOptions | undefined;
}

function epsilonOf({ plan: { analysis }, parameters, result }: Setting): number {
  const ports = [
    analysis.results[result],
    ...parameters.arguments.map((i) => analysis.arguments[i]),
  ];
  return ports.every(({ dtype }) => realPart(dtype) === "f64") ? 2 ** -52 : 2 ** -23;
}

/** A run along the first parameter gives the values too, so an accepted trial has a column done. */
function evaluator(tangents: Tangents, { parameters, task }: Setting) {
  let last: { x: Vector; run: Awaited<ReturnType<Tangents["along"]>> } | undefined;
  async function first(x: Vector) {
    task?.signal?.throwIfAborted();
    if (last?.x !== x)
      last = { x, run: await tangents.along(parameters.inputsAt(x), parameters.elements[0]) };
    return last.run;
  }
  /** What `read` makes of the slopes along each parameter. */
  async function every(x: Vector, read: (slopes: readonly Tensor[]) => Vector): Promise<Vector[]> {
    const columns = [read((await first(x)).slopes)];
    for await (const slopes of tangents.alongEach(
      parameters.inputsAt(x),
      parameters.elements.slice(1),
    ))
      columns.push(read(slopes));
    return columns;
  }
  /** A model's own guard may refuse a trial point. That is a wall, as NaN is; at the start it is an error. */
  const orNaN = (x: Vector, cost: Promise<number>) =>
    cost.catch((fault: unknown) => {
      if (fault instanceof DiagnosticError && x !== parameters.start) return NaN;
      throw fault;
    });
  return { first, every, orNaN };
}

/** Points times parameters. A step holds the Jacobian, at 8 bytes an entry, and factors it. */
const MAX_JACOBIAN = 25_000_000;

export async function leastSquares(setting: Setting, data: Data): Promise<Compiled> {
  const { plan, parameters, result, engine, task } = setting;
  const [points, count] = [data.observed.length, parameters.start.length];
  if (points * count > MAX_JACOBIAN)
    throw new InputError(
      `${points} points times ${count} free values is over the limit of ${MAX_JACOBIAN / 1e6} million. Bin the data, free fewer, or let the model give χ²/2 and minimise that.`,
    );
  const tangents = await Tangents.compile(plan, parameters.elements, [result], engine, task);
  const { first, every, orNaN } = evaluator(tangents, setting);
  const { places, observed, sigma } = data;
  const factors = new Factors();
  function weighted(tensor: Tensor, offsets?: Vector): Vector {
    const values = contiguous(tensor).data as Vector;
    const found = new Float64Array(places.length);
    for (let i = 0; i < found.length; i++) {
      const at = places[i];
      found[i] = (offsets ? values[at] - offsets[at] : values[at]) / (sigma ? sigma[at] : 1);
    }
    return found;
  }
  const curve = async (x: Vector) => (await first(x)).values[0];
  const residuals = async (x: Vector) => weighted(await curve(x), observed);
  const slopes = (x: Vector) => every(x, ([slope]) => numbersOf(slope));
  const freedom = places.length - count;
  return {
    epsilon: epsilonOf(setting),
    variance: (cost) => (sigma ? 1 : freedom > 0 ? (2 * cost) / freedom : NaN),
    cost: (x) =>
      orNaN(
        x,
        residuals(x).then((r) => dot(r, r) / 2),
      ),
    expand: async (x) =>
      ofResiduals(await every(x, ([slope]) => weighted(slope)), await residuals(x), factors),
    curve,
    slopes,
    dispose: () => [tangents, factors].forEach((each) => each.dispose()),
  };
}

/** Its Hessian is the forward derivative of its gradient. */
export async function likelihood(setting: Setting): Promise<Compiled> {
  const { plan, parameters, result, engine, task } = setting;
  const wrt = parameters.arguments;
  const gradient = derivativeOf(plan, { mode: "grad", wrt, of: result, results: [result] });
  const all = gradient.analysis.results.map((_, i) => i);
  const tangents = await Tangents.compile(gradient, parameters.elements, all, engine, task);
  const { first, every, orNaN } = evaluator(tangents, setting);
  const factors = new Factors();
  const gathered = ([, ...parts]: readonly Tensor[]): Vector => {
    const numbers = parts.map(numbersOf);
    return Float64Array.from(parameters.elements, (e) => numbers[wrt.indexOf(e.argument)][e.index]);
  };
  const curve = async (x: Vector) => (await first(x)).values[0];
  return {
    epsilon: epsilonOf(setting),
    mayCurveDown: true,
    variance: () => 1,
    cost: (x) =>
      orNaN(
        x,
        curve(x).then((value) => numbersOf(value)[0]),
      ),
    expand: async (x) =>
      ofHessian(await every(x, gathered), gathered((await first(x)).values), factors),
    curve,
    dispose: () => [tangents, factors].forEach((each) => each.dispose()),
  };
}
