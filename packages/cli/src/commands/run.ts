import type { Engine, Executable, Resident } from "@refinery/engines";
import { completeInputs, defaultSizes, type Sizes } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { withStoredInputs, withStoredSizes } from "../bundles.ts";
import { compileFor } from "../compile.ts";
import { type EngineOptions, usingEngine } from "../engines.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { type Given, givenInputs } from "../inputs.ts";
import { open, type Opened } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { print, report, reporting, say } from "../report.ts";
import { printResults, resultWriter } from "../results.ts";
import { chosenSizes, formatSizes, unsetDimensions } from "../sizes.ts";

export interface RunOptions extends ModelOptions, InputOptions, EngineOptions {
  readonly seed: number;
  readonly repeat?: number;
  readonly output?: string;
}

export interface Run {
  readonly sizes: Sizes;
  /** The inputs that the user gave, and the names of those that were made up. */
  readonly given: Given;
  readonly generated: readonly string[];
  readonly inputs: readonly Tensor[];
  readonly results: readonly Tensor[];
  readonly timing: string;
}

const ms = (time: number) => `${Number(time.toPrecision(3))} ms`;

async function repeatRuns(
  engine: Engine,
  executable: Executable,
  inputs: readonly Tensor[],
  count: number,
) {
  const times: number[] = [];
  const held: (Tensor | Resident)[] = [...inputs];
  // An engine with a device of its own gets the inputs once, however many runs follow.
  if (count > 1 && "upload" in engine) {
    const device = engine as Engine & { upload(tensor: Tensor): Promise<Resident> };
    for (const [i, tensor] of inputs.entries()) held[i] = await device.upload(tensor);
  }
  while (times.length < count - 1) {
    const { results, runMs } = await executable.runResident(held);
    for (const result of results) result.dispose();
    times.push(runMs);
  }
  const { results, runMs, transferMs } = await executable.run(held);
  const sorted = [...times, runMs].sort((a, b) => a - b);
  const parts = [`compile ${ms(executable.compileMs)}`];
  if (transferMs > 0) parts.push(`transfer ${ms(transferMs)}`);
  parts.push(
    `run ${ms(sorted[count >> 1])}${count > 1 ? ` (median of ${count}, best ${ms(sorted[0])})` : ""}`,
  );
  return { results, timing: `${engine.name}: ${parts.join(", ")}` };
}

/** Settles the sizes and inputs as the flags say, and runs the model. */
export function runModel(opened: Opened, options: RunOptions): Promise<Run> {
  const { model, analysis } = opened;
  return reporting(model, async () => {
    const given = await givenInputs(opened, options);
    const chosen = withStoredSizes(opened, given, chosenSizes(opened, given, options));
    const unset = unsetDimensions(analysis, chosen);
    let sizes = chosen;
    if (unset.length > 0) {
      sizes = chosenSizes(opened, given, { dim: { ...defaultSizes(analysis, chosen), ...chosen } });
      const taken = Object.fromEntries(unset.map((name) => [name, sizes[name]]));
      say("note", `Taking ${formatSizes(taken)}. Choose sizes with --dim.`, model.name);
    }
    return usingEngine(
      options,
      async (engine) => {
        // Compiling comes first: it refuses a run that will not fit before any input is made.
        const executable = await compileFor(engine, analysis, sizes, (notes) =>
          report(model, notes),
        );
        const { inputs, generated, roundings } = completeInputs(
          analysis,
          withStoredInputs(opened, given, sizes),
          sizes,
          options.seed,
        );
        for (const rounding of roundings) say("warning", rounding);
        if (generated.length > 0) {
          say(
            "note",
            `Generated ${generated.join(", ")} from seed ${options.seed}. Give values with --inputs or --set.`,
          );
        }
        return {
          sizes,
          given,
          generated,
          inputs,
          ...(await repeatRuns(engine, executable, inputs, options.repeat ?? 1)),
        };
      },
      { analysis, sizes },
    );
  });
}

export async function run(file: string, options: RunOptions): Promise<void> {
  const { output } = options;
  const opened = await open(file, options);
  const names = opened.analysis.results.map(({ name }) => name);
  const write = output === undefined ? undefined : resultWriter(output, names.length);
  if (output !== undefined) await checkWritable(output);
  const { sizes, results, timing } = await runModel(opened, options);
  if (write && output !== undefined) await writeOutput(output, write(results));
  if (output === "-") return;
  if (Object.keys(sizes).length > 0) print(formatSizes(sizes));
  printResults(names, results);
  print(timing);
}
