import { isComplex } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import {
  adjoint,
  matmul,
  matrixTranspose,
  pivotsToPermutation,
  routine,
  triangle,
  triangularSolve,
} from "../../../build/linalg.ts";
import { axesOf } from "../../../core/sized.ts";
import type { RoutineOptions } from "../../../library/routines.ts";
import { min, same, subtract } from "../../../dims/arithmetic.ts";
import type { Dim } from "../../../dims/dim.ts";
import { type Maybe, type Site, total, type V } from "../site.ts";
import { takeAlong } from "./indexing.ts";

// Triangular factors and solves. Matrices are the last two axes.

type B = SizedBuilder;
type Solving = Pick<RoutineOptions, "leftSide" | "lower" | "unitDiagonal" | "transpose">;

export const rowsOf = ({ dims }: V): Dim => dims[dims.length - 2];
export const columnsOf = ({ dims }: V): Dim => dims[dims.length - 1];
const withSize = ({ dims }: V, rows: Dim, columns: Dim): Dim[] => [
  ...dims.slice(0, -2),
  rows,
  columns,
];

export function identity(b: B, like: V, dims = like.dims): V {
  return triangle(b, b.splat(like.type.dtype, dims, 1), "EQ");
}

/** The top left corner, or the matrix with zeros around it. */
export function resized(b: B, x: V, rows: Dim, columns: Dim): V {
  const dims = withSize(x, rows, columns);
  return b.pad(
    x,
    0,
    dims.map(() => 0),
    dims.map((dim, axis) => subtract(dim, x.dims[axis])),
  );
}

export const diagonal = (b: B, x: V): V => b.sum(triangle(b, x, "EQ"), [x.dims.length - 2]);

/** The vector along each row, or down each column, of a matrix of these sizes. */
export function spread(b: B, vector: V, dims: readonly Dim[], along: "row" | "column"): V {
  const batch = axesOf(vector).slice(0, -1);
  return b.broadcast(vector, dims, [...batch, batch.length + (along === "row" ? 1 : 0)]);
}

export function realOf(b: B, x: V): V {
  return isComplex(x.type.dtype) ? b.convert(b.math("real", x), x.type.dtype) : x;
}

/** The Hermitian matrix that a routine takes one triangle to stand for. */
export function hermitian(b: B, x: V, lower: boolean): V {
  const strict = triangle(b, x, lower ? "GT" : "LT");
  return b.plus(b.plus(strict, adjoint(b, strict)), triangle(b, realOf(b, x), "EQ"));
}

export function transposeSolve(b: B, a: V, ct: V, options: Solving): V {
  const isPlain = options.transpose === "NO_TRANSPOSE";
  const matrix = options.transpose === "TRANSPOSE" ? b.conjugate(a) : a;
  const flipped = isComplex(a.type.dtype) ? "ADJOINT" : "TRANSPOSE";
  return triangularSolve(b, matrix, ct, {
    ...options,
    transpose: isPlain ? flipped : "NO_TRANSPOSE",
  });
}

/** op(A) X = B gives op(A) dX = dB - op(dA) X. */
export function solveTangent(b: B, a: V, x: V, da: Maybe, db: Maybe, options: Solving): V {
  const { lower, unitDiagonal, leftSide, transpose } = options;
  const read =
    da && triangle(b, da, lower ? (unitDiagonal ? "GT" : "GE") : unitDiagonal ? "LT" : "LE");
  const turn = { NO_TRANSPOSE: (_: B, m: V) => m, TRANSPOSE: matrixTranspose, ADJOINT: adjoint }[
    transpose
  ];
  const moved = read && (leftSide ? matmul(b, turn(b, read), x) : matmul(b, x, turn(b, read)));
  return triangularSolve(b, a, total(b, db, moved && b.math("negate", moved))!, options);
}

/** dL = L Φ(L⁻¹ dA L⁻ᴴ), where Φ takes the lower triangle and halves the diagonal. */
export function choleskyTangent(b: B, factor: V, da: V, lower: boolean): V {
  const l = triangle(b, lower ? factor : adjoint(b, factor), "GE");
  const left = triangularSolve(b, l, hermitian(b, da, lower));
  const both = transposeSolve(b, l, left, {
    leftSide: false,
    lower: true,
    unitDiagonal: false,
    transpose: "NO_TRANSPOSE",
  });
  const dl = matmul(b, l, b.plus(triangle(b, both, "GT"), b.times(triangle(b, both, "EQ"), 0.5)));
  return lower ? dl : adjoint(b, dl);
}

