import { type Analysis, matchInputs } from "@refinery/ir";
import {
  fromValues,
  InputError,
  parseTensor,
  type Tensor,
  transpose,
  within,
} from "@refinery/tensor";
import { type Opened, readArrayFiles } from "./open.ts";
import type { InputOptions } from "./options.ts";

export type Given = readonly (Tensor | undefined)[];

/** An argument by its name, as `--inputs` would match it, or by its number. */
export function argumentIndex(analysis: Analysis, name: string): number {
  const key = /^\d+$/.test(name) ? `arg${name}` : name;
  const ports = analysis.arguments;
  const index = matchInputs(analysis, [[key, fromValues("i1", [], [0])]]).findIndex(Boolean);
  // A lone array goes to a lone argument whatever its key, but a flag must name it.
  if (ports.length === 1 && key !== "arg0" && key.toLowerCase() !== ports[0].name.toLowerCase()) {
    throw new InputError(`No argument is called ${name}. The only one is ${ports[0].name}.`);
  }
  return index;
}

/** What came with the model, overridden by `--inputs`, overridden by `--set`. */
export async function givenInputs(
  { model, analysis }: Opened,
  options: InputOptions,
): Promise<Given> {
  const inputs = matchInputs(analysis, await readArrayFiles(options.inputs ?? []));
  for (const [name, text] of Object.entries(options.set ?? {})) {
    inputs[argumentIndex(analysis, name)] = within(`--set ${name}`, () => parseTensor(text));
  }
  if (inputs.includes(undefined)) {
    matchInputs(analysis, model.arrays).forEach((tensor, i) => (inputs[i] ??= tensor));
  }
  for (const name of options.transpose ?? []) {
    const at = argumentIndex(analysis, name);
    const tensor = inputs[at];
    if (!tensor) throw new InputError(`--transpose ${name}: no array was given for it.`);
    inputs[at] = transpose(tensor, tensor.shape.map((_, axis) => axis).reverse());
  }
  return inputs;
}
