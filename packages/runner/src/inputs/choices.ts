import type { Port } from "@refinery/ir";
import {
  compareTensors,
  convertExactly,
  defaultGenerator,
  formatElement,
  InputError,
  isComplex,
  parseTensor,
  type Tensor,
} from "@refinery/tensor";
import type { Document, InputChoice } from "@refinery/workspace";

export type Choices = Document["inputs"];

/** Names come from strangers' modules, and one may be `constructor`. */
export function own<T>(record: Readonly<Record<string, T>>, name: string): T | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** What an argument gets in a demonstration. */
export function standIn({ name, dtype, shape }: Port, index: number, seed = 0): InputChoice {
  const generator = defaultGenerator(name, dtype, shape.length);
  if (shape.length > 0 || generator.kind !== "constant") {
    return { kind: "generator", generator, seed: seed + index, standIn: true };
  }
  const text = String(dtype === "i1" ? generator.value !== 0 : generator.value);
  return { kind: "value", text, standIn: true };
}

export function choiceOf(inputs: Choices, port: Port, index: number): InputChoice {
  return own(inputs, port.name) ?? standIn(port, index);
}

export function isStandIn(choice: InputChoice): boolean {
  return "standIn" in choice && choice.standIn === true;
}

/** The same values, as the user's own choice. */
export function chosen(choice: InputChoice): InputChoice {
  if (!("standIn" in choice)) return choice;
  const { standIn: _, ...rest } = choice;
  return rest;
}

/** Whether the values are made up, and so are no one's data. */
export function isGenerated(choice: InputChoice): boolean {
  return choice.kind === "generator" || choice.kind === "formula" || isStandIn(choice);
}

/** The array that was loaded, or typed as a list. Unlike a recipe, it has a shape of its own. */
export function arrayOf(choice: InputChoice | undefined): Tensor | undefined {
  if (choice?.kind === "array") return choice.tensor;
  if (choice?.kind !== "value" || !choice.text.trimStart().startsWith("[")) return undefined;
  try {
    return parseTensor(choice.text);
  } catch (fault) {
    // Making the input reports it.
    if (fault instanceof InputError) return undefined;
    throw fault;
  }
}

/** A scalar is kept as text, which gives it a slider, unless that would change it. */
export function choiceHolding(name: string, tensor: Tensor, { dtype }: Port): InputChoice {
  if (tensor.shape.length === 0 && !isComplex(tensor.dtype)) {
    const text = formatElement(tensor, 0);
    const [again, exact] = [parseTensor(text), tensor].map((t) => convertExactly(t, dtype).tensor);
    if (compareTensors(again, exact, { rtol: 0, atol: 0 }).equal) return { kind: "value", text };
  }
  return { kind: "array", name, tensor };
}
