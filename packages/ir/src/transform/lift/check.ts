import {
  compareTensors,
  copyInto,
  defaultTolerance,
  DTYPES,
  fromValues,
  InputError,
  isFloat,
  isInteger,
  isWideInteger,
  statistics,
  type Tensor,
  toValues,
  zeros,
} from "@refinery/tensor";
import type { Analysis } from "../../analysis/analysis.ts";
import { analyze } from "../../analysis/analyze.ts";
import { defaultSizes } from "../../analysis/sizes.ts";
import type { BatchOptions } from "../batch/batch.ts";
import { type Diagnostic, DiagnosticError, errorsOf, fail } from "../../core/diagnostic.ts";
import type { Module } from "../../core/module.ts";
import { tensorType } from "../../core/types.ts";
import type { Sizes } from "../../dims/dim.ts";
import { generateInputs } from "../../inputs/generate.ts";
import { refine } from "../../passes/refine.ts";
import { type LiftSource, prepare } from "./exports.ts";
import { isSameProgram } from "./structure.ts";

// Compares a result with what it was made from, before anyone gets it.

/** Runs an analysed module at the given sizes, once for each list of inputs. */
export type Runner = (
  analysis: Analysis,
  sizes: Sizes,
  inputs: readonly (readonly Tensor[])[],
) => Promise<(readonly Tensor[])[]>;

const SEED = 1;
const SAMPLES = 3;

function analysed(module: Module, platforms?: readonly string[]): Analysis {
  const analysis = analyze(module, { entry: module.functions[0].name, hints: { platforms } });
  const errors = errorsOf(analysis.diagnostics);
  if (errors.length === 0) return analysis;
  throw new DiagnosticError(
    errors.map((error) => ({
      ...error,
      message: `With placeholders this op would be invalid: ${error.message}`,
    })),
  );
}

/** Throws where they differ. Gives a warning if the agreement says little. */
function compare(
  actual: readonly Tensor[],
  expected: readonly Tensor[],
  { results }: Analysis,
  what: string,
): Diagnostic[] {
  return expected.flatMap((want, i): Diagnostic[] => {
    const { count, nans, infinities, min, max } = statistics(want);
    const { rtol } = defaultTolerance(want.dtype);
    // A sum that cancels is as inexact as the largest numbers beside it.
    const atol = rtol * (Math.max(Math.abs(min), Math.abs(max)) || 0);
    const { equal, message } = compareTensors(actual[i], want, { rtol, atol });
    if (!equal)
      fail(
        "lift-check",
        `The check failed, so nothing is written. ${what}, ${results[i].name} differs: ${message}.`,
      );
    if (count === 0 || nans + infinities < count) return [];
    const warning = `${what}, ${results[i].name} is not finite on generated inputs, so the check says little about it.`;
    return [{ code: "lift-check", severity: "warning", message: warning }];
  });
}

/** With its integer arithmetic worked out, which refinement does only if some function has a `?`. */
function folded(module: Module): Module {
  const [main] = module.functions;
  const open = { type: tensorType("i1", [null]) };
  const body = { arguments: [open], ops: [] };
  const functions = [...module.functions, { ...main, name: `${main.name} open`, body }];
  return refine(analyze({ ...module, functions }), {}).module;
}

/**
 * Refined at the size of each export, `module` must be that export. Where their structure does not
 * show it, both are run.
 */
export async function checkLift(
  module: Module,
  sources: readonly LiftSource[],
  run: Runner,
): Promise<Diagnostic[]> {
  const lifted = analysed(module);
  const notes: Diagnostic[] = [];
  for (const source of sources) {
    const { name, analysis, sizes } = source;
    const modules = [folded(refine(lifted, sizes).module), folded(prepare(source).module)] as const;
    if (await isSameProgram(modules, async (numbers) => (await run(numbers, {}, [[]]))[0]))
      continue;
    const inputs = generateInputs(analysis, {}, SEED);
    const [actual] = await run(lifted, sizes, [inputs]);
    const [expected] = await run(analysis, {}, [inputs]).catch((fault: unknown) => {
      // Its spans point into another file than the first.
      throw fault instanceof DiagnosticError ? new InputError(`${name}: ${fault.message}`) : fault;
    });
    notes.push(...compare(actual, expected, analysis, `Against ${name}`));
  }
  return notes.slice(0, 1);
}

