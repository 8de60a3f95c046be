import type { Engine } from "@refinery/engines";

/** create-engine.ts says how to make each. */
export const BROWSER_ENGINES = {
  wasm: "Browser",
  interpreter: "Browser, interpreter",
};

export type BrowserEngine = keyof typeof BROWSER_ENGINES;

export interface BridgeAddress {
  readonly url: string;
  readonly token: string;
}

export interface BridgeChoice {
  readonly name: "xla";
  readonly address: BridgeAddress;
  /** A device's id, or several with commas between them. */
  readonly device: string;
  readonly platform: Engine["platform"];
  readonly memoryBytes: number;
  readonly label: string;
  /** The dimension to split over the devices. */
  readonly shard?: string | undefined;
}

export type EngineChoice = { readonly name: BrowserEngine } | BridgeChoice;

export function engineLabel(choice: EngineChoice): string {
  return choice.name === "xla" ? choice.label : BROWSER_ENGINES[choice.name];
}

export function platformOf(choice: EngineChoice): Engine["platform"] {
  return choice.name === "xla" ? choice.platform : "cpu";
}
