import type { Dim } from "@refinery/ir";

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
