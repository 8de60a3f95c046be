import {
  type Descent,
  dtypeAt,
  isLoop,
  type Module,
  type Precision,
  probe,
  type Value,
  withPrecision,
} from "@refinery/ir";
import { fromValues, type Tensor } from "@refinery/tensor";
import { compileOn } from "../compile.ts";
import type { Engine, TaskOptions } from "../engine.ts";
import { scalarOf } from "../interpreter/kernel.ts";
import { convert } from "../interpreter/scalar/convert.ts";

/** One way to run a module. */
export interface Runner {
  readonly engine: Engine;
  /** For all f32 and f64 arithmetic. As written, when absent. */
  readonly precision?: Precision | undefined;
}

export interface Reading {
  /** Undefined when the run does not come there: a loop ends sooner, or another branch is taken. */
  readonly tensors: readonly Tensor[] | undefined;
  /** The iteration that was read, for each loop on the path that the run comes to. */
  readonly iterations: readonly number[];
  /** Likewise, how many there are to choose from. */
  readonly counts: readonly number[];
}

export interface Probe {
  /** At one iteration for each loop on the path. */
  at(iterations: readonly number[], task?: TaskOptions): Promise<readonly Tensor[] | undefined>;
  /** How often the run enters the next loop on the path, within these iterations of the outer ones. */
  count(outer: readonly number[], task?: TaskOptions): Promise<number>;
  /** An iteration that is left out, or past the end, is the last. */
  read(wanted: readonly (number | undefined)[], task?: TaskOptions): Promise<Reading>;
  dispose(): void;
}

const NEVER = 2 ** 31 - 1;

/** Compiles once what shows `values` of a lowered module, at any iteration, on any engine. */
export async function openProbe(
  { engine, precision }: Runner,
  core: Module,
  given: readonly Tensor[],
  path: readonly Descent[],
  values: readonly Value[],
  options?: TaskOptions,
): Promise<Probe> {
  const loops = path.filter(isLoop);
  const probed = probe(core, path, values);
  const module = precision ? withPrecision(probed, precision) : probed;
  const inputs = precision ? given.map((x) => convert(x, dtypeAt(x.dtype, precision))) : given;
  const executable = await compileOn(engine, module, options);
  const known = new Map<string, number>();

  async function run(iterations: readonly number[], task: TaskOptions | undefined) {
    const limits = loops.map((_, i) => fromValues("i32", [], [iterations[i] ?? 0]));
    return (await executable.run([...inputs, ...limits], task)).results;
  }

  async function at(iterations: readonly number[], task?: TaskOptions) {
    const [reached, ...rest] = await run(iterations, task);
    return scalarOf(reached) ? rest.slice(loops.length) : undefined;
  }

  async function count(outer: readonly number[], task?: TaskOptions): Promise<number> {
    const key = outer.join();
    const trips =
      known.get(key) ?? scalarOf((await run([...outer, NEVER], task))[1 + outer.length]);
    known.set(key, trips);
    const { op, region } = loops[outer.length];
    // The condition runs once more than the body.
    return region === op.regions[0] ? trips + 1 : trips;
  }

  async function read(wanted: readonly (number | undefined)[], task?: TaskOptions) {
    const iterations: number[] = [];
    const counts: number[] = [];
    for (let i = 0; i < loops.length; i++) {
      const available = await count(iterations, task);
      if (available === 0) return { tensors: undefined, iterations, counts };
      counts.push(available);
      iterations.push(Math.min(wanted[i] ?? Infinity, available - 1));
    }
    return { tensors: await at(iterations, task), iterations, counts };
  }

  return { at, count, read, dispose: () => executable.dispose() };
}
