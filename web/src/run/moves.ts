// The single moves of a run: each asks the worker for one step, and says what made the answer.
import { firstStep, lastLeg } from "@refinery/runner";
import type { Course } from "@refinery/workspace";
import { useStore } from "../store/store.ts";
import { jobOf, runner } from "../worker/client.ts";
import { settled } from "../worker/derive.ts";
import type { Job } from "../worker/session.ts";
import { keysInView } from "./shown.ts";
import { onward, type Output, useRun } from "./state.ts";
import { traced } from "./trace.ts";

/** `read` only fetches the results that play left with the engine. */
export type Move = "reset" | "again" | "next" | "read";

async function replayed(job: Job, course: Course): Promise<Output> {
  // The last leg's inputs are the job's, which the worker has already.
  const legs = course.legs.with(-1, { ...lastLeg(course), inputs: {} });
  return { ...(await runner.callOn(job, "run", "replay", { ...course, legs })), job, course };
}

export async function make(move: Move, signal: AbortSignal): Promise<Output> {
  const { output, activity } = useRun.getState();
  const step = (output?.course ?? useStore.getState().document.played)?.step ?? 1;
  if (output && move === "read") {
    const { job, course, id } = output;
    const results = await runner.callOn(job, "run", "read", id);
    signal.throwIfAborted();
    return results ? { ...output, results } : replayed(job, course);
  }
  // A plain run goes ahead without waiting for the other worker to read the document.
  const goesOn = move === "next" || (move === "again" && step > 1);
  if (goesOn) await settled();
  signal.throwIfAborted();
  const state = useStore.getState();
  const { document, summary } = state;
  const way = move === "next" ? move : "again";
  const course = goesOn ? onward(output, way, state) : undefined;
  const job = jobOf(state);
  if (!output || !course) return replayed(job, course ?? firstStep(document.inputs));

  const computed = await runner.callOn(job, "run", "advance", {
    from: output.id,
    way,
    feedback: lastLeg(course).feedback,
    wanted: activity.kind === "playing" ? keysInView(document, summary) : undefined,
  });
  signal.throwIfAborted();
  // A worker that was stopped the hard way, or a bridge that restarted, has lost the state.
  if (!computed) return replayed(job, course);
  return { ...computed, job, course, trace: traced(output.trace, course.step, computed.results) };
}
