import { fromValues, toValues, transpose } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { DEFAULT_OPTIONS } from "../../../ir/src/library/routines.ts";
import { cholesky, triangularSolve } from "../../src/linalg/index.ts";
import { interpreted } from "./runs.ts";
import { testResiduals } from "./residuals.ts";

// 37 passes the width of a panel of reflectors and the order at which factorizations halve.
const ORDERS = [0, 1, 2, 3, 7, 37];
const SHAPES = [
  ...ORDERS.map((n) => [n, n]),
  [0, 3],
  [1, 5],
  [5, 1],
  [9, 6],
  [6, 9],
  [40, 9],
  [9, 40],
];

describe.each(["f64", "complex<f64>"])("%s", (dtype) => testResiduals(interpreted, dtype, SHAPES));

test("in a batch, only the matrix that is not definite becomes NaN", () => {
  const a = fromValues("f64", [2, 2, 2], [4, 2, 2, 10, 1, 2, 2, 1]);
  expect(toValues(cholesky(a, true))).toEqual([2, 0, 1, 3, NaN, NaN, NaN, NaN]);
});

test("operands may be strided views", () => {
  const a = transpose(fromValues("f32", [2, 2], [2, 1, 0, 4]), [1, 0]);
  const x = triangularSolve(a, fromValues("f32", [2, 1], [2, 9]), DEFAULT_OPTIONS);
  expect(toValues(x)).toEqual([1, 2]);
});
