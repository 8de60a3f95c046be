import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex } from "@noble/hashes/utils";
import type { Engine, TaskOptions } from "@refinery/engines";
import type { Analysis } from "@refinery/ir";
import {
  convertExactly,
  formatTensorType,
  InputError,
  quoted,
  type Tensor,
  type Tolerance,
  within,
} from "@refinery/tensor";
import type { Document, Reference } from "@refinery/workspace";
import { type Expected, judge, toleranceFor, type Verdict } from "./agreement.ts";
import { amend } from "./amend.ts";
import { fitRank } from "./inputs/match.ts";
import { portIndex } from "./inputs/names.ts";
import type { Plan, Run } from "./plan.ts";

/** Tells whether a reference was made from this text. Constants are named after their content. */
export function moduleDigest({ source, entry }: Pick<Document, "source" | "entry">): string {
  return bytesToHex(sha256(`${entry ?? ""}\n${source.text}`));
}

export function makeReference(
  analysis: Analysis,
  run: Pick<Run, "job" | "engine" | "sizes" | "inputs" | "generated" | "results">,
  release: string,
  tolerance: Partial<Tolerance> = {},
): Reference {
  return {
    engine: run.engine,
    release,
    module: moduleDigest(run.job),
    sizes: run.sizes,
    inputs: run.inputs.map((tensor, i) => ({ name: analysis.arguments[i].name, tensor })),
    generated: run.generated,
    results: run.results.map((tensor, i) => {
      return { name: analysis.results[i].name, tensor, ...toleranceFor(tensor, tolerance) };
    }),
  };
}

/** An author's own results, each in the place and the element type of the result that it names. */
export function expectedResults(
  { results: ports }: Analysis,
  arrays: readonly (readonly [string, Tensor])[],
  tolerance: Partial<Tolerance> = {},
): (Expected | undefined)[] {
  if (arrays.length === 0) throw new InputError("There are no expected results to compare with.");
  const expected = ports.map((): Expected | undefined => undefined);
  for (const [key, array] of arrays) {
    const isAlone = ports.length === 1 && arrays.length === 1;
    const index = isAlone ? 0 : portIndex(ports, key.replace(/^arr_/, ""), "result");
    const { name, dtype, shape } = ports[index];
    if (expected[index]) throw new InputError(`${quoted(key)} gives ${name} again. Remove one.`);
    const { tensor } = within(key, () => convertExactly(fitRank(array, shape.length), dtype));
    expected[index] = { name, tensor, ...toleranceFor(tensor, tolerance) };
  }
  return expected;
}

/** Whether a run of the plan gave what is expected. It may run the model a few times more. */
export async function compareRun(
  plan: Plan,
  engine: Engine,
  run: Run,
  expected: readonly (Expected | undefined)[],
  task?: TaskOptions,
): Promise<Verdict[]> {
  const { executable } = await plan.compile(engine, task);
  const verdicts = await judge(run, expected, async (x) => (await executable.run(x, task)).results);
  task?.signal?.throwIfAborted();
  return verdicts;
}

/** The plan's module at the stored sizes, on the stored inputs. */
export function storedPlan<Own extends Plan>(plan: Own, reference: Reference): Own {
  const { arguments: ports, results, dimensions } = plan.analysis;
  const advice = "The module was changed since: save the bundle again.";
  if (ports.length !== reference.inputs.length || results.length !== reference.results.length) {
    throw new InputError(
      `The stored run has ${reference.inputs.length} inputs and ${reference.results.length} results, but the module has ${ports.length} and ${results.length}. ${advice}`,
    );
  }
  const arrays = reference.inputs.map(({ tensor }, i) => {
    if (tensor.dtype === ports[i].dtype) return tensor;
    throw new InputError(
      `The stored input for ${ports[i].name} is ${formatTensorType(tensor)}, but the module takes ${ports[i].dtype}. ${advice}`,
    );
  });
  // The stored sizes are under the names of the time, and the inputs' shapes say the same.
  const names = new Set(dimensions.map(({ name }) => name));
  const sizes = Object.fromEntries(Object.entries(reference.sizes).filter(([n]) => names.has(n)));
  return plan.with(amend(plan.with({ sizes, inputs: {} }), { arrays })) as Own;
}

/** Whether the engine gives the stored results from the stored inputs. */
export async function reproduce(
  stored: Plan,
  reference: Reference,
  engine: Engine,
  task?: TaskOptions,
): Promise<Verdict[]> {
  return compareRun(stored, engine, await stored.run(engine, task), reference.results, task);
}
