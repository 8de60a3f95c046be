import { contiguous, elementCount, type Tensor, unravel } from "@refinery/tensor";
import type { Dim, Sizes } from "../../dims/dim.ts";
import type { Fit } from "./fit-integer.ts";
import { isClose, toleranceOf } from "./fit-real.ts";
import { binary, evaluateFormula, type Formula, index, size } from "./formula.ts";
import { weakest } from "./report.ts";

// Constants that grow with the size: ranges, grids, masks and banded matrices.

/** Explains a number that has one value in each export. A tolerance of 0 asks for an integer formula. */
export type ScalarFit = (values: readonly number[], tolerance: number) => Fit<Formula> | undefined;

/** One real table per export, row-major. */
export interface Table {
  readonly shape: readonly number[];
  readonly at: (flat: number) => number;
}

const MAX_RUNS = 7;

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
    const scale = largest(table);
    for (let i = elementCount(table.shape) - 1; i >= 0; i--) {
      const value = evaluateFormula(formula, samples[k], unravel(table.shape, i));
      if (!isClose(value, table.at(i), 4 * tolerance, scale)) return false;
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
      formula = { kind: "if", parts: [position, formulas[2 * i], formulas[2 * i - 1], formula] };
    return formula;
  });
}

export function fitTable(
  tables: readonly Table[],
  { dtype, shape }: { readonly dtype: Tensor["dtype"]; readonly shape: readonly Dim[] },
  samples: readonly Sizes[],
  scalar: ScalarFit,
): Fit<Formula> | undefined {
  const tolerance = toleranceOf(dtype);
  const patterns = [
    () => affine(tables, scalar, tolerance),
    () => rolled(tables, shape, scalar),
    () => banded(tables, scalar, tolerance),
  ];
  for (const pattern of patterns) {
    const found = pattern();
    if (found && tableHolds(found.formula, tables, samples, tolerance)) return found;
  }
  return undefined;
}
