export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, i) => Object.is(item, b[i]));
}

/** Holds the last value computed, for as long as its keys stay the same. */
export class Cache<Value> {
  private last: { readonly keys: readonly unknown[]; readonly value: Value } | undefined;

  get(keys: readonly unknown[], compute: () => Value): Value {
    if (!this.last || !sameItems(keys, this.last.keys)) {
      // Let go first: two large values may not fit at once.
      this.last = undefined;
      this.last = { keys, value: compute() };
    }
    return this.last.value;
  }
}
