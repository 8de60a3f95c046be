import { fail } from "../../core/diagnostic.ts";
import { variable } from "../../dims/arithmetic.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import type { Slots } from "./shapes.ts";
import { MORE_EXPORTS, SIMPLEST } from "./report.ts";
import type { Slot, Solver } from "./slots.ts";

// Explains the integers of several exports: by the shapes where they prove it, else by a fit.

function seed(solver: Solver, axes: readonly Slot[], fitter: IntegerFitter): void {
  for (const name of fitter.coverage.names) {
    const own = axes.filter((slot) => solver.fits(slot, variable(name)));
    for (const slot of own)
      if (!slot.solution)
        solver.settle(slot, variable(name), "proved", "is the size that you gave");
    const varying = axes.filter((slot) => !slot.is(slot.values[0]));
    if (own.length > 0 || varying.some((slot) => fitter.fit(slot.values)?.isStepwise === false))
      continue;
    const seen = [...new Set(varying.map(({ values }) => values.join(",")))];
    fail(
      "lift-sizes",
      `No axis of an argument follows ${name} = ${fitter.valuesOf(variable(name)).join(", ")}. ` +
        (seen.length > 0
          ? `In the order of the files, those that vary are ${seen.join(" and ")}.`
          : "The arguments have the same shapes in all these exports."),
    );
  }
}

export function solveSeveral(solver: Solver, slots: Slots, fitter: IntegerFitter): void {
  const isConstant = (slot: Slot) => slot.is(slot.values[0]);
  const keep = (slot: Slot) => {
    if (!slot.solution && isConstant(slot))
      solver.settle(slot, slot.values[0], "proved", "is the same in every export");
  };
  seed(solver, slots.arguments.flat(), fitter);
  // An extent may be the same in every export by chance, so the shape rules get their turn first.
  for (const slot of solver.slots) if (!slot.place.op || slot.place.kind !== "extent") keep(slot);
  solver.propagate();
  for (const slot of slots.ordered) {
    keep(slot);
    solver.propagate();
  }
  solver.onSettled = (dim) => fitter.learn(dim);
  for (const { solution } of solver.slots) if (solution) fitter.learn(solution.formula);
  // The simplest go first, so that the shapes give the others and nothing more is assumed of them.
  const open = slots.ordered
    .filter((slot) => !slot.solution)
    .map((slot) => ({ slot, cost: Math.min(fitter.fit(slot.values)?.cost ?? Infinity, 1000) }))
    .sort((a, b) => a.cost - b.cost);
  const settle = (slot: Slot) => {
    const fit = slot.solution ? undefined : fitter.fit(slot.values);
    if (!fit) return;
    const needs = [...(fit.needs ?? []), ...fitter.coverage.unrounded(fit.formula)];
    solver.needs.push(...needs.map((need) => ({ ...need, op: slot.place.op, isDoubt: true })));
    solver.settle(slot, fit.formula, fit.basis, SIMPLEST, fit.text);
    solver.propagate();
  };
  for (const { slot } of [...open, ...open]) settle(slot);
  const lawless = slots.ordered.find((slot) => !slot.solution);
  if (!lawless) return;
  fail(
    "lift-formula",
    `Here ${lawless.place.what} is ${lawless.values.join(", ")}, which follows no simple formula of the sizes. ${MORE_EXPORTS}, or check the order of the sizes.`,
    lawless.place.op?.span,
  );
}
