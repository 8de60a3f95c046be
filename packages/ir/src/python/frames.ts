import type { Location, Op, Region } from "../core/module.ts";

// What the exporter's locations say of the author's functions. They suggest names and groupings,
// and never decide what is computed.

/** The functions that were running when an op was traced, outermost first, each with its place. */
export type Frames = ReadonlyMap<string, string>;

/** JAX records 10. Aliases can double a location at each level, so there must be some bound. */
const MOST_FRAMES = 32;
const NONE: Frames = new Map();
const known = new WeakMap<Location, Frames>();

export function framesOf(location: Location | undefined): Frames {
  if (location?.kind !== "callsite" && location?.kind !== "name") return NONE;
  if (!known.has(location)) {
    if (location.kind === "callsite") {
      const both = new Map([...framesOf(location.caller), ...framesOf(location.callee)]);
      known.set(location, new Map([...both].slice(-MOST_FRAMES)));
    } else if (location.child?.kind === "file") {
      const { line, column, endLine, endColumn } = location.child;
      known.set(location, new Map([[location.name, [line, column, endLine, endColumn].join()]]));
    } else {
      // The backward pass of a function is not that function.
      const isBackward = location.name.includes("transpose(");
      known.set(location, isBackward ? NONE : framesOf(location.child));
    }
  }
  return known.get(location)!;
}

/** `rate` for `lorenz.<locals>.rate`, and `Linear` for `Linear.__call__`. A lambda has none. */
export function shortName(frame: string): string | undefined {
  const name = frame.split(".").findLast((word) => word !== "__call__");
  return name !== undefined && /^\w+$/.test(name) ? name : undefined;
}

/** What the author called the function that became a region of this op. */
export function authorsName(op: Op, region: Region): string | undefined {
  const outside = framesOf(op.location);
  for (const { location } of region.ops.toReversed()) {
    const own = [...framesOf(location).keys()].find((name) => !outside.has(name));
    if (own !== undefined) return shortName(own);
  }
  return undefined;
}
