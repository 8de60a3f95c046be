// Carries out machine.ts. The runner has one activity at a time, and only `send` changes it.
import type { Progress } from "@refinery/engines";
import type { Course } from "@refinery/workspace";
import { flushEdits } from "../store/drafts.ts";
import { isBridge } from "../store/engines.ts";
import { sameData } from "../store/history.ts";
import { problemsOf } from "../store/problem.ts";
import { type State, useStore } from "../store/store.ts";
import { jobOf, runner, type WorkerClient } from "../worker/client.ts";
import type { Job } from "../worker/session.ts";
import { type Event, IDLE, isStepping, transition } from "./machine.ts";
import { make, type Move } from "./moves.ts";
import { isWhole, type Output, sameOutcome, useRun } from "./state.ts";

/** A plain run that is out of date and this old is stopped, not waited for. */
const PATIENCE_MS = 1000;
const PAUSE_MS = 300;

/** Aborted when the activity under way is interrupted. */
let lifetime = new AbortController();

function isStale(output: Output | undefined): boolean {
  return !output || !sameOutcome(output.job, jobOf(useStore.getState()));
}

function send(event: Event): AbortSignal {
  const { to: activity, interrupts } = transition(useRun.getState().activity, event);
  if (!interrupts) useRun.setState({ activity });
  else {
    lifetime.abort();
    lifetime = new AbortController();
    runner.cancel();
    const startedAt = activity.kind === "task" ? performance.now() : undefined;
    useRun.setState({ activity, startedAt, progress: undefined });
    if (isStepping(activity)) void drive(lifetime.signal);
  }
  return lifetime.signal;
}

/** Takes the next move off the activity. There is none once the screen shows all that was asked for. */
function takeMove(isFirst: boolean): Move | undefined {
  const { activity, output, stale } = useRun.getState();
  // Stepping starts from a step that the user has seen.
  if (activity.kind === "playing") return isFirst && stale ? "again" : "next";
  if (activity.kind !== "running") return undefined;
  const { order, steps } = activity;
  if (order || (steps > 0 && stale)) {
    useRun.setState({ activity: { kind: "running", steps } });
    return order === "reset" ? order : "again";
  }
  if (steps === 0) {
    // A change that came during the last step of play has not been taken up.
    if (stale && followsByItself()) return "again";
    return output && !isWhole(output) ? "read" : undefined;
  }
  useRun.setState({ activity: { kind: "running", steps: steps - 1 } });
  return "next";
}

async function drive(signal: AbortSignal): Promise<void> {
  for (let move = takeMove(true); move; move = takeMove(false)) {
    const began = jobOf(useStore.getState());
    // One step a frame at most, and none while the tab is hidden.
    const frame =
      useRun.getState().activity.kind === "playing" && new Promise(requestAnimationFrame);
    useRun.setState({ startedAt: performance.now(), progress: undefined });
    try {
      const output = await make(move, signal);
      if (signal.aborted) return;
      const { notes } = useRun.getState();
      useRun.setState({
        output,
        stale: isStale(output),
        failure: [],
        notes: sameData(notes, output.notes) ? notes : output.notes,
      });
    } catch (error) {
      if (signal.aborted) return;
      // The failure of choices that are gone is of no interest.
      if (sameOutcome(began, jobOf(useStore.getState()))) {
        useRun.setState({ failure: problemsOf(error) });
        break;
      }
    }
    await frame;
    if (signal.aborted) return;
  }
  useRun.setState({ activity: IDLE, startedAt: undefined, progress: undefined });
}

function byHand(event: Event): AbortSignal {
  flushEdits();
  const { opened, engine } = useStore.getState();
  if (isBridge(engine)) useRun.setState({ trusted: opened });
  return send(event);
}

/** Computes the step on screen from the present choices. */
export const run = (): void => void byHand({ type: "run" });
/** Takes play mode back to its start. */
export const reset = (): void => void byHand({ type: "reset" });
export const stepOnce = (): void => void byHand({ type: "step" });
export const play = (): void => void byHand({ type: "play" });
/** Lets the step under way finish. */
export const pause = (): void => void send({ type: "pause" });
/** Stops whatever the runner is doing, at once. */
export const stop = (): void => void send({ type: "stop" });

/** Pauses, and resolves once the step under way is on screen. A plain run is not waited for. */
export async function paused(): Promise<void> {
  const isOver = () => {
    const { activity, output, stale } = useRun.getState();
    if (activity.kind !== "running") return activity.kind !== "playing";
    return stale && activity.steps === 0 && (output?.step ?? 1) === 1;
  };
  pause();
  await new Promise<void>((resolve) => {
    const check = () => isOver() && (unsubscribe(), resolve());
    const unsubscribe = useRun.subscribe(check);
    check();
  });
}

