import { useMemo } from "react";
import { useRun } from "../run/state.ts";
import type { Problem } from "../store/problem.ts";
import { useStore } from "../store/store.ts";

const ORDER = ["error", "warning", "note"];

/** Those of the text, the sizes, the inputs and the last run, each once and the worst first. */
export function useProblems(): readonly Problem[] {
  const ofModule = useStore((state) => state.summary?.problems);
  const ofSizes = useStore((state) => state.sizing?.problems);
  const failure = useRun((state) => state.failure);
  const notes = useRun((state) => state.notes);
  return useMemo(() => {
    const all = [ofModule, ofSizes, failure, notes].flatMap((list) => list ?? []);
    const unique = new Map(all.map((each) => [`${each.span?.start}:${each.message}`, each]));
    return [...unique.values()].sort(
      (a, b) => ORDER.indexOf(a.severity) - ORDER.indexOf(b.severity),
    );
  }, [ofModule, ofSizes, failure, notes]);
}
