type Parts = Readonly<Record<string, unknown>>;

/**
 * A value described by how it differs from an earlier one. What is unchanged is not sent to the
 * worker again, and keeps its identity there, which is what the worker's caches go by.
 */
export type Patch =
  | { readonly kind: "same" }
  | { readonly kind: "new"; readonly value: unknown }
  | { readonly kind: "parts"; readonly parts: readonly (readonly [string, Patch])[] };

function isPlain(value: unknown): value is Parts {
  return value instanceof Object && Object.getPrototypeOf(value) === Object.prototype;
}

export function diff(before: unknown, after: unknown): Patch {
  if (Object.is(before, after)) return { kind: "same" };
  if (!isPlain(before) || !isPlain(after)) return { kind: "new", value: after };
  const parts = Object.entries(after).map(([key, part]) => [key, diff(before[key], part)] as const);
  return { kind: "parts", parts };
}

export function apply(before: unknown, patch: Patch): unknown {
  if (patch.kind !== "parts") return patch.kind === "same" ? before : patch.value;
  return Object.fromEntries(
    patch.parts.map(([key, part]) => [key, apply((before as Parts)[key], part)]),
  );
}
