import { isComplex } from "@refinery/tensor";
import type { SizedBuilder } from "../../../build/builder.ts";
import { adjoint, matmul, routine, triangle, triangularSolve } from "../../../build/linalg.ts";
import { min, same } from "../../../dims/arithmetic.ts";
import type { V } from "../site.ts";
import {
  columnsOf,
  diagonal,
  hermitian,
  identity,
  luTangent,
  realOf,
  resized,
  rowsOf,
  solved,
  spread,
} from "./solves.ts";

// QR, eigenvalues and singular values. The formulas and their gauges are those of JAX, after Giles,
// "An extended collection of matrix derivative results" (2008).

type B = SizedBuilder;

/** Of the reflectors in `packed`: the thin Q, and the tangents of Q and R. */
export function qrTangents(b: B, a: V, packed: V, tau: V, da: V) {
  const [m, k] = [rowsOf(a), min(rowsOf(a), columnsOf(a))];
  const q = routine(b, "householder_product", [resized(b, packed, m, k), tau]).a!;
  const over = triangularSolve(b, resized(b, packed, k, k), resized(b, da, m, k), {
    leftSide: false,
    lower: false,
  });
  const inner = matmul(b, adjoint(b, q), over);
  const below = triangle(b, inner, "GT");
  // The rotation within the span of Q keeps R triangular, with a real diagonal.
  const skew = b.plus(
    b.minus(below, adjoint(b, below)),
    triangle(b, b.minus(inner, realOf(b, inner)), "EQ"),
  );
  const dq = b.plus(over, matmul(b, q, b.minus(skew, inner)));
  const dr = b.plus(matmul(b, adjoint(b, dq), a), matmul(b, adjoint(b, q), da));
  return { q, dq, dr: triangle(b, dr, "LE") };
}

/**
 * The tangents of the reflectors themselves. I - Q = V U is an LU factorisation, with the
 * reflectors in V and tau on the diagonal of U. They jump where a tau is 0, and so are NaN there.
 */
export function reflectorTangents(b: B, packed: V, q: V, dq: V) {
  const [m, k] = [rowsOf(q), columnsOf(q)];
  const v = triangle(b, resized(b, packed, m, k), "GT");
  const u = triangularSolve(b, resized(b, v, k, k), resized(b, b.minus(identity(b, q), q), k, k), {
    unitDiagonal: true,
  });
  const upper = triangle(b, u, "LE");
  // The NaN comes last, so that it spoils nothing of R's when only R is read.
  const jumps = b.compare("EQ", diagonal(b, upper), 0);
  const safe = b.select(spread(b, jumps, upper.dims, "column"), identity(b, upper), upper);
  const both = luTangent(b, b.plus(v, resized(b, safe, m, k)), b.math("negate", dq));
  const isLast = b.compare(
    "EQ",
    b.plus(b.iota("i64", jumps.dims, jumps.dims.length - 1), 1),
    b.size(m),
  );
  const poison = b.select(
    b.math("and", jumps, b.math("not", isLast)),
    NaN,
    b.splat(q.type.dtype, jumps.dims, 1),
  );
  return {
    below: triangle(b, b.times(both, spread(b, poison, both.dims, "row")), "GT"),
    tau: b.times(diagonal(b, both), poison),
  };
}

/** Q B, or Qᴴ B, in ops that have derivatives: Q = I - V T Vᴴ, with T⁻¹ = diag(1/tau) + striu(Vᴴ V). */
export function reflected(b: B, packed: V, tau: V, rhs: V, isAdjoint: boolean): V {
  const below = triangle(b, resized(b, packed, rowsOf(packed), columnsOf(tau)), "GT");
  const v = b.plus(below, identity(b, below));
  const gram = matmul(b, adjoint(b, v), v);
  const scaled = (x: V, by: V) => b.times(spread(b, by, x.dims, "column"), x);
  const solve = (x: V) =>
    triangularSolve(b, scaled(gram, tau), x, {
      lower: false,
      unitDiagonal: true,
      transpose: isAdjoint ? "ADJOINT" : "NO_TRANSPOSE",
    });
  const projected = matmul(b, adjoint(b, v), rhs);
  const weights = isAdjoint
    ? scaled(solve(projected), b.conjugate(tau))
    : solve(scaled(projected, tau));
  return b.minus(rhs, matmul(b, v, weights));
}

