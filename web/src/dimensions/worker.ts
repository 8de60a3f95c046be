import { type DeviceMemory, type SafeSize, safeSizes } from "@refinery/ir";
import { portBytes, TAB_BYTES } from "../run/memory.ts";
import { isBridge, platformOf } from "../worker/engines.ts";
import type { Session } from "../worker/session.ts";

/** The memory of the chosen engine, and what the model asks of it. */
export function memoryOf({ analysis, job: { engine } }: Session): DeviceMemory {
  const ports = [...analysis.arguments, ...analysis.results];
  const neededAt = (sizes: Readonly<Record<string, number>>) => portBytes(ports, sizes);
  return isBridge(engine)
    ? { device: engine.label, bytes: engine.memoryBytes, neededAt }
    : { device: "a browser tab", bytes: TAB_BYTES, neededAt };
}

/** Where each slider meets its first limit. */
export function limits(session: Session): Record<string, SafeSize> {
  const { analysis, sizes, job } = session;
  return Object.fromEntries(safeSizes(analysis, sizes, platformOf(job.engine), memoryOf(session)));
}
