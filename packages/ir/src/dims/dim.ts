/** A size: a safe integer, or a polynomial over atoms. Plain, immutable data. */
export type Dim = number | Polynomial;

export interface Polynomial {
  /** Sorted by key, with no zero coefficient. The constant term, if any, has no factors. */
  readonly terms: readonly Term[];
  /** Equal keys mean equal polynomials. */
  readonly key: string;
}

export interface Term {
  readonly coefficient: number;
  /** Sorted by key; a power repeats its atom. */
  readonly factors: readonly Atom[];
  readonly key: string;
}

/**
 * The first four are JAX's. The rest arise while following a module's own arithmetic: `div` and
 * `rem` truncate, and `ge` and `eq` are 1 or 0. Shapes shown to users hold only JAX's.
 */
export type Operator = "floordiv" | "mod" | "min" | "max" | "div" | "rem" | "ge" | "eq";

export type Atom =
  | { readonly kind: "variable"; readonly name: string; readonly key: string }
  | { readonly kind: Operator; readonly left: Dim; readonly right: Dim; readonly key: string };

export type Sizes = Readonly<Record<string, number>>;
