export { type LocalBridge, localBridge } from "./local.ts";
export type { RuntimeSettings } from "./settings.ts";
export { type BridgeOptions, type RunningBridge, startBridge } from "./start.ts";
export { readPlugins } from "./plugins.ts";
