import type { TaskOptions } from "@refinery/engines";
import type { RuntimeName, Status } from "../protocol/messages.ts";
import type { Bridge } from "./bridge.ts";
import { callerFor, exchange } from "./caller.ts";
import { createEngine } from "./engine.ts";
import { sendModule } from "./send-module.ts";
import { type Address, httpTransport, type Transport } from "./transport.ts";

const WATCH_MS = 2000;
/** A tunnel that has gone quiet accepts connections and never answers. */
const WATCH_TIMEOUT_MS = 15_000;

export function connectBridge(address: Address): Bridge {
  return bridgeOver(httpTransport(address));
}

export function bridgeOver(transport: Transport): Bridge {
  const status = async (options?: TaskOptions): Promise<Status> =>
    (await exchange<Status>(transport, "status", undefined, options)).result;
  const runtime = async (name: RuntimeName = "xla") =>
    (await callerFor(transport, name)("devices", {})).result;

  return {
    status,
    runtime,
    devices: async (name) => (await runtime(name)).devices,
    async file() {
      const { result, payload } = await exchange<string | null>(transport, "file", undefined);
      return result === null ? undefined : { name: result, bytes: payload[0] };
    },
    async setup(onProgress, name = "xla") {
      return (await callerFor(transport, name)("setup", {}, { onProgress })).result;
    },
    async engine(options = {}) {
      const name = options.runtime ?? "xla";
      return createEngine(callerFor(transport, name), await runtime(name), options);
    },
    async build(module, platform, iree, task) {
      const call = callerFor(transport, "iree");
      const { result, payload } = await sendModule(call, "build", { platform, iree }, module, task);
      return { name: result.name, bytes: payload[0] };
    },
    watch(listener) {
      let last: string | undefined;
      let timer: ReturnType<typeof setTimeout> | undefined;
      let stopped = false;
      const poll = async (): Promise<void> => {
        const signal = AbortSignal.timeout(WATCH_TIMEOUT_MS);
        const state = await status({ signal }).catch((cause: unknown) => cause as Error);
        if (stopped) return;
        timer = setTimeout(poll, WATCH_MS);
        const summary = state instanceof Error ? state.message : JSON.stringify(state);
        if (summary === last) return;
        last = summary;
        listener(state);
      };
      void poll();
      return () => {
        stopped = true;
        clearTimeout(timer);
      };
    },
  };
}
