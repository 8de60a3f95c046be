import { contiguous, elementCount, type Tensor, unravel } from "@refinery/tensor";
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
import { combine, type Fit } from "./report.ts";
import { alternating, parabola, powers, straight, type Vectors, waves } from "./vectors.ts";

// Constants that grow with the size: ranges, grids, weights, windows, masks and banded matrices.

/** Explains a number that has one value in each export. A tolerance of 0 asks for an integer formula. */
export type ScalarFit = (values: readonly number[], tolerance: number) => Fit<Formula> | undefined;

/** One real table per export, row-major. */
export interface Table {
  readonly shape: readonly number[];
  readonly at: (flat: number) => number;
}

const MAX_RUNS = 7;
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

/** Functions that may stand around a table's formula, each after its inverse. */
const OUTER: readonly [undo: (x: number) => number, wrap: (inner: Formula) => Formula][] = [
  [(x) => x, (inner) => inner],
  [Math.sqrt, (inner) => binary("multiply", inner, inner)],
  [(x) => Math.sqrt(-x), (inner) => binary("multiply", -1, binary("multiply", inner, inner))],
  [(x) => 1 / x, (inner) => binary("divide", 1, inner)],
  [(x) => x * x, (inner) => unary("sqrt", inner)],
  [Math.log, (inner) => unary("exponential", inner)],
];

type Form = { readonly dtype: Tensor["dtype"]; readonly shape: readonly Dim[] };

/** What the patterns of one table share. */
interface Search extends Form {
  readonly samples: readonly Sizes[];
  readonly scalar: ScalarFit;
  /** Those that are not 1. */
  readonly axes: readonly number[];
}

function vectorsOf(tables: readonly Table[], search: Search): Vectors | undefined {
  const { dtype, shape, scalar } = search;
  const [axis] = search.axes;
  const slack = slackOf(toleranceOf(dtype));
  const lists = tables.map((table) =>
    Array.from({ length: table.shape[axis] }, (_, i) => table.at(i)),
  );
  if (!lists.every((list) => list.every(Number.isFinite))) return undefined;
  return {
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
}

/** The sum or the product of a vector along each axis, as `kx^2 + ky^2` and a mask of both are. */
function separable(
  tables: readonly Table[],
  op: "add" | "multiply",
  { dtype, shape, samples, scalar, axes }: Search,
): Fit<Formula> | undefined {
  const tolerance = toleranceOf(dtype);
  // The vectors cross at the first element, or beside it if a factor is 0 there.
  const cross = op === "multiply" && tables[0].at(0) === 0 ? 1 : 0;
  const element = ({ shape: sizes, at }: Table, place: (axis: number) => number) =>
    at(sizes.reduce((flat, length, axis) => flat * length + (length > 1 ? place(axis) : 0), 0));
  const along = (table: Table, axis: number, i: number) =>
    element(table, (each) => (each === axis ? i : cross));
  const shared = tables.map((table) => element(table, () => cross));
  const holdsAt = (i: number) =>
    tables.every((table, k) => {
      const parts = axes.map((axis) => along(table, axis, i));
      const whole = parts.reduce((a, b) =>
        op === "add" ? a + b - shared[k] : (a * b) / shared[k],
      );
      const scale = Math.max(...[whole, ...parts].map(Math.abs));
      return isClose(
        whole,
        element(table, () => i),
        slackOf(tolerance),
        scale,
      );
    });
  if (!shared.every(Number.isFinite) || ![1, 2, MIN_LENGTH - 1].every(holdsAt)) return undefined;
  const vectors = axes.map((axis) => {
    const only = <Size>(sizes: readonly Size[]) => sizes.map((each, i) => (i === axis ? each : 1));
    const lines = tables.map((table) => ({
      shape: only(table.shape),
      at: (i: number) => along(table, axis, i),
    }));
    return fitTable(lines, { dtype, shape: only(shape) }, samples, scalar);
  });
  return combine([scalar(shared, tolerance), ...vectors], ([common, first, ...others]) =>
    others.reduce((whole, next) => {
      // A vector that is the same all along adds nothing.
      if (next === common || whole === common) return next === common ? whole : next;
      return binary(op === "add" ? "subtract" : "divide", binary(op, whole, next), common);
    }, first),
  );
}

/** `isBare` says that no function stands around the tables. */
function* inners(
  tables: readonly Table[],
  search: Search,
  isBare: boolean,
): Generator<Fit<Formula> | undefined> {
  const isFloat = toleranceOf(search.dtype) > 0;
  if (search.axes.length > 1) {
    yield separable(tables, "add", search);
    if (isBare) yield separable(tables, "multiply", search);
    return;
  }
  const vectors = vectorsOf(tables, search);
  if (!vectors) return;
  yield straight(vectors);
  yield parabola(vectors);
  if (isBare) yield alternating(vectors);
  if (isBare && isFloat) yield* waves(vectors);
}

function* patterns(tables: readonly Table[], search: Search): Generator<Fit<Formula> | undefined> {
  const { dtype, shape, scalar, axes } = search;
  const tolerance = toleranceOf(dtype);
  yield affine(tables, scalar, tolerance);
  yield rolled(tables, shape, scalar);
  yield banded(tables, scalar, tolerance);
  const isLong = tables.every((table) => axes.every((axis) => table.shape[axis] >= MIN_LENGTH));
  if (axes.length === 0 || !isLong) return;
  const outers = tolerance > 0 ? OUTER : OUTER.slice(0, 1);
  const through = (change: (value: number, flat: number) => number) =>
    tables.map((table) => ({ ...table, at: (flat: number) => change(table.at(flat), flat) }));
  for (const [i, [undo, wrap]] of outers.entries())
    for (const inner of inners(through(undo), search, i === 0))
      yield combine([inner], ([formula]) => wrap(formula));
  if (tolerance === 0) return;

  function* spectra(undone: readonly Table[]): Generator<Fit<Formula> | undefined> {
    if (axes.length > 1) return yield separable(undone, "add", search);
    const vectors = vectorsOf(undone, search);
    if (vectors) yield* powers(vectors);
  }
  if (axes.length === 1)
    for (const [undo, wrap] of outers)
      for (const inner of spectra(through(undo))) yield combine([inner], ([x]) => wrap(x));
  // A program that divides by a wave number puts something else in the place of 0.
  const first = scalar(
    tables.map(({ at }) => at(0)),
    tolerance,
  );
  const distance = axes.map(index).reduce((a, b) => binary("add", a, b));
  for (const [undo, wrap] of outers)
    for (const inner of spectra(through((value, flat) => (flat === 0 ? 0 : undo(value)))))
      yield combine([first, inner], ([own, x]) => ifBelow(distance, 1, own, wrap(x)));
}

export function fitTable(
  tables: readonly Table[],
  { dtype, shape }: Form,
  samples: readonly Sizes[],
  scalar: ScalarFit,
): Fit<Formula> | undefined {
  const axes = shape.flatMap((dim, i) => (dim === 1 ? [] : [i]));
  for (const found of patterns(tables, { dtype, shape, samples, scalar, axes }))
    if (found && tableHolds(found.formula, tables, samples, toleranceOf(dtype))) return found;
  return undefined;
}
