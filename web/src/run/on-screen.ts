import { lastLeg, withState } from "@refinery/runner";
import type { Course } from "@refinery/workspace";
import { flushEdits } from "../store/drafts.ts";
import { useStore } from "../store/store.ts";
import { jobOf, runner } from "../worker/client.ts";
import { settled } from "../worker/derive.ts";
import type { Job } from "../worker/session.ts";
import { occupy, paused } from "./control.ts";
import { onward, useRun } from "./state.ts";

/**
 * Pauses, and gives the step on screen under the present choices, with its state, for whatever saves or examines
 * it. Undefined for step 1, which the document alone describes.
 */
export async function playedOnScreen(): Promise<Course | undefined> {
  flushEdits();
  await paused();
  await settled();
  const now = useStore.getState();
  const { output } = useRun.getState();
  const course = onward(output, "again", now);
  if (!course || course.step === 1) return undefined;
  // Before its first run, a shared document has only the state that it came with.
  if (!output)
    return lastLeg(course).from === course.step && lastLeg(course).state ? course : undefined;
  const held = await runner.callOn(jobOf(now), "run", "heldState", output.id);
  const all =
    held ?? (await occupy("Replaying", ({ call }) => call("run", "replayedState", course)));
  const fed = new Set(lastLeg(course).feedback.map(({ argument }) => argument));
  const state = Object.fromEntries(Object.entries(all).filter(([name]) => fed.has(name)));
  // Play may have gone on, or a choice changed, while the state was read.
  const isStill =
    useStore.getState().document === now.document && useRun.getState().output?.step === output.step;
  return isStill ? withState(course, state) : playedOnScreen();
}

/** The job of the course's step, or of a plain run. */
export function jobAt(course: Course | undefined): Job {
  const job = jobOf(useStore.getState());
  if (!course) return job;
  const { inputs, state } = lastLeg(course);
  return { ...job, inputs, state };
}
