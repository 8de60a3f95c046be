import { sharedCourse } from "@refinery/runner";
import { withoutUnusedConstants } from "@refinery/workspace";
import { playedOnScreen } from "../run/on-screen.ts";
import type { Document } from "../store/document.ts";
import { useStore } from "../store/store.ts";

/**
 * The open document at the step on screen, with its default sizes and inputs written out, since
 * defaults may change.
 */
export async function pinnedDocument(): Promise<Document> {
  const played = await playedOnScreen();
  const { document, sizing } = useStore.getState();
  const inputs = { ...document.inputs, ...sizing?.defaults.inputs };
  return withoutUnusedConstants({
    ...document,
    sizes: { ...document.sizes, ...sizing?.defaults.sizes },
    inputs,
    played: played && sharedCourse(played, inputs),
  });
}