/** What a task has of the runner. */
export interface Task {
  /** The choices that it began with, which its calls keep to. */
  readonly job: Job;
  readonly call: WorkerClient["call"];
  /** Aborted by Stop, by any other activity, and when another model opens. */
  readonly signal: AbortSignal;
  /** For a task of many calls. It hides the progress of each. */
  readonly progress: (fraction: number) => void;
}

/** Gives the runner to anything but a run. A paused simulation is kept, and Live waits for the end. */
export async function occupy<Value>(
  label: string,
  work: (task: Task) => Promise<Value>,
): Promise<Value> {
  if (isStepping(useRun.getState().activity)) await paused();
  const signal = byHand({ type: "task", label });
  const job = jobOf(useStore.getState());
  try {
    return await work({
      job,
      signal,
      async call(feature, name, ...args) {
        signal.throwIfAborted();
        return runner.callOn(job, feature, name, ...args);
      },
      progress(fraction) {
        if (!signal.aborted) useRun.setState({ progress: { stage: label, fraction } });
      },
    });
  } finally {
    if (!signal.aborted) {
      const { stale, failure } = useRun.getState();
      send({ type: stale && failure.length === 0 && followsByItself() ? "run" : "stop" });
    }
  }
}

/** Puts the course's step on screen. Its last inputs must be the document's. */
export function replayTo(course: Course): Promise<void> {
  return occupy("Replaying", async ({ job, call, signal }) => {
    const output = { ...(await call("run", "replay", course)), job, course };
    if (!signal.aborted) useRun.setState({ output, stale: isStale(output), failure: [] });
  });
}

export function setLive(live: boolean): void {
  useRun.setState({ live });
  const { stale, activity } = useRun.getState();
  if (live && stale && activity.kind === "idle") run();
}

function isAllowed({ engine, opened }: State): boolean {
  return !isBridge(engine) || useRun.getState().trusted === opened;
}

function followsByItself(): boolean {
  return useRun.getState().live && isAllowed(useStore.getState());
}

/** Runs after the delay, unless another run has begun or the choices have changed again by then. */
function runAfter(delayMs: number, signal: AbortSignal): void {
  const { startedAt } = useRun.getState();
  setTimeout(() => {
    const now = useRun.getState();
    const isWaiting =
      now.activity.kind === "running" ? now.activity.steps === 0 : now.activity.kind === "due";
    if (!signal.aborted && now.startedAt === startedAt && isWaiting) send({ type: "run" });
  }, delayMs);
}

function follow(state: State, before: State): void {
  const isFresh = state.opened !== before.opened;
  if (!isFresh && state.document === before.document) {
    if (state.engine === before.engine && state.kernels === before.kernels) return;
  }
  if (!isFresh && sameOutcome(jobOf(state), jobOf(before))) return;
  if (isFresh || !isAllowed(state)) stop();
  if (isFresh) useRun.setState({ output: undefined, notes: [] });
  const { output, live, startedAt } = useRun.getState();
  useRun.setState({ stale: isStale(output), failure: [] });
  if (!isAllowed(state) || !(live || isFresh)) return;

  const [now, earlier] = [state.document, before.document];
  // A model too slow to follow a size as it is dragged would only take the cores from the page.
  const lags = now.sizes !== earlier.sizes && (output?.totalMs ?? 0) > PATIENCE_MS / 2;
  const unsettled = !isFresh && (lags || now.source !== earlier.source);
  const signal = send({ type: "change", unsettled });
  const { kind } = useRun.getState().activity;
  if (kind === "due") runAfter(unsettled ? PAUSE_MS : 0, signal);
  // Stopping a played step could cost the worker, and with it the state.
  else if (kind === "running" && startedAt !== undefined && (output?.step ?? 1) === 1) {
    runAfter(startedAt + PATIENCE_MS - performance.now(), signal);
  }
}

function showProgress(progress: Progress): void {
  const { activity, startedAt = Infinity, progress: shown } = useRun.getState();
  const isCovered = activity.kind === "task" && shown?.stage === activity.label;
  // A quick step would only make the status flicker.
  const isQuick = activity.kind === "playing" && performance.now() - startedAt < 100;
  if (!isCovered && !isQuick) useRun.setState({ progress });
}

export function startRunning(): void {
  runner.onProgress = showProgress;
  runner.start();
  useStore.subscribe(follow);
}
