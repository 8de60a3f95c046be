import { withoutUnusedConstants } from "@refinery/workspace";
import { choiceOf } from "../inputs/choice.ts";
import { settled } from "../store/derive.ts";
import type { Document } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { useStore } from "../store/store.ts";

/** The open document with its default sizes and inputs written out, since defaults may change. */
export async function pinnedDocument(): Promise<Document> {
  flushEdits();
  await settled();
  const { document, summary, sizing } = useStore.getState();
  const inputs = (summary?.arguments ?? []).flatMap((port, index) =>
    port.contents ? [] : [[port.name, choiceOf(document.inputs, port, index)] as const],
  );
  return withoutUnusedConstants({
    ...document,
    sizes: { ...document.sizes, ...sizing?.sizes },
    inputs: { ...document.inputs, ...Object.fromEntries(inputs) },
  });
}
