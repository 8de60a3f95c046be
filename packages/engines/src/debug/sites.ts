import {
  type Descent,
  descentsFrom,
  functionsByName,
  type Module,
  type Region,
  type Value,
} from "@refinery/ir";

/** A value, and one way in which the run comes to it. */
export interface Site {
  readonly path: readonly Descent[];
  readonly value: Value;
}

/** A helper that helpers call can be reached in exponentially many ways. */
const MAX_SITES = 64;

/** Where a lowered module's run defines the values that `wanted` picks, in the order of the run. */
export function sitesOf(core: Module, wanted: (value: Value) => boolean): Site[] {
  const functions = functionsByName(core);
  const barren = new Set<Region>();
  const sites: Site[] = [];

  function search(region: Region, path: readonly Descent[]): void {
    if (barren.has(region) || sites.length >= MAX_SITES) return;
    // Marked meanwhile too, which ends a recursion.
    barren.add(region);
    const before = sites.length;
    const add = (values: readonly Value[]) =>
      sites.push(...values.filter(wanted).map((value) => ({ path, value })));
    add(region.arguments);
    for (const op of region.ops) {
      for (const descent of descentsFrom(op, functions)) search(descent.region, [...path, descent]);
      add(op.results);
    }
    if (sites.length > before) barren.delete(region);
  }

  const main = functions.get("main");
  if (main) search(main.body, []);
  return sites.slice(0, MAX_SITES);
}