/** 1 / (w[j] - w[i]) off the diagonal, and 0 on it. */
function inverseGaps(b: B, w: V, like: V): V {
  const [row, column] = (["row", "column"] as const).map((along) =>
    spread(b, b.convert(w, like.type.dtype), like.dims, along),
  );
  const one = identity(b, like);
  return b.minus(b.over(1, b.plus(b.minus(row, column), one)), one);
}

export function eighTangents(b: B, values: V, v: V, da: V, lower: boolean) {
  const moved = matmul(b, hermitian(b, da, lower), v);
  const inner = matmul(b, adjoint(b, v), moved);
  return {
    // The diagonal of `inner`, without paying for the rest of it.
    values: b.math("real", b.sum(b.times(b.conjugate(v), moved), [v.dims.length - 2])),
    vectors: matmul(b, v, b.times(inverseGaps(b, values, v), inner)),
  };
}

/** Each vector keeps a length of 1, and its largest element stays real. */
export function eigTangents(b: B, w: V, v: V, da: V) {
  const inner = solved(b, v, matmul(b, b.convert(da, v.type.dtype), v));
  const turned = matmul(b, v, b.times(inverseGaps(b, w, v), inner));
  const down = (x: V) => spread(b, b.sum(x, [v.dims.length - 2]), v.dims, "row");
  const growth = down(b.math("real", b.times(b.conjugate(v), turned)));
  const size = b.math("abs", v);
  const largest = spread(
    b,
    b.reduce(size, -Infinity, [v.dims.length - 2], "maximum"),
    v.dims,
    "row",
  );
  const isPivot = b.compare("EQ", size, largest);
  const twist = b.over(
    down(b.select(isPivot, b.math("imag", b.times(b.conjugate(v), turned)), 0)),
    down(b.select(isPivot, b.times(size, size), 0)),
  );
  return {
    w: diagonal(b, inner),
    vr: b.minus(turned, b.times(v, b.math("complex", growth, twist))),
  };
}

/** For the thin factors of A = U S Vᴴ. */
export function svdTangents(b: B, u: V, values: V, v: V, da: V) {
  const moved = matmul(b, da, v);
  const inner = matmul(b, adjoint(b, u), moved);
  const s = b.convert(values, u.type.dtype);
  const f = inverseGaps(b, b.times(s, s), inner);
  const inverse = b.select(b.compare("EQ", s, 0), 0, b.over(1, s));
  const by = (x: V, vector: V, along: "row" | "column") =>
    b.times(x, spread(b, vector, x.dims, along));
  const symmetric = (x: V) => b.times(f, b.plus(x, adjoint(b, x)));
  let turn = symmetric(by(inner, s, "row"));
  if (isComplex(u.type.dtype))
    turn = b.plus(turn, by(triangle(b, b.minus(inner, realOf(b, inner)), "EQ"), inverse, "row"));
  // The part outside the span of a factor that is not square.
  const whole = (own: V, within: V, pushed: V, projected: V) =>
    same(rowsOf(own), columnsOf(own))
      ? matmul(b, own, within)
      : b.plus(
          matmul(b, own, within),
          by(b.minus(pushed, matmul(b, own, projected)), inverse, "row"),
        );
  return {
    values: b.math("real", b.sum(b.times(b.conjugate(u), moved), [u.dims.length - 2])),
    u: whole(u, turn, moved, inner),
    v: whole(v, symmetric(by(inner, s, "column")), matmul(b, adjoint(b, da), u), adjoint(b, inner)),
  };
}
