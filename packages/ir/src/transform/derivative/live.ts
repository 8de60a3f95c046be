import { yielded } from "../../core/module.ts";
import type { SizedOp, SizedRegion } from "../../core/sized.ts";
import { isBranch, isLoop, type V } from "./site.ts";

/**
 * Drops all that the region's results and the `pinned` ops do not need, even a value that a loop
 * carries. That is what leaves out of the checkpoints the state that no derivative reads.
 */
export function withoutDead(whole: SizedRegion, pinned: ReadonlySet<object>): SizedRegion {
  const needs = new Map<object, object[]>();
  const need = (who: object, ...what: readonly object[]) =>
    needs.get(who)?.push(...what) ?? needs.set(who, what as object[]);
  const live = new Set<object>(yielded(whole));

  function link(region: SizedRegion, owner: SizedOp | undefined): void {
    for (const op of region.ops.slice(0, -1)) {
      const { operands, results, regions } = op;
      if (pinned.has(op)) live.add(op);
      if (owner) need(op, owner);
      for (const result of results) need(result, op);
      for (const inner of regions) link(inner, op);
      if (isLoop(op)) {
        need(op, ...yielded(regions[0]));
        results.forEach((result, i) => {
          for (const own of regions) need(own.arguments[i], result);
          need(result, operands[i], yielded(regions[1])[i]);
        });
      } else if (isBranch(op)) {
        need(op, operands[0]);
        results.forEach((result, i) => need(result, ...regions.map((own) => yielded(own)[i])));
      } else need(op, ...operands, ...regions.flatMap(yielded));
    }
  }

  function sweep(
    { arguments: args, ops }: SizedRegion,
    keep = (values: readonly V[]) => values,
    isCond = false,
  ): SizedRegion {
    const end = ops[ops.length - 1];
    const kept = ops
      .filter((op) => live.has(op))
      .map((op): SizedOp => {
        if (!isLoop(op) && !isBranch(op))
          return { ...op, regions: op.regions.map((own) => sweep(own)) };
        const alive = (values: readonly V[]) => values.filter((_, i) => live.has(op.results[i]));
        return {
          ...op,
          operands: isLoop(op) ? alive(op.operands) : op.operands,
          results: alive(op.results),
          regions: op.regions.map((own, k) => sweep(own, alive, isLoop(op) && k === 0)),
        };
      });
    return {
      arguments: keep(args),
      ops: [...kept, isCond ? end : { ...end, operands: keep(end.operands) }],
    };
  }

  link(whole, undefined);
  for (const item of live) for (const other of needs.get(item) ?? []) live.add(other);
  return sweep(whole);
}
