import type { Engine, TaskOptions } from "@refinery/engines";
import { type DerivativeOptions, differentiate } from "@refinery/ir/derivative";
import { elementCount, InputError, reshape, slice, type Tensor, zeros } from "@refinery/tensor";
import { Plan } from "./plan.ts";
import type { Program } from "./program.ts";
import { extentsOf } from "./sizes.ts";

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

/** From this many directions on, it pays to compile a batch of them, which shares the model's own run. */
const MANY = 12;
const MAX_WIDTH = 32;
/** In a batch's seeds and results. */
const MAX_ELEMENTS = 2 ** 22;
const WIDTH = "directions_of_the_fit";

/** Some results of a model, compiled together with their derivative in any one direction. */
export class Tangents {
  private readonly plan: Plan;
  private readonly program: Program;
  private readonly wrt: readonly number[];
  private readonly task: TaskOptions | undefined;
  /** Null once it is known that the model or the engine takes no batch. */
  private wide: Plan | null | undefined;

  private constructor(plan: Plan, program: Program, wrt: readonly number[], task?: TaskOptions) {
    this.plan = plan;
    this.program = program;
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
    return new Tangents(plan, await plan.compile(engine, task), wrt, task);
  }

  /** `lead` is the shape of the batch, whose rows take the elements in turn. */
  private async run(
    program: Program,
    inputs: readonly Tensor[],
    elements: readonly Element[],
    lead: readonly number[],
  ) {
    const seeds = this.wrt.map((at) => zeros(inputs[at].dtype, [...lead, ...inputs[at].shape]));
    elements.forEach(({ argument, index }, row) => {
      seeds[this.wrt.indexOf(argument)].data[row * elementCount(inputs[argument].shape) + index] =
        1;
    });
    const placed = await program.place(inputs, this.task);
    const { results } = await program.executable.run([...placed, ...seeds], this.task);
    const half = results.length / 2;
    return { values: results.slice(0, half), slopes: results.slice(half) };
  }

  /** The results, and how fast each moves with the element. */
  along(inputs: readonly Tensor[], element: Element) {
    return this.run(this.program, inputs, [element], []);
  }

  private async widened(inputs: readonly Tensor[], count: number): Promise<Plan | null> {
    const { analysis, sizes, model } = this.plan;
    const ports = [...analysis.arguments.slice(inputs.length), ...analysis.results];
    const each = ports.reduce(
      (sum, { shape }) => sum + elementCount(extentsOf(shape, sizes) ?? [Infinity]),
      0,
    );
    const widest = Math.min(MAX_WIDTH, Math.floor(MAX_ELEMENTS / each));
    if (count < MANY || widest < 4) return null;
    const { batch } = await import("@refinery/ir/batch");
    const args = this.wrt.map((_, i) => inputs.length + i);
    const { module } = batch(analysis, { args, name: WIDTH });
    const width = Math.ceil(count / Math.ceil(count / widest));
    return Plan.of({ ...model, module }, { sizes: { ...sizes, [WIDTH]: width } });
  }

  /** The slopes along the first few elements, or undefined if they must be taken singly. */
  private async together(inputs: readonly Tensor[], elements: readonly Element[]) {
    try {
      if (this.wide === undefined) this.wide = await this.widened(inputs, elements.length);
      if (!this.wide) return undefined;
      const width = this.wide.sizes[WIDTH];
      const some = elements.slice(0, width);
      const program = await this.wide.compile(this.program.engine, this.task);
      const { slopes } = await this.run(program, inputs, some, [width]);
      return some.map((_, row) => slopes.map((all) => rowOf(all, row)));
    } catch (fault) {
      // Such as a callback, or too little memory. A fault of the model's own comes again singly.
      if (!(fault instanceof InputError)) throw fault;
      this.wide?.warm.cool();
      this.wide = null;
      return undefined;
    }
  }

  /** The slopes of `along`, for each element in turn. */
  async *alongEach(inputs: readonly Tensor[], elements: readonly Element[]) {
    for (let at = 0; at < elements.length;) {
      this.task?.signal?.throwIfAborted();
      const some = await this.together(inputs, elements.slice(at));
      yield* some ?? [(await this.along(inputs, elements[at])).slopes];
      at += some?.length ?? 1;
    }
  }

  dispose(): void {
    this.plan.warm.cool();
    this.wide?.warm.cool();
  }
}

function rowOf(tensor: Tensor, row: number): Tensor {
  const rest = tensor.shape.slice(1);
  return reshape(slice(tensor, [row, ...rest.map(() => 0)], [row + 1, ...rest]), rest);
}
