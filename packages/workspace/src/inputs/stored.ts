import { type Analysis, evaluate, type Port, type Sizes } from "@refinery/ir";
import {
  broadcastInDim,
  compareTensors,
  contiguous,
  convertExactly,
  formatElement,
  generate,
  isComplex,
  parseTensor,
  type Tensor,
  within,
} from "@refinery/tensor";
import type { Document, InputChoice } from "../document.ts";
import { bindFormula } from "./fill.ts";

function make(
  choice: InputChoice,
  { dtype }: Port,
  shape: readonly number[],
  variable: (name: string) => number | undefined,
): Tensor {
  switch (choice.kind) {
    case "value": {
      const { tensor } = convertExactly(parseTensor(choice.text), dtype);
      return tensor.shape.length > 0 ? tensor : contiguous(broadcastInDim(tensor, shape, []));
    }
    case "generator":
      return generate(choice.generator, dtype, shape, choice.seed);
    case "formula": {
      const values = bindFormula(choice.formula, { dtype, shape }, choice.seed, variable).fill();
      return convertExactly(values, dtype).tensor;
    }
    case "array":
      return choice.tensor;
  }
}

/**
 * Adds a document's inputs, made at `sizes`, to those that are given.
 * `misfits` names the arguments whose stored values have another shape, and so are left out.
 */
export function storedInputs(
  { inputs: choices }: Pick<Document, "inputs">,
  { arguments: ports }: Analysis,
  sizes: Sizes,
  given: readonly (Tensor | undefined)[],
): { inputs: (Tensor | undefined)[]; misfits: string[] } {
  const inputs = ports.map((_, i) => given[i]);
  const misfits: string[] = [];
  const variables = new Map<string, number>();
  // Formulas come last, since they may read the other scalars.
  for (const formulas of [false, true]) {
    ports.forEach((port, i) => {
      const choice = Object.hasOwn(choices, port.name) ? choices[port.name] : undefined;
      if (choice && !inputs[i] && !port.contents && (choice.kind === "formula") === formulas) {
        const shape = port.shape.map((dim) => evaluate(dim, sizes) ?? NaN);
        const variable = (name: string) =>
          Object.hasOwn(sizes, name) ? sizes[name] : variables.get(name);
        const tensor = within(port.name, () => make(choice, port, shape, variable));
        if (tensor.shape.join() === shape.join()) inputs[i] = tensor;
        else misfits.push(port.name);
      }
      const scalar = inputs[i];
      if (!formulas && scalar?.shape.length === 0 && !isComplex(scalar.dtype)) {
        const { data, offset } = within(port.name, () => convertExactly(scalar, port.dtype)).tensor;
        variables.set(port.name, Number(data[offset]));
      }
    });
  }
  return { inputs, misfits };
}

/** A scalar is kept as text, which gives it a slider, unless that would change it. */
export function choiceHolding(name: string, tensor: Tensor): InputChoice {
  if (tensor.shape.length === 0 && !isComplex(tensor.dtype)) {
    const text = formatElement(tensor, 0);
    const again = convertExactly(parseTensor(text), tensor.dtype).tensor;
    if (compareTensors(again, tensor, { rtol: 0, atol: 0 }).equal) return { kind: "value", text };
  }
  return { kind: "array", name, tensor };
}
