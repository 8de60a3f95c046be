import { forEach, when } from "../trace/control.ts";
import { finish, returning } from "../trace/function.ts";
import { inLanes } from "../trace/lanes.ts";
import { type Entry, entry, type Matrix } from "../trace/memory.ts";
import { int, type Value } from "../trace/value.ts";

/**
 * Gaussian elimination with partial pivoting. Row i is (dl[i], d[i], du[i]), and `b`, which lies by
 * rows, becomes the solution. Returns LAPACK's `info`: 0, or the position of a zero pivot.
 */
export const solveTridiagonal = returning(
  "i32",
  (dl: Matrix, d: Matrix, du: Matrix, b: Matrix): Value => {
    const last = d.rows.sub(1);
    // After step i, dl[i + 1] is row i's entry on the second diagonal, which pivoting fills in.
    forEach(0, last, (i) => {
      const next = i.add(1);
      const beyond = du.get(next).unless(next.eq(last), entry(0));
      const upper = { at: i, row: [d.get(i), du.get(i), entry(0)] };
      const lower = { at: next, row: [dl.get(next), d.get(next), beyond] };
      const eliminate = (pivot: typeof upper, other: typeof upper) => (): void => {
        when(pivot.row[0].isZero(), () => finish(next));
        const factor = other.row[0].div(pivot.row[0]);
        const reduced = (x: Entry, y: Entry): Entry => x.sub(factor.mul(y));
        d.set(i, 0, pivot.row[0]);
        du.set(i, 0, pivot.row[1]);
        dl.set(next, 0, pivot.row[2]);
        d.set(next, 0, reduced(other.row[1], pivot.row[1]));
        when(next.lt(last), () => du.set(next, 0, reduced(other.row[2], pivot.row[2])));
        inLanes(b.cols, b, (j) => {
          const [x, y] = [b.get(other.at, j), b.get(pivot.at, j)];
          b.set(i, j, y);
          b.set(next, j, reduced(x, y));
        });
      };
      const swaps = lower.row[0].abs1().gt(upper.row[0].abs1());
      when(swaps, eliminate(lower, upper), eliminate(upper, lower));
    });
    when(d.get(last).isZero(), () => finish(d.rows));

    const solveRow = (i: Value, known: number): void => {
      const pivot = d.get(i);
      const factors = [() => du.get(i), () => dl.get(i.add(1))].slice(0, known).map((f) => f());
      inLanes(b.cols, b, (j) => {
        const rest = factors.reduce((x, f, k) => x.sub(f.mul(b.get(i.add(k + 1), j))), b.get(i, j));
        b.set(i, j, rest.div(pivot));
      });
    };
    solveRow(last, 0);
    when(last.gt(0), () => solveRow(last.sub(1), 1));
    forEach(last.sub(2), -1, (i) => solveRow(i, 2), -1);
    return int(0);
  },
);
