import { servedFile, startBridge } from "../engine/bridge.ts";
import { EXAMPLES } from "../gallery/examples.ts";
import { openExample } from "../gallery/open.ts";
import { openFiles } from "../open/open.ts";
import { run, startRunning, stop, useRun } from "../run/control.ts";
import { canGoBack, goBack, reopenLast, startSaving } from "../share/autosave.ts";
import { startDeriving } from "../store/derive.ts";
import { problemsOf } from "../store/problem.ts";
import { attempt, notify, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";

async function openAddress(): Promise<void> {
  const fragment = location.hash.slice(1);
  if (fragment) await (await import("../share/links.ts")).openFragment(fragment);
}

/** The file given to `refinery serve`, else what the address names, the last model, or an example. */
async function openFirstDocument(): Promise<void> {
  const served = async () => {
    const file = await servedFile();
    if (file) await openFiles([file]);
  };
  for (const open of [served, openAddress, reopenLast, () => openExample(EXAMPLES[0])]) {
    // One that fails says so, and the page still gets a model.
    const before = useStore.getState().notices;
    await open().catch((error: unknown) => problemsOf(error).forEach(notify));
    if (useStore.getState().opened > 0) return before.forEach(notify);
  }
}

/** Whether the focus is somewhere with typing of its own to undo. */
function isUndoable(target: EventTarget | null): boolean {
  const editor = target instanceof Element && target.closest(".editor");
  if (editor) return !editor.matches('[data-pristine="true"]');
  return (
    target instanceof Element &&
    target.matches("input:not([type=range], [type=checkbox]), textarea")
  );
}

/** In the capture phase, since the editor keeps keys for itself. */
function onKeyDown(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey)) return;
  if (event.key === "Enter") run();
  else if (event.key === "." && useRun.getState().startedAt !== undefined) stop();
  else if (event.key === "z" && !event.shiftKey && !isUndoable(event.target) && canGoBack())
    goBack();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

export function start(): void {
  analyst.start();
  startDeriving();
  startRunning();
  startBridge();
  startSaving();
  addEventListener("hashchange", () => attempt(openAddress()));
  addEventListener("keydown", onKeyDown, { capture: true });
  useStore.subscribe((state, before) => {
    const { title } = state.document;
    if (title !== before.document.title) document.title = `${title} · Refinery`;
  });
  attempt(openFirstDocument());
}
