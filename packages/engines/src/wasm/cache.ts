import type { Module } from "@refinery/ir";

const CAPACITY = 8;

/**
 * Deep equality of plain data. The module's values are told apart by identity, so where one
 * module uses a value twice the other must as well.
 */
function alike(a: unknown, b: unknown, values: Map<unknown, unknown>, isValue = false): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return Object.is(a, b);
  if (isValue && !Array.isArray(a)) {
    if (values.has(a)) return values.get(a) === b;
    values.set(a, b);
  }
  if (a instanceof Uint8Array && b instanceof Uint8Array)
    return a === b || (a.length === b.length && a.every((byte, i) => byte === b[i]));
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length &&
    entries.every(([key, item]) => {
      const holdsValues = Array.isArray(a) ? isValue : /^(arguments|operands|results)$/.test(key);
      return alike(item, (b as Record<string, unknown>)[key], values, holdsValues);
    })
  );
}

/** What was made of the last few refined modules: that is, of a program at some sizes. */
export class ModuleCache<Item> {
  #entries: { module: Module; item: Item }[] = [];

  async get(module: Module, make: () => Promise<Item>): Promise<Item> {
    const entry = this.#entries.find(
      (known) => known.module === module || alike(known.module, module, new Map()),
    ) ?? { module, item: await make() };
    const others = this.#entries.filter((known) => known !== entry);
    this.#entries = [entry, ...others].slice(0, CAPACITY);
    return entry.item;
  }

  clear(): void {
    this.#entries = [];
  }
}
