import type { Progress } from "@refinery/engines";
import type { Motion } from "@refinery/engines/debug";
import { create } from "zustand";
import { jobAt, playedOnScreen } from "../run/on-screen.ts";
import { sameOutcome, useRun } from "../run/state.ts";
import { flushEdits } from "../store/drafts.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst, jobOf, WorkerClient } from "../worker/client.ts";
import type { Named } from "../worker/names.ts";
import type { Compared, Hunt } from "./hunts.ts";
import type { Halt, LineBreak } from "./stepping.ts";

export type Mode = "value" | "step" | "nan" | "compare";

/** All that describes a run, and so is dropped when a choice or the step on screen changes. */
interface Findings {
  /** With the step of play mode that it is in. */
  readonly halt: (Halt & { readonly step: number }) | undefined;
  readonly hunt: Hunt | undefined;
  readonly compared: (Compared & { readonly labels: readonly [string, string] }) | undefined;
  readonly failure: readonly Problem[];
}

export interface DebugState extends Findings {
  readonly mode: Mode;
  readonly watched: Named | undefined;
  readonly breaks: readonly LineBreak[];
  /** The lines among them that no run comes to. */
  readonly idle: readonly number[];
  readonly progress: Progress | undefined;
  /** How many tasks are under way. */
  readonly tasks: number;
}

const NOTHING: Findings = { halt: undefined, hunt: undefined, compared: undefined, failure: [] };

export const useDebug = create<DebugState>(() => ({
  ...NOTHING,
  mode: "value",
  watched: undefined,
  breaks: [],
  idle: [],
  progress: undefined,
  tasks: 0,
}));

/** A worker of its own, so that a held run outlasts the page's live runs. */
export const inspector = new WorkerClient();
inspector.onProgress = (progress) => useDebug.setState({ progress });

/** Asks the inspector about the step on screen. */
export const inspect: WorkerClient["call"] = async (feature, name, ...args) =>
  inspector.callOn(jobAt(await playedOnScreen()), feature, name, ...args);

function forget(): void {
  inspector.cancel();
  useDebug.setState(NOTHING);
}

useRun.subscribe(({ output }, before) => {
  const [now, earlier] = [output, before.output].map((each) => each?.step ?? 1);
  if (now !== earlier) forget();
});

useStore.subscribe((state, before) => {
  const fresh = state.opened !== before.opened;
  if (!fresh && sameOutcome(jobOf(state), jobOf(before))) return;
  forget();
  if (fresh) useDebug.setState({ breaks: [] });
  // The watched value is known by its offset in the text.
  if (fresh || state.document.source !== before.document.source)
    useDebug.setState({ watched: undefined });
  if (state.document.source !== before.document.source) void checkBreaks();
});

async function checkBreaks(): Promise<void> {
  const { breaks } = useDebug.getState();
  if (breaks.length === 0) return;
  const lines = breaks.map(({ line }) => line);
  // A module with a fault has no run to speak of, and its fault is shown already.
  const idle = await analyst.call("debug", "idleLines", lines).catch(() => []);
  if (useDebug.getState().breaks === breaks) useDebug.setState({ idle });
}

useDebug.subscribe(({ breaks }, before) => {
  if (breaks !== before.breaks) void checkBreaks();
});

/** Why a breakpoint holds no run, if that is known. */
export function doubtAbout({ line, iteration }: LineBreak, { idle, halt }: DebugState) {
  if (idle.includes(line)) {
    return "Nothing on this line runs. Size arithmetic, reduction bodies and unused code have no stops.";
  }
  const isMissed = halt?.stack.length === 0 && halt.missed.includes(line);
  if (!isMissed) return undefined;
  return `The run never came to this line${iteration === undefined ? "" : ` at iteration ${iteration}`}.`;
}

/** Shows that the inspector is at work, with a way to stop it. */
export async function tracked<Value>(task: Promise<Value>): Promise<Value> {
  useDebug.setState(({ tasks }) => ({ tasks: tasks + 1, progress: undefined }));
  try {
    return await task;
  } finally {
    useDebug.setState(({ tasks }) => ({ tasks: tasks - 1 }));
  }
}

export function investigate(task: () => Promise<Partial<DebugState>>): void {
  flushEdits();
  useDebug.setState({ failure: [] });
  tracked(task()).then(
    (findings) => useDebug.setState(findings),
    (error: unknown) =>
      useDebug.setState({ halt: undefined, failure: isCancelled(error) ? [] : problemsOf(error) }),
  );
}

export function openDebugger(mode: Mode): void {
  useDebug.setState({ mode, failure: [] });
  useStore.setState({ resultTab: "debug", half: "model" });
}

/** With `within`, it starts afresh in that course's step, and otherwise in the step on screen. */
export function step(motion: Motion, within?: Pick<Hunt, "course">): void {
  if (useDebug.getState().tasks > 0) return;
  openDebugger("step");
  investigate(async () => {
    const { halt, breaks } = useDebug.getState();
    if (halt?.stack.length && !within) {
      return {
        halt: { ...halt, ...(await inspector.call("debug", "move", motion, breaks, false)) },
      };
    }
    const course = within ? within.course : await playedOnScreen();
    const first = await inspector.callOn(jobAt(course), "debug", "move", motion, breaks, true);
    return { halt: { ...first, step: course?.step ?? 1 } };
  });
}

export function findNaN(nanOnly: boolean): void {
  investigate(async () => ({
    hunt: await inspector.call("debug", "findNaN", nanOnly, await playedOnScreen()),
  }));
}

export function watchAt(line: number, column: number): void {
  flushEdits();
  const { source } = useStore.getState().document;
  attempt(
    analyst.call("editor", "valueAt", line, column).then((watched) => {
      const known = useDebug.getState().watched;
      const same = known?.start === watched?.start && known?.name === watched?.name;
      if (!watched || same || useStore.getState().document.source !== source) return;
      inspector.cancel();
      useDebug.setState({ watched });
    }),
  );
}

export function setBreak(line: number, to: LineBreak | undefined): void {
  useDebug.setState(({ breaks }) => ({
    breaks: [...breaks.filter((each) => each.line !== line), ...(to ? [to] : [])].sort(
      (a, b) => a.line - b.line,
    ),
  }));
}

export function toggleBreak(line: number): void {
  const isSet = useDebug.getState().breaks.some((each) => each.line === line);
  setBreak(line, isSet ? undefined : { line });
}
