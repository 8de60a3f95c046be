import { DTYPES } from "@refinery/tensor";
import type { SizedBuilder } from "../../build/builder.ts";
import { floordiv, max, min, multiply, product, sum } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import type { V } from "./site.ts";

// Going back over a loop of any length in a fixed number of slots, by Griewank's binomial
// checkpointing. With s slots, and each step redone at most r times, C(s + r, r) steps can be reversed.

type B = SizedBuilder;
type State = readonly V[];

/** A loop whose length follows from the sizes keeps every state that fits in this. */
const BUDGET_BYTES = 2 ** 27;
const FEWEST_SLOTS = 8;
/** Slots are cleared at each start, which a short loop pays for, and an inner one many times. */
const SLOTS_FOR_ANY_LENGTH = { outer: 48, inner: 12 };

/** `kept` is the state that a slot may have to hold. */
export function slotCount(kept: State, trips: Dim | undefined, isInner: boolean): Dim {
  const bytes = sum(
    kept.map(({ type, dims }) => multiply(product(dims), DTYPES[type.dtype].bytes)),
  );
  const fitting = max(floordiv(BUDGET_BYTES, sum([bytes, 8])), FEWEST_SLOTS);
  return min(
    fitting,
    trips === undefined ? SLOTS_FOR_ANY_LENGTH[isInner ? "inner" : "outer"] : max(trips, 2),
  );
}

/** A stack of the states before some steps of a loop. */
export interface Tape {
  readonly slots: Dim;
  /** How many steps the loop took. */
  readonly count: V;
  readonly top: V;
  /** The step that each slot's state comes before, then the slots of each carried value. */
  readonly stack: State;
}

export interface Loop {
  readonly goesOn: (b: B, state: State) => V;
  readonly advance: (b: B, state: State) => State;
}

const saved = (b: B, stack: State, row: V, step: V, state: State): State =>
  [step, ...state].map((value, k) => b.withRow(stack[k], row, value));

const ceilOver = (b: B, x: V, y: V): V => b.over(b.minus(b.plus(x, y), 1), y);

/**
 * Runs the loop, and keeps every state if they fit. If `expected`, a guess at its length, says that
 * they will not, it spreads them over half of the slots.
 */
export function record(
  b: B,
  loop: Loop,
  start: State,
  slots: Dim,
  expected: V | undefined,
): { final: State; tape: Tape } {
  const [zero, last] = [b.size(0), b.minus(b.size(slots), 1)];
  const spread =
    expected &&
    b.select(
      b.compare("GT", expected, b.size(slots)),
      ceilOver(b, expected, b.over(b.size(slots), 2)),
      1,
    );
  const rowOf = (c: B, step: V) => (spread ? ceilOver(c, step, spread) : step);
  const empty = [zero, ...start].map(({ type, dims }) => b.splat(type.dtype, [slots, ...dims], 0));
  const { length } = start;
  const [count, ...rest] = b.loop(
    [zero, ...start, ...empty],
    (c, [, ...all]) => loop.goesOn(c, all),
    (c, [step, ...all]) => {
      const stack = saved(
        c,
        all.slice(length),
        c.math("minimum", rowOf(c, step), last),
        step,
        all.slice(0, length),
      );
      return [c.plus(step, 1), ...loop.advance(c, all), ...stack];
    },
  );
  // A loop that outran its slots starts again from the first, since the others are badly placed.
  const reached = rowOf(b, b.minus(count, 1));
  const room = spread ? b.select(b.compare("EQ", spread, 1), last, b.minus(last, 1)) : last;
  const top = b.select(b.compare("LE", reached, room), reached, 0);
  return { final: rest.slice(0, length), tape: { slots, count, top, stack: rest.slice(length) } };
}

/** How far to go before the next checkpoint, with `length` steps to reverse and `free` slots. */
function stride(b: B, length: V, free: V): V {
  const [steps, s] = [length, free].map((x) => b.convert(x, "f32"));
  const [zero, one] = [0, 1].map((x) => b.scalar("f32", x));
  // C(s + r, r) for three r in a row, up to the first that is enough. A rounded one costs only time.
  const [, twoBack, oneBack, enough] = b.loop(
    [zero, zero, zero, one],
    (c, [, , , reach]) => c.compare("LT", reach, steps),
    (c, [before, , previous, reach]) => {
      const r = c.plus(before, 1);
      return [
        r,
        previous,
        reach,
        c.math("round_nearest_even", c.over(c.times(reach, c.plus(s, r)), r)),
      ];
    },
  );
  const best = b.convert(
    b.math("maximum", twoBack, b.minus(steps, b.minus(enough, oneBack))),
    "i64",
  );
  const most = b.minus(length, 1);
  return b.select(
    b.compare("EQ", free, 1),
    most,
    b.math("minimum", b.math("maximum", best, 1), most),
  );
}

/** Calls `back` with the state before each step, last step first, and gives its last answer. */
export function unwind(
  b: B,
  loop: Loop,
  tape: Tape,
  isWhole: boolean,
  start: State,
  back: (b: B, state: State, sofar: State) => State,
): State {
  const { slots, count } = tape;
  const stateAt = (c: B, stack: State, row: V) => stack.slice(1).map((slot) => c.row(slot, row));
  if (isWhole)
    return b.repeat(count, start, (c, i, sofar) =>
      back(c, stateAt(c, tape.stack, c.minus(c.minus(count, i), 1)), sofar),
    );
  const { length } = tape.stack;
  const final = b.repeat(count, [tape.top, ...tape.stack, ...start], (c, i, [before, ...all]) => {
    const end = c.minus(count, i);
    const [top, ...stack] = c.loop(
      [before, ...all.slice(0, length)],
      (d, [row, steps]) => d.compare("LT", d.plus(d.row(steps, row), 1), end),
      (d, [row, ...held]) => {
        const from = d.row(held[0], row);
        const ahead = stride(d, d.minus(end, from), d.minus(d.minus(d.size(slots), row), 1));
        const state = d.repeat(ahead, stateAt(d, held, row), (e, _, now) => loop.advance(e, now));
        const next = d.plus(row, 1);
        return [next, ...saved(d, held, next, d.plus(from, ahead), state)];
      },
    );
    return [c.minus(top, 1), ...stack, ...back(c, stateAt(c, stack, top), all.slice(length))];
  });
  return final.slice(1 + length);
}
