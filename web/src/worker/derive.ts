import type { Document } from "../store/document.ts";
import { report, type State, useStore } from "../store/store.ts";
import { analyst } from "./client.ts";

function sameProgram(a: Document, b: Document): boolean {
  return a.source === b.source && a.entry === b.entry && a.rename === b.rename;
}

/** Whether both would compute the same results. */
function sameJob(a: State, b: State): boolean {
  return (
    sameProgram(a.document, b.document) &&
    a.document.sizes === b.document.sizes &&
    a.document.inputs === b.document.inputs &&
    a.engine === b.engine &&
    a.kernels === b.kernels &&
    a.opened === b.opened
  );
}

let derived = useStore.getState();
let pending: Promise<void> | undefined;

async function catchUp(): Promise<void> {
  // One question at a time: a drag skips the positions that the worker had no time for.
  for (let state = useStore.getState(); !sameJob(state, derived); state = useStore.getState()) {
    const known = state.summary && sameProgram(state.document, derived.document);
    derived = state;
    try {
      const [summary, sizing] = await Promise.all([
        known ? state.summary : analyst.call("shapes", "summarize"),
        analyst.call("shapes", "size"),
      ]);
      if (useStore.getState().opened === state.opened) useStore.setState({ summary, sizing });
    } catch (error) {
      report(error);
    }
  }
}

/** Resolves once `summary` and `sizing` describe the current document. */
export function settled(): Promise<void> {
  pending ??= catchUp().finally(() => {
    pending = undefined;
    if (!sameJob(useStore.getState(), derived)) void settled();
  });
  return pending;
}

export function startDeriving(): void {
  useStore.subscribe((state, before) => {
    if (!sameJob(state, before)) void settled();
  });
}
