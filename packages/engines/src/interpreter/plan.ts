import { capturedBy, captures, type Region, type Value, yielded } from "@refinery/ir";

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
    expired.push(lastUses([...op.results, ...captures(op)]));
    consumed.push(lastUses(op.operands));
  }
  const unused = lastUses(region.arguments);
  return { unused, consumed: consumed.reverse(), expired: expired.reverse(), returned };
}
