import { writeNpz } from "@refinery/tensor";
import { useRun } from "../run/control.ts";
import { useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";

/** Keyed as `refinery run` reads and writes them. */
export async function downloadResults(which: "inputs" | "results"): Promise<void> {
  const name = `${stem(useStore.getState().document.source.name)}.${which}.npz`;
  if (which === "inputs") {
    return download(name, await working("Making inputs", analyst.call("share", "inputsFile")));
  }
  const { output } = useRun.getState();
  if (!output || output.results.size < output.resultCount) {
    throw new Error("The run was stopped before every result was read. Press Step or Run first.");
  }
  download(name, writeNpz([...output.results.values()].map((tensor, i) => [`result${i}`, tensor])));
}