/** Generated scalars are the same for every seed, and samples must differ to take different paths. */
function varied(tensor: Tensor, k: number): Tensor {
  const { dtype, shape } = tensor;
  if (shape.length > 0) return tensor;
  const values = toValues(tensor).map((value) => {
    if (dtype === "i1") return k % 2;
    if (!isInteger(dtype)) return Number(value) * (1 - k / 8);
    return isWideInteger(dtype)
      ? BigInt(value) + BigInt(k)
      : Number(value) + (DTYPES[dtype].bits < 8 ? 0 : k);
  });
  return fromValues(dtype, shape, values);
}

function sampleOf(batch: Tensor, axis: number, k: number): Tensor {
  const [shape, strides] = [batch.shape, batch.strides].map((list) => list.toSpliced(axis, 1));
  return { ...batch, shape, strides, offset: batch.offset + k * batch.strides[axis] };
}

function positive(tensor: Tensor): Tensor {
  const { dtype, shape } = tensor;
  return isFloat(dtype)
    ? fromValues(dtype, shape, toValues(tensor).map(Number).map(Math.abs))
    : tensor;
}

/** Samples that pass the model's own checks, most of which ask for a positive quantity. */
async function accepted(drawn: Tensor[][], run: (samples: Tensor[][]) => ReturnType<Runner>) {
  let failed: Diagnostic | undefined;
  for (const samples of [drawn, drawn.map((inputs) => inputs.map(positive))]) {
    try {
      return { samples, expected: await run(samples) };
    } catch (fault) {
      failed = fault instanceof DiagnosticError ? fault.diagnostics[0] : undefined;
      if (failed?.code !== "failed-check") throw fault;
    }
  }
  return fail(
    "lift-check",
    "Generated samples fail this check of the model's, so the batch cannot be checked and is not written. Export the model without its checks, or batch it with jax.vmap.",
    failed?.span,
  );
}

/** `module` must compute what a loop over a few samples does. */
export async function checkBatch(
  module: Module,
  analysis: Analysis,
  { args, name, trailing = false }: BatchOptions,
  run: Runner,
): Promise<Diagnostic[]> {
  const batched = analysed(module, analysis.options.hints?.platforms);
  const sizes = defaultSizes(
    analysis,
    Object.fromEntries(analysis.dimensions.map((dimension, i) => [dimension.name, 5 + i])),
  );
  const drawn = Array.from({ length: SAMPLES }, (_, k) =>
    generateInputs(analysis, sizes, SEED + 1000 * k),
  );
  const { samples, expected } = await accepted(
    drawn.map((inputs, k) =>
      inputs.map((own, i) => (args.includes(i) ? varied(own, k) : drawn[0][i])),
    ),
    (tried) => run(analysis, sizes, tried),
  );
  const stack = (parts: readonly Tensor[]): Tensor => {
    const axis = trailing ? parts[0].shape.length : 0;
    const all = zeros(parts[0].dtype, parts[0].shape.toSpliced(axis, 0, SAMPLES));
    parts.forEach((part, k) => copyInto(sampleOf(all, axis, k), part));
    return all;
  };
  const column = (rows: readonly (readonly Tensor[])[], i: number) =>
    stack(rows.map((row) => row[i]));
  const inputs = samples[0].map((shared, i) => (args.includes(i) ? column(samples, i) : shared));
  const [actual] = await run(batched, { ...sizes, [name]: SAMPLES }, [inputs]);
  return compare(
    actual,
    expected[0].map((_, i) => column(expected, i)),
    analysis,
    `Against a loop over ${SAMPLES} samples`,
  );
}
