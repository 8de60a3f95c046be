import { type Diagnostic, fail } from "../../core/diagnostic.ts";
import { variable } from "../../dims/arithmetic.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import type { Slots } from "./relations.ts";
import type { Slot, Solver } from "./slots.ts";

// Explains the integers of several exports: by the shapes where they prove it, else by a fit.

export const MORE_EXPORTS = "Add an export at another size";

function seed(solver: Solver, axes: readonly Slot[], fitter: IntegerFitter): void {
  for (const name of Object.keys(fitter.samples[0])) {
    const own = axes.filter((slot) => solver.fits(slot, variable(name)));
    for (const slot of own)
      if (!slot.solution)
        solver.settle(slot, variable(name), "proved", "is the size that you gave");
    const varying = axes.filter((slot) => !slot.is(slot.values[0]));
    if (own.length > 0 || varying.some((slot) => fitter.fit(slot.values))) continue;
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
  for (const slot of slots.ordered) {
    if (slot.solution) continue;
    const { op, what } = slot.place;
    const { formula, basis } =
      fitter.fit(slot.values) ??
      fail(
        "lift-formula",
        `Here ${what} is ${slot.values.join(", ")}, which follows no simple formula of the sizes. ${MORE_EXPORTS}, or check the order of the sizes.`,
        op?.span,
      );
    solver.settle(slot, formula, basis, "is the simplest formula that fits");
    solver.propagate();
  }
}

/**
 * An exporter rounds the bounds and padding of a strided op. If every export leaves the same
 * remainder, the numbers for the other remainders were never seen.
 */
export function strideWarnings({ strided }: Solver): Diagnostic[] {
  return strided.flatMap(({ op, extent, stride }): Diagnostic[] => {
    const rests = new Set(extent.values.map((size) => size % stride));
    if (stride < 2 || typeof extent.formula === "number" || rests.size > 1) return [];
    const message = `This steps by ${stride} over an axis of size ${extent.values.join(", ")}, so sizes with another remainder are untested. ${MORE_EXPORTS} that has one.`;
    return [{ code: "lift-stride", severity: "warning", message, span: op?.span }];
  });
}
