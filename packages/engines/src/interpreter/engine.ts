import { fail, foldStrides, type Func, lower, type Module, throwOnErrors } from "@refinery/ir";
import { copy, formatBytes, InputError, type Tensor } from "@refinery/tensor";
import type { CustomKernels } from "../custom/kernel.ts";
import {
  type Engine,
  type Executable,
  isResident,
  type Resident,
  type TaskOptions,
} from "../engine.ts";
import { drive } from "./drive.ts";
import { showShape } from "./kernel.ts";
import { Machine } from "./machine.ts";
import { peakBytes } from "./memory.ts";
import { Program } from "./program.ts";
import { unsupportedIn } from "./support.ts";

/** About what a browser lets one tab hold. */
export const MEMORY_LIMIT = 4e9;

export interface InterpreterOptions {
  /** Runs estimated to need more bytes than this are refused. */
  readonly memoryLimit?: number | undefined;
  readonly kernels?: CustomKernels | undefined;
}

export function checkInputs({ body }: Func, inputs: readonly Tensor[]): void {
  if (inputs.length !== body.arguments.length) {
    throw new InputError(`The model takes ${body.arguments.length} inputs, not ${inputs.length}.`);
  }
  body.arguments.forEach(({ type, span }, i) => {
    const { dtype, shape } = inputs[i];
    const fits =
      type.kind !== "tensor" ||
      (type.dtype === dtype &&
        type.shape.length === shape.length &&
        type.shape.every((size, axis) => size === null || size === shape[axis]));
    if (fits) return;
    const wanted = `${type.dtype}[${type.shape.map((size) => size ?? "?").join(", ")}]`;
    fail(
      "input-type",
      `Input ${i} is ${dtype}${showShape(shape)}, but the model takes ${wanted}.`,
      span,
    );
  });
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

/** Row-major, and shared with no input, constant or other result, so that it can be transferred. */
function standalone(results: readonly Tensor[]): Tensor[] {
  return results.map(copy);
}

function resident(result: Tensor): Resident {
  let held: Tensor | undefined = result;
  return {
    resident: true,
    dtype: result.dtype,
    shape: result.shape,
    async read() {
      if (!held) throw new Error("this result was disposed");
      return copy(held);
    },
    dispose: () => (held = undefined),
  };
}

function executable(program: Program, peak: number, compileMs: number): Executable {
  async function run(given: readonly (Tensor | Resident)[], options?: TaskOptions) {
    const inputs = await Promise.all(
      given.map(async (input) => (isResident(input) ? input.read() : input)),
    );
    const main = program.func("main");
    checkInputs(main, inputs);
    const started = performance.now();
    const machine = new Machine(program);
    const results = await drive(machine.run(main, inputs), {
      ...options,
      fraction: () => machine.progress(),
    });
    return { results: standalone(results!), runMs: performance.now() - started, transferMs: 0 };
  }

  return {
    compileMs,
    peakBytes: peak,
    notes: [],
    run,
    async runResident(inputs, options) {
      const outcome = await run(inputs, options);
      return { ...outcome, results: outcome.results.map(resident) };
    },
    dispose() {},
  };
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
