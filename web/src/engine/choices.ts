import { LOCAL_ENGINES } from "@refinery/runner/engines";
import type { Device, RuntimeName } from "@refinery/runtime-bridge/client";
import { type BridgeChoice, type EngineChoice } from "../store/engines.ts";
import type { BridgeState } from "./bridge.ts";

export const runtimeLabel = (name: string): string => name.toUpperCase();

/** Each device of a runtime, and then all of a platform's together when it has several. */
export function deviceChoices(
  { address, status }: BridgeState,
  name: RuntimeName,
  devices: readonly Device[],
): BridgeChoice[] {
  if (!address || !status) return [];
  const choice = (group: readonly Device[], label: string): BridgeChoice => {
    const [{ platform, memoryBytes, cudaVersion }] = group;
    return {
      name,
      address,
      instance: status.instance,
      device: group.map(({ id }) => id).join(),
      platform: name === "xla" && (platform === "cuda" || platform === "rocm") ? platform : "cpu",
      cudaVersion,
      memoryBytes: platform === "cpu" ? memoryBytes : memoryBytes * group.length,
      label: `${label} (${runtimeLabel(name)})`,
    };
  };
  return [...new Set(devices.map(({ platform }) => platform))].flatMap((platform) => {
    const group = devices.filter((device) => device.platform === platform);
    const nameOf = (device: Device) => (platform === "cpu" ? "CPU" : device.name);
    if (group.length === 1) return [choice(group, nameOf(group[0]))];
    // A device of another process runs only as part of the whole group.
    const own = group.filter((device) => device.process === 0);
    return [
      ...own.map((device) =>
        choice([device], `${nameOf(device)} ${device.id.replace(/^.*:/, "#")}`),
      ),
      choice(group, `${group.length} × ${nameOf(group[0])}`),
    ];
  });
}

/** The browser's engines, and each device of the runtimes that have started. */
export function everyChoice(bridge: BridgeState): EngineChoice[] {
  const local = LOCAL_ENGINES.map((name) => ({ name }));
  const remote = Object.entries(bridge.runtimes).flatMap(([name, state]) =>
    state.kind === "ready" ? deviceChoices(bridge, name as RuntimeName, state.info.devices) : [],
  );
  return [...local, ...remote.filter(({ device }) => !device.includes(","))];
}
