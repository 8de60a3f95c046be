import type { Progress } from "@refinery/engines";
import { create } from "zustand";
import { feedbackOf } from "../live/feedback.ts";
import { gridOf } from "../plots/view.ts";
import { keysInView } from "../results/shown.ts";
import { sameJob, sameProgram, settled } from "../store/derive.ts";
import { own } from "../store/document.ts";
import { flushEdits } from "../store/drafts.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { type State, useStore } from "../store/store.ts";
import { runner } from "../worker/client.ts";
import { isBridge } from "../worker/engines.ts";
import type { Output } from "./worker.ts";

export interface RunState {
  /** When the run under way began. */
  readonly startedAt: number | undefined;
  /** A run is about to begin by itself. */
  readonly due: boolean;
  readonly progress: Progress | undefined;
  readonly output: Output | undefined;
  /** The choices have changed since `output` was computed. */
  readonly stale: boolean;
  /** Why the last run gave nothing. */
  readonly failure: readonly Problem[];
  /** What the engine said of the last run. Keeps its identity while it stays the same. */
  readonly notes: readonly Problem[];
  /** Run again whenever a choice changes. */
  readonly live: boolean;
  readonly playing: boolean;
  /** Each scalar result at every step so far. The arrays grow in place. */
  readonly traces: ReadonlyMap<string, number[]>;
}

export const useRun = create<RunState>(() => ({
  startedAt: undefined,
  due: false,
  progress: undefined,
  output: undefined,
  stale: false,
  failure: [],
  notes: [],
  live: true,
  playing: false,
  traces: new Map(),
}));

/** A run that is out of date and this old is stopped, not waited for. */
const PATIENCE_MS = 1000;
/** A half-typed module is not worth compiling. */
const PAUSE_MS = 300;

/** The bridge runs a stranger's document by itself only after the user has run it there once. */
let trusted: number | undefined;
/** Identifies the activity under way. One that finds it changed has been stopped. */
let turn = 0;
let again = false;
/** How long the latest run took, from start to result. */
let lastMs = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

function record(output: Output): Pick<RunState, "output" | "traces" | "notes"> {
  const traces = new Map(output.step === 1 ? [] : useRun.getState().traces);
  for (const [name, tensor] of output.results) {
    if (tensor.shape.length > 0) continue;
    const trace = traces.get(name) ?? [];
    trace[output.step - 1] = gridOf(tensor).values[0];
    traces.set(name, trace);
  }
  const { notes } = useRun.getState();
  const same = JSON.stringify(notes) === JSON.stringify(output.notes);
  return { output, traces, notes: same ? notes : output.notes };
}

async function advance(mine: number, restart: boolean): Promise<void> {
  const startedAt = performance.now();
  useRun.setState({ startedAt, progress: undefined });
  const state = useStore.getState();
  // The first run of a document goes ahead without waiting for the other worker to read it.
  if (!state.summary && state.document.feedback === undefined) await settled();
  if (mine !== turn) return;
  again = false;
  const current = useStore.getState();
  const { document, summary } = current;
  const output = await runner.call("run", "advance", {
    feedback: summary ? feedbackOf(document.feedback, summary) : (document.feedback ?? []),
    restart,
    wanted: useRun.getState().playing ? keysInView(document, summary) : undefined,
  });
  lastMs = performance.now() - startedAt;
  useRun.setState({
    ...record(output),
    stale: !sameJob(current, useStore.getState()),
    failure: [],
  });
}

/** Runs, and goes on while play is on or the choices keep changing. */
async function perform(restart: boolean): Promise<void> {
  stop();
  const mine = turn;
  try {
    await advance(mine, restart);
  } catch (error) {
    if (isCancelled(error)) return;
    useRun.setState({ failure: problemsOf(error), stale: true });
  }
  if (mine !== turn) return;
  useRun.setState({ startedAt: undefined, progress: undefined });
  if (again) void perform(true);
}

