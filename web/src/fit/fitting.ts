// Runs a fit, and keeps what it found with all that made it.
import type { FitSetup } from "@refinery/workspace";
import { create } from "zustand";
import { occupy } from "../run/control.ts";
import { sameOutcome } from "../run/state.ts";
import { own, without } from "../store/document.ts";
import { sameData } from "../store/history.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { edit, type State, useStore } from "../store/store.ts";
import { jobOf, runner } from "../worker/client.ts";
import { settled } from "../worker/derive.ts";
import type { Job } from "../worker/session.ts";
import { goalOf } from "./goal.ts";
import type { Turn } from "./search.ts";

export interface Profile {
  readonly index: number;
  readonly values: readonly number[];
  readonly rises: readonly number[];
}

export interface Fitted extends Turn {
  readonly job: Job;
  readonly setup: FitSetup;
  /** The one on screen. */
  readonly profile?: Profile | undefined;
}

interface FitState {
  /** Without an outcome, it is under way or was stopped. */
  readonly fitted: Fitted | undefined;
  readonly failure: readonly Problem[];
}

export const useFit = create<FitState>(() => ({ fitted: undefined, failure: [] }));

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) return useFit.setState(useFit.getInitialState());
  const isChanged = state.document !== before.document || state.engine !== before.engine;
  if (isChanged && useFit.getState().failure.length > 0) useFit.setState({ failure: [] });
});

export const FITTING = "Fitting";
export const PROFILING = "Profiling";

function failed(error: unknown): void {
  if (!isCancelled(error)) useFit.setState({ failure: problemsOf(error) });
}

/** Whether its values are in the inputs, whatever else has changed. */
export function isApplied({ choices }: Fitted, { inputs }: Pick<Job, "inputs">): boolean {
  return Object.entries(choices).every(([name, choice]) =>
    sameData({ ...own(inputs, name), range: 0 }, { ...choice, range: 0 }),
  );
}

/** Whether the present choices made it. Taking its values for the inputs leaves it so. */
export function isCurrent(fitted: Fitted, state: State): boolean {
  const { job, setup, choices } = fitted;
  if (!sameData(goalOf(state.document, state.summary)?.setup, setup)) return false;
  const now = jobOf(state);
  const applied = { ...job, inputs: { ...job.inputs, ...choices } };
  return sameOutcome(now, job) || sameOutcome(now, applied);
}

export function fit(): Promise<void> {
  return occupy(FITTING, async ({ job, call, signal }) => {
    const { document } = useStore.getState();
    await settled();
    const setup = goalOf(document, useStore.getState().summary)?.setup;
    if (!setup || signal.aborted) return;
    useFit.setState(useFit.getInitialState());
    try {
      for (let turn = await call("fit", "begin", setup); ; turn = await call("fit", "proceed")) {
        if (signal.aborted) return;
        useFit.setState({ fitted: { ...turn, job, setup } });
        if (turn.outcome) return;
      }
    } catch (error) {
      failed(error);
    }
  });
}

/** Shows a parameter's profile, or with none the curve again. */
export async function showProfile(index: number | undefined): Promise<void> {
  const { fitted } = useFit.getState();
  if (!fitted?.outcome) return;
  if (index === undefined) return useFit.setState({ fitted: { ...fitted, profile: undefined } });
  const { job, setup, outcome } = fitted;
  await occupy(PROFILING, async ({ signal }) => {
    const found = await runner.callOn(job, "fit", "profile", setup, outcome, index);
    if (signal.aborted || useFit.getState().fitted?.outcome !== outcome) return;
    useFit.setState({ fitted: { ...fitted, profile: { ...found, index } } });
  }).catch(failed);
}

/** One step of the history, as is `restoreStart`. */
export function applyValues(): void {
  const choices = useFit.getState().fitted?.choices;
  edit(({ inputs }) => ({ inputs: { ...inputs, ...choices } }));
}

export function restoreStart(): void {
  const { fitted } = useFit.getState();
  if (!fitted) return;
  edit(({ inputs }) => ({
    inputs: Object.keys(fitted.choices).reduce((all, name) => {
      const start = own(fitted.job.inputs, name);
      return start ? { ...all, [name]: start } : without(all, name);
    }, inputs),
  }));
}
