// The loops of kernels and of reductions.
import type { Code } from "../binary/code.ts";
import { Expr, type Loop } from "../expr/expr.ts";
import type { Carry } from "../expr/reduction.ts";
import { range } from "../graph/node.ts";
import type { Repeat, Statement } from "../graph/statement.ts";
import { emitStores } from "./access.ts";
import { push, scalar } from "./scalars.ts";
import { scalarType, type Scope, shapeOf, widthOf } from "./scope.ts";
import { entwined, extractLane, vectors } from "./vectors.ts";

type Locals = readonly number[];

/** The locals that hold the first trip and the one after the last, when a call runs only some. */
export type Stretch = readonly [from: number, to: number];

export function emitStatement(scope: Scope, statement: Statement, stretch?: Stretch): void {
  if (statement.kind === "stores") emitStores(scope, statement.stores);
  else emitRepeat(scope, statement, stretch);
}

const lanesFor = (scope: Scope, loop: Loop): number =>
  scope.lanes ? 1 : scope.survey.lanesOf(loop);

/** Ends a trip, and goes round again while the counter is below what `limit` pushes. */
function again(code: Code, counter: number, step: number, limit: () => void): void {
  code.get(counter).i32(step).op("i32.add").tee(counter);
  limit();
  code.op("i32.lt_s").with("br_if", 0).end();
}

function emitRepeat(scope: Scope, { loop, body, carry }: Repeat, stretch?: Stretch): void {
  const { code } = scope;
  const count = lanesFor(scope, loop);
  const counter = scope.target.fn.local("i32");
  (stretch ? code.get(stretch[0]) : code.i32(0)).set(counter);
  for (const step of loop.extent % count > 0 ? [count, 1] : [count]) {
    const inner = scope.child(loop, step);
    inner.remember(loop.index, "scalar", [counter]);
    const state = carry && startState(inner, carry);
    for (const statement of body) emitStatement(inner, statement);
    if (state) advanceState(inner, carry.next, state);
    const limit = (): Code =>
      stretch
        ? code
            .get(stretch[1])
            .i32(step - 1)
            .op("i32.sub")
        : code.i32(loop.extent - step + 1);
    if (stretch) {
      code.get(counter);
      limit().op("i32.lt_s").open("if");
    }
    again(code.open("loop").append(inner.code), counter, step, limit);
    if (stretch) code.end();
  }
}

/** The value in the form that a loop's state has: vectors wherever there are lanes. */
function localsOf(scope: Scope, expr: Expr): Locals {
  return scope.lanes ? vectors(scope, expr) : [scalar(scope, expr)];
}

/** Copies, made just before the loop whose body `inner` is. */
function copiesBefore(inner: Scope, expr: Expr): Locals {
  const outer = inner.parent!;
  return localsOf(inner, expr).map((local) => {
    outer.code.get(local);
    return outer.keep(inner.lanes ? "v128" : scalarType(expr.type));
  });
}

function startState(inner: Scope, { state, first }: Carry): Locals[] {
  return state.map((expr, i) =>
    inner.remember(
      expr,
      inner.lanes ? widthOf(expr.type) : "scalar",
      copiesBefore(inner, first[i]),
    ),
  );
}

function advanceState(inner: Scope, next: readonly Expr[], state: readonly Locals[]): void {
  for (const local of next.flatMap((expr) => entwined(inner, localsOf(inner, expr))))
    inner.code.get(local);
  for (const local of state.flat().reverse()) inner.code.set(local);
}

/** A float sum that is taken in blocks. Each is added to `total`, and what that loses to `error`. */
class BlockedSum {
  readonly #op: (name: string) => void;
  readonly #scope: Scope;
  readonly #type: "f32" | "f64" | "v128";
  readonly #parts: { block: number; total: number; error: number; zero: number }[];

  constructor(inner: Scope, identity: Expr, blocks: Locals) {
    const { type } = identity;
    this.#scope = inner.parent!;
    this.#type = inner.lanes ? "v128" : (type as "f32" | "f64");
    this.#op = (name) => void this.#scope.code.op(`${inner.lanes ? shapeOf(type) : type}.${name}`);
    const [totals, errors] = [copiesBefore(inner, identity), copiesBefore(inner, identity)];
    const [zero] = localsOf(inner, identity);
    this.#parts = blocks.map((block, i) => ({ block, total: totals[i], error: errors[i], zero }));
  }

