import { asBool, asFields, asInts, attr, type Attributes } from "../core/attributes.ts";
import type { Analysis } from "./analysis.ts";

// What a lifted module says of its origin. Its assertions, not this, decide which sizes it takes.

const KEY = "refinery.lifted";

export interface LiftRecord {
  /** The size of each dimension in each export. */
  readonly sizes: Readonly<Record<string, readonly number[]>>;
  /** Whether its author allowed sizes that the exports say nothing of. */
  readonly extrapolate: boolean;
}

export function liftAttributes(record: LiftRecord | undefined): Attributes {
  if (!record) return {};
  const sizes = Object.entries(record.sizes).map(([name, list]) => [name, attr.ints(list)]);
  return {
    [KEY]: attr.dictionary({
      extrapolate: attr.bool(record.extrapolate),
      sizes: attr.dictionary(Object.fromEntries(sizes)),
    }),
  };
}

/** By the names that the dimensions have in this analysis. */
export function liftRecord({ module, options }: Analysis): LiftRecord | undefined {
  const fields = asFields(module.attributes[KEY]);
  if (!fields) return undefined;
  const rename = new Map(Object.entries(options.rename ?? {}));
  const sizes = Object.entries(asFields(fields.sizes) ?? {}).map(([name, list]) => [
    rename.get(name) ?? name,
    asInts(list) ?? [],
  ]);
  return { sizes: Object.fromEntries(sizes), extrapolate: asBool(fields.extrapolate) === true };
}

/** `checked at 5, 8, 1001`, for a dimension that was lifted. */
export function checkedSizes(record: LiftRecord | undefined, name: string): string | undefined {
  if (!record || !Object.hasOwn(record.sizes, name)) return undefined;
  const sizes = [...new Set(record.sizes[name])].sort((a, b) => a - b);
  return `checked at ${sizes.join(", ")}${record.extrapolate ? "; extrapolated beyond" : ""}`;
}
