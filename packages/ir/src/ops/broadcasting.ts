import type { Context } from "./inference/context.ts";
import { hasFree } from "./inference/solver.ts";
import { atomOf, max, same } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { axes } from "./definition.ts";

// NumPy's rule, as CHLO and the shape dialect have it.

function broadcastSize(c: Context, left: Dim, right: Dim): Dim {
  const [a, b] = [c.solver.simplify(left), c.solver.simplify(right)];
  if (a === 1 || b === 1 || same(a, b)) return a === 1 ? b : a;
  const role = "sizes that broadcast together, unless one is 1,";
  if (
    hasFree(a) ||
    hasFree(b) ||
    !c.solver.either([
      [a, b],
      [a, 1],
      [b, 1],
    ])
  )
    return c.equal(a, b, role);
  if (typeof a === "number" || typeof b === "number") return typeof a === "number" ? a : b;
  // 0 against 1 would give 0, which no short formula says.
  for (const size of [a, b]) c.atLeast(size, 1, "a size that is broadcast");
  return c.solver.simplify(max(a, b));
}

/** Whether `size` came of broadcasting `part` with another, so that it needs no further constraint. */
export function isBroadcastOf(c: Context, part: Dim, size: Dim): boolean {
  const atom = atomOf(size);
  const has = (pair: readonly Dim[] = [], dim: Dim): boolean => pair.some((own) => same(own, dim));
  if (atom?.kind !== "max" || !has([atom.left, atom.right], part)) return false;
  return c.solver.needs.some(
    ({ choices }) =>
      choices?.length === 3 && has(choices[0], atom.left) && has(choices[0], atom.right),
  );
}

export function broadcastShapes(c: Context, shapes: readonly (readonly Dim[])[]): readonly Dim[] {
  return shapes.reduce((a, b) => {
    const rank = Math.max(a.length, b.length);
    return axes(rank).map((axis) =>
      broadcastSize(c, a.at(axis - rank) ?? 1, b.at(axis - rank) ?? 1),
    );
  });
}
