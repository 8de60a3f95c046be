import type { Engine } from "@refinery/engines";
import type { IreeOptions, RuntimeName } from "@refinery/runtime-bridge/client";

/** create-engine.ts says how to make each. */
export const BROWSER_ENGINES = {
  wasm: { label: "Browser", detail: "Compiles to WebAssembly. Fast, in true f64." },
  interpreter: {
    label: "Browser, interpreter",
    detail: "The reference: slower, and runs every op.",
  },
  onnx: {
    label: "Browser, ONNX Runtime",
    detail: "On WebGPU where the browser and the types allow it, else on wasm.",
  },
  "onnx-f32": {
    label: "Browser, ONNX Runtime in f32",
    detail: "Rounds an f64 model to f32, so that WebGPU can run it, and shows the error.",
  },
};

export type BrowserEngine = keyof typeof BROWSER_ENGINES;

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
  readonly memoryBytes: number;
  readonly label: string;
  /** The start of the bridge that holds its executables and buffers. */
  readonly instance: string;
  /** The dimension to split over the devices. */
  readonly shard?: string | undefined;
  readonly iree?: IreeOptions | undefined;
}

export type EngineChoice = { readonly name: BrowserEngine } | BridgeChoice;

export function isBridge(choice: EngineChoice): choice is BridgeChoice {
  return "address" in choice;
}

export function engineLabel(choice: EngineChoice): string {
  return isBridge(choice) ? choice.label : BROWSER_ENGINES[choice.name].label;
}

export function platformOf(choice: EngineChoice): Engine["platform"] {
  return isBridge(choice) ? choice.platform : "cpu";
}
