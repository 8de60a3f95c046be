import { isFloat, isInteger } from "@refinery/tensor";
import { sameDims } from "../core/sized.ts";
import { add, same } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { binary, compare, elementwise, isPositive, numpy, where } from "./arithmetic.ts";
import { call } from "./code.ts";
import { triangleOfFactor } from "./factors.ts";
import { bare, dimCode, sizeTerm } from "./numbers.ts";
import type { Term, Terms } from "./term.ts";

// Several `jnp` functions end in a select. Each idiom builds the rest of what that function computes,
// and holds if this gives the very term that the module has.

export function sign(w: Terms, x: Term): Term {
  const isOne = isInteger(x.dtype) && isPositive(w, bare(x));
  return isOne ? sizeTerm(w, x.dtype, 1) : numpy(w, "jnp.sign", [x]);
}

/** Python's `%`, whose result has the divisor's sign. */
function modulo(w: Terms, pred: Term, shifted: Term, rest: Term): Term | undefined {
  if (rest.kind !== "lax.rem") return undefined;
  const [[x, y], zero] = [rest.args, sizeTerm(w, rest.dtype, 0)];
  const differs = compare(w, compare(w, rest, "<", zero), "!=", compare(w, y, "<", zero));
  if (
    shifted !== binary(w, rest, "+", y) ||
    pred !== binary(w, differs, "&", compare(w, rest, "!=", zero))
  )
    return undefined;
  if (isFloat(y.dtype) || isPositive(w, y)) return binary(w, x, "%", y);
  // For integers JAX first replaces a divisor of 0 with 1.
  const given = y.kind === "where" ? y.args[2] : undefined;
  const isGuarded = given && y.args[0] === compare(w, given, "==", zero) && y.args[1].value === 1;
  return isGuarded ? binary(w, x, "%", given) : undefined;
}

function floorDivision(w: Terms, pred: Term, lowered: Term, quotient: Term): Term | undefined {
  if (quotient.kind !== "lax.div" || pred.kind !== "&") return undefined;
  const [x, y] = quotient.args;
  const [differs, { kind, args }] = pred.args;
  const isInexact =
    kind === "!=" &&
    args[1].value === 0 &&
    args[0].kind === "lax.rem" &&
    args[0].args[0] === x &&
    args[0].args[1] === y;
  const matches =
    isInexact &&
    differs === compare(w, sign(w, x), "!=", sign(w, y)) &&
    lowered === binary(w, quotient, "-", sizeTerm(w, x.dtype, 1));
  return matches ? binary(w, x, "//", y) : undefined;
}

/** A negative index, counted from the end. A subscript does that itself. */
function wrapped(
  w: Terms,
  pred: Term,
  shifted: Term,
  index: Term,
  dims: readonly Dim[],
): Term | undefined {
  const amount =
    shifted.kind === "+" && shifted.args[0] === index ? shifted.args[1].size : undefined;
  if (amount === undefined || pred !== compare(w, index, "<", sizeTerm(w, index.dtype, 0)))
    return undefined;
  return where(w, "wrap", [pred, shifted, index], dims, { amount });
}

function triangle(w: Terms, pred: Term, a: Term, b: Term, dims: readonly Dim[]): Term | undefined {
  if (pred.kind !== "jnp.tri") return undefined;
  const isLower = Object.is(b.value, 0);
  const [x, offset] = isLower ? [a, pred.amount!] : [b, add(pred.amount!, 1)];
  if (!(isLower || Object.is(a.value, 0)) || !sameDims(x.dims, dims)) return undefined;
  const code = call(
    isLower ? "jnp.tril" : "jnp.triu",
    x,
    same(offset, 0) ? undefined : dimCode(w, offset),
  );
  return (offset === 0 ? triangleOfFactor(w, x, isLower) : undefined) ?? w.plain(code, x);
}

export function select(w: Terms, operands: readonly Term[]): Term {
  return elementwise(w, operands, ([pred, a, b], dims) => {
    if (pred.value !== undefined) return pred.value ? a : b;
    if (a === b) return a;
    // JAX's own routines already give NaN where they fail.
    const test = pred.kind === "broadcast" ? pred.args[0] : pred;
    const isNaN = b.kind === "literal" && b.code.parts.includes("jnp.nan");
    if (test.kind === "succeeded" && isNaN && test.args.includes(a)) return a;
    return (
      modulo(w, pred, a, b) ??
      floorDivision(w, pred, a, b) ??
      wrapped(w, pred, a, b, dims) ??
      triangle(w, pred, a, b, dims) ??
      where(w, "where", [pred, a, b], dims)
    );
  });
}
