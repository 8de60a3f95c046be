export { BridgeError } from "../protocol/error.ts";
export type {
  Device,
  FaultCode,
  Insight,
  RuntimeInfo,
  RuntimeName,
  Sharding,
  Status,
} from "../protocol/messages.ts";
export type * from "./bridge.ts";
export { connectBridge } from "./connect.ts";
export { selectDevices } from "./devices.ts";
export { planSharding } from "./sharding.ts";
