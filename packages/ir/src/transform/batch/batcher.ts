import type { SizedBuilder } from "../../build/builder.ts";
import { writeFields } from "../../core/fields.ts";
import { calleeOf, walk, yielded } from "../../core/module.ts";
import { captures, usedBy } from "../../core/regions.ts";
import type { Dim } from "../../dims/dim.ts";
import { attributesFor, fieldsOf } from "../../ops/registry.ts";
import { countedLoop } from "../../queries/counted-loop.ts";
import { isCallback } from "../../queries/foreign.ts";
import {
  type SizedFunc,
  type SizedOp,
  type SizedRegion,
  type SizedValue,
  sizedValue,
} from "../sized/form.ts";
import { isBranch, Marking } from "./marking.ts";
import { applyRule } from "./rules.ts";

/** What was done to an op beyond giving it the axis. */
export type Treatment = "rule" | "loop" | "masked loop" | "all branches";

interface Frame {
  readonly marked: ReadonlySet<SizedValue>;
  /** What stands for a value now. One that is missing stands for itself. */
  readonly values: Map<SizedValue, SizedValue>;
}

/** Rewrites functions so that every value that differs between samples has a leading batch axis. */
export class Batcher {
  readonly functions: Map<string, SizedFunc>;
  readonly treatments = new Map<SizedOp, Treatment>();
  private readonly size: Dim;
  private readonly marking: Marking;
  private readonly variants = new Map<string, string>();
  private readonly failing = new Map<SizedRegion, boolean>();

  constructor(functions: readonly SizedFunc[], size: Dim) {
    this.functions = new Map(functions.map((func) => [func.name, func]));
    this.size = size;
    this.marking = new Marking(this.functions);
  }

  withAxis(value: SizedValue): SizedValue {
    return sizedValue(value.type, [this.size, ...value.dims], value);
  }

  /** Adds the function's ops to `b`. The arguments in `mask` have the axis, and so has every result. */
  inline(
    b: SizedBuilder,
    func: SizedFunc,
    args: readonly SizedValue[],
    mask: readonly boolean[],
  ): SizedValue[] {
    const frame = { marked: this.marking.of(func, mask), values: new Map() };
    return this.run(frame, b, func.body, args, () => true);
  }

  private value({ values }: Frame, value: SizedValue): SizedValue {
    return values.get(value) ?? value;
  }

  private batched(frame: Frame, b: SizedBuilder, value: SizedValue): SizedValue {
    const now = this.value(frame, value);
    if (frame.marked.has(value)) return now;
    return b.broadcast(
      now,
      [this.size, ...value.dims],
      value.dims.map((_, axis) => axis + 1),
    );
  }

  private fresh(frame: Frame, values: readonly SizedValue[]): SizedValue[] {
    return values.map((value) => (frame.marked.has(value) ? this.withAxis(value) : { ...value }));
  }

  /** Adds a region's ops to `b`, and gives what it returns, with the axis wherever `needsAxis`. */
  private run(
    frame: Frame,
    b: SizedBuilder,
    region: SizedRegion,
    args: readonly SizedValue[],
    needsAxis: (i: number) => boolean,
  ): SizedValue[] {
    region.arguments.forEach((value, i) => frame.values.set(value, args[i]));
    for (const op of region.ops.slice(0, -1)) {
      b.origin = op;
      const results = this.op(frame, b, op);
      op.results.forEach((value, i) => frame.values.set(value, results[i]));
    }
    b.origin = region.ops[region.ops.length - 1];
    return yielded(region).map((value, i) =>
      needsAxis(i) ? this.batched(frame, b, value) : this.value(frame, value),
    );
  }

  /** The op as it is, on the values that `values` puts in place of its own. */
  private copy(values: Frame["values"], op: SizedOp): SizedOp {
    const define = (value: SizedValue) => values.set(value, { ...value }).get(value) as SizedValue;
    return {
      ...op,
      operands: op.operands.map((value) => values.get(value) ?? value),
      regions: op.regions.map((region) => ({
        arguments: region.arguments.map(define),
        ops: region.ops.map((inner) => this.copy(values, inner)),
      })),
      results: op.results.map(define),
    };
  }

  private op(frame: Frame, b: SizedBuilder, op: SizedOp): readonly SizedValue[] {
    const isBatched = (value: SizedValue) => frame.marked.has(value);
    const hasCaptures = captures(op).some(isBatched);
    if (!hasCaptures && !op.operands.some(isBatched)) {
      b.ops.push(this.copy(frame.values, op));
      return b.ops[b.ops.length - 1].results;
    }
    const callee = this.functions.get(calleeOf(op) ?? "");
    if (callee) return this.call(frame, b, op, callee);
    if (op.name === "stablehlo.while") return this.loop(frame, b, op);
    if (isBranch(op)) return this.branch(frame, b, op);
    this.treatments.set(op, "rule");
    const results = hasCaptures
      ? undefined
      : applyRule({
          b,
          op,
          size: this.size,
          isBatched,
          value: (value) => this.value(frame, value),
          batched: (value) => this.batched(frame, b, value),
          emit: (operands, changes = {}) =>
            b.push(
              op.name,
              operands,
              this.fresh(frame, op.results),
              writeFields(fieldsOf(op.name), changes, op.attributes),
              this.copy(frame.values, op).regions,
            ),
        });
    return results ?? this.oneByOne(frame, b, op);
  }

