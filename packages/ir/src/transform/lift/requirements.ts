import type { Diagnostic } from "../../core/diagnostic.ts";
import { keyOf, mod, subtract, termsOf, variable, variablesOf } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { evaluate, holds } from "../../dims/evaluate.ts";
import { lowerBound } from "../../dims/ranges.ts";
import { formatDim } from "../../dims/spelling.ts";
import type { Requirement } from "../sized/form.ts";
import { untestedDivisors } from "./fit-integer.ts";
import { MORE_EXPORTS } from "./several.ts";
import type { Solver } from "./slots.ts";

// What the lifted module asks of its sizes.

/** The least size that meets a need which is linear in one dimension. */
function leastSize({ left, relation, right }: Requirement): [string, number] | undefined {
  const difference = subtract(left, right);
  const [name, ...others] = variablesOf(difference);
  const terms = termsOf(difference).filter(({ factors }) => factors.length > 0);
  if (relation !== ">=" || others.length > 0 || terms.length !== 1) return undefined;
  const [{ key, coefficient }] = terms;
  if (key !== name || coefficient < 0) return undefined;
  return [name, Math.ceil(-(evaluate(difference, { [name]: 0 }) ?? 0) / coefficient)];
}

export function requirementsOf(
  solver: Solver,
  samples: readonly Sizes[],
): { requirements: Requirement[]; notes: Diagnostic[] } {
  const least = new Map(Object.keys(samples[0]).map((name) => [name, 1]));
  const notes: Diagnostic[] = [];
  const needs: Requirement[] = [...solver.needs];
  for (const slot of solver.slots) {
    const { formula, basis, by } = slot.solution ?? {};
    if (formula === undefined || typeof formula === "number") continue;
    if (slot.place.kind === "extent") needs.push({ left: formula, relation: ">=", right: 0 });
    if (by !== slot || basis !== "fitted" || samples.length === 1) continue;
    // Rounding up and rounding down agree on every size that was seen, so no other is accepted.
    for (const [left, divisor] of untestedDivisors(formula, samples)) {
      const rest: Dim = mod(left, divisor);
      const right = evaluate(rest, samples[0]) ?? 0;
      const message = `The exports do not show how this rounds, so the result needs ${formatDim(rest)} == ${right}. ${MORE_EXPORTS} that has another remainder.`;
      if (!notes.some((note) => note.message === message))
        notes.push({
          code: "lift-remainder",
          severity: "warning",
          message,
          span: slot.place.op?.span,
        });
      needs.push({ left: rest, relation: "==", right });
    }
  }
  const others = new Map<string, Requirement>();
  for (const need of needs.filter((each) => samples.every((sizes) => holds(each, sizes)))) {
    const bound = leastSize(need);
    if (bound) least.set(bound[0], Math.max(bound[1], least.get(bound[0]) ?? 1));
    else others.set(need.relation + keyOf(subtract(need.left, need.right)), need);
  }
  const isImplied = ({ left, relation, right }: Requirement) =>
    relation === ">=" &&
    lowerBound(subtract(left, right), (name) => [least.get(name) ?? 1, Infinity]) >= 0;
  const bounds = Array.from(least, ([name, right]): Requirement => ({
    left: variable(name),
    relation: ">=",
    right,
  }));
  return {
    requirements: [...bounds, ...[...others.values()].filter((need) => !isImplied(need))],
    notes,
  };
}
