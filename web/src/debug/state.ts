import type { Progress } from "@refinery/engines";
import type { Motion } from "@refinery/engines/debug";
import { create } from "zustand";
import type { Named } from "../editor/worker.ts";
import { sameJob } from "../store/derive.ts";
import { flushEdits } from "../store/drafts.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { attempt, useStore } from "../store/store.ts";
import { analyst, WorkerClient } from "../worker/client.ts";
import type { Compared, Hunt } from "./hunts.ts";
import type { Halt, LineBreak } from "./stepping.ts";

export type Mode = "value" | "step" | "nan" | "compare";

/** All that describes a run, and so is dropped when a choice changes. */
interface Findings {
  readonly halt: Halt | undefined;
  readonly hunt: Hunt | undefined;
  readonly compared: (Compared & { readonly labels: readonly [string, string] }) | undefined;
  readonly failure: readonly Problem[];
}

export interface DebugState extends Findings {
  readonly mode: Mode;
  readonly watched: Named | undefined;
  readonly breaks: readonly LineBreak[];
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
  progress: undefined,
  tasks: 0,
}));

/** A worker of its own, so that a held run outlasts the page's live runs. */
export const inspector = new WorkerClient();
inspector.onProgress = (progress) => useDebug.setState({ progress });

useStore.subscribe((state, before) => {
  if (sameJob(state, before)) return;
  inspector.cancel();
  useDebug.setState(NOTHING);
  const fresh = state.opened !== before.opened;
  if (fresh) useDebug.setState({ breaks: [] });
  // The watched value is known by its offset in the text.
  if (fresh || state.document.source !== before.document.source)
    useDebug.setState({ watched: undefined });
});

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

export function step(motion: Motion, restart = false): void {
  if (useDebug.getState().tasks > 0) return;
  openDebugger("step");
  investigate(async () => {
    const { halt, breaks } = useDebug.getState();
    return {
      halt: await inspector.call("debug", "move", motion, breaks, restart || !halt?.stack.length),
    };
  });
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
