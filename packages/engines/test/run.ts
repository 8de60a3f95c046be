import {
  analyze,
  defaultSizes,
  type Module,
  parseModule,
  refine,
  sizesFromInputs,
  throwOnErrors,
} from "@refinery/ir";
import { defaultTolerance, fromValues, realPart, type Tensor, toValues } from "@refinery/tensor";
import type { Engine } from "../src/engine.ts";
import { createInterpreter } from "../src/interpreter/index.ts";

export function parse(text: string): Module {
  const { module, diagnostics } = parseModule(text);
  throwOnErrors(diagnostics);
  return module;
}

/** At the sizes of the inputs, or without any at the default sizes. */
export function refined(source: string | Module, inputs: readonly Tensor[] = [], entry?: string) {
  const analysis = analyze(typeof source === "string" ? parse(source) : source, { entry });
  throwOnErrors(analysis.diagnostics);
  const sizes =
    inputs.length > 0 ? sizesFromInputs(analysis, inputs).sizes : defaultSizes(analysis);
  return refine(analysis, sizes, { platform: "cpu", allowDynamic: true }).module;
}

export async function execute(
  module: Module,
  inputs: readonly Tensor[] = [],
  engine: Engine = createInterpreter(),
) {
  const executable = await engine.compile(module);
  return (await executable.run(inputs).finally(() => executable.dispose())).results;
}

export async function valuesOf(text: string, inputs: readonly Tensor[] = [], engine?: Engine) {
  return (await execute(refined(text, inputs), inputs, engine)).map(toValues);
}

export const vector = (...values: number[]) => fromValues("f64", [values.length], values);

export function lineOf(text: string, span: { start: number } | undefined): string {
  return text
    .slice(text.lastIndexOf("\n", span!.start) + 1, text.indexOf("\n", span!.start))
    .trim();
}

/** A share of the largest finite element, for f64 and for f32. Integers must be equal. */
export function toleranceFor(expected: Tensor, f64: number, f32: number) {
  const rtol =
    { f64, f32 }[realPart(expected.dtype) as string] ?? defaultTolerance(expected.dtype).rtol;
  const sizes = toValues(expected).map((x) => Math.abs(Number(x)));
  return { rtol, atol: rtol * sizes.filter(Number.isFinite).reduce((a, b) => Math.max(a, b), 0) };
}
