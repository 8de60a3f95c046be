import { isInteger } from "@refinery/tensor";
import { yielded } from "../../core/module.ts";
import { usedBy } from "../../core/regions.ts";
import type { SizedOp, SizedRegion } from "../../core/sized.ts";
import { isBranch, isInexact, isLoop, STAND_INS, type V } from "./site.ts";

/** Their results are constant between jumps. */
const STEPS = /^stablehlo\.(?:ceil|floor|round_nearest_afz|round_nearest_even)$/;

/** Whether a change in `from` is carried into `to`. A float's bits carry it, but its whole part does not. */
function carries({ name }: SizedOp, from: V, to: V): boolean {
  if (name === "stablehlo.bitcast_convert") return true;
  if (name === "enzyme.ignore_derivatives") return false;
  if (STEPS.test(name) || (name === "stablehlo.sign" && !to.type.dtype.startsWith("complex")))
    return false;
  const isInt = ({ type }: V) => isInteger(type.dtype);
  return (isInexact(from) && isInexact(to)) || (isInt(from) && isInt(to));
}

/** Calls `link` for each value and each value that it directly moves. */
function eachLink({ ops }: SizedRegion, link: (from: V, to: V) => void): void {
  const pairs = (from: readonly V[], to: readonly V[]) =>
    from.forEach((value, i) => link(value, to[i]));
  for (const op of ops) {
    const { name, operands, results, regions } = op;
    if (isLoop(op)) {
      const body = regions[1];
      for (const from of [operands, yielded(body)]) {
        pairs(from, body.arguments);
        pairs(from, results);
      }
      eachLink(body, link);
    } else if (isBranch(op)) {
      for (const region of regions) {
        pairs(yielded(region), results);
        eachLink(region, link);
      }
    } else if (name === "stablehlo.sort") pairs(operands, results);
    else if (STAND_INS.has(name))
      for (const from of operands.slice(1, 1 + STAND_INS.get(name)!)) link(from, results[0]);
    else {
      for (const from of usedBy(op))
        for (const to of results) if (carries(op, from, to)) link(from, to);
    }
  }
}

function reached(region: SizedRegion, starts: readonly V[], isOnward: boolean): Set<V> {
  const next = new Map<V, V[]>();
  const add = (from: V, to: V) => next.get(from)?.push(to) ?? next.set(from, [to]);
  eachLink(region, (from, to) => (isOnward ? add(from, to) : add(to, from)));
  const found = new Set(starts);
  for (const value of found) for (const other of next.get(value) ?? []) found.add(other);
  return found;
}

/** The values, and all that move them. */
export function upstreamOf(region: SizedRegion, values: readonly V[]): Set<V> {
  return reached(region, values, false);
}

/** The values that the chosen arguments move, and that move the chosen results. */
export function activeValues(region: SizedRegion, wrt: readonly V[], of: readonly V[]): Set<V> {
  const useful = upstreamOf(region, of);
  // A float's bits have no tangent. The op that makes a float of them again is active, and is refused.
  return new Set(
    [...reached(region, wrt, true)].filter((value) => useful.has(value) && isInexact(value)),
  );
}
