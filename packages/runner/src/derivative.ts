import type { Engine, Executable, TaskOptions } from "@refinery/engines";
import { type DerivativeOptions, differentiate } from "@refinery/ir/derivative";
import { type Tensor, zeros } from "@refinery/tensor";
import { Plan } from "./plan.ts";

/** The plan of a derivative, at the same sizes. Its errors still point into the user's text. */
export function derivativeOf(plan: Plan, options: DerivativeOptions): Plan {
  plan.check();
  const { module } = differentiate(plan.analysis, options);
  const { platforms } = plan.job.source.hints;
  return Plan.of({ ...plan.model, module, hints: { platforms } }, { sizes: plan.sizes });
}

/** One element of an argument, counted row by row. */
export interface Element {
  readonly argument: number;
  readonly index: number;
}

/** Some results of a model, compiled together with their derivative in any one direction. */
export class Tangents {
  private readonly plan: Plan;
  private readonly executable: Executable;
  private readonly wrt: readonly number[];
  private readonly task: TaskOptions | undefined;

  private constructor(
    plan: Plan,
    executable: Executable,
    wrt: readonly number[],
    task?: TaskOptions,
  ) {
    this.plan = plan;
    this.executable = executable;
    this.wrt = wrt;
    this.task = task;
  }

  /** `results` must be floats or complex numbers. */
  static async compile(
    of: Plan,
    elements: readonly Element[],
    results: readonly number[],
    engine: Engine,
    task?: TaskOptions,
  ): Promise<Tangents> {
    const wrt = [...new Set(elements.map(({ argument }) => argument))];
    const plan = derivativeOf(of, { mode: "jvp", wrt, results });
    return new Tangents(plan, (await plan.compile(engine, task)).executable, wrt, task);
  }

  /** The results, and how fast each moves with the element. */
  async along(inputs: readonly Tensor[], { argument, index }: Element) {
    const seeds = this.wrt.map((at) => zeros(inputs[at].dtype, inputs[at].shape));
    seeds[this.wrt.indexOf(argument)].data[index] = 1;
    const { results } = await this.executable.run([...inputs, ...seeds], this.task);
    const half = results.length / 2;
    return { values: results.slice(0, half), slopes: results.slice(half) };
  }

  dispose(): void {
    this.plan.warm.cool();
  }
}
