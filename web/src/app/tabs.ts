// To add a tab, add a line. `lazy` keeps its code out of the first load.
import { lazy } from "react";
import { SourceTab } from "../editor/SourceTab.tsx";
import { Results } from "../results/Results.tsx";
import type { Tab } from "../ui/Tabs.tsx";

/** Views of the module, on the left. */
export const SOURCE_TABS: readonly Tab[] = [
  { id: "code", label: "Code", View: lazy(() => import("../code/Code.tsx")) },
  { id: "source", label: "Source", View: SourceTab, keep: true },
  { id: "refined", label: "Refined", View: lazy(() => import("../editor/Refined.tsx")) },
  { id: "diff", label: "Diff", View: lazy(() => import("../diff/Diff.tsx")) },
  { id: "graph", label: "Graph", View: lazy(() => import("../graph/Graph.tsx")) },
  { id: "lift", label: "Lift", View: lazy(() => import("../lift/Lift.tsx")) },
  { id: "notes", label: "Notes", View: lazy(() => import("../share/About.tsx")) },
];

/** Views of what it computes, on the right. */
export const RESULT_TABS: readonly Tab[] = [
  { id: "results", label: "Results", View: Results },
  { id: "shapes", label: "Shapes", View: lazy(() => import("../shapes/Shapes.tsx")) },
  { id: "cost", label: "Cost", View: lazy(() => import("../cost/Cost.tsx")) },
  { id: "debug", label: "Debug", View: lazy(() => import("../debug/Debug.tsx")) },
  { id: "sweep", label: "Sweep", View: lazy(() => import("../live/Sweep.tsx")) },
  { id: "fit", label: "Fit", View: lazy(() => import("../fit/Fit.tsx")) },
  { id: "sensitivity", label: "Sensitivity", View: lazy(() => import("../fit/Sensitivity.tsx")) },
];
