// Stands for tasks/features.ts in a presentation, with only the tasks that one uses.
import { advance, inputs, read, replay } from "../run/worker.ts";
import { allDefaults, shapeGroups, size, summarize } from "../shapes/worker.ts";

export const FEATURES = {
  shapes: async () => ({ allDefaults, shapeGroups, size, summarize }),
  run: async () => ({ advance, inputs, read, replay }),
  fit: () => import("../fit/search.ts"),
  code: () => import("../code/view.ts"),
  open: () => import("../open/worker.ts"),
};
