import { formatSizes } from "@refinery/runner";
import type { EngineOptions } from "../engines.ts";
import { execute, type Executed } from "../execute.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { open } from "../open.ts";
import type { ExpectOptions, InputOptions, ModelOptions } from "../options.ts";
import { print, report, reporting } from "../report.ts";
import { printResults, resultWriter } from "../results.ts";
import { atSharedStep, settle } from "../settle.ts";

export interface RunOptions extends ModelOptions, InputOptions, EngineOptions, ExpectOptions {
  readonly repeat?: number;
  readonly output?: string;
}

const ms = (time: number) => `${Number(time.toPrecision(3))} ms`;

function timing({ run: { engine, compileMs, transferMs }, times }: Executed): string {
  const sorted = times.toSorted((a, b) => a - b);
  const parts = [`compile ${ms(compileMs)}`];
  if (transferMs > 0) parts.push(`transfer ${ms(transferMs)}`);
  const spread = times.length > 1 ? ` (median of ${times.length}, best ${ms(sorted[0])})` : "";
  return `${engine}: ${parts.join(", ")}, run ${ms(sorted[times.length >> 1])}${spread}`;
}

export async function run(file: string, options: RunOptions): Promise<void> {
  const { output } = options;
  const opened = await open(file, options);
  const { model, analysis } = opened;
  const write = output === undefined ? undefined : resultWriter(output, analysis.results.length);
  if (output !== undefined) await checkWritable(output);
  const executed = await reporting(model, async () => {
    const { plan, notes } = atSharedStep(opened, await settle(opened, options));
    report(model, notes);
    return execute(model, plan, options);
  });
  const { sizes, results } = executed.run;
  if (write && output !== undefined) await writeOutput(output, write(results));
  if (output === "-") return;
  if (Object.keys(sizes).length > 0) print(formatSizes(sizes));
  printResults(analysis, executed.run);
  print(timing(executed));
}
