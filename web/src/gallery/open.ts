import { newDocument, textSource } from "../store/document.ts";
import { beginOpening, openDocument, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import type { Example } from "./examples.ts";

async function fetchText(name: string): Promise<string> {
  const response = await fetch(`${import.meta.env.BASE_URL}gallery/${name}`).catch(() => undefined);
  if (!response?.ok) throw new Error(`The example's file ${name} could not be fetched. Try again.`);
  return response.text();
}

export async function openExample(example: Example): Promise<void> {
  const { id, title, choices } = example;
  const isLatest = beginOpening();
  const [text, notes] = await Promise.all([fetchText(`${id}.mlir`), fetchText(`${id}.md`)]);
  if (!isLatest()) return;
  openDocument(
    { ...newDocument(textSource(`${id}.mlir`, text)), title, notes, ...choices },
    [],
    id,
  );
  // An export opens with its size checks. The physics is where the largest array is.
  const { opened } = useStore.getState();
  const [largest] = await analyst.call("shapes", "shapeGroups");
  if (largest?.range && useStore.getState().opened === opened) {
    useStore.setState({ revealed: { ...largest.range, quietly: true } });
  }
}
