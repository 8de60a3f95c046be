import "../ui/base.css";
import { createRoot } from "react-dom/client";
import { startRunning } from "../run/control.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { startDeriving } from "../worker/derive.ts";
import { Presentation } from "./Presentation.tsx";

/** A presentation stores nothing and knows of no bridge. */
export function present(open: () => Promise<void>, workbench?: string): void {
  analyst.start();
  startDeriving();
  startRunning();
  useStore.subscribe((state) => (document.title = state.document.title || "Refinery"));
  createRoot(document.getElementById("root")!).render(<Presentation workbench={workbench} />);
  attempt(open());
}
