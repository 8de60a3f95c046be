// Loops that take a vector of elements at a time, and those that are left over singly.
import { range } from "../../graph/node.ts";
import { Scalar } from "../scalar.ts";
import { forEach } from "./control.ts";
import { here, within } from "./scope.ts";
import { type Entry, lanesOf, type Position, type Stored, vectorOf } from "./memory.ts";
import { real, type Value, type Variable, variable } from "./value.ts";

/** Calls `body` with `copies` vectors per trip, and then with one vector, and then with scalars. */
function stages(
  count: Value,
  type: Stored,
  copies: number,
  body: (at: Position, copy: number) => void,
  beforeScalars?: () => void,
): void {
  const lanes = lanesOf(type);
  let done = count.like(0);
  for (const vectors of new Set([copies, 1])) {
    const end = count.and(-vectors * lanes);
    const trip = (index: Value): void =>
      range(vectors).forEach((i) => body({ index, offset: i * lanes, lanes: "adjacent" }, i));
    forEach(done, end, trip, vectors * lanes);
    done = end;
  }
  beforeScalars?.();
  forEach(done, count, (index) => body({ index, offset: 0 }, 0));
}

export function inLanes(count: Value, { type }: { type: Stored }, body: (at: Position) => void) {
  stages(count, type, 1, body);
}

/**
 * Combines each of the terms over all positions, in no particular order, starting from `first` in
 * every lane. With `copies` above 1, so many chains of each term run without waiting for another.
 */
export function foldLanes(
  count: Value,
  { type }: { type: Stored },
  [first, combine]: readonly [Value, (total: Value, term: Value) => Value],
  terms: (at: Position) => readonly Value[],
  copies = 1,
): Value[] {
  const outer = here();
  const partial: Variable[][] = range(copies).map(() => []);
  let totals: Variable[] = [];
  const start = (): Variable => within(outer, () => variable(first.spread(vectorOf(type))));
  const add = (at: Position, copy: number): void =>
    terms(at).forEach((term, i) => {
      const total = at.lanes ? (partial[copy][i] ??= start()) : totals[i];
      total.set(combine(total, term));
    });
  stages(count, type, copies, add, () => {
    totals = partial[0].map((_, i) => {
      const vector = partial.map((chains): Value => chains[i]).reduce(combine);
      const lanes = range(lanesOf(type)).map((lane) => vector.lane(lane));
      return variable(lanes.reduce(combine));
    });
  });
  return totals;
}

export function sumLanes(
  count: Value,
  field: { type: Stored },
  terms: (at: Position) => readonly Entry[],
  copies = 1,
): Entry[] {
  let widths: number[] = [];
  const parts = (at: Position): Value[] => {
    const each = terms(at).map((term) => term.parts);
    widths = each.map(({ length }) => length);
    return each.flat();
  };
  const totals = foldLanes(count, field, [real(0), (a, b) => a.add(b)], parts, copies);
  return widths.map((width) => Scalar.of(totals.splice(0, width)));
}
