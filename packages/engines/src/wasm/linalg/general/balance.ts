// Parlett and Reinsch's balancing: a similarity that sets aside the eigenvalues that can be read
// off, and evens out the other rows and columns by powers of two.
import { copy, norm, swapRows } from "../dense/basic.ts";
import { forEach, when, whileTrue } from "../trace/control.ts";
import { finish, procedure, returning } from "../trace/function.ts";
import { entry, List, Matrix } from "../trace/memory.ts";
import { int, real, type Value, variable } from "../trace/value.ts";

const MAX_SCALE = 2 ** 480;

/** The balanced matrix has the original's row `order[i]`, divided by `scales[i]`, as its row i. */
export interface Balance {
  readonly order: List;
  readonly scales: List;
}

export function scratchBalance(n: Value): Balance {
  return { order: List.scratch("i32", n), scales: List.scratch("f64", n) };
}

/** Moves row i to `to`, if it has only its diagonal entry from `low` to `high`. Returns whether. */
const isolate = returning(
  "i32",
  (a: Matrix, order: List, [i, to, low, high]: readonly Value[]): Value => {
    forEach(low, high, (j) => when(j.ne(i).and(a.get(i, j).isZero().not()), () => finish(int(0))));
    swapRows(a, i, to);
    swapRows(a.transpose(), i, to);
    order.swap(i, to);
    return int(1);
  },
);

function untilSteady(count: Value, pass: () => void): void {
  const before = variable(int(-1));
  whileTrue(
    () => before.ne(count),
    () => {
      before.set(count);
      pass();
    },
  );
}

/** The power of two that brings a column's and its row's lengths nearest to each other. */
function evening(down: Value, across: Value, scale: Value): Value {
  const factor = variable(real(1));
  const grows = (): Value => down.mul(factor).lt(across.div(factor).mul(0.5));
  const shrinks = (): Value => down.mul(factor).mul(0.5).ge(across.div(factor));
  whileTrue(
    () => grows().and(scale.mul(factor).lt(MAX_SCALE)),
    () => factor.set(factor.mul(2)),
  );
  whileTrue(
    () => shrinks().and(scale.mul(factor).gt(1 / MAX_SCALE)),
    () => factor.set(factor.mul(0.5)),
  );
  return factor.fixed();
}

export const balance = procedure(
  (a: Matrix, { order, scales }: Balance, rescale: boolean): void => {
    forEach(0, a.rows, (i) => {
      order.set(i, i);
      scales.set(i, 1);
    });
    const [low, high] = [variable(int(0)), variable(a.rows)];
    const lower = (i: Value): void =>
      high.set(high.sub(isolate(a, order, [i, high.sub(1), low, high])));
    const raise = (i: Value): void =>
      low.set(low.add(isolate(a.transpose(), order, [i, low, low, high])));
    untilSteady(high, () => forEach(high.sub(1), -1, lower, -1));
    untilSteady(low, () => forEach(low, high, raise));
    if (!rescale) return;

    const count = high.sub(low);
    const [row, changes] = [Matrix.scratch(a, count), variable(int(0))];
    const even = (i: Value): void => {
      copy(row, a.block(i, low, 1, count).transpose());
      const [down, across] = [norm(a.column(i, low, count)), norm(row)];
      when(down.min(across).gt(0), () => {
        const factor = evening(down, across, scales.get(i));
        when(down.mul(factor).add(across.div(factor)).lt(down.add(across).mul(0.95)), () => {
          scales.set(i, scales.get(i).mul(factor));
          forEach(0, a.rows, (j) =>
            when(j.ne(i), () => {
              a.update(i, j, (old) => old.div(entry(factor)));
              a.update(j, i, (old) => old.times(factor));
            }),
          );
          changes.set(changes.add(1));
        });
      });
    };
    untilSteady(changes, () => forEach(low, high, even));
  },
);

/** From the balanced matrix's right vectors to the original's, or from its left ones. */
export function unbalance(
  to: Matrix,
  from: Matrix,
  { order, scales }: Balance,
  left: boolean,
): void {
  forEach(0, from.cols, (j) =>
    forEach(0, from.rows, (i) => {
      const [x, scale] = [from.get(i, j), entry(scales.get(i))];
      to.set(order.get(i), j, left ? x.div(scale) : x.mul(scale));
    }),
  );
}
