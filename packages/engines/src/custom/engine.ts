import { customCallTarget, type Diagnostic, type Module, type Op, walk } from "@refinery/ir";
import type { Engine } from "../engine.ts";
import { createInterpreter, type InterpreterOptions } from "../interpreter/index.ts";
import type { CustomKernels } from "../custom-kernel.ts";

function firstCall(module: Module, kernels: CustomKernels): Op | undefined {
  let found: Op | undefined;
  for (const { body } of module.functions) {
    walk(body, (op) => {
      if (kernels.has(customCallTarget(op) ?? "")) found ??= op;
    });
  }
  return found;
}

/**
 * The engine, with `kernels`. If it cannot wait in mid-run for a kernel in another worker, a module
 * that calls one runs on the interpreter.
 */
export function withKernels(
  engine: Engine,
  kernels: CustomKernels,
  options: InterpreterOptions = {},
): Engine {
  if (engine.withKernels) return engine.withKernels(kernels);
  const interpreter = createInterpreter({ ...options, kernels });
  return {
    name: engine.name,
    platform: engine.platform,
    dynamicShapes: engine.dynamicShapes,
    unsupported: (module) =>
      (firstCall(module, kernels) ? interpreter : engine).unsupported(module),
    async compile(module, task) {
      const call = firstCall(module, kernels);
      if (!call) return engine.compile(module, task);
      const executable = await interpreter.compile(module, task);
      const note: Diagnostic = {
        code: "custom-kernel",
        severity: "note",
        message: `@${customCallTarget(call)} is a TypeScript kernel, so this model runs on the interpreter.`,
        span: call.span,
      };
      return engine.name === interpreter.name ? executable : { ...executable, notes: [note] };
    },
    dispose: () => engine.dispose(),
  };
}
