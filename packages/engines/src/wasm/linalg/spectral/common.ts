// What eigh and the SVD do alike, before and after they solve their bands.
import { copy, fill, largestPart, scale, setIdentity, unitScale } from "../dense/basic.ts";
import { forEach, when } from "../trace/control.ts";
import { finish } from "../trace/function.ts";
import { entry, List, Matrix, NOT_A_NUMBER } from "../trace/memory.ts";
import { int, type Value } from "../trace/value.ts";
import { type Bands, sortPositions } from "./rotation.ts";

/** Up to this order LAPACK iterates, and from there on it divides and conquers. */
export const MAX_ITERATED = 25;

export function scratchBands(n: Value): Bands {
  return { n, d: List.scratch("f64", n), e: List.scratch("f64", n) };
}

export function scratchBasis({ type }: Matrix, n: Value): Matrix {
  const basis = Matrix.scratch({ type, complex: false }, n, n);
  setIdentity(basis);
  return basis;
}

/** If the test holds, fills the results with NaN and returns an `info` of 1. */
export function failIf(test: Value, results: readonly (Matrix | undefined)[]): void {
  when(test, () => {
    for (const result of results) if (result) fill(result, NOT_A_NUMBER);
    finish(int(1));
  });
}

/** Scales `a` to about 1, so that nothing overflows, and gives the factor. Fails unless it is finite. */
export function normalise(a: Matrix, results: readonly (Matrix | undefined)[]): Value {
  const largest = largestPart(a);
  failIf(largest.ne(largest), results);
  const factor = unitScale(largest, a.type);
  scale(a, entry(factor));
  return factor;
}

/** Writes the diagonal over `divisor` in the diagonal's ascending order, and gives that order. */
export function sortValues(values: Matrix, { n, d }: Bands, divisor: Value): List {
  const order = List.scratch("i32", n);
  sortPositions(order, d, n);
  forEach(0, n, (i) => values.set(i, 0, entry(d.get(order.get(i)).div(divisor))));
  return order;
}

export function pickColumns(to: Matrix, from: Matrix, order: List): void {
  forEach(0, from.cols, (j) => copy(to.column(j), from.column(order.get(j))));
}
