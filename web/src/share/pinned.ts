import { withoutUnusedConstants } from "@refinery/workspace";
import { settled } from "../store/derive.ts";
import type { Document } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { useStore } from "../store/store.ts";

/** The open document with its default sizes and inputs written out, since defaults may change. */
export async function pinnedDocument(): Promise<Document> {
  flushEdits();
  await settled();
  const { document, sizing } = useStore.getState();
  return withoutUnusedConstants({
    ...document,
    sizes: { ...document.sizes, ...sizing?.defaults.sizes },
    inputs: { ...document.inputs, ...sizing?.defaults.inputs },
  });
}
