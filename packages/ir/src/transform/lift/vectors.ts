import { add, floordiv } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { isClose, tidy } from "./fit-real.ts";
import { binary, type Formula, ifBelow, size, unary } from "./formula.ts";
import { solveLinear } from "./linear.ts";
import { combine, type Fit } from "./report.ts";

// The patterns of a table that has one long axis.

const MAX_HALF_WAVES = 32;
/** That of a strong hyperviscosity. */
const MAX_POWER = 8;

/** One list for each export. */
export interface Vectors {
  readonly lists: readonly (readonly number[])[];
  readonly position: Formula;
  readonly length: Dim;
  /** Explains a number that was worked out from each list, and so has fewer right digits. */
  readonly fit: (of: (list: readonly number[], k: number) => number) => Fit<Formula> | undefined;
  readonly whole: (values: readonly number[]) => Fit<Formula> | undefined;
  readonly slack: number;
}

const line = (position: Formula, slope: Formula, first: Formula) =>
  binary("add", binary("multiply", slope, position), first);

/** One straight piece or two, as the frequencies of an FFT are. */
export function straight({
  lists,
  position,
  fit,
  whole,
  slack,
}: Vectors): Fit<Formula> | undefined {
  const breaks = lists.map((list) => {
    const [step, scale] = [
      list[1] - list[0],
      list.reduce((most, x) => Math.max(most, Math.abs(x)), 0),
    ];
    const at = list.findIndex(
      (value, i) => i > 1 && !isClose(value - list[i - 1], step, slack, scale),
    );
    return at < 0 ? list.length : at;
  });
  const piece = (from: (k: number) => number, to: (k: number) => number) => {
    const slope = (list: readonly number[], k: number) =>
      (list[to(k) - 1] - list[from(k)]) / (to(k) - 1 - from(k));
    const first = fit((list, k) =>
      tidyZero(list[from(k)] - from(k) * slope(list, k), list[from(k)], slack),
    );
    return combine([fit(slope), first], ([a, b]) => line(position, a, b));
  };
  const head = piece(
    () => 0,
    (k) => breaks[k],
  );
  if (!head || breaks.every((at, k) => at === lists[k].length)) return head;
  const tail = piece(
    (k) => breaks[k],
    (k) => lists[k].length,
  );
  return combine([tail && whole(breaks), head, tail], ([at, a, b]) => ifBelow(position, at, a, b));
}

const tidyZero = (value: number, beside: number, slack: number) =>
  isClose(value, 0, slack, Math.abs(beside)) ? 0 : value;

export function parabola({ position, fit, slack }: Vectors): Fit<Formula> | undefined {
  const coefficient = (degree: number) => (list: readonly number[]) => {
    const last = list.length - 1;
    const at = [0, last >> 1, last];
    const columns = [0, 1, 2].map((power) => at.map((i) => (i / last) ** power));
    const x = solveLinear(
      columns,
      at.map((i) => list[i]),
    ) ?? [NaN];
    return tidyZero(x[degree], Math.max(...x.map(Math.abs)), slack) / last ** degree;
  };
  return combine(
    [2, 1, 0].map((degree) => fit(coefficient(degree))),
    ([a, b, c]) => line(position, line(position, a, b), c),
  );
}

/** Values that alternate between the two ends, as signs and Simpson's weights do. */
export function alternating({ position, length, fit }: Vectors): Fit<Formula> | undefined {
  const parts = [0, 1, 2, -1].map((i) => fit((list) => list.at(i) ?? NaN));
  const between = (odd: Formula, even: Formula) =>
    ifBelow(binary("remainder", position, 2), 1, even, odd);
  if (JSON.stringify(parts[0]) === JSON.stringify(parts[2]))
    return combine(parts.slice(1, 3), ([odd, even]) => between(odd, even));
  return combine(parts, ([first, odd, even, last]) =>
    ifBelow(position, 1, first, ifBelow(position, size(add(length, -1)), between(odd, even), last)),
  );
}

