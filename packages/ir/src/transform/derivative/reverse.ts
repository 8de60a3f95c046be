import { Builder, type SizedBuilder } from "../../build/builder.ts";
import { walk, yielded } from "../../core/module.ts";
import { capturedBy, captures, usedBy } from "../../core/regions.ts";
import type { SizedOp, SizedRegion } from "../../core/sized.ts";
import { same } from "../../dims/arithmetic.ts";
import { pick } from "../../ops/definition.ts";
import { countedLoop } from "../../queries/counted-loop.ts";
import { upstreamOf } from "./activity.ts";
import { type Loop, record, slotCount, type Tape, unwind } from "./checkpoints.ts";
import { Primal } from "./primal.ts";
import { STEEP } from "./rules/elementwise.ts";
import { fresh, isBranch, isLoop, type Maybe, orZero, total, type V } from "./site.ts";
import { placesOf, tangentsOf } from "./tangents.ts";
import { isLinearIn, pullLinear } from "./transpose.ts";

type B = SizedBuilder;

/** The cotangents gathered so far, by the value of the old module that they belong to. */
type Sums = Map<V, V>;

/** Runs a region, and then goes back over its ops with their cotangents. */
export class Reverse extends Primal {
  private readonly tapes = new Map<SizedOp, Tape & { isWhole: boolean }>();
  private readonly makers = new Map<V, SizedOp>();
  /** The values whose cotangents may hold a zero that masks a NaN, or an infinity. */
  private readonly wary: ReadonlySet<V>;
  private depth = 0;

  constructor(active: ReadonlySet<V>, whole: SizedRegion) {
    super(active);
    const masked: V[] = [];
    walk(whole, (op) => {
      for (const result of op.results) this.makers.set(result as V, op as SizedOp);
      if (op.name === "stablehlo.select" || STEEP.test(op.name))
        masked.push(...(op.results as V[]));
    });
    this.wary = upstreamOf(whole, masked.filter(this.isActive));
  }

  /** As `inline`, but leaves a tape for each loop that has a derivative. */
  run(b: B, region: SizedRegion, args: readonly V[]): V[] {
    return this.inline(b, region, args, (c, op) =>
      isLoop(op) && op.results.some(this.isActive) ? this.record(c, op) : this.op(c, op),
    );
  }

  /** After `run`: adds to `sums` what the cotangents of the region's results give its other values. */
  pull(b: B, region: SizedRegion, cotangents: readonly Maybe[], sums: Sums): void {
    const { origin } = b;
    yielded(region).forEach((value, i) => this.give(b, sums, value, cotangents[i]));
    for (const op of region.ops.toReversed()) {
      const cts = op.results.map((result) => sums.get(result));
      if (!cts.some(Boolean)) continue;
      b.origin = op;
      if (isLoop(op)) this.pullLoop(b, op, cts, sums);
      else if (isBranch(op)) this.pullBranch(b, op, cts, sums);
      else this.pullOp(b, op, cts, sums);
    }
    b.origin = origin;
  }

  private give(b: B, sums: Sums, value: V, ct: Maybe): void {
    if (ct && this.isActive(value)) sums.set(value, total(b, sums.get(value), ct)!);
  }

  private replaying<T>(work: () => T): T {
    const before = this.isReplaying;
    this.isReplaying = true;
    this.depth++;
    const result = work();
    this.depth--;
    this.isReplaying = before;
    return result;
  }

  private pullOp(b: B, old: SizedOp, cts: readonly Maybe[], sums: Sums): void {
    const op = this.copyOf(b, old);
    const places = placesOf(old.operands.map(this.isActive));
    const isWary = old.results.some((result) => this.wary.has(result));
    if (op.name !== "stablehlo.custom_call" && isLinearIn(op, places)) {
      for (const i of places) {
        const operand = old.operands[i];
        sums.set(operand, pullLinear({ b, op, ct: cts[0]!, i, isWary }, sums.get(operand)));
      }
      return;
    }
    // The forward rule, on tangents that are never computed. What is linear in them is transposed.
    const draft = new Builder<V>(old);
    const t = op.operands.map((operand, i) => (places.includes(i) ? fresh(operand) : undefined));
    const tangents = tangentsOf({
      b: draft,
      op,
      x: op.operands,
      y: op.results,
      t,
      wanted: cts.map(Boolean),
    });
    const moving = new Set<Maybe>(pick(t, places));
    const linear: SizedOp[] = [];
    for (const made of draft.ops) {
      const isLinear = usedBy(made).some((value) => moving.has(value));
      // A guard looks at a tangent only to mend a NaN, and its transpose has a guard of its own.
      if (isLinear && made.name === "stablehlo.compare")
        b.push("stablehlo.convert", [b.splat("i1", made.results[0].dims, 0)], made.results);
      else if (!isLinear) b.ops.push(made);
      else {
        linear.push(made);
        for (const result of made.results) moving.add(result);
      }
    }
    const own: Sums = new Map();
    tangents.forEach(
      (tangent, i) => tangent && cts[i] && own.set(tangent, total(b, own.get(tangent), cts[i])!),
    );
    for (const made of linear.reverse()) {
      const ct = made.results.map((result) => own.get(result)).find(Boolean);
      made.operands.forEach((operand, i) => {
        if (ct && moving.has(operand))
          own.set(operand, pullLinear({ b, op: made, ct, i, isWary }, own.get(operand)));
      });
    }
    for (const i of places) this.give(b, sums, old.operands[i], own.get(t[i]!));
  }

