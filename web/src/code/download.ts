import { useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";

export async function downloadPython(): Promise<void> {
  const { name } = useStore.getState().document.source;
  const { ending, content } = await working("Writing", analyst.call("code", "file"));
  download(`${stem(name) || "model"}.${ending}`, content);
}
