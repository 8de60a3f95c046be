export { BridgeError } from "../protocol/error.ts";
export type {
  Device,
  FaultCode,
  Insight,
  IreeOptions,
  IreePlatform,
  Kernel,
  RuntimeInfo,
  RuntimeName,
  Sharding,
  Status,
} from "../protocol/messages.ts";
export { IREE_PLATFORMS } from "../protocol/messages.ts";
export type * from "./bridge.ts";
export { connectBridge } from "./connect.ts";
export { selectDevices } from "./devices.ts";
export { planSharding } from "./sharding.ts";
export { frameHead, totalLength } from "../protocol/frames.ts";
