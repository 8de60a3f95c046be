import { divideExactly, floordiv, product, termsOf } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Slot, Solver } from "./slots.ts";

/** The shortest runs of axes that hold the same elements on both sides, in every export. */
function groups(from: readonly Slot[], to: readonly Slot[]): Slot[][][] {
  const sides = [from, to].map((shape) => shape.filter((slot) => !slot.is(1)));
  const count = (run: readonly Slot[], k: number) =>
    run.reduce((total, slot) => total * slot.values[k], 1);
  const found: Slot[][][] = [];
  while (sides[0].length + sides[1].length > 0) {
    const runs = sides.map((side) => side.splice(0, 1));
    const samples = (runs[0][0] ?? runs[1][0]).values.map((_, k) => k);
    for (;;) {
      const k = samples.find((each) => count(runs[0], each) !== count(runs[1], each));
      if (k === undefined) break;
      const shorter = count(runs[0], k) < count(runs[1], k) ? 0 : 1;
      const side = sides[shorter].length > 0 ? shorter : 1 - shorter;
      runs[side].push(...sides[side].splice(0, 1));
    }
    found.push(runs);
  }
  return found;
}

export function relateReshape(
  solver: Solver,
  operand: readonly Slot[],
  result: readonly Slot[],
): void {
  for (const [from, to] of groups(operand, result)) {
    if (from.length === 1 && to.length === 1) {
      solver.join(from[0], to[0]);
      continue;
    }
    const { place, values } = to[0] ?? from[0];
    const counts = values.map((_, k) => from.reduce((total, slot) => total * slot.values[k], 1));
    const total = solver.slot(counts, { ...place, role: "count", what: "the number of elements" });
    for (const side of [from, to]) {
      solver.equate(total.dim, product(side.map(({ dim }) => dim)), place.op);
      // With 3*n elements in a 7 by 3 array, only the 7 can take up the n.
      const share = (whole: Dim, slot: Slot) => divideExactly(whole, counts[0] / slot.values[0]);
      for (const slot of side) {
        solver.suggest(slot, total, (whole) => {
          if (side.some(({ solution }) => typeof solution?.formula === "object")) return undefined;
          const open = side.filter(({ solution }) => !solution);
          const able = open.filter((one) => share(whole, one) !== undefined);
          if (able[0] === slot)
            return { formula: share(whole, slot) ?? 0, sure: able.length === 1 };
          const isLinear = termsOf(whole).every(({ factors }) => factors.length <= 1);
          if (able.length > 0 || !isLinear || open[0] !== slot) return undefined;
          return { formula: floordiv(whole, counts[0] / slot.values[0]), sure: false };
        });
      }
    }
  }
}
