import { writeNpz } from "@refinery/tensor";
import { paused } from "../run/control.ts";
import { downloadInputs, downloadStep } from "../run/download.ts";
import { playedOnScreen } from "../run/on-screen.ts";
import { isWhole, refusalOf, useRun } from "../run/state.ts";
import { flushEdits } from "../store/drafts.ts";

/** Keyed as `refinery run` reads and writes them. Both are those of the step on screen. */
export async function downloadResults(which: "inputs" | "results"): Promise<void> {
  if (which === "inputs") return downloadInputs(await playedOnScreen());
  flushEdits();
  await paused();
  const { output } = useRun.getState();
  const refusal = refusalOf(useRun.getState());
  if (!output || refusal) throw new Error(refusal);
  if (!isWhole(output)) {
    throw new Error("Play was stopped before every result was read. Press Run first.");
  }
  const arrays = writeNpz([...output.results.values()].map((each, i) => [`result${i}`, each]));
  downloadStep(which, output.step, arrays);
}
