// Which build of JAX suits this machine, and what to say where there is none for its GPU.
import { BridgeError } from "../protocol/error.ts";
import type { Device, RuntimeName } from "../protocol/messages.ts";
import { output } from "./environment.ts";
import type { Build } from "./settings.ts";

/** A line `driver, compute capability` for each NVIDIA GPU. */
function describeGpus(): Promise<string> {
  return output("nvidia-smi", ["--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]);
}

/** The builds that use all of this machine, the best first. */
export async function suitableBuilds(): Promise<Build[]> {
  // JAX has CUDA wheels only for Linux.
  if (process.platform !== "linux") return ["cpu"];
  const rows = [...(await describeGpus()).matchAll(/^(\d+)[\d.]*, *([\d.]+)/gm)];
  if (rows.length === 0) return ["cpu"];
  const recent = rows.every(([, driver, capability]) => +driver >= 580 && +capability >= 7.5);
  return recent ? ["cuda13", "cuda12"] : ["cuda12"];
}

/** Refuses what pip would only call "no matching distribution". */
export function checkInstallable(runtime: RuntimeName, build: Build): void {
  if (runtime !== "xla") return;
  if (process.platform === "darwin" && process.arch === "x64") {
    throw new BridgeError(
      "setup-failed",
      "JAX has had no build for Intel Macs since 0.4.38, so the xla engine cannot be installed. Use the wasm engine, which is the default, or a bridge on another machine (docs/gpu.md). On Apple silicon, use Node's arm64 build.",
    );
  }
  if (build !== "cpu" && process.platform !== "linux") {
    throw new BridgeError(
      "setup-failed",
      "JAX has CUDA builds only for Linux. On Windows, run Refinery inside WSL 2.",
    );
  }
}

/** Why a GPU that the user can see is not among the devices. On Linux, JAX says so itself. */
export async function buildNotes(
  runtime: RuntimeName,
  devices: readonly Device[],
): Promise<string[]> {
  if (runtime !== "xla" || devices[0].platform !== "cpu") return [];
  if (process.platform !== "win32" || !/^\d/.test(await describeGpus())) return [];
  return [
    "On Windows, JAX runs only on the CPU. To use the NVIDIA GPU, run Refinery inside WSL 2.",
  ];
}
