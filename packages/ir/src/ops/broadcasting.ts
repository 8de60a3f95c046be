import type { Context } from "../analysis/context.ts";
import { hasFree } from "../analysis/solver.ts";
import { max, min, multiply, same } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { axes } from "./definition.ts";

// NumPy's rule, as CHLO and the shape dialect have it.

function broadcastSize(c: Context, left: Dim, right: Dim): Dim {
  const [a, b] = [c.solver.simplify(left), c.solver.simplify(right)];
  if (a === 1 || b === 1 || same(a, b)) return a === 1 ? b : a;
  const role = "sizes that broadcast together, unless one is 1,";
  if (hasFree(a) || hasFree(b) || !c.solver.either([[a, b], [a, 1], [b, 1]])) return c.equal(a, b, role);
  if (typeof a === "number" || typeof b === "number") return typeof a === "number" ? a : b;
  // 0 against 1 gives 0. Once both are known to be at least 1, the second factor falls away.
  return c.solver.simplify(multiply(max(a, b), min(min(a, b), 1)));
}

export function broadcastShapes(c: Context, shapes: readonly (readonly Dim[])[]): readonly Dim[] {
  return shapes.reduce((a, b) => {
    const rank = Math.max(a.length, b.length);
    return axes(rank).map((axis) => broadcastSize(c, a.at(axis - rank) ?? 1, b.at(axis - rank) ?? 1));
  });
}
