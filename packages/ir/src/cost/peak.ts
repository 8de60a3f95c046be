import type { Instance } from "../analysis/analysis.ts";
import { type Op, type Region, type Value, walk } from "../core/module.ts";
import { add, keyOf, subtract, sum, termsOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { bytesOf } from "./measure.ts";

// Memory in use, when each op writes its whole result and each value is freed after its last use.

/** Formulas of which the greatest is the peak. One that another exceeds term by term is dropped. */
class Candidates {
  all: Dim[] = [];
  private readonly seen = new Set<string>();

  add(bytes: Dim): void {
    if (this.seen.size === this.seen.add(keyOf(bytes)).size) return;
    const covers = (a: Dim, b: Dim): boolean =>
      termsOf(subtract(a, b)).every(({ coefficient }) => coefficient > 0);
    if (!this.all.some((other) => covers(other, bytes)))
      this.all = [...this.all.filter((other) => !covers(bytes, other)), bytes];
  }
}

export class Peaks {
  /** What each op's own function or region holds while the op runs, arguments aside. */
  readonly live = new Map<Op, Dim>();
  private readonly known = new Map<Instance, readonly Dim[]>();

  /** Beyond the function's arguments, which its caller holds. */
  of(instance: Instance): readonly Dim[] {
    const peaks = this.known.get(instance) ?? this.region(instance, instance.func.body);
    this.known.set(instance, peaks);
    return peaks;
  }

  private region(instance: Instance, { ops }: Region): readonly Dim[] {
    const lastUse = new Map<Value, Op>();
    for (const op of ops) {
      const note = ({ operands }: Op): void =>
        operands.forEach((value) => lastUse.has(value) && lastUse.set(value, op));
      note(op);
      for (const nested of op.regions) walk(nested, note);
      for (const value of op.results) lastUse.set(value, op);
    }
    const freed = new Map<Op, Dim>();
    for (const [value, op] of lastUse)
      freed.set(op, add(freed.get(op) ?? 0, bytesOf(instance, value)));
    const candidates = new Candidates();
    let held: Dim = 0;
    for (const op of ops) {
      const before = held;
      const callee = instance.callees.get(op);
      held = add(held, sum(op.results.map((value) => bytesOf(instance, value))));
      candidates.add(held);
      this.live.set(op, held);
      // A loop holds its state while its body makes the next; other bodies make the results themselves.
      const base = op.name === "stablehlo.while" ? held : before;
      for (const inner of callee ? this.of(callee) : []) candidates.add(add(base, inner));
      for (const nested of op.regions)
        for (const inner of this.region(instance, nested)) candidates.add(add(base, inner));
      held = subtract(held, freed.get(op) ?? 0);
    }
    return candidates.all;
  }
}