  private call(
    frame: Frame,
    b: SizedBuilder,
    op: SizedOp,
    callee: SizedFunc,
  ): readonly SizedValue[] {
    const mask = op.operands.map((value) => frame.marked.has(value));
    const key = `${mask.join()} ${callee.name}`;
    let name = this.variants.get(key);
    if (name === undefined) {
      const inner = { marked: this.marking.of(callee, mask), values: new Map() };
      const args = this.fresh(inner, callee.body.arguments);
      const body = b.regionOn(
        args,
        (own) => this.run(inner, own, callee.body, args, () => false),
        "func.return",
      );
      name = `${callee.name}_batched`;
      for (let copy = this.functions.size; this.functions.has(name); copy++)
        name = `${callee.name}_batched_${copy}`;
      this.variants.set(key, name);
      this.functions.set(name, { ...callee, name, body });
    }
    const operands = op.operands.map((value) => this.value(frame, value));
    return b.push(
      op.name,
      operands,
      this.fresh(frame, op.results),
      attributesFor("func.call", { callee: name }),
    );
  }

  /** With a condition per sample, it runs while any goes on, and the others keep their state. */
  private loop(frame: Frame, b: SizedBuilder, op: SizedOp): readonly SizedValue[] {
    const [cond, body] = op.regions;
    const isMasked = frame.marked.has(yielded(cond)[0]);
    // A finished sample still runs the body, where an inner loop need not end on its state.
    if (isMasked && this.mayFail(body)) return this.oneByOne(frame, b, op);
    if (isMasked) this.treatments.set(op, "masked loop");
    const hasAxis = (i: number) => frame.marked.has(op.results[i]);
    const operands = op.operands.map((value, i) =>
      hasAxis(i) ? this.batched(frame, b, value) : this.value(frame, value),
    );
    const [tested, carried] = op.regions.map((region) => this.fresh(frame, region.arguments));
    const goesOn = (inner: SizedBuilder, state: readonly SizedValue[]) =>
      this.run(frame, inner, cond, state, () => false)[0];
    const regions = [
      b.regionOn(tested, (inner) => [
        isMasked ? inner.reduce(goesOn(inner, tested), 0, [0], "or") : goesOn(inner, tested),
      ]),
      b.regionOn(carried, (inner) => {
        const active = isMasked ? goesOn(inner, carried) : undefined;
        return this.run(frame, inner, body, carried, hasAxis).map((next, i) =>
          active && next !== carried[i]
            ? inner.select(inner.broadcast(active, next.dims), next, carried[i])
            : next,
        );
      }),
    ];
    return b.push(op.name, operands, this.fresh(frame, op.results), op.attributes, regions);
  }

  /** With a choice per sample, every branch runs and each sample takes its own. */
  private branch(frame: Frame, b: SizedBuilder, op: SizedOp): readonly SizedValue[] {
    const hasAxis = (i: number) => frame.marked.has(op.results[i]);
    const choice = this.value(frame, op.operands[0]);
    if (!frame.marked.has(op.operands[0])) {
      const regions = op.regions.map((region) =>
        b.regionOn([], (inner) => this.run(frame, inner, region, [], hasAxis)),
      );
      return b.push(op.name, [choice], this.fresh(frame, op.results), op.attributes, regions);
    }
    // The branch may be what guards a check, or an endless loop, from this sample.
    if (op.regions.some((region) => this.mayFail(region))) return this.oneByOne(frame, b, op);
    this.treatments.set(op, "all branches");
    const outcomes = op.regions.map((region) => this.run(frame, b, region, [], hasAxis));
    b.origin = op;
    // An index out of range takes the last branch.
    return outcomes.reduceRight((otherwise, own, k) => {
      const isTaken = op.name === "stablehlo.if" ? choice : b.compare("EQ", choice, k);
      return own.map((value, i) => b.select(b.broadcast(isTaken, value.dims), value, otherwise[i]));
    });
  }

  /** Whether it holds a check, a callback, or a loop other than one that counts up to a bound. */
  private mayFail(region: SizedRegion): boolean {
    let found = this.failing.get(region);
    if (found !== undefined) return found;
    found = false;
    walk(region, (op) => {
      const callee = this.functions.get(calleeOf(op) ?? "");
      if (callee) found ||= this.mayFail(callee.body);
      found ||=
        op.name.startsWith("check.") ||
        isCallback(op) ||
        (op.name === "stablehlo.while" && countedLoop(op)?.counts().end === undefined);
    });
    this.failing.set(region, found);
    return found;
  }

  /** Runs the op on one sample after another. It suits any op, so it is the last resort. */
  private oneByOne(frame: Frame, b: SizedBuilder, op: SizedOp): readonly SizedValue[] {
    this.treatments.set(op, "loop");

    const outputs = op.results.filter((value) => frame.marked.has(value));
    const empty = outputs.map(({ type, dims }) => b.splat(type.dtype, [this.size, ...dims], 0));
    const results = b.repeat(this.size, empty, (inner, k, filled) => {
      const sample = (value: SizedValue) =>
        frame.marked.has(value) ? inner.row(this.value(frame, value), k) : this.value(frame, value);
      const values = new Map(usedBy(op).map((value) => [value, sample(value)]));
      inner.ops.push(this.copy(values, op));
      return outputs.map((value, i) => inner.withRow(filled[i], k, values.get(value)!));
    });
    // Only a loop has results without the axis: what it carries through unchanged.
    return op.results.map((value, i) =>
      frame.marked.has(value) ? results[outputs.indexOf(value)] : this.value(frame, op.operands[i]),
    );
  }
}
