import { writeNpz } from "@refinery/tensor";
import { paused } from "../run/control.ts";
import { jobAt, playedOnScreen } from "../run/on-screen.ts";
import { isWhole, refusalOf, useRun } from "../run/state.ts";
import { flushEdits } from "../store/drafts.ts";
import { useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";

/** Keyed as `refinery run` reads and writes them. Both are those of the step on screen. */
export async function downloadResults(which: "inputs" | "results"): Promise<void> {
  const save = (step: number, bytes: Uint8Array) => {
    const name = stem(useStore.getState().document.source.name);
    download(`${name}${step > 1 ? `.step${step}` : ""}.${which}.npz`, bytes);
  };
  if (which === "inputs") {
    const played = await playedOnScreen();
    const making = analyst.callOn(jobAt(played), "share", "inputsFile");
    return save(played?.step ?? 1, await working("Making inputs", making));
  }
  flushEdits();
  await paused();
  const { output } = useRun.getState();
  const refusal = refusalOf(useRun.getState());
  if (!output || refusal) throw new Error(refusal);
  if (!isWhole(output)) {
    throw new Error("Play was stopped before every result was read. Press Run first.");
  }
  save(output.step, writeNpz([...output.results.values()].map((each, i) => [`result${i}`, each])));
}
