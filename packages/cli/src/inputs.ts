import {
  type Analysis,
  evaluate,
  matchInputs,
  type Port,
  type Sizes,
} from "@refinery/ir";
import {
  convertExactly,
  defaultGenerator,
  fromValues,
  generate,
  InputError,
  parseTensor,
  type Tensor,
  transpose,
  within,
} from "@refinery/tensor";
import { type Opened, readArrayFiles } from "./open.ts";
import type { InputOptions } from "./options.ts";
import { say } from "./report.ts";

export type Given = readonly (Tensor | undefined)[];

/** What came with the model, overridden by `--inputs`, overridden by `--set`. */
export async function givenInputs({ model, analysis }: Opened, options: InputOptions): Promise<Given> {
  const typed = Object.entries(options.set ?? {}).map(
    ([name, text]) => [name, within(`--set ${name}`, () => parseTensor(text))] as const,
  );
  const files = await readArrayFiles(options.inputs ?? []);
  const layers = [typed, files].map((arrays) => matchInputs(analysis, arrays));
  const own = analysis.arguments.map((_, i) => layers[0][i] ?? layers[1][i]);
  const bundled = own.includes(undefined) ? matchInputs(analysis, model.arrays) : [];
  const inputs = own.map((tensor, i) => tensor ?? bundled[i]);
  for (const name of options.transpose ?? []) {
    const at = argumentIndex(analysis, name);
    const tensor = inputs[at];
    if (!tensor) throw new InputError(`--transpose ${name}: no array was given for it.`);
    inputs[at] = transpose(tensor, tensor.shape.map((_, axis) => axis).reverse());
  }
  return inputs;
}

/** An argument by its name, as `--inputs` would match it, or by its number. */
export function argumentIndex(analysis: Analysis, name: string): number {
  const key = /^\d+$/.test(name) ? `arg${name}` : name;
  return matchInputs(analysis, [[key, fromValues("i1", [], [0])]]).findIndex(Boolean);
}

function converted(port: Port, tensor: Tensor): Tensor {
  const { tensor: result, note } = within(port.name, () => convertExactly(tensor, port.dtype));
  if (note) say("warning", `${port.name}: ${note}`);
  return result;
}

/** Every argument in its element type, with those not given generated. */
export function completeInputs(analysis: Analysis, given: Given, sizes: Sizes, seed: number): Tensor[] {
  return analysis.arguments.map((port, i) => {
    const tensor = given[i];
    return tensor ? converted(port, tensor) : generateInput(analysis, i, sizes, seed);
  });
}
