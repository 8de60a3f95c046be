// What a test may reach in a tab of browser.ts. Add a line for another module.
import * as autosave from "../src/share/autosave.ts";
import * as derive from "../src/worker/derive.ts";
import * as store from "../src/store/store.ts";

export * as examples from "../src/gallery/examples.ts";
export * as earlier from "../src/inputs/earlier.ts";
export * as generate from "../src/problems/generate.ts";
export * as typed from "../src/inputs/typed.ts";
export * as arrays from "../src/open/arrays.ts";
export * as open from "../src/open/open.ts";
export * as control from "../src/run/control.ts";
export * as runState from "../src/run/state.ts";
export * as links from "../src/open/links.ts";
export * as drafts from "../src/store/drafts.ts";
export * as debug from "../src/debug/state.ts";
export * as fitting from "../src/fit/fitting.ts";
export * as fitSetup from "../src/fit/setup.ts";
export * as fitTable from "../src/fit/table.ts";
export * as spreading from "../src/fit/spreading.ts";
export * as lift from "../src/lift/state.ts";
export * as exports from "../src/lift/exports.ts";
export * as resume from "../src/share/resume.ts";
export * as steps from "../src/run/download.ts";
export * as sweeping from "../src/live/sweeping.ts";
export * as results from "../src/results/download.ts";
export * as downloads from "../src/share/downloads.ts";
export * as pinned from "../src/share/pinned.ts";
export * as client from "../src/worker/client.ts";
export { autosave, derive, store };

export const state = () => store.useStore.getState();

/** Waits until the document has been analysed and saved. */
export async function idle() {
  await derive.settled();
  if (state().opened > 0) await autosave.saveNow();
}
