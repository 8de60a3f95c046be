import { servedFile, startBridge } from "../engine/bridge.ts";
import { EXAMPLES } from "../gallery/examples.ts";
import { openExample } from "../gallery/open.ts";
import { openFiles } from "../open/open.ts";
import { run, startRunning, stop, useRun } from "../run/control.ts";
import { startDeriving } from "../store/derive.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst } from "../worker/client.ts";

/** The file given to `refinery serve`, else the example that the address names, else the first. */
async function openFirstDocument(): Promise<void> {
  const file = await servedFile();
  if (file) return openFiles([file]);
  const id = new URLSearchParams(location.hash.slice(1)).get("example");
  await openExample(EXAMPLES.find((example) => example.id === id) ?? EXAMPLES[0]);
}

/** In the capture phase, since the editor keeps keys for itself. */
function onKeyDown(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey)) return;
  if (event.key === "Enter") run();
  else if (event.key === "." && useRun.getState().startedAt !== undefined) stop();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

export function start(): void {
  analyst.start();
  startDeriving();
  startRunning();
  startBridge();
  addEventListener("keydown", onKeyDown, { capture: true });
  useStore.subscribe((state, before) => {
    const { title } = state.document;
    if (title !== before.document.title) document.title = `${title} · Refinery`;
  });
  attempt(openFirstDocument());
}
