import { existsSync } from "node:fs";
import { extname } from "node:path";
import { listed, type Plan, withTypedScalars } from "@refinery/runner";
import { type Bounds, fit, withFitted } from "@refinery/runner/fit";
import { parseTensor, within, writeNpz } from "@refinery/tensor";
import type { FitSetup } from "@refinery/workspace";
import { documentOf, saveBundle } from "../bundles.ts";
import { type EngineOptions, usingEngine } from "../engines.ts";
import { checkWritable, writeOutput } from "../files.ts";
import { fitJson, printFit } from "../fit-report.ts";
import { type FitRequest, requestedWith, setupOf, tableAt } from "../fitting.ts";
import { open, type Opened, readArrayFiles } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, Reported, reporting, say, UsageError } from "../report.ts";

interface Options extends ModelOptions, InputOptions, EngineOptions {
  readonly free?: readonly string[];
  readonly observed?: string;
  readonly sigma?: string;
  readonly of?: string;
  readonly minimize?: string;
  readonly bounds?: Bounds;
  readonly maxIterations?: number;
  readonly json?: boolean;
  readonly output?: string;
}

/** A number, a file, or a word. */
async function errorsOf(sigma: string): Promise<FitRequest["sigma"]> {
  if (!Number.isNaN(Number(sigma)))
    return { name: "--sigma", tensor: within("--sigma", () => parseTensor(sigma)) };
  if (/^\d+,\d+$/.test(sigma)) throw new UsageError(`Write --sigma ${sigma} with a decimal point.`);
  return /[.:/\\]/.test(sigma) || existsSync(sigma) ? tableAt(sigma) : sigma;
}

async function prepare(opened: Opened, options: Options): Promise<{ setup: FitSetup; plan: Plan }> {
  const { free, observed, sigma, of, minimize, dim: sizes, set: values, transpose } = options;
  const stored = opened.document?.fit;
  if (!free && !stored) throw new UsageError("Name the inputs to fit, as --free rate,amplitude.");
  if (
    (observed ?? minimize ?? stored?.observed) === undefined &&
    (!stored || (of ?? sigma) !== undefined)
  )
    throw new UsageError("Give the measurements with --observed, or a likelihood with --minimize.");
  const table = observed === undefined ? undefined : await tableAt(observed);
  const { setup, inputs, spare } = setupOf(opened, {
    ...options,
    observed: table,
    sigma: sigma === undefined ? undefined : await errorsOf(sigma),
  });
  const roles = [
    `${setup.observed?.name} as the measurements`,
    ...(setup.sigma && sigma === undefined ? [`${setup.sigma.name} as their errors`] : []),
    ...[...inputs].map(([argument, { name }]) => `${name} as the input ${argument}`),
  ];
  // What one reading of a file leaves out, the other may take.
  const isBoth = table && options.inputs?.includes(table.name);
  const rest = spare.length > 0 && !isBoth ? ` Left out ${listed(spare)}.` : "";
  if (table && (roles.length > 1 || rest))
    say("note", `Taking ${listed(roles)}.${rest}`, table.name);
  const arrays = await readArrayFiles(options.inputs ?? [], { byColumn: true });
  const { plan, notes } = requestedWith(
    opened,
    { sizes, arrays, values, formulas: options.formula, transpose },
    inputs,
  );
  report(opened.model, isBoth ? [] : notes);
  return { setup, plan };
}

export async function fitFile(file: string, options: Options): Promise<void> {
  const { output, maxIterations } = options;
  const kind = output && extname(output).toLowerCase();
  if (output !== undefined && kind !== ".npz" && kind !== ".refinery")
    throw new UsageError(`The name ${output} should end in .npz or .refinery.`);
  if (output !== undefined) await checkWritable(output);
  const opened = await open(file, options);
  await reporting(opened.model, async () => {
    const { setup, plan } = await prepare(opened, options);
    const outcome = await usingEngine(
      options,
      (engine) => fit(plan, setup, engine, { maxIterations }),
      plan,
    );
    report(opened.model, outcome.notes);
    if (options.json) process.stdout.write(`${JSON.stringify(fitJson(outcome), null, 2)}\n`);
    else printFit(outcome);
    for (const doubt of outcome.doubts) say("error", doubt);
    if (!outcome.converged) throw new Reported();
    if (output === undefined) return;
    const fitted = plan.with({
      inputs: { ...withTypedScalars(plan, plan.job.inputs), ...withFitted(plan, outcome) },
    });
    if (kind === ".refinery")
      return saveBundle(output, {
        ...documentOf(opened, fitted),
        fit: setup,
        reference: undefined,
      });
    const names = opened.analysis.arguments.map(({ name }) => name);
    await writeOutput(output, writeNpz(fitted.inputs.all().map((tensor, i) => [names[i], tensor])));
  });
}
