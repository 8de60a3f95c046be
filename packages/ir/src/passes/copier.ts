import type { Builder } from "../build/builder.ts";
import { type Region, type Value, yielded } from "../core/module.ts";

/** Copies ops under fresh values, so that a region can be inlined more than once. */
export class Copier {
  private readonly copies = new Map<Value, Value>();

  readonly copyOf = (value: Value): Value => this.copies.get(value)!;

  /** Adds the region's ops before `end` to `b`, with `args` for its arguments. */
  inline(b: Builder, region: Region, args: readonly Value[], end = region.ops.at(-1)): void {
    region.arguments.forEach((value, i) => this.copies.set(value, args[i]));
    for (const op of region.ops) {
      if (op === end) return;
      b.origin = op;
      const regions = op.regions.map((nested) =>
        b.region(nested.arguments, (inner, own) => this.run(inner, nested, own)),
      );
      const operands = op.operands.map(this.copyOf);
      const results = op.results.map((value) => ({ ...value }));
      op.results.forEach((value, i) => this.copies.set(value, results[i]));
      b.ops.push({ ...op, operands, results, regions });
    }
  }

  run(b: Builder, region: Region, args: readonly Value[]): Value[] {
    this.inline(b, region, args);
    return yielded(region).map(this.copyOf);
  }
}