/** A few half waves over a grid, with their first overtone: windows, Chebyshev nodes and modes. */
export function* waves({ lists, position, length, slack }: Vectors): Generator<Fit<Formula>> {
  const list = lists.reduce((a, b) => (b.length > a.length ? b : a));
  if (list.length < 8) return;
  const rows = Array.from({ length: 24 }, (_, k) => Math.floor(((k * 0.618) % 1) * list.length));
  const values = rows.map((i) => list[i]);
  const scale = Math.max(...values.map(Math.abs));
  for (let halves = 1; halves <= MAX_HALF_WAVES; halves++) {
    for (const [offset, more] of [
      [0, -1],
      [0, 0],
      [0.5, 0],
      [1, 1],
    ]) {
      const angle = (times: number) =>
        binary(
          "divide",
          binary("multiply", times * halves * Math.PI, binary("add", position, offset)),
          size(add(length, more)),
        );
      const terms = [
        1,
        unary("cosine", angle(1)),
        unary("sine", angle(1)),
        unary("cosine", angle(2)),
      ];
      const columns = [() => 1, Math.cos, Math.sin, (x: number) => Math.cos(2 * x)].map((wave) =>
        rows.map((i) => wave((halves * Math.PI * (i + offset)) / (list.length + more))),
      );
      const x = solveLinear(columns, values)?.map((c) =>
        tidy(tidyZero(c, scale, 16 * slack), 16 * slack),
      );
      const gives = (value: number, k: number) =>
        isClose(
          columns.reduce((total, column, i) => total + (x?.[i] ?? NaN) * column[k], 0),
          value,
          64 * slack,
          scale,
        );
      if (!x || !values.every(gives)) continue;
      const formula = terms.reduce<Formula>(
        (total, term, i) => binary("add", total, binary("multiply", x[i], term)),
        0,
      );
      yield { formula, basis: "confirmed" };
    }
  }
}

const POWERS = Array.from({ length: MAX_POWER }, (_, i) => i + 1);
const POWER_SETS = [
  ...POWERS.map((p) => [p]),
  ...POWERS.flatMap((p) => POWERS.slice(p).map((q) => [p, q])),
];

/** A number plus one or two powers of the position, or of an FFT's signed frequency: `k^2 - k^4`. */
export function* powers(vectors: Vectors): Generator<Fit<Formula> | undefined> {
  const { lists, position, length, fit, whole, slack } = vectors;
  for (const isSigned of [false, true]) {
    /** The first position whose frequency is negative. */
    const turn = (list: readonly number[]) => (isSigned ? (list.length + 1) >> 1 : list.length);
    for (const exponents of POWER_SETS) {
      const [low, high] = exponents;
      // The low power shows best at the lowest frequency, and the high one at the highest.
      const factors = (list: readonly number[]) => {
        const top = turn(list) - 1;
        const [near, far] = [list[1] - list[0], list[top] - list[0]];
        const second = high ? (far - near * top ** low) / (top ** high - top ** low) : 0;
        return [near - second, second];
      };
      const follows = (list: readonly number[]) => {
        const x = factors(list);
        return list.every((value, i) => {
          const k = i < turn(list) ? i : i - list.length;
          const terms = [list[0], ...exponents.map((p, j) => x[j] * k ** p)];
          const total = (parts: number[]) => parts.reduce((a, b) => a + b);
          return isClose(total(terms), value, slack, total(terms.map(Math.abs)));
        });
      };
      if (!lists.every(follows)) continue;
      // Only an even length shows which sign the frequency in the middle has.
      const middle = lists.some((list) => list.length % 2 === 0)
        ? { formula: size(floordiv(add(length, 1), 2)), basis: "confirmed" as const }
        : whole(lists.map(turn));
      const frequency = combine(isSigned ? [middle] : [], ([at]) =>
        isSigned
          ? ifBelow(position, at, position, binary("subtract", position, size(length)))
          : position,
      );
      const parts = exponents.map((_, j) => fit((list) => factors(list)[j]));
      yield combine([frequency, fit((list) => list[0]), ...parts], ([k, first, ...x]) =>
        exponents.reduce(
          (sum, p, j) => binary("add", sum, binary("multiply", x[j], binary("power", k, p))),
          first,
        ),
      );
    }
  }
}
