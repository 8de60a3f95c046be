import { totalmem } from "node:os";
import type { Engine } from "@refinery/engines";
import { type Command, Option } from "commander";

export interface EngineOptions {
  readonly engine: EngineName;
  readonly device?: string | undefined;
  readonly python?: string | undefined;
}

/** Each engine is imported when it is chosen. */
const ENGINES = {
  interpreter: async () =>
    (await import("@refinery/engines/interpreter")).createInterpreter({ memoryLimit: totalmem() }),
  xla: async (options) => (await import("./native.ts")).nativeEngine("xla", options),
} satisfies Record<string, (options: Omit<EngineOptions, "engine">) => Promise<Engine>>;

export type EngineName = keyof typeof ENGINES;

export const DEFAULT_ENGINE: EngineName = "interpreter";
export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

/** Runs `work` on the chosen engine and ends the engine afterwards, with any worker process. */
export async function usingEngine<T>(
  options: EngineOptions,
  work: (engine: Engine) => Promise<T>,
): Promise<T> {
  const engine = await ENGINES[options.engine](options);
  try {
    return await work(engine);
  } finally {
    await engine.dispose();
  }
}

export function withEngine(command: Command): Command {
  return command
    .addOption(
      new Option("--engine <name>", "what runs the model").choices(ENGINE_NAMES).default(DEFAULT_ENGINE),
    )
    .option("--device <device>", "for a native engine: cpu, gpu, or an id from `refinery devices`")
    .option("--python <path>", "for a native engine: a Python that has its runtime");
}
