import { servedFile, startBridge } from "../engine/bridge.ts";
import { EXAMPLES } from "../gallery/examples.ts";
import { openExample } from "../gallery/open.ts";
import { claimExports, openFiles } from "../open/open.ts";
import { run, startRunning, stop } from "../run/control.ts";
import { useRun } from "../run/state.ts";
import { reopenLast, startSaving } from "../share/autosave.ts";
import { loadSharing } from "../share/buttons.tsx";
import { offerStep, startNoting } from "../share/resume.ts";
import { attempt, notify, report, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";
import { startDeriving } from "../worker/derive.ts";
import { rememberEngine } from "./remember-engine.ts";
import { takeUndoKeys } from "./undo.ts";

async function openAddress(): Promise<void> {
  const fragment = location.hash.slice(1);
  if (fragment) await (await import("../open/links.ts")).openFragment(fragment);
}

/** The file given to `refinery serve`, else what the address names, the last model, or an example. */
async function openFirstDocument(): Promise<void> {
  const served = async () => {
    const file = await servedFile();
    if (file) await openFiles([file]);
  };
  for (const open of [served, openAddress, reopenLast, () => openExample(EXAMPLES[0], "code")]) {
    // One that fails says so, and the page still gets a model.
    const before = useStore.getState().notices;
    await open().catch(report);
    if (useStore.getState().opened > 0) return before.forEach(notify);
  }
}

/** In the capture phase, since the editor keeps keys for itself. */
function onKeyDown(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  // In Find and Replace, Enter with these keys is Replace All.
  if (event.target instanceof Element && event.target.closest(".find-widget")) return;
  if (event.key === "Enter") run();
  else if (event.key === "." && useRun.getState().activity.kind !== "idle") stop();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

export function start(): void {
  analyst.start();
  startDeriving();
  startRunning();
  rememberEngine();
  startBridge();
  startSaving();
  startNoting();
  claimExports(async (...args) => (await import("../lift/exports.ts")).takeExports(...args));
  takeUndoKeys();
  addEventListener("hashchange", () => attempt(openAddress()));
  addEventListener("keydown", onKeyDown, { capture: true });
  useStore.subscribe((state, before) => {
    const { title } = state.document;
    if (title !== before.document.title) document.title = `${title} · Refinery`;
  });
  attempt(openFirstDocument().then(offerStep));
  const unsubscribe = useStore.subscribe(({ sizing }) => {
    if (!sizing) return;
    unsubscribe();
    void loadSharing();
  });
}
