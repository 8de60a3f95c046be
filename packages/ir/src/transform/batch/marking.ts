import { calleeOf, yielded } from "../../core/module.ts";
import { captures } from "../../core/regions.ts";
import type { SizedFunc, SizedOp, SizedRegion, SizedValue } from "../sized/form.ts";

export function isBranch({ name }: SizedOp): boolean {
  return name === "stablehlo.case" || name === "stablehlo.if";
}

/** Finds the values that differ from sample to sample. The others are computed once for all. */
export class Marking {
  private readonly functions: ReadonlyMap<string, SizedFunc>;
  private readonly known = new Map<string, ReadonlySet<SizedValue>>();

  constructor(functions: ReadonlyMap<string, SizedFunc>) {
    this.functions = functions;
  }

  of(func: SizedFunc, mask: readonly boolean[]): ReadonlySet<SizedValue> {
    const key = `${mask.map(Number).join("")} ${func.name}`;
    const known = this.known.get(key);
    if (known) return known;
    const marked = new Set(func.body.arguments.filter((_, i) => mask[i]));
    // A loop carries marks backwards, so it takes rounds until none is added.
    for (let before = -1; before < marked.size;) {
      before = marked.size;
      this.region(func.body, marked);
    }
    this.known.set(key, marked);
    return marked;
  }

  private region({ ops }: SizedRegion, marked: Set<SizedValue>): void {
    const has = (value: SizedValue) => marked.has(value);
    for (const op of ops) {
      const callee = this.functions.get(calleeOf(op) ?? "");
      const mark = (isMarked: (i: number) => boolean, lists = [op.results]) =>
        op.results.forEach((_, i) => isMarked(i) && lists.forEach((list) => marked.add(list[i])));
      if (callee) {
        const inner = this.of(callee, op.operands.map(has));
        mark((i) => inner.has(yielded(callee.body)[i]));
      } else if (op.name === "stablehlo.while") {
        const [cond, body] = op.regions;
        const lists = [op.results, cond.arguments, body.arguments];
        mark((i) => has(op.operands[i]), lists);
        for (const region of op.regions) this.region(region, marked);
        mark((i) => {
          const next = yielded(body)[i];
          return has(next) || (has(yielded(cond)[0]) && next !== body.arguments[i]);
        }, lists);
      } else if (isBranch(op)) {
        for (const region of op.regions) this.region(region, marked);
        mark((i) => has(op.operands[0]) || op.regions.some((region) => has(yielded(region)[i])));
      } else if (op.operands.some(has) || captures(op).some(has)) mark(() => true);
    }
  }
}
