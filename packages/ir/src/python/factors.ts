import { min, same } from "../dims/arithmetic.ts";
import { axes } from "../ops/definition.ts";
import { call, keyword } from "./code.ts";
import { literal } from "./numbers.ts";
import type { Term, Terms } from "./term.ts";
import { isWhole, slice, transpose, uniformValue, whole } from "./views.ts";

// LAPACK packs its factors, and JAX unpacks them with more ops. These find the `jnp.linalg` call
// again, which is shorter and has a derivative.

export function matrixTranspose(w: Terms, x: Term): Term {
  const rank = x.dims.length;
  return transpose(w, x, [...axes(rank - 2), rank - 1, rank - 2]);
}

/** The `a` of `(a + a.conj().T) / 2`, which `jnp.linalg` computes first. */
export function symmetrized(w: Terms, x: Term): Term | undefined {
  const [sum, two] = x.kind === "/" ? x.args : [];
  if (sum?.kind !== "+" || two !== literal(w, x.dtype, 2)) return undefined;
  const [a, mirrored] = sum.args;
  if (a.dims.length !== x.dims.length) return undefined;
  const isConjugated = mirrored.kind === "conj";
  const isRight = isConjugated === a.dtype.startsWith("complex");
  return isRight && (isConjugated ? mirrored.args[0] : mirrored) === matrixTranspose(w, a)
    ? a
    : undefined;
}

/** The packed QR factors that `x` is the top left corner of. */
function packedQr(x: Term): Term | undefined {
  const rank = x.dims.length;
  const isCorner =
    x.kind === "slice" &&
    x.ranges!.every((range, axis) =>
      isWhole(range, axis < rank - 2 ? x.args[0].dims[axis] : range.count),
    );
  const packed = isCorner ? x.args[0] : x;
  return packed.kind === "packed qr" ? packed : undefined;
}

function qr(w: Terms, a: Term, isComplete: boolean): Term[] {
  const [batch, [m, n]] = [a.dims.slice(0, -2), a.dims.slice(-2)];
  const k = isComplete ? m : w.atLeast(m, n) ? n : w.atLeast(n, m) ? m : min(m, n);
  const code = call("jnp.linalg.qr", a, keyword("mode", '"complete"', isComplete));
  const types = [
    [m, k],
    [k, n],
  ].map((dims) => ({ dtype: a.dtype, dims: [...batch, ...dims] }));
  return w.unpack("", [], code, types);
}

/** A triangle of a routine's result, where that is a factor. */
export function triangleOfFactor(w: Terms, x: Term, isLower: boolean): Term | undefined {
  if (x.kind === (isLower ? "over lower" : "over upper")) return x.args[0];
  if (x.kind === "cholesky" && isLower) return x;
  const a = isLower ? undefined : packedQr(x)?.args[0];
  if (!a) return undefined;
  const [, r] = qr(w, a, !w.atLeast(a.dims.at(-1)!, x.dims.at(-2)!));
  return slice(w, r, x.dims.map(whole));
}

/** The Q of a QR factorization, if these are its reflectors. */
export function orthogonalFactor(w: Terms, reflectors: Term, tau: Term): Term | undefined {
  const isWidened = reflectors.kind === "pad after" && uniformValue(reflectors.args[1]) === 0;
  const packed = packedQr(isWidened ? reflectors.args[0] : reflectors);
  if (!packed || packed.args[1] !== tau) return undefined;
  const [[a], [rows, columns]] = [packed.args, reflectors.dims.slice(-2)];
  if (!same(rows, a.dims.at(-2)!)) return undefined;
  if (same(columns, tau.dims.at(-1)!)) return qr(w, a, false)[0];
  return same(columns, rows) ? qr(w, a, true)[0] : undefined;
}

/** `jnp.linalg.solve`, if an upper triangular solve with `lu` ends one by LU factors. */
export function solvedByLu(w: Terms, lu: Term, forward: Term): Term | undefined {
  const [factors] = lu.args;
  if (
    lu.kind !== "item" ||
    factors.kind !== "lu" ||
    forward.kind !== "unit lower solve" ||
    forward.args[0] !== lu
  )
    return undefined;
  const given = forward.args[1];
  const isColumn = given.kind === "broadcast" && given.dims.length === 2 && given.dims[1] === 1;
  const { kind, args, axes: taken } = isColumn ? given.args[0] : given;
  const order = args[1];
  if (
    kind !== "take" ||
    String(taken) !== "0" ||
    lu.dims.length !== 2 ||
    order.kind !== "item" ||
    order.args[0] !== factors ||
    order.amount !== 2
  )
    return undefined;
  return w.plain(call("jnp.linalg.solve", factors.args[0], args[0]), args[0]);
}
