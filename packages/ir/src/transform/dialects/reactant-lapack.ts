import { isComplex } from "@refinery/tensor";
import { pivotsToPermutation, routine, triangle, triangularSolve } from "../../build/linalg.ts";
import type { Value } from "../../core/module.ts";
import type { SizedValue } from "../../core/sized.ts";
import { min, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { words } from "../../ops/definition.ts";
import { each } from "../../ops/rules.ts";
import { matrix } from "./matrices.ts";
import type { Rule, Rules, Site } from "./outline.ts";
import { isLeft, isLower, transposeOf } from "./reactant-blas.ts";
import { flag, refuse, word } from "./settings.ts";

/** Pivots and status codes have the width of the BLAS that Julia has. Some releases give no status. */
const factorization =
  (factor: (site: Site, a: SizedValue) => readonly (Value | undefined)[]): Rule =>
  (site) =>
    factor(site, matrix(site, site.take(1)[0]))
      .slice(0, site.op.results.length)
      .map((value, i) => site.b.convert(value!, site.declared(i).dtype));

const success = ({ b }: Site, a: SizedValue) => b.splat("i32", a.dims.slice(0, -2), 0);

/** Cuts an axis, or adds zeros to it. */
function resized({ b }: Site, x: SizedValue, axis: number, size: Dim): SizedValue {
  return b.padAxis(x, axis, 0, subtract(size, x.dims.at(axis)!));
}

/** Both the pivots and the permutation count from 1. */
const lu = factorization((site, x) => {
  const { b, declared } = site;
  const { a, pivots, info } = routine(b, "lu", [x]);
  const rows = x.dims.at(-2)!;
  const order = b.plus(pivotsToPermutation(b, b.minus(pivots!, 1), rows), 1);
  return [a, pivots, resized(site, order, -1, min(declared(2).shape.at(-1) ?? rows, rows)), info];
});

/** As many columns of Q as are declared. */
function orthogonal(site: Site, a: SizedValue, tau: SizedValue): SizedValue {
  const columns = site.declared(0).shape.at(-1) ?? min(a.dims.at(-2)!, a.dims.at(-1)!);
  return routine(site.b, "householder_product", [resized(site, a, -1, columns), tau]).a!;
}

const qr = factorization((site, x) => {
  const { a, tau } = routine(site.b, "qr", [x]);
  const q = orthogonal(site, a!, tau!);
  return [q, resized(site, triangle(site.b, a!, "LE"), -2, q.dims.at(-1)!), success(site, x)];
});

const svd = factorization(({ b, op, declared }, x) => {
  const vectors = word(op, "compute_uv") !== "false";
  const { u, values, vt, info } = routine(b, "svd", [x], { vectors, full: flag(op, "full") });
  const unset = (like: SizedValue, i: number) =>
    b.splat(
      x.type.dtype,
      declared(i).shape.map((size, axis) => size ?? like.dims[axis]),
      0,
    );
  return vectors ? [u, values, vt, info] : [unset(u!, 0), values, unset(vt!, 2), info];
});

export const REACTANT_LAPACK: Rules = {
  ...each(words("enzymexla.linalg.lu enzymexla.lapack.getrf"), () => lu),
  ...each(
    words("linalg.svd lapack.gesvd lapack.gesdd lapack.gesvj").map((name) => `enzymexla.${name}`),
    () => svd,
  ),
  "enzymexla.linalg.qr": qr,
  "enzymexla.lapack.geqrf": factorization((site, x) => {
    const { a, tau } = routine(site.b, "qr", [x]);
    return [a, tau, success(site, x)];
  }),
  "enzymexla.lapack.potrf": factorization(({ b, op }, x) => {
    const { a, info } = routine(b, "cholesky", [x], { lower: isLower(op) });
    return [a, info];
  }),
  "enzymexla.lapack.syevd": factorization(({ b, op }, x) => {
    const { vectors, values, info } = routine(b, "eigh", [x], { lower: isLower(op) });
    return [vectors, values, info];
  }),
  "enzymexla.lapack.orgqr"(site) {
    const [a, tau] = site.take(2);
    return [orthogonal(site, matrix(site, a), tau)];
  },
  "enzymexla.lapack.ormqr"(site) {
    const { b, op } = site;
    const [a, tau, c] = site.take(3);
    const transpose = transposeOf(op, "transpose");
    if (transpose === "TRANSPOSE" && isComplex(a.type.dtype))
      refuse(op, "of complex numbers takes the adjoint, not the transpose");
    const options = {
      leftSide: isLeft(op),
      transpose: transpose === "TRANSPOSE" ? "ADJOINT" : transpose,
    } as const;
    return [routine(b, "householder_apply", [matrix(site, a), tau, matrix(site, c)], options).b!];
  },
  "enzymexla.lapack.getri"(site) {
    const { b } = site;
    const [factors, pivots] = site.take(2);
    const { dims, type } = matrix(site, factors);
    const order = pivotsToPermutation(b, b.minus(b.convert(pivots, "i32"), 1), dims.at(-2)!);
    const isOne = b.compare("EQ", b.broadcast(order, dims), b.iota("i32", dims, dims.length - 1));
    const swaps = b.select(isOne, b.splat(type.dtype, dims, 1), 0);
    const halfway = triangularSolve(b, factors, swaps, { unitDiagonal: true });
    return [triangularSolve(b, factors, halfway, { lower: false })];
  },
};
