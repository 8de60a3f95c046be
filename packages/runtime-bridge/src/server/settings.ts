import { totalmem } from "node:os";
import type { Plugin } from "./plugins.ts";

export type Build = "cpu" | "cuda12" | "cuda13";

/** How the native runtime is started and bounded. Only the user sets these, never a request. */
export interface RuntimeSettings {
  /** A Python that has the runtime. `REFINERY_PYTHON` otherwise, else a private installation. */
  readonly python?: string | undefined;
  /** Where private installations go. The user's cache folder otherwise. */
  readonly home?: string | undefined;
  /** Which private installation of JAX to use. The one that suits the machine otherwise. */
  readonly build?: Build | undefined;
  /** How long one compile or run may take; 0 for no limit. */
  readonly timeoutMs?: number | undefined;
  /** What a run may use on the CPU. The machine's memory otherwise. */
  readonly memoryBytes?: number | undefined;
  /** How many devices each process makes of its CPU. */
  readonly cpuDevices?: number | undefined;
  /** A shell command per further process, each of which starts a Python: `ssh node2 python3`. */
  readonly peers?: readonly string[] | undefined;
  /** `host:port` on this machine, where the peers meet. Loopback otherwise. */
  readonly coordinator?: string | undefined;
  /** From `readPlugins`. */
  readonly plugins?: readonly Plugin[] | undefined;
}

/** docs/reference/limits.md lists these. */
export const BOUNDS = {
  timeoutMs: 600_000,
  startMs: 300_000,
  /** A cancelled task that ends within this spares the worker and the buffers it holds. */
  graceMs: 300,
  /** The task at work and those that wait. */
  queue: 32,
  moduleBytes: 2 ** 31 - 1,
  requestBytes: 2 ** 37,
  executables: 64,
  buffers: 16_384,
} as const;

export function hostMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity);
}
