export type {
  Device,
  Insight,
  IreeOptions,
  IreePlatform,
  RuntimeInfo,
  RuntimeName,
  Status,
} from "../protocol/messages.ts";
export type * from "./bridge.ts";
export { connectBridge } from "./connect.ts";
export { selectDevices } from "./devices.ts";
export { planSharding } from "./sharding.ts";
export { frameHead, totalLength } from "../protocol/frames.ts";
