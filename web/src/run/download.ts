import type { Course } from "@refinery/workspace";
import { useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";
import { jobAt } from "./on-screen.ts";

export function downloadStep(which: "inputs" | "results", step: number, bytes: Uint8Array): void {
  const name = stem(useStore.getState().document.source.name);
  download(`${name}${step > 1 ? `.step${step}` : ""}.${which}.npz`, bytes);
}

/** The arguments of the course's step, or of a plain run. */
export async function downloadInputs(course: Course | undefined): Promise<void> {
  const making = analyst.callOn(jobAt(course), "share", "inputsFile");
  downloadStep("inputs", course?.step ?? 1, await working("Making inputs", making));
}
