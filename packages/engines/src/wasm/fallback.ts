// All that the wasm engine needs of the interpreter's kernels.
import type { Module } from "@refinery/ir";
import type { CustomKernels } from "../custom-kernel.ts";
import { Machine } from "../interpreter/machine.ts";
import { Program } from "../interpreter/program.ts";
import type { Interpret } from "./runtime/instance.ts";

export { createInterpreter } from "../interpreter/engine.ts";
export { unsupportedIn } from "../interpreter/support.ts";

export function interpreterOf(core: Module, kernels: CustomKernels): Interpret {
  const program = new Program(core, kernels);
  return (func, operands) => new Machine(program).run(func, operands);
}
