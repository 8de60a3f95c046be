/**
 * The code that features run in workers, loaded on first use. Each exported function takes a
 * `Session` first, and the page calls it with the rest: `analyst.call("shapes", "hints", 1, 40)`.
 */
export const FEATURES = {
  shapes: () => import("../shapes/worker.ts"),
  dimensions: () => import("../dimensions/worker.ts"),
  engine: () => import("../engine/worker.ts"),
  editor: () => import("../editor/worker.ts"),
  open: () => import("../open/worker.ts"),
  code: () => import("../code/worker.ts"),
  cost: () => import("../cost/worker.ts"),
  diff: () => import("../diff/worker.ts"),
  fit: () => import("../fit/worker.ts"),
  iree: () => import("../iree/worker.ts"),
  lift: () => import("../lift/worker.ts"),
  onnx: () => import("../onnx/worker.ts"),
  share: () => import("../share/worker.ts"),
  debug: () => import("../debug/worker.ts"),
  graph: () => import("../graph/worker.ts"),
  kernels: () => import("../kernels/worker.ts"),
  run: () => import("../run/worker.ts"),
};

type Loaded = {
  readonly [Name in keyof typeof FEATURES]: Awaited<ReturnType<(typeof FEATURES)[Name]>>;
};

declare module "../worker/api.ts" {
  interface Features extends Loaded {}
}
