import type { Engine } from "@refinery/engines";
import { Cache } from "./cache.ts";
import { type BridgeChoice, type BrowserEngine, type EngineChoice, isBridge } from "./engines.ts";
import type { Session } from "./session.ts";

const FACTORIES: Readonly<Record<BrowserEngine, () => Promise<Engine>>> = {
  wasm: async () =>
    (await import("@refinery/engines/wasm")).createWasmEngine({
      threads: {
        count: crossOriginIsolated ? navigator.hardwareConcurrency : 1,
        spawn: () => new Worker(new URL("wasm-helper.ts", import.meta.url), { type: "module" }),
      },
    }),
  interpreter: async () => (await import("@refinery/engines/interpreter")).createInterpreter(),
  onnx: async () => (await import("../onnx/engine.ts")).onnxEngine(false),
  "onnx-f32": async () => (await import("../onnx/engine.ts")).onnxEngine(true),
};

const local = new Map<BrowserEngine, Engine>();
const remote = new Cache<{ engine?: Engine }>();

async function bridgeEngine(choice: BridgeChoice, session: Session): Promise<Engine> {
  const { connectBridge, planSharding } = await import("@refinery/runtime-bridge/client");
  const { name: runtime, address, device, shard, iree } = choice;
  const count = device.split(",").length;
  const sharding =
    shard === undefined ? undefined : planSharding(session.analysis, session.sizes, shard, count);
  const slot = remote.get([JSON.stringify([choice, sharding])], () => ({}));
  slot.engine ??= await connectBridge(address).engine({ runtime, device, sharding, iree });
  return slot.engine;
}

export async function createEngine(choice: EngineChoice, session: Session): Promise<Engine> {
  if (isBridge(choice)) return bridgeEngine(choice, session);
  const engine = local.get(choice.name) ?? (await FACTORIES[choice.name]());
  local.set(choice.name, engine);
  return engine;
}
