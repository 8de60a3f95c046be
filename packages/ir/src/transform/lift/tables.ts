import { contiguous, elementCount, type Tensor, unravel } from "@refinery/tensor";
import { add } from "../../dims/arithmetic.ts";
import type { Dim, Sizes } from "../../dims/dim.ts";
import { isClose, slackOf, tidy, toleranceOf } from "./fit-real.ts";
import {
  atSizes,
  binary,
  evaluateFormula,
  type Formula,
  ifBelow,
  index,
  size,
  unary,
} from "./formula.ts";
import { solveLinear } from "./linear.ts";
import { type Fit, weakest } from "./report.ts";

// Constants that grow with the size: ranges, grids, weights, windows, masks and banded matrices.

/** Explains a number that has one value in each export. A tolerance of 0 asks for an integer formula. */
export type ScalarFit = (values: readonly number[], tolerance: number) => Fit<Formula> | undefined;

/** One real table per export, row-major. */
export interface Table {
  readonly shape: readonly number[];
  readonly at: (flat: number) => number;
}

const MAX_RUNS = 7;
const MAX_HALF_WAVES = 32;
/** A shorter list follows some pattern too easily. */
const MIN_LENGTH = 5;

export function tableOf(tensor: Tensor, lane: number, lanes: number): Table {
  const { data } = contiguous(tensor);
  return { shape: tensor.shape, at: (flat) => Number(data[flat * lanes + lane]) };
}

function largest({ shape, at }: Table): number {
  let most = 0;
  for (let i = elementCount(shape) - 1; i >= 0; i--) {
    if (Number.isFinite(at(i))) most = Math.max(most, Math.abs(at(i)));
  }
  return most;
}

export function tableHolds(
  formula: Formula,
  tables: readonly Table[],
  samples: readonly Sizes[],
  tolerance: number,
): boolean {
  return tables.every((table, k) => {
    const [scale, own] = [largest(table), atSizes(formula, samples[k])];
    for (let i = elementCount(table.shape) - 1; i >= 0; i--) {
      const value = evaluateFormula(own, {}, unravel(table.shape, i));
      if (!isClose(value, table.at(i), slackOf(tolerance), scale)) return false;
    }
    return true;
  });
}

function combine(
  parts: readonly (Fit<Formula> | undefined)[],
  build: (formulas: Formula[]) => Formula,
): Fit<Formula> | undefined {
  if (!parts.every((part) => part !== undefined)) return undefined;
  return {
    formula: build(parts.map((part) => part.formula)),
    basis: weakest(["confirmed", ...parts.map((part) => part.basis)]),
    needs: parts.flatMap((part) => part.needs ?? []),
  };
}

/** `arange` and `linspace`, along any axes. */
function affine(
  tables: readonly Table[],
  scalar: ScalarFit,
  tolerance: number,
): Fit<Formula> | undefined {
  const steps = tables[0].shape.map((_, axis) => {
    const spans = tables.map(
      ({ shape, at }) => at((shape[axis] - 1) * elementCount(shape.slice(axis + 1))) - at(0),
    );
    const slopes = spans.map((span, k) => span / Math.max(tables[k].shape[axis] - 1, 1));
    // A difference of two rounded numbers has fewer right digits than they have.
    const loss = Math.max(
      ...spans.map((span, k) => (span === 0 ? 1 : largest(tables[k]) / Math.abs(span))),
    );
    return scalar(slopes, tolerance * Math.max(loss, 1));
  });
  return combine(
    [
      scalar(
        tables.map(({ at }) => at(0)),
        tolerance,
      ),
      ...steps,
    ],
    ([first, ...slopes]) =>
      binary(
        "add",
        slopes.reduce<Formula>(
          (total, slope, axis) => binary("add", total, binary("multiply", slope, index(axis))),
          0,
        ),
        first,
      ),
  );
}

/** The neighbours on a ring. */
function rolled(
  tables: readonly Table[],
  shape: readonly Dim[],
  scalar: ScalarFit,
): Fit<Formula> | undefined {
  if (shape.length !== 1 || !tables.every(({ at }) => Number.isInteger(at(0)))) return undefined;
  return combine(
    [
      scalar(
        tables.map(({ at }) => at(0)),
        0,
      ),
    ],
    ([shift]) => binary("remainder", binary("add", index(0), shift), size(shape[0])),
  );
}

