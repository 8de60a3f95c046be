import type { SizedBuilder } from "../../build/builder.ts";
import {
  adjoint,
  mask,
  matmul,
  matrixTranspose,
  triangle,
  triangularSolve,
} from "../../build/linalg.ts";
import type { Op, Value } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import type { RoutineOptions } from "../../library/routines.ts";
import { gram, matrix, update } from "./matrices.ts";
import type { Rules, Site } from "./outline.ts";
import { choice, flag, word } from "./settings.ts";

const TRANSPOSES = { none: "NO_TRANSPOSE", transpose: "TRANSPOSE", adjoint: "ADJOINT" } as const;

export function transposeOf(op: Op, name: string): RoutineOptions["transpose"] {
  return TRANSPOSES[choice(op, name, ["none", "transpose", "adjoint"], "none")];
}

export const isLeft = (op: Op) => choice(op, "side", ["left", "right"]) === "left";
export const isLower = (op: Op) => choice(op, "uplo", ["L", "U", "F"]) === "L";
const isUnit = (op: Op) => word(op, "diag") === "unit" || flag(op, "unit_diagonal");

/** Releases differ in what they call it. */
const transposeOfA = (op: Op) => transposeOf(op, word(op, "transa") ? "transa" : "transpose");

function applied(b: SizedBuilder, a: Value, transpose: RoutineOptions["transpose"]): Value {
  if (transpose === "NO_TRANSPOSE") return a;
  return transpose === "ADJOINT" ? adjoint(b, a) : matrixTranspose(b, a);
}

/** `uplo` names the triangle that holds the matrix, or with F says that both do. */
function symmetric({ b, op }: Site, a: Value): Value {
  if (choice(op, "uplo", ["L", "U", "F"], "F") === "F") return a;
  return b.select(mask(b, a, isLower(op) ? "GE" : "LE"), a, matrixTranspose(b, a));
}

/** `a` times `x` from the op's side. `x` may be a vector. */
function sided({ b, op }: Site, a: Value, x: SizedValue): Value {
  const left = isLeft(op);
  const wide = x.dims.length === 1 ? b.reshape(x, left ? [...x.dims, 1] : [1, ...x.dims]) : x;
  return b.reshape(left ? matmul(b, a, wide) : matmul(b, wide, a), x.dims);
}

export const REACTANT_BLAS: Rules = {
  "enzymexla.blas.gemm"(site) {
    const { b, op } = site;
    const [alpha, x, y, beta, c] = site.take(5);
    const lhs = applied(b, matrix(site, x), transposeOf(op, "transa"));
    const rhs = applied(b, matrix(site, y), transposeOf(op, "transb"));
    return [update(b, alpha, matmul(b, lhs, rhs), beta, c)];
  },
  "enzymexla.blas.symm"(site) {
    const [a, x, c, alpha, beta] = site.take(5);
    return [update(site.b, alpha, sided(site, symmetric(site, matrix(site, a)), x), beta, c)];
  },
  "enzymexla.blas.syrk"(site) {
    const { b, op } = site;
    const [a, c, alpha, beta] = site.take(4);
    const product = gram(b, matrix(site, a), transposeOfA(op) !== "NO_TRANSPOSE");
    const whole = update(b, alpha, product, beta, symmetric(site, matrix(site, c)));
    const uplo = word(op, "uplo") ?? "F";
    const filled = word(op, "output_uplo") ?? (flag(op, "fill") ? "F" : uplo);
    if (uplo === "F" || filled !== uplo) return [whole];
    return [b.select(mask(b, c, isLower(op) ? "GE" : "LE"), whole, c)];
  },
  "enzymexla.blas.trmm"(site) {
    const { b, op } = site;
    const [a, x, alpha] = site.take(3);
    const half = triangle(b, matrix(site, a), isLower(op) ? "GE" : "LE");
    const factor = isUnit(op) ? b.select(mask(b, a, "EQ"), 1, half) : half;
    return [b.times(alpha, sided(site, applied(b, factor, transposeOfA(op)), x))];
  },
  "enzymexla.blas.trsm"({ b, op, take }) {
    const [alpha, a, x] = take(3);
    return [
      triangularSolve(b, a, b.times(alpha, x), {
        leftSide: isLeft(op),
        lower: isLower(op),
        transpose: transposeOfA(op),
        unitDiagonal: isUnit(op),
      }),
    ];
  },
};
