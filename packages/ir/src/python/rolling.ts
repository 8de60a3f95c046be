import { Builder, type SizedBuilder } from "../build/builder.ts";
import { usedBy } from "../core/regions.ts";
import type { SizedOp, SizedRegion, SizedValue } from "../core/sized.ts";
import { axes, pick } from "../ops/definition.ts";
import { Copier } from "../transform/derivative/copier.ts";
import { isBranch, isLoop } from "../transform/derivative/site.ts";
import { CALL_SITE } from "./functions.ts";
import { isConstant, isSmall, isWork, Speller, type Stretch } from "./stretches.ts";

// Tracing unrolls a Python loop. Turns with the same ops, each fed by the one before, become a loop again.

const FEWEST_TURNS = 4;
/** Ops that the loop must save. */
const LEAST_SAVING = 24;
const LONGEST_TURN = 1000;

interface Unrolled {
  readonly turns: readonly Stretch[];
  /** For each input of a turn, which result of the turn before it is; -1 if it never changes. */
  readonly feeds: readonly number[];
}

const resultsOf = ({ ops }: Stretch) => ops.flatMap((op) => op.results);

const everyOp = ({ ops }: Pick<Stretch, "ops">): SizedOp[] =>
  ops.flatMap((op) => [op, ...op.regions.flatMap(everyOp)]);

/** Where some period repeats often enough, as `[start, end, period]`. A turn's rarest op shows it. */
function* periodic(heads: readonly string[]): Generator<[number, number, number]> {
  const [latest, checked] = [new Map<string, number>(), new Map<number, number>()];
  for (const [at, head] of heads.entries()) {
    const period = at - (latest.get(head) ?? -Infinity);
    latest.set(head, at);
    if (period > LONGEST_TURN || at < (checked.get(period) ?? 0)) continue;
    let [start, end] = [at - period, at];
    while (start > 0 && heads[start - 1] === heads[start - 1 + period]) start--;
    while (heads[end] === heads[end - period]) end++;
    checked.set(period, end);
    if (end - start >= FEWEST_TURNS * period) yield [start, end, period];
  }
}

/** The unrolled loops among the ops of one region, constants aside. */
function unrolledIn(ops: readonly SizedOp[], speller: Speller): Unrolled[] {
  const lastUses = new Map<SizedValue, number>();
  ops.forEach((op, at) => usedBy(op).forEach((value) => lastUses.set(value, at)));
  const isUsedFrom = (at: number) => (value: SizedValue) => (lastUses.get(value) ?? -1) >= at;
  /** How many more values are alive before each op than before the one that precedes it. */
  const births = Array.from({ length: ops.length + 1 }, () => 0);
  ops.forEach((op, at) => {
    for (const value of op.results.filter(isUsedFrom(at))) {
      births[at + 1]++;
      births[lastUses.get(value)! + 1]--;
    }
  });

  function loopAt(start: number, limit: number, period: number): Unrolled {
    const turn = (k: number) =>
      speller.spell(ops.slice(start + k * period, start + (k + 1) * period));
    const turns = [turn(0)];
    const given = resultsOf(turns[0]);
    const feeds = turn(1).inputs.map((value) => given.indexOf(value));
    for (let end = start + 2 * period; end <= limit; end += period) {
      const [before, next] = [turns[turns.length - 1], turn(turns.length)];
      const [old, made] = [resultsOf(before), resultsOf(next)];
      const follows =
        next.key === before.key &&
        next.inputs.every((value, i) => value === (old[feeds[i]] ?? before.inputs[i])) &&
        !old.some(isUsedFrom(end)) &&
        made.every((value, i) => feeds.includes(i) || !isUsedFrom(end)(value));
      if (!follows) break;
      turns.push(next);
    }
    return { turns, feeds };
  }

  const found: Unrolled[] = [];
  let done = 0;
  for (const [first, end, period] of periodic(ops.slice(0, -1).map((op) => speller.headOf(op)))) {
    // A turn is taken to start where the fewest values are alive.
    const from = Math.max(first, done);
    let [start, alive, fewest] = [from, 0, 0];
    for (let at = from + 1; at < Math.min(from + period, end); at++)
      if ((alive += births[at]) < fewest) [start, fewest] = [at, alive];
    while (start + FEWEST_TURNS * period <= end) {
      const loop = loopAt(start, end, period);
      const { turns, feeds } = loop;
      const saving = (turns.length - 1) * turns[0].ops.filter(isWork).length;
      start += turns.length * period;
      if (turns.length < FEWEST_TURNS || saving < LEAST_SAVING) continue;
      if (feeds.every((feed) => feed < 0)) continue;
      found.push(loop);
      done = start;
    }
  }
  return found;
}

/** Rolls up the loops of a function, and knows which ops each op of their bodies stands for. */
export class Roller {
  /** For an op of a loop's body, the same op in the turns after the first. */
  readonly twins = new Map<SizedOp, SizedOp[]>();
  private readonly speller = new Speller();

  region(region: SizedRegion): SizedRegion {
    const all = region.ops.map((op) => {
      if (isSmall(op)) this.speller.constants.set(op.results[0], op);
      return isLoop(op) || isBranch(op)
        ? { ...op, regions: op.regions.map((own) => this.region(own)) }
        : op;
    });
    const instead = new Map<SizedOp, readonly SizedOp[]>();
    for (const loop of unrolledIn(
      all.filter((op) => !isConstant(op)),
      this.speller,
    )) {
      const ops = loop.turns.flatMap((turn) => turn.ops);
      // The loop stands last, after the constants that lie among its ops.
      for (const op of ops) instead.set(op, op === ops.at(-1) ? this.loop(loop) : []);
    }
    return { ...region, ops: all.flatMap((op) => instead.get(op) ?? op) };
  }

  private loop({ turns, feeds }: Unrolled): readonly SizedOp[] {
    const [first, last] = [turns[0], turns[turns.length - 1]];
    const carried = axes(feeds.length).filter((i) => feeds[i] >= 0);
    const [inputs, outputs] = [pick(first.inputs, carried), pick(feeds, carried)];
    const b: SizedBuilder = new Builder({ location: first.ops[0].location });
    const final = b.repeat(b.scalar("i32", turns.length), inputs, (inner, _, state) => {
      const copier = new Copier();
      copier.bind(inputs, state);
      for (const op of first.ops) copier.op(inner, op);
      const later = turns.slice(1).map(everyOp);
      everyOp({ ops: inner.ops.slice(-first.ops.length) }).forEach((op, i) =>
        this.twins.set(
          op,
          later.map((ops) => ops[i]),
        ),
      );
      return pick(resultsOf(first), outputs).map(copier.use);
    });
    b.push(CALL_SITE, final, pick(resultsOf(last), outputs));
    return b.ops;
  }
}
