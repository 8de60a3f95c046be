import { walk, yielded } from "../core/module.ts";
import { usedBy } from "../core/regions.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../core/sized.ts";
import { axes } from "../ops/definition.ts";
import { framesOf, shortName } from "./frames.ts";
import { isConstant, isSmall, isWork, Speller, type Stretch } from "./stretches.ts";

// A function that its author did not jit leaves its ops at each call. The locations propose where a
// call starts and ends. Calls become one function only if they have the same ops, wired alike.

export interface Repeat {
  readonly name: string;
  /** Whether each input differs between the calls. One that does not is read from outside. */
  readonly varies: readonly boolean[];
  /** Which results of its ops are used after some call. */
  readonly outputs: readonly number[];
}

export interface Call extends Omit<Stretch, "key"> {
  readonly repeat: Repeat;
}

/** Ops in a row, but for constants, that were all traced inside one function. */
interface Run {
  readonly ops: SizedOp[];
  /** The position of its last op in the region. */
  end: number;
}

/** Less than this reads as well where it stands. */
const FEWEST_OPS = 4;

class Search extends Speller {
  readonly runs = new Map<string, Run[]>();
  /** For what a loop carries unchanged, the value that it starts from. */
  private readonly sources = new Map<SizedValue, SizedValue>();
  private readonly lastUses = new Map<SizedValue, number>();

  visit(region: SizedRegion, owner?: SizedOp): void {
    const outside = framesOf(owner?.location);
    const open = new Map<string, { run: Run; first: string; hasMoved: boolean }>();
    region.ops.forEach((op, at) => {
      if (isSmall(op)) this.constants.set(op.results[0], op);
      if (isConstant(op)) return;
      // Outer regions come last, and so have the say on their own values.
      this.enter(op);
      for (const value of usedBy(op)) this.lastUses.set(value, at);
      // A scan's outputs must stay plain to see.
      const fills =
        op.name === "stablehlo.dynamic_update_slice" && region.arguments.includes(op.operands[0]);
      const frames = framesOf(fills || at === region.ops.length - 1 ? undefined : op.location);
      for (const name of open.keys()) if (!frames.has(name)) open.delete(name);
      for (const [name, place] of frames) {
        if (outside.has(name)) continue;
        let own = open.get(name);
        // Back at its first place, the function has been called again.
        if (!own || (own.hasMoved && place === own.first)) {
          own = { run: { ops: [], end: at }, first: place, hasMoved: false };
          open.set(name, own);
          if (!this.runs.has(name)) this.runs.set(name, []);
          this.runs.get(name)!.push(own.run);
        }
        own.hasMoved ||= place !== own.first;
        own.run.ops.push(op);
        own.run.end = at;
      }
    });
  }

  private enter(op: SizedOp): void {
    if (op.name === "stablehlo.if" || op.name === "stablehlo.case")
      for (const branch of op.regions) this.visit(branch, op);
    if (op.name !== "stablehlo.while") return;
    const [, body] = op.regions;
    body.arguments.forEach((value, i) => {
      if (yielded(body)[i] !== value) return;
      const constant = this.constants.get(op.operands[i]);
      this.sources.set(value, this.sourceOf(op.operands[i]));
      if (constant) this.constants.set(value, { ...constant, results: [value] });
    });
    this.visit(body, op);
  }

  sourceOf(value: SizedValue): SizedValue {
    return this.sources.get(value) ?? value;
  }

  isUsedAfter({ end }: Run, value: SizedValue): boolean {
    return (this.lastUses.get(value) ?? -1) > end;
  }
}

/** Whether a function is clearer than its ops at each call. Many ops leave no trace in the code. */
export function isWorthCalling(terms: number, parameters: number, results: number): boolean {
  return terms >= Math.max(FEWEST_OPS, 1.5 * (parameters + results)) && results <= 4;
}

function groups<Item>(items: readonly Item[], keyFor: (item: Item) => unknown): Item[][] {
  const all = new Map<unknown, Item[]>();
  for (const item of items) {
    const key = keyFor(item);
    if (!all.has(key)) all.set(key, []);
    all.get(key)!.push(item);
  }
  return [...all.values()].filter((group) => group.length > 1);
}

/** The calls of repeated functions, by each of their ops. Where two overlap, the greater saving wins. */
export function repeatsIn(body: SizedRegion): Map<SizedOp, Call> {
  const search = new Search();
  search.visit(body);
  const candidates = [...search.runs].flatMap(([frame, runs]) => {
    const name = shortName(frame);
    if (name === undefined) return [];
    return groups(runs, ({ ops }) => ops.length)
      .flatMap((alike) =>
        groups(
          alike.map((run) => ({ run, ...search.spell(run.ops) })),
          ({ key }) => key,
        ),
      )
      .flatMap((calls) => {
        const [first] = calls;
        const varies = first.inputs.map((value, i) =>
          calls.some(({ inputs }) => search.sourceOf(inputs[i]) !== search.sourceOf(value)),
        );
        const results = calls.map(({ ops }) => ops.flatMap((op) => op.results));
        const outputs = axes(results[0].length).filter((i) =>
          calls.some(({ run }, k) => search.isUsedAfter(run, results[k][i])),
        );
        let size = 0;
        walk({ arguments: [], ops: first.ops }, (op) => {
          if (isWork(op)) size++;
        });
        const parameters = varies.filter(Boolean).length;
        const isWorthwhile = size >= FEWEST_OPS && parameters > 0 && outputs.length > 0;
        const saving = (calls.length - 1) * size;
        return isWorthwhile ? { repeat: { name, varies, outputs }, calls, saving } : [];
      });
  });
  const found = new Map<SizedOp, Call>();
  for (const { repeat, calls } of candidates.sort((a, b) => b.saving - a.saving)) {
    const free = calls.filter(({ ops }) => !ops.some((op) => found.has(op)));
    if (free.length < 2) continue;
    for (const { ops, constants, inputs } of free) {
      const call = { repeat, ops, constants, inputs };
      for (const op of ops) found.set(op, call);
    }
  }
  return found;
}
