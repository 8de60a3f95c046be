// How the scalar inputs move a result, and what their uncertainties make of it.
import { numbersOf, propagated, type Sensitivity, uncertaintyOf } from "@refinery/runner/fit";
import { create } from "zustand";
import { occupy } from "../run/control.ts";
import { sameOutcome } from "../run/state.ts";
import { without } from "../store/document.ts";
import { isCancelled, type Problem, problemsOf } from "../store/problem.ts";
import { edit, type State, useStore } from "../store/store.ts";
import { jobOf } from "../worker/client.ts";
import type { Job } from "../worker/session.ts";
import { type Fitted, isApplied, isCurrent } from "./fitting.ts";

export interface Slopes extends Sensitivity {
  readonly job: Job;
  readonly result: string;
  readonly generated: readonly string[];
}

interface SlopesState {
  /** The user's choice. */
  readonly result: string | undefined;
  readonly slopes: Slopes | undefined;
  readonly failure: readonly Problem[];
}

export const useSlopes = create<SlopesState>(() => ({
  result: undefined,
  slopes: undefined,
  failure: [],
}));

useStore.subscribe((state, before) => {
  if (state.opened !== before.opened) useSlopes.setState(useSlopes.getInitialState());
  else if (useSlopes.getState().failure.length > 0 && !sameOutcome(jobOf(state), jobOf(before)))
    useSlopes.setState({ failure: [] });
});

export const DIFFERENTIATING = "Differentiating";

export function findSlopes(result: string): Promise<void> {
  useSlopes.setState({ result, failure: [] });
  return occupy(DIFFERENTIATING, async ({ job, call, signal }) => {
    try {
      const found = await call("fit", "slopes", result);
      if (!signal.aborted) useSlopes.setState({ slopes: { ...found, job, result } });
    } catch (error) {
      if (!isCancelled(error)) useSlopes.setState({ failure: problemsOf(error) });
    }
  });
}

export function setUncertainty(name: string, spread: number | undefined): void {
  edit(({ uncertainties = {} }) => ({
    uncertainties: spread ? { ...uncertainties, [name]: spread } : without(uncertainties, name),
  }));
}

export interface Covariance {
  readonly names: readonly string[];
  readonly errors: Float64Array;
  readonly covariance: readonly Float64Array[];
}

/** That of a clear fit of scalars, for as long as its values are the inputs. */
export function fittedCovariance(fitted: Fitted | undefined, state: State): Covariance | undefined {
  if (!fitted?.outcome || !isApplied(fitted, state.document) || !isCurrent(fitted, state))
    return undefined;
  const { labels: names, errors, covariance, parameters } = fitted.outcome;
  const areScalars = parameters.every(({ value }) => value.shape.length === 0);
  return errors && covariance && areScalars ? { names, errors, covariance } : undefined;
}

/** The standard error of each number of the result. Fitted inputs count with their correlations. */
export function spreadOf(
  slopes: Sensitivity,
  uncertainties: Readonly<Record<string, number>>,
  fitted: Covariance | undefined,
): Float64Array {
  const independent = uncertaintyOf(slopes, (fitted?.names ?? []).reduce(without, uncertainties));
  if (!fitted) return independent;
  const columns = fitted.names.map((label) =>
    numbersOf(slopes.inputs.find(({ name }) => name === label)!.slope),
  );
  return propagated(columns, fitted.covariance).map((part, i) => Math.hypot(part, independent[i]));
}
