// Stands for worker/features.ts in a presentation: see vite.config.ts.
export const FEATURES = {
  shapes: () => import("../shapes/worker.ts"),
  run: () => import("../run/worker.ts"),
  open: () => import("../open/worker.ts"),
};