/** A few runs of equal values along a vector, or across the diagonals of a matrix. */
function banded(
  tables: readonly Table[],
  scalar: ScalarFit,
  tolerance: number,
): Fit<Formula> | undefined {
  const axes = tables[0].shape.flatMap((_, axis) =>
    tables.some(({ shape }) => shape[axis] > 1) ? [axis] : [],
  );
  if (axes.length === 0 || axes.length > 2) return undefined;
  const runs = tables.map(({ shape, at }) => {
    const [rows, columns] =
      axes.length === 1 ? [1, shape[axes[0]]] : axes.map((axis) => shape[axis]);
    const found: { start: number; value: number }[] = [];
    for (let start = 1 - rows; start < columns && found.length <= MAX_RUNS; start++) {
      const value = at(start < 0 ? -start * columns : start);
      if (!Object.is(found.at(-1)?.value, value)) found.push({ start, value });
    }
    return found.length > Math.min(MAX_RUNS, rows + columns - 3) ? [] : found;
  });
  if (runs.some(({ length }) => length === 0 || length !== runs[0].length)) return undefined;
  const parts = runs[0].flatMap((_, i) => [
    i === 0
      ? { formula: 0, basis: "proved" as const }
      : scalar(
          runs.map((each) => each[i].start),
          0,
        ),
    scalar(
      runs.map((each) => each[i].value),
      tolerance,
    ),
  ]);
  const position =
    axes.length === 1 ? index(axes[0]) : binary("subtract", index(axes[1]), index(axes[0]));
  return combine(parts, (formulas) => {
    let formula = formulas[formulas.length - 1];
    for (let i = runs[0].length - 1; i > 0; i--)
      formula = ifBelow(position, formulas[2 * i], formulas[2 * i - 1], formula);
    return formula;
  });
}

/** Tables with one long axis, as the patterns below see them. */
interface Vectors {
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
function straight({ lists, position, fit, whole, slack }: Vectors): Fit<Formula> | undefined {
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

function parabola({ position, fit, slack }: Vectors): Fit<Formula> | undefined {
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
function alternating({ position, length, fit }: Vectors): Fit<Formula> | undefined {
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
function* waves({ lists, position, length, slack }: Vectors): Generator<Fit<Formula>> {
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

/** Functions that may stand around a table's formula, each after its inverse. */
const OUTER: readonly [undo: (x: number) => number, wrap: (inner: Formula) => Formula][] = [
  [(x) => x, (inner) => inner],
  [Math.sqrt, (inner) => binary("multiply", inner, inner)],
  [(x) => Math.sqrt(-x), (inner) => binary("multiply", -1, binary("multiply", inner, inner))],
  [(x) => 1 / x, (inner) => binary("divide", 1, inner)],
  [(x) => x * x, (inner) => unary("sqrt", inner)],
  [Math.log, (inner) => unary("exponential", inner)],
];

function* patterns(
  tables: readonly Table[],
  shape: readonly Dim[],
  scalar: ScalarFit,
  tolerance: number,
): Generator<Fit<Formula> | undefined> {
  yield affine(tables, scalar, tolerance);
  yield rolled(tables, shape, scalar);
  yield banded(tables, scalar, tolerance);
  const [axis, ...others] = shape.flatMap((dim, i) => (dim === 1 ? [] : [i]));
  if (others.length > 0 || tables.some((table) => !(table.shape[axis] >= MIN_LENGTH))) return;
  const slack = slackOf(tolerance);
  for (const [undo, wrap] of tolerance > 0 ? OUTER : OUTER.slice(0, 1)) {
    const lists = tables.map(({ shape: sizes, at }) =>
      Array.from({ length: sizes[axis] }, (_, i) => undo(at(i))),
    );
    if (!lists.every((list) => list.every(Number.isFinite))) continue;
    const vectors: Vectors = {
      lists,
      position: index(axis),
      length: shape[axis],
      fit: (of) => {
        const values = lists.map(of);
        const fit = values.every(Number.isFinite) ? scalar(values, slack / 4) : undefined;
        return typeof fit?.formula === "number"
          ? { ...fit, formula: tidy(fit.formula, slack / 4) }
          : fit;
      },
      whole: (values) => scalar(values, 0),
      slack,
    };
    for (const pattern of [straight, parabola])
      yield combine([pattern(vectors)], ([inner]) => wrap(inner));
    if (undo !== OUTER[0][0]) continue;
    yield alternating(vectors);
    if (tolerance > 0) yield* waves(vectors);
  }
}

export function fitTable(
  tables: readonly Table[],
  { dtype, shape }: { readonly dtype: Tensor["dtype"]; readonly shape: readonly Dim[] },
  samples: readonly Sizes[],
  scalar: ScalarFit,
): Fit<Formula> | undefined {
  const tolerance = toleranceOf(dtype);
  for (const found of patterns(tables, shape, scalar, tolerance))
    if (found && tableHolds(found.formula, tables, samples, tolerance)) return found;
  return undefined;
}
