import { type Op, type Region, type Value, walk } from "../../core/module.ts";

const LEGAL = /^(?:\d+|[A-Za-z_$.-][\w$.-]*)$/;

function stem(value: Value): string | undefined {
  const hash = value.name?.indexOf("#") ?? -1;
  return hash < 0 ? value.name : value.name?.slice(0, hash);
}

/** Names the values of one function. Each keeps the name it was read with while that is free. */
export class ValueNames {
  private readonly names = new Map<Value, string>();
  private readonly wanted = new Set<string | undefined>();
  private readonly taken = new Set<string>();
  private readonly order: string[] = [];
  private readonly counters = new Map<string, number>();

  constructor(regions: readonly Region[]) {
    const want = (value: Value): void => void this.wanted.add(stem(value));
    for (const region of regions) {
      region.arguments.forEach(want);
      walk(region, (op) => {
        op.results.forEach(want);
        for (const nested of op.regions) nested.arguments.forEach(want);
      });
    }
  }

  of(value: Value): string {
    return this.names.get(value) ?? `%${value.name ?? "undefined"}`;
  }

  /** Names taken inside `body` are free again after it. */
  scoped<T>(body: () => T): T {
    const mark = this.order.length;
    const result = body();
    for (const name of this.order.splice(mark)) this.taken.delete(name);
    return result;
  }

  /** `given` is a name that was free in this scope, with its `%`. */
  defineArgument(value: Value, given?: string): string {
    return this.assign(value, this.take(given?.slice(1) ?? stem(value), "arg"));
  }

  /** The text before the `=`. */
  defineResults({ name, results }: Op): string {
    const separate =
      results.length === 1 || results.every((value) => value.name?.includes("#") === false);
    if (separate) {
      const prefix = name === "stablehlo.constant" ? "c_" : "";
      return results.map((value) => this.assign(value, this.take(stem(value), prefix))).join(", ");
    }
    const group = this.take(stem(results[0]), "");
    results.forEach((value, i) => this.assign(value, `${group}#${i}`));
    return `%${group}:${results.length}`;
  }

  private assign(value: Value, name: string): string {
    this.names.set(value, `%${name}`);
    return `%${name}`;
  }

  private take(preferred: string | undefined, prefix: string): string {
    let name = preferred;
    if (name === undefined || this.taken.has(name) || !LEGAL.test(name)) {
      let next = this.counters.get(prefix) ?? 0;
      do name = `${prefix}${next++}`;
      while (this.wanted.has(name));
      this.counters.set(prefix, next);
    }
    this.taken.add(name);
    this.order.push(name);
    return name;
  }
}
