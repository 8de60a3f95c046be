import type { Progress } from "@refinery/engines";
import { feedbackOf, steer } from "@refinery/runner";
import type { Course } from "@refinery/workspace";
import { create } from "zustand";
import type { InputChoice } from "../store/document.ts";
import { sameData } from "../store/history.ts";
import type { Problem } from "../store/problem.ts";
import type { State } from "../store/store.ts";
import { jobOf } from "../worker/client.ts";
import type { Job } from "../worker/session.ts";
import { type Activity, IDLE } from "./machine.ts";
import type { Trace } from "./trace.ts";
import type { Computed } from "./worker.ts";

/** Results, with all that made them. */
export interface Output extends Computed {
  readonly job: Job;
  readonly course: Course;
  readonly trace: Trace;
}

export interface RunState {
  readonly activity: Activity;
  /** When the run, step or task under way began. */
  readonly startedAt: number | undefined;
  readonly progress: Progress | undefined;
  readonly output: Output | undefined;
  /** There is no `output`, or other choices made it. */
  readonly stale: boolean;
  /** Why the last run gave nothing. */
  readonly failure: readonly Problem[];
  /** What the engine said of the last run. Keeps its identity while it stays the same. */
  readonly notes: readonly Problem[];
  /** Run again whenever a choice changes. */
  readonly live: boolean;
  /** The bridge runs a stranger's document by itself only after the user has run it there once. */
  readonly trusted: State["opened"] | undefined;
}

export const useRun = create<RunState>(() => ({
  activity: IDLE,
  startedAt: undefined,
  progress: undefined,
  output: undefined,
  stale: false,
  failure: [],
  notes: [],
  live: true,
  trusted: undefined,
}));

/** Whether the task of this label has the runner. */
export function useTask(label: string): boolean {
  return useRun(({ activity }) => activity.kind === "task" && activity.label === label);
}

/** Why the results on screen cannot be saved, if so. */
export function refusalOf({ output, stale }: RunState): string | undefined {
  if (!output) return "There are no results yet. Run the model first.";
  return stale ? "These results are out of date. Run the model first." : undefined;
}

function sameModelAndEngine(a: Job, b: Job): boolean {
  const rest = ({ entry, rename, engine }: Job) => [entry, rename, engine];
  return a.source === b.source && a.kernels === b.kernels && sameData(rest(a), rest(b));
}

/** Whether both give the same results. How far a slider reaches has no part in that. */
export function sameOutcome(a: Job, b: Job): boolean {
  const values = (choice: InputChoice) => ({ ...choice, range: undefined });
  const inputs = (job: Job) => new Map(Object.entries(job.inputs));
  const theirs = inputs(b);
  return (
    sameModelAndEngine(a, b) &&
    sameData(a.sizes, b.sizes) &&
    inputs(a).size === theirs.size &&
    [...inputs(a)].every(
      ([name, choice]) => theirs.has(name) && sameData(values(choice), values(theirs.get(name)!)),
    )
  );
}

/** Large results that nobody looks at are not read during play. */
export function isWhole({ results, resultCount }: Output): boolean {
  return results.size === resultCount;
}

/**
 * The course of the step on screen under the present choices, or of the next one. Undefined when
 * they call for a new start. `state` must be settled.
 */
export function onward(
  output: Output | undefined,
  way: "again" | "next",
  state: State,
): Course | undefined {
  const { document, summary, sizing } = state;
  const course = output?.course ?? document.played;
  if (!course || !summary || !sizing) return undefined;
  const fits =
    !output ||
    (sameModelAndEngine(output.job, jobOf(state)) && sameData(output.sizes, sizing.sizes));
  if (!fits) return undefined;
  return steer(course, way, summary.arguments, document.inputs, feedbackOf(document, summary));
}
