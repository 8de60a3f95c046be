import type { Engine } from "../engine.ts";
import { engineWith } from "./engine-with.ts";

/**
 * The wasm engine on one thread, for a page that must load little. It fetches the interpreter only
 * for a module that needs it, so what it cannot run is refused by `compile`, not by `unsupported`.
 */
export function createLeanWasmEngine(): Engine {
  return engineWith({}, new Map(), undefined, undefined);
}
