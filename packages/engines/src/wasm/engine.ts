import type { Engine } from "../engine.ts";
import { engineWith, type WasmOptions } from "./engine-with.ts";
import * as fallback from "./fallback.ts";
import { Team } from "./runtime/team.ts";

export type { WasmOptions };

/** Compiles modules to fused WebAssembly. An op that it cannot compile runs on the interpreter. */
export function createWasmEngine(options: WasmOptions = {}): Engine {
  const { threads } = options;
  const team = threads && threads.count > 1 ? new Team(threads) : undefined;
  return engineWith(options, new Map(), team, fallback);
}