/** Stops whatever the runner is doing, at once. */
export function stop(): void {
  turn++;
  again = false;
  clearTimeout(timer);
  runner.cancel();
  useRun.setState({ startedAt: undefined, due: false, progress: undefined, playing: false });
}

function byHand(): void {
  flushEdits();
  const { opened, engine } = useStore.getState();
  if (isBridge(engine)) trusted = opened;
}

/** Runs the model on its inputs, which also takes play mode back to its start. */
export function run(): void {
  byHand();
  void perform(true);
}

export function stepOnce(): void {
  byHand();
  void perform(false);
}

export async function play(): Promise<void> {
  byHand();
  stop();
  const mine = turn;
  useRun.setState({ playing: true });
  try {
    while (mine === turn && useRun.getState().playing) {
      // One step a frame at most, and none while the tab is hidden.
      await Promise.all([advance(mine, false), new Promise(requestAnimationFrame)]);
    }
    if (mine !== turn) return;
    const results = await runner.call("run", "read");
    useRun.setState(({ output }) => ({ output: output && { ...output, results } }));
  } catch (error) {
    if (isCancelled(error)) return;
    useRun.setState({ failure: problemsOf(error), stale: true });
  }
  useRun.setState({ startedAt: undefined, progress: undefined, playing: false });
}

/** Lets the step under way finish, so that the state is kept. */
export function pause(): void {
  useRun.setState({ playing: false });
}

/** Gives the runner to a task of several runs, such as a sweep. Stop cancels it. */
export async function occupy(task: () => Promise<void>): Promise<void> {
  byHand();
  stop();
  const mine = turn;
  useRun.setState({ startedAt: performance.now() });
  try {
    await task();
  } finally {
    if (mine === turn) useRun.setState({ startedAt: undefined, progress: undefined });
  }
}

export function setLive(live: boolean): void {
  useRun.setState({ live });
  if (live && useRun.getState().stale) run();
}

/** Whether only inputs changed, and none that play mode has overwritten. */
function continues(state: State, before: State): boolean {
  const { inputs, feedback } = state.document;
  const unchanged = { ...state, document: { ...state.document, inputs: before.document.inputs } };
  return (
    sameJob(unchanged, before) &&
    feedbackOf(feedback, state.summary).every(
      ({ argument }) => own(inputs, argument) === own(before.document.inputs, argument),
    )
  );
}

function follow(state: State, before: State): void {
  if (sameJob(state, before)) return;
  const fresh = state.opened !== before.opened;
  if (fresh) {
    stop();
    useRun.setState({ output: undefined, failure: [], notes: [], traces: new Map() });
  }
  const allowed = !isBridge(state.engine) || trusted === state.opened;
  if (!allowed) stop();
  const { live, playing, startedAt, output } = useRun.getState();
  // Play takes up any change at its next step, and a paused simulation is not thrown away.
  if (playing || (output && output.step > 1 && continues(state, before))) return;
  useRun.setState({ stale: true, failure: [] });
  if (!allowed || !(live || fresh)) return;
  // A model too slow to follow a size as it is dragged would only take the cores from the page.
  const lagging = lastMs > PATIENCE_MS / 2 && state.document.sizes !== before.document.sizes;
  const pausing = !fresh && (lagging || !sameProgram(state.document, before.document));
  const left = startedAt === undefined ? 0 : startedAt + PATIENCE_MS - performance.now();
  again = startedAt !== undefined && !pausing;
  clearTimeout(timer);
  useRun.setState({ due: true });
  timer = setTimeout(() => void perform(true), Math.max(left, pausing ? PAUSE_MS : 0));
}

export function startRunning(): void {
  runner.onProgress = (progress) => {
    // A quick step would only make the status flicker.
    const { startedAt = Infinity } = useRun.getState();
    if (performance.now() - startedAt > 100 || !useRun.getState().playing) {
      useRun.setState({ progress });
    }
  };
  runner.start();
  useStore.subscribe(follow);
}
