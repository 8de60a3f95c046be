export { batch, type Batched, type BatchOptions } from "../batch/batch.ts";
export { checkBatch, checkLift, type Runner } from "./check.ts";
export type { LiftSource } from "./exports.ts";
export { lift, type Lifted, type LiftOptions } from "./lift.ts";
export { type Basis, type Edit, KEEP, type Question } from "./report.ts";
