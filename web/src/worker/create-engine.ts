import type { Engine } from "@refinery/engines";
import { Cache } from "./cache.ts";
import type { BrowserEngine, EngineChoice } from "./engines.ts";
import type { Session } from "./session.ts";

const FACTORIES: Readonly<Record<BrowserEngine, () => Promise<Engine>>> = {
  wasm: async () => (await import("@refinery/engines/interpreter")).createInterpreter(),
  interpreter: async () => (await import("@refinery/engines/interpreter")).createInterpreter(),
};

const engines = new Map<string, Engine>();

export async function createEngine(choice: EngineChoice, _session: Session): Promise<Engine> {
  const key = JSON.stringify(choice);
  let engine = engines.get(key);
  if (!engine && choice.name === "xla") {
    const { connectBridge } = await import("@refinery/runtime-bridge/client");
    engine = await connectBridge(choice.address).engine({ device: choice.device });
  } else if (!engine && choice.name !== "xla") engine = await FACTORIES[choice.name]();
  engines.set(key, engine as Engine);
  return engine as Engine;
}
