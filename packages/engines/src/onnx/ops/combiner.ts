import { hasTrait, soleOp, yielded } from "@refinery/ir";
import { type SizedOp, type SizedRegion } from "@refinery/ir/sized";
import { DTYPES } from "@refinery/tensor";
import type { Wire } from "../graph.ts";
import { type Held, held, refuse, type Site } from "../site.ts";

// The scalar regions of reductions, scatters and sorts.

const INERT = new Set([
  "refinery.sizes",
  "stablehlo.constant",
  "stablehlo.bitcast_convert",
  "stablehlo.reshape",
  "stablehlo.broadcast_in_dim",
]);

/** Runs a scalar region on whole tensors. Its wires are the parts of its arguments, in order. */
export function vectorized(s: Site, region: SizedRegion): (wires: readonly Wire[]) => Wire[] {
  const isScalar = (op: SizedOp) =>
    (hasTrait(op, "elementwise") || INERT.has(op.name)) &&
    [...op.operands, ...op.results].every(({ dims }) => dims.length === 0);
  const odd = region.ops.slice(0, -1).find((op) => !isScalar(op));
  if (odd) refuse(odd, ` inside ${s.op.name}, where only ops on scalars can be`);
  return (wires) => {
    let next = 0;
    const args = region.arguments.map(({ type }): Held =>
      held(wires.slice(next, (next += DTYPES[type.dtype].lanes)), []),
    );
    const results = s.run(region, args).flatMap(({ parts }) => parts);
    // One that depends on no argument is still a scalar.
    return results.map((wire) =>
      wire.literal === undefined && combinerOf(region) ? wire : s.g.like(wire, wires[0]),
    );
  };
}

/** `add` for a region that only adds its two arguments, and so on. `second` for one that returns the second. */
export function combinerOf(region: SizedRegion): string | undefined {
  if (region.arguments.length === 2 && yielded(region)[0] === region.arguments[1]) return "second";
  const op = soleOp(region);
  return op && hasTrait(op, "commutative") ? op.name.replace("stablehlo.", "") : undefined;
}
