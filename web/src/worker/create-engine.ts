import type { Engine } from "@refinery/engines";
import { Cache } from "@refinery/runner";
import { type Host, type LocalEngineName, openEngine } from "@refinery/runner/engines";
import { type BridgeChoice, type EngineChoice, isBridge } from "../store/engines.ts";
import type { Session } from "./session.ts";

const TAB: Host = {
  threads: {
    count: globalThis.crossOriginIsolated ? navigator.hardwareConcurrency : 1,
    spawn: () => new Worker(new URL("wasm-helper.ts", import.meta.url), { type: "module" }),
  },
  onnx: async (useF32) => (await import("./onnx-engine.ts")).onnxEngine(useF32),
};

const local = new Map<LocalEngineName, Engine>();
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
  const engine = local.get(choice.name) ?? (await openEngine(choice.name, TAB));
  local.set(choice.name, engine);
  return engine;
}
