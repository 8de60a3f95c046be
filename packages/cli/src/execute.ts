import type { Engine } from "@refinery/engines";
import { sizeLimits } from "@refinery/ir";
import {
  compareRun,
  type Expected,
  expectedResults,
  formatSizes,
  listed,
  own,
  type Plan,
  type Run,
  type Verdict,
} from "@refinery/runner";
import { within } from "@refinery/tensor";
import { type EngineOptions, usingEngine } from "./engines.ts";
import { readArrayFiles } from "./open.ts";
import type { ExpectOptions } from "./options.ts";
import { report, Reported, say, type Source } from "./report.ts";

// What `run`, `pack` and `lift` share: one run, with all that the user should know of it.

export interface Executed {
  readonly run: Run;
  /** The author's own results, which the run matched. */
  readonly expected: readonly (Expected | undefined)[];
  /** Of every run, in milliseconds. */
  readonly times: readonly number[];
}

/** The earlier runs of `--repeat`, whose results stay with the engine. */
async function rehearse(plan: Plan, engine: Engine, count: number): Promise<number[]> {
  const times: number[] = [];
  if (count === 0) return times;
  const program = await plan.compile(engine);
  const held = await program.place(plan.inputs.all());
  while (times.length < count) {
    const { results, runMs } = await program.executable.runResident(held);
    for (const result of results) result.dispose();
    times.push(runMs);
  }
  return times;
}

function insistOnExpected(verdicts: readonly Verdict[], names: string[], file: string): void {
  const differing = verdicts.filter(({ equal }) => !equal);
  for (const { name, message } of differing) say("error", `${name} differs: ${message}`, file);
  if (differing.length > 0) {
    say("note", "Nothing is written. If less agreement will do, set --rtol and --atol.", file);
    throw new Reported();
  }
  const rest = names.filter((name) => !verdicts.some((verdict) => verdict.name === name));
  const but = rest.length > 0 ? ` It does not hold ${listed(rest)}.` : "";
  say("note", `The results agree with these.${but}`, file);
}

export async function execute(
  source: Source,
  plan: Plan,
  options: EngineOptions & ExpectOptions & { readonly repeat?: number },
): Promise<Executed> {
  const { analysis, sizes, knownSizes } = plan;
  const { expect: file, repeat = 1 } = options;
  plan.admit();
  const arrays = file === undefined ? [] : await readArrayFiles([file]);
  const expected =
    file === undefined ? [] : within(file, () => expectedResults(analysis, arrays, options));
  const taken = Object.entries(sizes).filter(([name]) => !Object.hasOwn(knownSizes, name));
  if (taken.length > 0) {
    const which = formatSizes(Object.fromEntries(taken));
    say("note", `Taking ${which}. Choose sizes with --dim.`, source.name);
  }
  const work = async (engine: Engine): Promise<Executed> => {
    report(source, sizeLimits(analysis, sizes, engine));
    const times = await rehearse(plan, engine, repeat - 1);
    const run = await plan.run(engine);
    report(source, run.notes);
    // A formula is someone's own choice, and the results still name it.
    const madeUp = run.generated.filter((name) => own(plan.job.inputs, name)?.kind !== "formula");
    if (madeUp.length > 0)
      say("note", `Generated ${listed(madeUp)}. Give values with --inputs or --set.`);
    if (file !== undefined) {
      const names = analysis.results.map(({ name }) => name);
      insistOnExpected(await compareRun(plan, engine, run, expected), names, file);
    }
    return { run, expected, times: [...times, run.runMs] };
  };
  return usingEngine(options, work, plan);
}