/** For packed factors of A = L U: with X = L⁻¹ dA and Y = stril(X U⁻¹), dL = L Y and dU = X - Y U. */
export function luTangent(b: B, lu: V, da: V): V {
  const [m, n] = [rowsOf(lu), columnsOf(lu)];
  const k = min(m, n);
  const l = b.plus(resized(b, triangle(b, lu, "GT"), m, k), identity(b, lu, withSize(lu, m, k)));
  const u = resized(b, triangle(b, lu, "LE"), k, n);
  const top = resized(b, l, k, k);
  const x = triangularSolve(b, top, resized(b, da, k, n), { unitDiagonal: true });
  // The last pivot of a square matrix divides only what stril drops, and is 0 if it is singular.
  const square = resized(b, u, k, k);
  const row = b.iota("i64", square.dims, square.dims.length - 2);
  const isSpare = b.compare("EQ", row, b.size(subtract(m, 1)));
  const safe = b.select(isSpare, identity(b, square), square);
  const lowerOver = (z: V) =>
    triangle(b, triangularSolve(b, safe, z, { leftSide: false, lower: false }), "GT");
  const y = lowerOver(resized(b, x, k, k));
  const du = triangle(b, b.minus(x, matmul(b, y, u)), "LE");
  // A tall matrix must not cost the square of its height, so its dL is (dA - L dU) U⁻¹.
  const dl = same(m, k)
    ? matmul(b, l, y)
    : lowerOver(b.minus(resized(b, da, m, k), matmul(b, l, resized(b, du, k, k))));
  return b.plus(resized(b, dl, m, n), resized(b, du, m, n));
}

function rowsInOrder(b: B, x: V, order: V): V {
  return takeAlong(b, x, spread(b, order, x.dims, "column"), x.dims.length - 2);
}

export function permutedRows(b: B, x: V, pivotsFromZero: V): V {
  return rowsInOrder(b, x, pivotsToPermutation(b, pivotsFromZero, rowsOf(x)));
}

/** U⁻¹ L⁻¹ B. */
function solvedByFactors(b: B, lu: V, rhs: V): V {
  const forward = triangularSolve(b, lu, rhs, { unitDiagonal: true });
  return triangularSolve(b, lu, forward, { lower: false });
}

/** A⁻¹ B. */
export function solved(b: B, a: V, rhs: V): V {
  const { a: lu, pivots } = routine(b, "lu", [a]);
  return solvedByFactors(b, lu!, permutedRows(b, rhs, b.minus(pivots!, 1)));
}

/** P A X = B gives L U dX = dB - P dA X. */
export function solvedTangent({ b, x: [x, , , lu, order], t: [, da, db] }: Site): V {
  const moved = da && b.math("negate", rowsInOrder(b, matmul(b, da, x), order));
  return solvedByFactors(b, lu, total(b, db, moved)!);
}

/** Each element takes the place of the next along the axis, or of the one before. */
const shifted = (b: B, x: V, axis: number, by: 1 | -1): V => b.padAxis(x, axis, by, -by);

export function transposeTridiagonal(b: B, [dl, d, du]: readonly V[], ct: V): V {
  const bands = [shifted(b, du, -1, 1), d, shifted(b, dl, -1, -1)].map((band) => b.conjugate(band));
  return routine(b, "tridiagonal_solve", [...bands, ct]).b!;
}

export function tridiagonalTangent(b: B, bands: readonly V[], x: V, t: readonly Maybe[]): V {
  const neighbours = [() => shifted(b, x, -2, 1), () => x, () => shifted(b, x, -2, -1)];
  const moved = total(
    b,
    ...neighbours.map((of, i) => t[i] && b.times(spread(b, t[i], x.dims, "column"), of())),
  );
  const rhs = total(b, t[3], moved && b.math("negate", moved))!;
  return routine(b, "tridiagonal_solve", [...bands.slice(0, 3), rhs]).b!;
}