  /** Runs a region again and goes back over it. The values that it captures go on with their sums. */
  private redo(
    b: B,
    region: SizedRegion,
    args: readonly V[],
    cts: readonly Maybe[],
    shared: readonly V[],
    sofar: readonly Maybe[],
  ): Sums {
    const sums: Sums = new Map(shared.flatMap((value, k) => (sofar[k] ? [[value, sofar[k]]] : [])));
    this.replaying(() => {
      this.run(b, region, args);
      this.pull(b, region, cts, sums);
    });
    return sums;
  }

  private pullBranch(b: B, op: SizedOp, cts: readonly Maybe[], sums: Sums): void {
    const shared = captures(op).filter(this.isActive);
    const sofar = shared.map((value) => sums.get(value));
    const arms = op.regions.map((region) => (c: B) => {
      const own = this.redo(c, region, [], cts, shared, sofar);
      return shared.map((value) => orZero(c, own.get(value), value));
    });
    b.branch(this.use(op.operands[0]), arms).forEach((sum, k) => sums.set(shared[k], sum));
  }

  private loopOf({ regions: [cond, body] }: SizedOp): Loop {
    return {
      goesOn: (b, state) => this.inline(b, cond, state)[0],
      advance: (b, state) => this.inline(b, body, state),
    };
  }

  /** A guess at a counted loop's length, where only a run can tell it. */
  private expectedTrips(b: B, op: SizedOp): V | undefined {
    const counted = countedLoop(op);
    if (!counted) return undefined;
    const [{ arguments: args }] = op.regions;
    const limit = capturedBy(op.regions[0]).has(counted.limit)
      ? counted.limit
      : op.operands[args.indexOf(counted.limit)];
    const [from, to] = [op.operands[counted.counter], limit].map(
      (x) => x && b.convert(this.use(x), "i64"),
    );
    return to && b.minus(to, from);
  }

  private record(b: B, op: SizedOp): void {
    const {
      operands,
      regions: [, body],
    } = op;
    const trips = countedLoop(op)?.counts((value) => this.makers.get(value)).trips;
    // A scan's outputs are only written, so no slot will hold them.
    const read = new Set<unknown>();
    walk(body, ({ name, operands: used }) =>
      used.forEach(
        (value, i) => (i > 0 || name !== "stablehlo.dynamic_update_slice") && read.add(value),
      ),
    );
    const slots = slotCount(
      body.arguments.filter((value) => read.has(value)),
      trips,
      this.depth > 0,
    );
    const isWhole =
      trips !== undefined && (same(slots, trips) || (typeof trips === "number" && trips < 2));
    const expected = isWhole
      ? undefined
      : trips === undefined
        ? this.expectedTrips(b, op)
        : b.size(trips);
    const { final, tape } = record(b, this.loopOf(op), operands.map(this.use), slots, expected);
    this.bind(op.results, final);
    this.tapes.set(op, { ...tape, isWhole });
  }

  private pullLoop(b: B, op: SizedOp, cts: readonly Maybe[], sums: Sums): void {
    const [, body] = op.regions;
    const places = this.carried(op);
    const shared = [...capturedBy(body)].filter(this.isActive);
    const start = [
      ...places.map((i) => orZero(b, cts[i], op.results[i])),
      ...shared.map((value) => orZero(b, sums.get(value), value)),
    ];
    const tape = this.tapes.get(op)!;
    const { advance, goesOn } = this.loopOf(op);
    const loop: Loop = { goesOn, advance: (c, state) => this.replaying(() => advance(c, state)) };
    const final = unwind(b, loop, tape, tape.isWhole, start, (c, state, sofar) => {
      const given = op.results.map((_, i) => sofar[places.indexOf(i)]);
      const own = this.redo(c, body, state, given, shared, sofar.slice(places.length));
      return [...pick(body.arguments, places), ...shared].map((value) =>
        orZero(c, own.get(value), value),
      );
    });
    shared.forEach((value, k) => sums.set(value, final[places.length + k]));
    places.forEach((i, k) => this.give(b, sums, op.operands[i], final[k]));
  }
}
