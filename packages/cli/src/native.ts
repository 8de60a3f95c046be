// The native runtimes, for commands that use one without serving it.
import type { Progress } from "@refinery/engines";
import type { Analysis, Sizes } from "@refinery/ir";
import { parsePipelineOptions } from "@refinery/ir/iree";
import {
  type BridgeEngine,
  type IreeOptions,
  planSharding,
  type RuntimeInfo,
  type RuntimeName,
  selectDevices,
} from "@refinery/runtime-bridge/client";
import {
  type LocalBridge,
  localBridge,
  readPlugins,
  type RuntimeSettings,
} from "@refinery/runtime-bridge/server";
import { InputError } from "@refinery/tensor";
import { isScript } from "./kernels.ts";
import type { NativeOptions } from "./native-options.ts";
import { printable, say } from "./report.ts";

export interface DeviceOptions {
  readonly device?: string;
  /** The dimension to split over the devices. */
  readonly shard?: string;
  /** For the commands that store or check results. */
  readonly deterministic?: boolean;
}

export function settingsOf(options: NativeOptions): RuntimeSettings {
  const {
    python,
    build,
    timeout,
    memory: memoryBytes,
    cpuDevices,
    peer: peers,
    coordinator,
  } = options;
  const timeoutMs = timeout === undefined ? undefined : timeout * 1000;
  const plugins = readPlugins((options.plugin ?? []).filter((plugin) => !isScript(plugin)));
  return { python, build, timeoutMs, memoryBytes, cpuDevices, peers, coordinator, plugins };
}

export function ireeOptionsOf({ architecture, pipelineOptions }: NativeOptions): IreeOptions {
  const pipeline =
    pipelineOptions === undefined ? undefined : parsePipelineOptions(pipelineOptions);
  return { architecture: architecture?.toLowerCase(), pipeline };
}

/** Installs the runtime unless it is there, starts it, and passes on its warnings. */
export async function prepare(bridge: LocalBridge, runtime: RuntimeName): Promise<RuntimeInfo> {
  const installed = (await bridge.status()).installed[runtime];
  let last = "";
  const show = ({ stage }: Progress): void => {
    if (!installed && stage !== last) process.stderr.write(`${printable(stage)}\n`);
    last = stage;
  };
  const info = await bridge.setup(show, runtime);
  for (const warning of info.warnings) say("warning", warning);
  return info;
}

/** An engine with a worker of its own, which `dispose` ends. `--shard` needs the model. */
export async function openNativeEngine(
  runtime: RuntimeName,
  options: NativeOptions & DeviceOptions,
  model?: { readonly analysis: Analysis; readonly sizes: Sizes },
): Promise<BridgeEngine> {
  const { device, shard, deterministic } = options;
  const bridge = localBridge(settingsOf(options));
  try {
    const devices = selectDevices((await prepare(bridge, runtime)).devices, device);
    if (shard !== undefined && devices.length < 2) {
      throw new InputError(
        `--shard needs several devices, but there is only ${devices[0].id}. Name more with --device, or add --cpu-devices or --peer.`,
      );
    }
    const sharding =
      shard !== undefined && model
        ? planSharding(model.analysis, model.sizes, shard, devices.length)
        : undefined;
    const iree = ireeOptionsOf(options);
    const engine = await bridge.engine({ runtime, device, sharding, iree, deterministic });
    return { ...engine, dispose: () => bridge.close() };
  } catch (error) {
    await bridge.close();
    throw error;
  }
}
