import {
  type DeviceMemory,
  type Diagnostic,
  evaluateCost,
  type Machine,
  type SafeSize,
  safeSizes,
  sizeLimits,
  type Sizes,
} from "@refinery/ir";
import { costFor } from "../cost/worker.ts";
import { type EngineChoice, isBridge } from "../store/engines.ts";
import { portBytes, TAB_BYTES } from "../worker/memory.ts";
import type { Session } from "../worker/session.ts";

const machineOf = (engine: EngineChoice): Machine =>
  isBridge(engine) ? engine : { platform: "cpu" };

/** The memory of the chosen engine, and what the model asks of it. */
function memoryOf({ analysis, job: { engine } }: Session): DeviceMemory {
  const ports = [...analysis.arguments, ...analysis.results];
  // The wasm engine fuses so much that only its arguments and results are a fair bound.
  const cost = engine.name === "wasm" ? undefined : costFor(analysis);
  const neededAt = (sizes: Sizes) =>
    (cost && evaluateCost(cost, sizes).peak) ?? portBytes(ports, sizes);
  return isBridge(engine)
    ? { device: engine.label, bytes: engine.memoryBytes, neededAt }
    : { device: "a browser tab", bytes: TAB_BYTES, neededAt };
}

/** What the sizes outgrow on the bridge's device, its memory included. */
export function deviceWarnings(session: Session): Diagnostic[] {
  const { analysis, sizes, job } = session;
  return sizeLimits(analysis, sizes, machineOf(job.engine), memoryOf(session));
}

/** Where each slider meets its first limit. */
export function limits(session: Session): Record<string, SafeSize> {
  const { analysis, sizes, job } = session;
  return Object.fromEntries(safeSizes(analysis, sizes, machineOf(job.engine), memoryOf(session)));
}
