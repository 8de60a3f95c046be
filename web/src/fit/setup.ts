// The user's edits of a fit's set-up.
import { standIn } from "@refinery/runner";
import type { FitSetup, Freedom } from "@refinery/workspace";
import { own } from "../store/document.ts";
import { edit, useStore } from "../store/store.ts";
import { canMinimise, type Goal, goalOf } from "./goal.ts";

export function presentGoal(): Goal | undefined {
  const { document, summary } = useStore.getState();
  return goalOf(document, summary);
}

export function changeSetup(changes: Partial<FitSetup>): void {
  const goal = presentGoal();
  if (goal) edit(() => ({ fit: { ...goal.setup, ...changes } }));
}

/** The measurements that a likelihood displaced, by the model's opening. */
const setAside = new WeakMap<object, Pick<FitSetup, "observed" | "sigma">>();

export function chooseResult(result: string): void {
  const { summary, opening, document } = useStore.getState();
  const { observed, sigma } = document.fit ?? {};
  if (observed) setAside.set(opening, { observed, sigma });
  const wasLikelihood = presentGoal()?.isLikelihood;
  if (summary?.results.some((port) => port.name === result && canMinimise(port))) {
    changeSetup({ result, observed: undefined, sigma: undefined });
  } else changeSetup({ result, ...(wasLikelihood && setAside.get(opening)) });
}

/** A free input with no value starts from its default. */
export function setFree(name: string, isFree: boolean): void {
  const goal = presentGoal();
  const ports = useStore.getState().summary?.arguments ?? [];
  const place = (each: Pick<Freedom, "name">) => ports.findIndex((port) => port.name === each.name);
  const index = place({ name });
  if (!goal || index < 0) return;
  const others = goal.setup.free.filter((each) => each.name !== name);
  const free = isFree ? [...others, { name }].sort((a, b) => place(a) - place(b)) : others;
  edit(({ inputs }) => ({
    fit: { ...goal.setup, free },
    inputs:
      isFree && !own(inputs, name) ? { ...inputs, [name]: standIn(ports[index], index) } : inputs,
  }));
}

/** Returns why it cannot be changed so, if it cannot. */
export function changeFreedom(index: number, changes: Partial<Freedom>): string | void {
  const free = presentGoal()?.setup.free;
  if (!free?.[index]) return;
  const changed = { ...free[index], ...changes };
  const { min = -Infinity, max = Infinity } = changed;
  if (min >= max) return "The lower bound must be below the upper.";
  changeSetup({ free: free.with(index, changed) });
}
