import { existsSync } from "node:fs";
import { extname } from "node:path";
import { listed, matchInputs, type Plan, portIndex, withTypedScalars } from "@refinery/runner";
import {
  type Bounds,
  fit,
  fittedResult,
  freedomsOf,
  rolesOf,
  seriesNamed,
  seriesOf,
  withFitted,
} from "@refinery/runner/fit";
import {
  compareTensors,
  convertExactly,
  InputError,
  parseTensor,
  readArrays,
  type Tensor,
  within,
  writeNpz,
} from "@refinery/tensor";
import type { FitSetup, NamedTensor } from "@refinery/workspace";
import { documentOf, saveBundle } from "../bundles.ts";
import { type EngineOptions, usingEngine } from "../engines.ts";
import { checkWritable, readInput, writeOutput } from "../files.ts";
import { fitJson, printFit } from "../fit-report.ts";
import { open, type Opened, readArrayFiles } from "../open.ts";
import type { InputOptions, ModelOptions } from "../options.ts";
import { report, Reported, reporting, say, UsageError } from "../report.ts";
import { requested } from "../settle.ts";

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

type Entry = readonly [string, Tensor];

function splitKey(spec: string): { path: string; key: string | undefined } {
  const [, path = spec, key] = (!existsSync(spec) && /^(..+):([^:/\\]+)$/s.exec(spec)) || [];
  return { path, key };
}

/** Reads `FILE` or `FILE:KEY`, and gives its part that plays the role. */
async function measured(
  spec: string,
  role: "observed" | "sigma",
  { analysis }: Opened,
  setup: FitSetup,
) {
  const { path, key } = splitKey(spec);
  const { name, bytes } = await readInput(path);
  const result = fittedResult(analysis, setup, true);
  const series = seriesOf(
    readArrays(name, bytes, { byColumn: true }),
    analysis.results[result].shape.length,
  );
  const roles = rolesOf(
    analysis,
    result,
    setup.free.map((free) => free.name),
    series,
  );
  const chosen = key ?? (series.length === 1 ? series[0].name : roles[role]);
  const part = (which: string): NamedTensor => within(name, () => seriesNamed(series, which));
  if (chosen === undefined) {
    const names = listed(series.map((each) => each.name));
    throw new InputError(
      `${name} holds ${names}. Say which is meant, as --${role} ${path}:NAME or ${path}:2.`,
    );
  }
  const values = part(chosen);
  const inputs = Object.entries(roles.inputs).flatMap(([argument, own]): Entry[] =>
    own === values.name ? [] : [[argument, part(own).tensor]],
  );
  return { values, inputs, errors: roles.sigma };
}

/** The flags over a bundle's own fit, and the inputs that the table of measurements holds. */
async function setupOf(
  opened: Opened,
  options: Options,
): Promise<{ setup: FitSetup; inputs: Entry[] }> {
  const { analysis, document } = opened;
  const stored = document?.fit;
  const free = options.free ?? stored?.free;
  if (!free) throw new UsageError("Name the inputs to fit, as --free rate,amplitude.");
  const key = options.minimize ?? options.of;
  const { results } = analysis;
  let setup: FitSetup = {
    ...(options.minimize === undefined && stored),
    free: freedomsOf(analysis, free, options.bounds),
    ...(key !== undefined && { result: results[portIndex(results, key, "result")].name }),
  };
  let inputs: Entry[] = [];
  if (options.observed !== undefined) {
    const found = await measured(options.observed, "observed", opened, setup);
    // Stored errors are those of other measurements.
    setup = { ...setup, observed: found.values, sigma: undefined };
    inputs = found.inputs;
    if (found.errors && options.sigma === undefined)
      say(
        "note",
        `To weigh the points by its ${found.errors}, add --sigma ${splitKey(options.observed).path}.`,
        splitKey(options.observed).path,
      );
  }
  if (
    !setup.observed &&
    options.minimize === undefined &&
    (!stored || options.of !== undefined || options.sigma !== undefined)
  )
    throw new UsageError("Give the measurements with --observed, or a likelihood with --minimize.");
  const { sigma } = options;
  if (sigma === undefined) return { setup, inputs };
  return { setup: { ...setup, sigma: await errorsOf(sigma, opened, setup, options) }, inputs };
}

/** A number, a file, or a column of the measurements' own table. */
async function errorsOf(
  sigma: string,
  opened: Opened,
  setup: FitSetup,
  { observed }: Options,
): Promise<NamedTensor> {
  if (!Number.isNaN(Number(sigma)))
    return { name: "--sigma", tensor: within("--sigma", () => parseTensor(sigma)) };
  if (/^\d+,\d+$/.test(sigma)) throw new UsageError(`Write --sigma ${sigma} with a decimal point.`);
  const isColumn = observed !== undefined && !/[.:/\\]/.test(sigma) && !existsSync(sigma);
  const spec = isColumn ? `${splitKey(observed).path}:${sigma}` : sigma;
  return (await measured(spec, "sigma", opened, setup)).values;
}

/** The table's inputs go with its measurements, so other values for them cannot be meant. */
async function planOf(opened: Opened, table: readonly Entry[], options: Options): Promise<Plan> {
  const { analysis } = opened;
  const { dim: sizes, set: values = {}, transpose } = options;
  const ports = analysis.arguments;
  const place = (name: string) => portIndex(ports, name, "argument");
  const supplied = [...table.map(([name]) => name), ...Object.keys(values)].map(place);
  const files = await readArrayFiles(options.inputs ?? [], { byColumn: true });
  const { inputs: given, notes } = matchInputs(analysis, files, supplied);
  for (const [name, tensor] of table) {
    const other = given[place(name)];
    const isSet = Object.keys(values).some((key) => place(key) === place(name));
    if (
      isSet ||
      (other &&
        !compareTensors(convertExactly(other, tensor.dtype).tensor, tensor, { rtol: 1e-6, atol: 0 })
          .equal)
    )
      throw new InputError(
        `${name} is given with the measurements too, with other values. Remove one.`,
      );
    given[place(name)] ??= tensor;
  }
  report(opened.model, options.inputs?.includes(options.observed ?? "") ? [] : notes);
  const arrays = given.flatMap((tensor, i): Entry[] => (tensor ? [[ports[i].name, tensor]] : []));
  return requested(opened, { sizes, arrays, values, transpose }).plan;
}

export async function fitFile(file: string, options: Options): Promise<void> {
  const { output, maxIterations } = options;
  const kind = output && extname(output).toLowerCase();
  if (output !== undefined && kind !== ".npz" && kind !== ".refinery")
    throw new UsageError(`The name ${output} should end in .npz or .refinery.`);
  if (output !== undefined) await checkWritable(output);
  const opened = await open(file, options);
  await reporting(opened.model, async () => {
    const { setup, inputs } = await setupOf(opened, options);
    const plan = await planOf(opened, inputs, options);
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
