import { availableParallelism, totalmem } from "node:os";
import { Worker } from "node:worker_threads";
import type { Engine } from "@refinery/engines";
import type { Analysis, Sizes } from "@refinery/ir";
import { type Command, Option } from "commander";
import { isScript, loadKernels } from "./kernels.ts";
import { type NativeOptions, withCompiler } from "./native-options.ts";
import type { DeviceOptions } from "./native.ts";
import { UsageError } from "./report.ts";

type Settings = NativeOptions & DeviceOptions;

export interface EngineOptions extends Settings {
  readonly engine: EngineName;
}

/** What the engine is about to run, when that is one model. */
interface Job {
  readonly analysis: Analysis;
  readonly sizes: Sizes;
}

/** Each engine is imported when it is chosen. */
const ENGINES = {
  wasm: async () =>
    (await import("@refinery/engines/wasm")).createWasmEngine({
      memoryLimit: totalmem(),
      threads: {
        count: availableParallelism(),
        spawn: () => new Worker(new URL("wasm-helper.js", import.meta.url)),
      },
    }),
  interpreter: async () =>
    (await import("@refinery/engines/interpreter")).createInterpreter({ memoryLimit: totalmem() }),
  onnx: async () => (await import("./onnx.ts")).openOnnxEngine(),
  xla: async (options, job) => (await import("./native.ts")).openNativeEngine("xla", options, job),
  iree: async (options, job) =>
    (await import("./native.ts")).openNativeEngine("iree", options, job),
} satisfies Record<string, (options: Settings, job?: Job) => Promise<Engine>>;

export type EngineName = keyof typeof ENGINES;

export const DEFAULT_ENGINE: EngineName = "wasm";
export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

/** Runs `work` on the chosen engine and ends the engine afterwards, with any worker process. */
export async function usingEngine<T>(
  options: EngineOptions,
  work: (engine: Engine) => Promise<T>,
  job?: Job,
): Promise<T> {
  const engine = await ENGINES[options.engine](options, job);
  try {
    if (!("devices" in engine) && (options.device ?? options.shard) !== undefined) {
      throw new UsageError(`The ${engine.name} engine has no devices. Add --engine xla.`);
    }
    if (!options.plugin?.some(isScript)) return await work(engine);
    if ("devices" in engine) {
      throw new UsageError(
        `The ${engine.name} engine cannot call TypeScript kernels. Add --engine wasm.`,
      );
    }
    const { withKernels } = await import("@refinery/engines/custom");
    const kernels = await loadKernels(options.plugin);
    return await work(withKernels(engine, kernels, { memoryLimit: totalmem() }));
  } finally {
    await engine.dispose();
  }
}

export function withEngine(command: Command): Command {
  const engine = new Option("--engine <name>", "what runs the model").choices(ENGINE_NAMES);
  return withCompiler(command.addOption(engine.default(DEFAULT_ENGINE)))
    .option("--device <device>", "cpu, gpu, or ids from `refinery devices`")
    .optionsGroup("Options:");
}
