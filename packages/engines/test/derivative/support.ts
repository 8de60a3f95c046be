import { analyze, type Module, printModule, throwOnErrors } from "@refinery/ir";
import { differentiate } from "@refinery/ir/derivative";
import { generate, isComplex, isFloat, type Tensor, toValues } from "@refinery/tensor";
import { execute, parse, refined } from "../run.ts";

export const isSmooth = ({ dtype }) => isFloat(dtype) || isComplex(dtype);
export const numbers = (tensor: Tensor) => toValues(tensor).map(Number);

export function analysed(source: string | Module) {
  const analysis = analyze(typeof source === "string" ? parse(source) : source);
  throwOnErrors(analysis.diagnostics);
  return analysis;
}

/** As text, so that what is tested is what a user gets. */
export const derived = (source: string | Module, mode, wrt, of?) =>
  printModule(differentiate(analysed(source), { mode, wrt, of }).module);

export const run = (source: string | Module, inputs, engine?) =>
  execute(refined(source, inputs), inputs, engine);

export const noiseLike = ({ dtype, shape }: Tensor, seed: number) =>
  generate({ kind: "normal", mean: 0, std: 1 }, dtype, shape, seed);

/** The real inner product of two lists of tensors, and the sum of its terms' sizes. */
export function inner(left: readonly Tensor[], right: readonly Tensor[]) {
  const terms = left.flatMap((tensor, i) => {
    const other = numbers(right[i]);
    return numbers(tensor).map((value, at) => (value && other[at] ? value * other[at] : 0));
  });
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  return { value: sum(terms), size: sum(terms.map(Math.abs)) };
}
