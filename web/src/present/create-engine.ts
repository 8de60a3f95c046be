// Stands for worker/create-engine.ts in a presentation: the default engine, on one thread.
import type { Engine } from "@refinery/engines";
import { createLeanWasmEngine } from "@refinery/engines/wasm/lean";

const engine = createLeanWasmEngine();

/** It hands a module whose sizes depend on its data to the interpreter by itself. */
export async function createEngine(): Promise<Engine> {
  return engine;
}
