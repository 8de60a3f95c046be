export {
  backendConfig,
  checkLibraryCall,
  type LibraryCall,
  libraryCallShapes,
  readLibraryCall,
} from "./call.ts";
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
} from "./routines.ts";
export { customCallPlatform, type Platform } from "./targets.ts";
export { formatCuda, type Machine } from "./workspace.ts";
