import type { TaskOptions } from "../engine.ts";
import type { Work } from "./kernel.ts";

/** How long a run keeps the thread. A message that cancels it waits no longer than this. */
const SLICE_MS = 40;

export interface DriveOptions extends TaskOptions {
  readonly fraction?: () => number | undefined;
  /** Asked at every yield; true leaves the work where it is, to be driven further later. */
  readonly paused?: () => boolean;
}

function untilAborted(task: Promise<unknown>, signal: AbortSignal | undefined): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    void task.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

/** Runs `work` in slices, letting the event loop turn between them. */
export async function drive<Result>(
  work: Work<Result>,
  { signal, onProgress, fraction, paused }: DriveOptions = {},
): Promise<Result | undefined> {
  signal?.throwIfAborted();
  let deadline = performance.now() + SLICE_MS;
  let furthest = 0;
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (step.value) await untilAborted(step.value, signal);
    if (paused?.()) return undefined;
    if (performance.now() < deadline) continue;
    const now = fraction?.();
    furthest = Math.max(furthest, now ?? 0);
    onProgress?.({ stage: "Running", fraction: now === undefined ? undefined : furthest });
    await new Promise((resolve) => setTimeout(resolve));
    signal?.throwIfAborted();
    deadline = performance.now() + SLICE_MS;
  }
}
