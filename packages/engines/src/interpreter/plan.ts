import { type Op, type Region, type Value, yielded } from "@refinery/ir";

const captures = new WeakMap<Region, ReadonlySet<Value>>();

/** The values that a region uses and does not define. */
export function capturedBy(region: Region): ReadonlySet<Value> {
  const known = captures.get(region);
  if (known) return known;
  const defined = new Set(region.arguments);
  const captured = new Set<Value>();
  for (const op of region.ops) {
    for (const value of usedBy(op)) if (!defined.has(value)) captured.add(value);
    for (const value of op.results) defined.add(value);
  }
  captures.set(region, captured);
  return captured;
}

function usedInRegions(op: Op): Value[] {
  return op.regions.flatMap((region) => [...capturedBy(region)]);
}

export function usedBy(op: Op): readonly Value[] {
  return op.regions.length === 0 ? op.operands : [...op.operands, ...usedInRegions(op)];
}

export interface Lifetimes {
  /** Arguments that nothing uses. */
  readonly unused: readonly Value[];
  /** For each op but the terminator, the operands that it is the last to use. */
  readonly consumed: readonly (readonly Value[])[];
  /** Likewise what dies once it has run: values its regions use, and results that nothing does. */
  readonly expired: readonly (readonly Value[])[];
  /** The region's own values among those it returns. */
  readonly returned: readonly Value[];
}

/** When each value that the region defines can be let go. */
export function lifetimes(region: Region): Lifetimes {
  const seen = new Set(capturedBy(region));
  const lastUses = (values: readonly Value[]) =>
    values.filter((value) => !seen.has(value) && seen.add(value));
  const returned = lastUses(yielded(region));
  const consumed: Value[][] = [];
  const expired: Value[][] = [];
  for (const op of region.ops.slice(0, -1).reverse()) {
    expired.push(lastUses([...op.results, ...usedInRegions(op)]));
    consumed.push(lastUses(op.operands));
  }
  const unused = lastUses(region.arguments);
  return { unused, consumed: consumed.reverse(), expired: expired.reverse(), returned };
}
