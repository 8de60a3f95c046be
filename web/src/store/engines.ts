import type { Engine } from "@refinery/engines";
import { ENGINES, type LocalEngineName } from "@refinery/runner/engines";
import type { IreeOptions, RuntimeName } from "@refinery/runtime-bridge/client";

export interface BridgeAddress {
  readonly url: string;
  readonly token: string;
}

export interface BridgeChoice {
  readonly name: RuntimeName;
  readonly address: BridgeAddress;
  /** A device's id, or several with commas between them. */
  readonly device: string;
  readonly platform: Engine["platform"];
  readonly cudaVersion?: number | undefined;
  readonly memoryBytes: number;
  readonly label: string;
  /** The start of the bridge that holds its executables and buffers. */
  readonly instance: string;
  /** The dimension to split over the devices. */
  readonly shard?: string | undefined;
  readonly iree?: IreeOptions | undefined;
}

export type EngineChoice = { readonly name: LocalEngineName } | BridgeChoice;

export function isBridge(choice: EngineChoice): choice is BridgeChoice {
  return "address" in choice;
}

export function engineLabel(choice: EngineChoice): string {
  return isBridge(choice) ? choice.label : ENGINES[choice.name].label;
}

export function platformOf(choice: EngineChoice): Engine["platform"] {
  return isBridge(choice) ? choice.platform : "cpu";
}

/** The user's own code for custom calls, which any engine of the browser runs. */
export interface KernelFile {
  readonly name: string;
  readonly source: string;
}

export interface LoadedKernels extends KernelFile {
  readonly targets: readonly string[];
}
