import type { Port } from "@refinery/ir";
import { defaultGenerator } from "@refinery/tensor";
import { type Document, type InputChoice, own } from "../store/document.ts";

export function defaultChoice({ name, dtype, shape }: Port, index: number): InputChoice {
  const generator = defaultGenerator(name, dtype, shape.length);
  if (shape.length > 0 || generator.kind !== "constant") {
    return { kind: "generator", generator, seed: index };
  }
  return { kind: "value", text: String(dtype === "i1" ? generator.value !== 0 : generator.value) };
}

export function choiceOf(inputs: Document["inputs"], port: Port, index: number): InputChoice {
  return own(inputs, port.name) ?? defaultChoice(port, index);
}
