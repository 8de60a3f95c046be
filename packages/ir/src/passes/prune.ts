import type { Op, Region, Value } from "../core/module.ts";

/** Drops each op that `removable` allows and whose results nothing uses, in nested regions too. */
export function prune(
  region: Region,
  removable: (op: Op) => boolean,
  used = new Set<Value>(),
): Region {
  const kept: Op[] = [];
  for (const op of region.ops.toReversed()) {
    const terminator = kept.length === 0;
    if (!terminator && removable(op) && !op.results.some((value) => used.has(value))) continue;
    for (const value of op.operands) used.add(value);
    kept.push({ ...op, regions: op.regions.map((nested) => prune(nested, removable, used)) });
  }
  return { arguments: region.arguments, ops: kept.reverse() };
}
