/** The sum of `terms[k] * T_k`, with [low, high] mapped onto [-1, 1]. */
export interface Series {
  readonly low: number;
  readonly high: number;
  readonly terms: readonly number[];
}

/** Clenshaw's recurrence. */
export function chebyshev({ low, high, terms }: Series, x: number): number {
  const t = (2 * x - (low + high)) / (high - low);
  let next = 0;
  let afterNext = 0;
  for (let k = terms.length - 1; k > 0; k--) {
    const current = 2 * t * next + (terms[k] - afterNext);
    afterNext = next;
    next = current;
  }
  return t * next - afterNext + terms[0];
}
