import { type Dim, evaluate, type Sizes } from "@refinery/ir";

/** Undefined when a size depends on the data, or is impossible. */
export function extentsOf(shape: readonly Dim[], sizes: Sizes): number[] | undefined {
  const extents = shape.map((dim) => evaluate(dim, sizes) ?? -1);
  return extents.every((extent) => Number.isInteger(extent) && extent >= 0) ? extents : undefined;
}

export function mentions(dim: Dim, name: string): boolean {
  if (typeof dim === "number") return false;
  return dim.terms.some(({ factors }) =>
    factors.some((atom) =>
      atom.kind === "variable"
        ? atom.name === name
        : mentions(atom.left, name) || mentions(atom.right, name),
    ),
  );
}
