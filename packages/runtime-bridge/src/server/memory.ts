import { formatBytes } from "@refinery/tensor";
import { BridgeError } from "../protocol/error.ts";
import type { Device, Insight } from "../protocol/messages.ts";

/** What the devices of one run have between them. A process's CPU devices share one memory. */
export function memoryOf(devices: readonly Device[]): number {
  const pools = new Map(
    devices.map((device) => [
      device.platform === "cpu" ? device.process : device.id,
      device.memoryBytes,
    ]),
  );
  return pools.size * Math.min(...pools.values());
}

/** What one run takes on all its devices together, by the compiler's own count. */
export function peakOf(insight: Insight, devices: readonly Device[]): number {
  const { argumentBytes, resultBytes, temporaryBytes } = insight;
  return ((argumentBytes ?? 0) + (resultBytes ?? 0) + (temporaryBytes ?? 0)) * devices.length;
}

export function checkMemory(subject: string, bytes: number, devices: readonly Device[]): void {
  const memory = memoryOf(devices);
  if (bytes <= memory) return;
  const owner = devices.length > 1 ? `its ${devices.length} devices have` : `${devices[0].id} has`;
  throw new BridgeError(
    "out-of-memory",
    `${subject} needs ${formatBytes(bytes)} of memory, but ${owner} ${formatBytes(memory)}. Choose smaller sizes, or shard it over more devices.`,
  );
}
