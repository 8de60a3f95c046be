import type { Value } from "../../core/module.ts";

/** The number that a name is the usual spelling of, or -1. */
function numberOf(name: string): number {
  const { length } = name;
  if (length === 0 || length > 7 || (length > 1 && name[0] === "0")) return -1;
  let number = 0;
  for (let i = 0; i < length; i++) {
    const digit = name.charCodeAt(i) - 48;
    if (digit < 0 || digit > 9) return -1;
    number = 10 * number + digit;
  }
  return number;
}

/** The values in scope, by name. Exporters number most of them, and an array is faster than a map. */
export class ValueTable {
  private readonly numbered: (Value | undefined)[] = [];
  private readonly named = new Map<string, Value>();
  private readonly added: (string | number)[] = [];

  get(name: string): Value | undefined {
    const number = numberOf(name);
    return number < 0 ? this.named.get(name) : this.numbered[number];
  }

  /** Gives the value that had the name before. */
  set(name: string, value: Value): Value | undefined {
    const number = numberOf(name);
    const before = number < 0 ? this.named.get(name) : this.numbered[number];
    if (!before) this.added.push(number < 0 ? name : number);
    if (number < 0) this.named.set(name, value);
    else this.numbered[number] = value;
    return before;
  }

  get size(): number {
    return this.added.length;
  }

  /** Forgets the names that came after the first `size`. */
  truncate(size: number): void {
    for (const key of this.added.splice(size)) {
      if (typeof key === "string") this.named.delete(key);
      else this.numbered[key] = undefined;
    }
  }
}