  /** Knuth's two-sum. */
  endBlock(): void {
    const scope = this.#scope;
    const apply = (name: string, a: number, b: number): number => {
      scope.code.get(a).get(b);
      this.#op(name);
      return scope.keep(this.#type);
    };
    for (const { block, total, error, zero } of this.#parts) {
      const sum = apply("add", total, block);
      const added = apply("sub", sum, total);
      const fromTotal = apply("sub", total, apply("sub", sum, added));
      const lost = apply("add", fromTotal, apply("sub", block, added));
      scope.code.get(apply("add", error, lost)).set(error);
      scope.code.get(sum).set(total).get(zero).set(block);
    }
  }

  /** Leaves the sum where the blocks were. After an infinite term the error is NaN, and unused. */
  finish(): void {
    const { code } = this.#scope;
    for (const { block, total, error, zero } of this.#parts) {
      code.get(total).get(error);
      this.#op("add");
      code.get(total).get(error);
      this.#op("abs");
      code.get(zero);
      this.#op("gt");
      code.op(this.#type === "v128" ? "v128.bitselect" : "select").set(block);
    }
  }
}

/** Runs reductions side by side over some trips of their loop. Gives each one's final state. */
function runFolds(
  scope: Scope,
  carries: readonly Carry[],
  [from, to]: readonly [number, number],
  step: number,
): Locals[][] {
  const { code } = scope;
  const { loop } = carries[0];
  const inner = scope.child(loop, step);
  const counter = scope.target.fn.local("i32");
  inner.remember(loop.index, "scalar", [counter]);
  const states = carries.map((carry) => startState(inner, carry));
  advanceState(
    inner,
    carries.flatMap(({ next }) => next),
    states.flat(),
  );
  const length = step * Math.min(...carries.map(({ monoid }) => monoid?.block ?? Infinity));
  code.i32(from).set(counter);
  if (to - from <= length) {
    again(code.open("loop").append(inner.code), counter, step, () => code.i32(to));
    return states;
  }
  const sums = carries.flatMap(({ monoid }, i) =>
    monoid?.block ? [new BlockedSum(inner, monoid.identity, states[i][0])] : [],
  );
  code.open("loop").get(counter).i32(length).op("i32.add").i32(to);
  code.get(counter).i32(to - length);
  code.op("i32.lt_s").op("select");
  const stop = scope.keep("i32");
  again(code.open("loop").append(inner.code), counter, step, () => code.get(stop));
  for (const sum of sums) sum.endBlock();
  again(code, counter, 0, () => code.i32(to));
  for (const sum of sums) sum.finish();
  return states;
}

/** Combines the lanes of a reduction pairwise, and then the trips that were left over. */
function merge(
  scope: Scope,
  { monoid }: Carry,
  lanes: Locals,
  count: number,
  rest?: number,
): number {
  const { type, pool } = monoid!.identity;
  const held = (local: number): Expr => {
    const expr = new Expr(pool, "state", type, [], undefined);
    expr.loop = scope.loop;
    scope.remember(expr, "scalar", [local]);
    return expr;
  };
  let terms = range(count).map((lane) => {
    extractLane(scope.code, type, lanes, lane);
    return held(scope.keep(scalarType(type)));
  });
  while (terms.length > 1) {
    const pairs = terms;
    terms = range(pairs.length / 2).map((i) => monoid!.combine(pairs[2 * i], pairs[2 * i + 1]));
  }
  push(scope, rest === undefined ? terms[0] : monoid!.combine(terms[0], held(rest)));
  return scope.keep(scalarType(type));
}

/** A result of a reduction. All that share its loop and do not wait for each other run with it. */
export function emitFolds(scope: Scope, { args: [fold], data }: Expr): Locals {
  const { loop } = fold.data as Carry;
  if (!scope.folded.has(fold)) {
    const group = scope.survey.folds.get(loop)!.filter((f) => f.generation === fold.generation);
    const carries = group.map((each) => each.data as Carry);
    const count = lanesFor(scope, loop);
    const whole = loop.extent - (loop.extent % count);
    const states = runFolds(scope, carries, [0, whole], count);
    const rest = whole < loop.extent ? runFolds(scope, carries, [whole, loop.extent], 1) : [];
    group.forEach((each, i) =>
      scope.folded.set(
        each,
        count > 1 ? [[merge(scope, carries[i], states[i][0], count, rest[i]?.[0][0])]] : states[i],
      ),
    );
  }
  return scope.folded.get(fold)![data as number];
}
