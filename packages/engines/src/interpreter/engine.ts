import { fail, foldStrides, lower, type Module, throwOnErrors } from "@refinery/ir";
import { copy, formatBytes } from "@refinery/tensor";
import type { CustomKernels } from "../custom-kernel.ts";
import type { Engine, Executable } from "../engine.ts";
import { checkInputs, hostExecutable } from "../host.ts";
import { drive } from "./drive.ts";
import { Machine } from "./machine.ts";
import { peakBytes } from "./memory.ts";
import { Program } from "./program.ts";
import { unsupportedIn } from "./support.ts";

/** About what a browser lets one tab hold. */
const MEMORY_LIMIT = 4e9;

export interface InterpreterOptions {
  /** Runs estimated to need more bytes than this are refused. */
  readonly memoryLimit?: number | undefined;
  readonly kernels?: CustomKernels | undefined;
}

/** Lowers a refined module, and refuses it if it cannot run. */
export function load(
  module: Module,
  { memoryLimit = MEMORY_LIMIT, kernels = new Map() }: InterpreterOptions,
): { program: Program; peak: number } {
  const strided = [...kernels.keys()].filter((target) => kernels.get(target)?.strided);
  const core = foldStrides(lower(module), new Set(strided));
  throwOnErrors(unsupportedIn(core, kernels));
  const peak = peakBytes(core);
  if (peak > memoryLimit) {
    fail(
      "out-of-memory",
      `This run needs about ${formatBytes(peak)}, and the interpreter's limit is ${formatBytes(memoryLimit)}. ` +
        "Choose smaller sizes, or run it on the xla engine through the bridge.",
    );
  }
  return { program: new Program(core, kernels), peak };
}

function executable(program: Program, peak: number, compileMs: number): Executable {
  return hostExecutable(
    { compileMs, peakBytes: peak, notes: [], dispose() {} },
    async (inputs, options) => {
      const main = program.func("main");
      checkInputs(main, inputs);
      const machine = new Machine(program);
      const results = await drive(machine.run(main, inputs), {
        ...options,
        fraction: () => machine.progress(),
      });
      // Row-major, and shared with no input, constant or other result, so that they can be transferred.
      return results!.map(copy);
    },
  );
}

/** The reference engine: every op and element type, and modules whose sizes depend on their data. */
export function createInterpreter(settings: InterpreterOptions = {}): Engine {
  return {
    name: "interpreter",
    platform: "cpu",
    dynamicShapes: true,
    unsupported: (module) => unsupportedIn(lower(module), settings.kernels),
    async compile(module, options) {
      options?.signal?.throwIfAborted();
      const started = performance.now();
      const { program, peak } = load(module, settings);
      return executable(program, peak, performance.now() - started);
    },
    async dispose() {},
  };
}
