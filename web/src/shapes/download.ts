import { useStore, working } from "../store/store.ts";
import { download, stem } from "../ui/download.ts";
import { analyst } from "../worker/client.ts";

export async function downloadSource(): Promise<void> {
  const { name } = useStore.getState().document.source;
  download(`${stem(name)}.mlir`, await working("Printing", analyst.call("shapes", "sourceFile")));
}

export async function downloadRefined(): Promise<void> {
  const { name } = useStore.getState().document.source;
  const file = await working("Refining", analyst.call("shapes", "refinedFile"));
  download(`${stem(name)}.refined.mlir`, file);
}

export async function downloadOnnx(): Promise<void> {
  const { name } = useStore.getState().document.source;
  const { ending, content } = await working("Converting", analyst.call("onnx", "file"));
  download(`${stem(name)}.${ending}`, content);
}

export async function downloadWeights(): Promise<void> {
  const { name } = useStore.getState().document.source;
  const file = await working("Packing", analyst.call("shapes", "weightsFile"));
  download(`${stem(name)}.weights.npz`, file);
}
