import { describe } from "vitest";
import { testResiduals } from "./residuals.ts";
import { compiled } from "./runs.ts";

// Up to 8 they are written out. From 26 on eigh and the SVD divide, and 53 does so twice and
// gathers its reflectors.
const ORDERS = [0, 1, 2, 3, 7, 13, 53];
const SHAPES = [
  ...ORDERS.map((n) => [n, n]),
  [0, 3],
  [1, 5],
  [5, 3],
  [9, 6],
  [6, 9],
  [40, 9],
  [9, 40],
];

describe.each(["f64", "f32", "complex<f64>", "complex<f32>"])("%s", (dtype) =>
  testResiduals(compiled(dtype, ["eig", "schur"]), dtype, SHAPES),
);
