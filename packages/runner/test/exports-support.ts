import { createInterpreter } from "@refinery/engines/interpreter";
import { createWasmEngine } from "@refinery/engines/wasm";
import { readText } from "@refinery/ir";
import { compareTensors } from "@refinery/tensor";
import { expect } from "vitest";
import { Plan } from "../src/index.ts";

export const ENGINES = { interpreter: createInterpreter(), wasm: createWasmEngine() };

export function planOf(source, tensors = []) {
  const plan = Plan.of(typeof source === "string" ? readText(source) : source);
  const inputs = plan.analysis.arguments
    .slice(0, tensors.length)
    .map(({ name }, i) => [name, { kind: "array", name, tensor: tensors[i] }]);
  return plan.with({ inputs: Object.fromEntries(inputs) });
}

export function expectClose(got, wanted, tolerance = { rtol: 1e-11, atol: 1e-12 }) {
  expect(got.length).toBe(wanted.length);
  const faults = wanted.map((want, i) => compareTensors(got[i], want, tolerance).message);
  expect(faults).toEqual(wanted.map(() => ""));
}
