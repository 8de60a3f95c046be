import { availableParallelism, totalmem } from "node:os";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import type { Engine } from "@refinery/engines";
import type { Analysis, Sizes } from "@refinery/ir";
import {
  DEFAULT_ENGINE,
  ENGINE_NAMES,
  type EngineName,
  type Host,
  isNative,
  openEngine,
} from "@refinery/runner/engines";
import { type Command, Option } from "commander";
import { isScript, loadKernels } from "./kernels.ts";
import { type NativeOptions, withCompiler } from "./native-options.ts";
import type { DeviceOptions } from "./native.ts";
import { UsageError } from "./report.ts";

export interface EngineOptions extends NativeOptions, DeviceOptions {
  readonly engine: EngineName;
}

/** What the engine is about to run, when that is one model. */
interface Sized {
  readonly analysis: Analysis;
  readonly sizes: Sizes;
}

const NODE: Host = {
  memoryLimit: totalmem(),
  threads: {
    count: availableParallelism(),
    spawn() {
      const helper = new Worker(new URL("wasm-helper.js", import.meta.url));
      // The library keeps its engines warm, which must not keep its caller's process alive.
      helper.unref();
      return helper;
    },
  },
  onnx: async (useF32) => (await import("./onnx.ts")).openOnnxEngine(useF32),
};

export async function startEngine(options: EngineOptions, model?: Sized): Promise<Engine> {
  const { engine: name } = options;
  const hasScripts = options.plugin?.some(isScript);
  if (isNative(name)) {
    if (!hasScripts) return (await import("./native.ts")).openNativeEngine(name, options, model);
    throw new UsageError(`The ${name} engine cannot call TypeScript kernels. Add --engine wasm.`);
  }
  if ((options.device ?? options.shard) !== undefined)
    throw new UsageError(`The ${name} engine has no devices. Add --engine xla.`);
  // Node 20 keeps fused multiply-adds behind a flag, which later versions drop.
  if (name === "wasm" && process.versions.node.startsWith("20."))
    setFlagsFromString("--experimental-wasm-relaxed-simd");
  const engine = await openEngine(name, NODE);
  if (!hasScripts) return engine;
  const { withKernels } = await import("@refinery/engines/custom");
  return withKernels(engine, await loadKernels(options.plugin), NODE);
}

/** Runs `work` on the chosen engine and ends the engine afterwards, with any worker process. */
export async function usingEngine<T>(
  options: EngineOptions,
  work: (engine: Engine) => Promise<T>,
  model?: Sized,
): Promise<T> {
  const engine = await startEngine(options, model);
  try {
    return await work(engine);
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
