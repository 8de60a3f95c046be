export { approxTopKConfig, backendConfig } from "../library/attributes.ts";
export { type LibraryCall, libraryCallShapes, readLibraryCall } from "../library/call.ts";
export { checkCustomCall } from "./check.ts";
export { expandCustomCall, isHint } from "./plain.ts";
export { lacksTwin, retarget } from "./retarget.ts";
export {
  DEFAULT_OPTIONS,
  leadingOperand,
  type Role,
  roleDType,
  type Routine,
  type RoutineOptions,
} from "../library/routines.ts";
export { customCallPlatform, type Platform } from "../library/targets.ts";
export { formatCuda, type Machine } from "./workspace.ts";
