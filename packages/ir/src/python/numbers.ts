import {
  type DType,
  DTYPES,
  formatElement,
  fromValues,
  isComplex,
  isFloat,
  isInteger,
} from "@refinery/tensor";
import { termsOf } from "../dims/arithmetic.ts";
import type { Atom, Dim } from "../dims/dim.ts";
import {
  BINDS,
  call,
  type Code,
  infix,
  keyword,
  packed,
  type Piece,
  prefix,
  py,
  tuple,
} from "./code.ts";
import type { Term, Terms } from "./term.ts";

// Element types, literals and sizes.

/** Thrown by a rule. The words follow the op's name. */
export class Unspellable extends Error {}

export function refuse(why: string): never {
  throw new Unspellable(why);
}

export function dtypeCode(dtype: DType): string {
  const { kind, bits } = DTYPES[dtype];
  if (kind === "boolean") return "jnp.bool_";
  if (kind === "signed") return `jnp.int${bits}`;
  if (kind === "unsigned") return `jnp.uint${bits}`;
  if (kind === "complex") return `jnp.complex${bits}`;
  if (dtype === "bf16") return "jnp.bfloat16";
  if (bits === 6) refuse(`has the type ${dtype}, which JAX lacks`);
  return bits >= 16 ? `jnp.float${bits}` : `jnp.float${bits}_${dtype.slice(2).toLowerCase()}`;
}

/** The argument `dtype=`, unless the function gives that type anyway. */
export function dtypeKeyword(dtype: DType, usual?: DType): Code | undefined {
  return keyword("dtype", dtype === "i1" ? "bool" : dtypeCode(dtype), dtype !== usual);
}

const NAMED = new Map([
  [Infinity, "jnp.inf"],
  [NaN, "jnp.nan"],
  [Math.PI, "jnp.pi"],
]);

function realCode(value: number, dtype: DType): Code {
  if (value < 0 || Object.is(value, -0)) return prefix("-", realCode(-value, dtype));
  if (value === 2 * Math.PI) return infix(2, "*", "jnp.pi");
  const isSingle = DTYPES[dtype].storage === Float32Array;
  const plain = formatElement(fromValues(isSingle ? "f32" : "f64", [], [value]), 0);
  // As Python does, so that nobody has to count zeros.
  const digits = value > 0 && value < 1e-4 ? Number(plain).toExponential() : plain;
  return py`${NAMED.get(value) ?? (/[.e]/.test(digits) ? digits : `${digits}.0`)}`;
}

/** A complex number has two `lanes`. */
export function numberCode(dtype: DType, lanes: readonly (number | bigint)[]): Code {
  const [value, imaginary] = lanes;
  if (dtype === "i1") return py`${value ? "True" : "False"}`;
  if (isInteger(dtype))
    return { parts: [String(value)], binds: value < 0 ? BINDS.unary : BINDS.atom };
  const [re, im] = [Number(value), Number(imaginary)];
  if (!isComplex(dtype)) return realCode(re, dtype);
  // In Python, -2j has a real part of -0.0.
  if (Number.isFinite(im) && im !== 0 && Object.is(re, im < 0 ? -0 : 0))
    return { parts: [`${im}j`], binds: im < 0 ? BINDS.unary : BINDS.atom };
  return call("complex", realCode(re, dtype), realCode(im, dtype));
}

export function literal(w: Terms, dtype: DType, ...lanes: (number | bigint)[]): Term {
  const value = isComplex(dtype)
    ? undefined
    : Number.isSafeInteger(Number(lanes[0]))
      ? Number(lanes[0])
      : lanes[0];
  const code = numberCode(dtype, [lanes[0], lanes[1] ?? 0]);
  // JAX refuses a Python integer that its default integer type cannot hold.
  const isWeak = !isInteger(dtype) || Math.abs(Number(value)) < 2 ** 31;
  const size = isInteger(dtype) && isWeak ? Number(value) : undefined;
  const below = size !== undefined && size >= 0 ? size + 1 : undefined;
  const real = isComplex(dtype) && Object.is(lanes[1] ?? 0, 0) ? Number(lanes[0]) : undefined;
  const facts = { isWeak, isCheap: true, value, real, size, below };
  return w.make(
    "literal",
    [],
    isWeak ? code : call(dtypeCode(dtype), code),
    { dtype, dims: [] },
    facts,
  );
}

function atomCode(w: Terms, atom: Atom): Piece {
  if (atom.kind === "variable") return w.variable(atom.name);
  const [a, b] = [dimCode(w, atom.left), dimCode(w, atom.right)];
  switch (atom.kind) {
    case "floordiv":
      return infix(a, "//", b);
    case "mod":
      return infix(a, "%", b);
    case "min":
    case "max":
      return call(atom.kind, a, b);
    case "ge":
    case "eq":
      return call("int", infix(a, atom.kind === "ge" ? ">=" : "==", b));
    case "div":
      return call("int", infix(a, "/", b));
    case "rem":
      return infix(a, "-", infix(b, "*", call("int", infix(a, "/", b))));
  }
}

export function dimCode(w: Terms, dim: Dim): Piece {
  if (typeof dim === "number") return numberCode("i64", [dim]);
  const terms = termsOf(dim).toSorted(
    (a, b) =>
      Math.sign(b.coefficient) - Math.sign(a.coefficient) || b.factors.length - a.factors.length,
  );
  return terms.reduce<Piece | undefined>((sum, { coefficient, factors }) => {
    const scale = Math.abs(coefficient);
    const product = [
      ...(scale === 1 && factors.length > 0 ? [] : [scale]),
      ...factors.map((atom) => atomCode(w, atom)),
    ].reduce((a, b) => infix(a, "*", b));
    if (sum === undefined) return coefficient < 0 ? prefix("-", product) : product;
    return infix(sum, coefficient < 0 ? "-" : "+", product);
  }, undefined)!;
}

export const dimCodes = (w: Terms, dims: readonly Dim[]): Piece[] =>
  dims.map((dim) => dimCode(w, dim));
export const dimTuple = (w: Terms, dims: readonly Dim[]): Code => tuple(dimCodes(w, dims));
export const shapeCode = (w: Terms, dims: readonly Dim[]): Piece => packed(dimCodes(w, dims));

/** A size as a scalar. It is a Python integer even where `dtype` is a float. */
export function sizeTerm(w: Terms, dtype: DType, size: Dim): Term {
  if (typeof size === "number")
    return literal(w, dtype, isFloat(dtype) ? fromValues(dtype, [], [size]).data[0] : size);
  const [code, type] = [dimCode(w, size), { dtype, dims: [] }];
  if (DTYPES[dtype].bits < 32)
    return w.plain(py`jnp.array(${code}).astype(${dtypeCode(dtype)})`, type);
  const whole = typeof code === "object" && "parts" in code ? code : py`${code}`;
  return w.make("size", [], whole, type, { isWeak: true, isCheap: true, size });
}

/** An array of the term's own element type. */
export function strong(w: Terms, x: Term): Term {
  if (!x.isWeak) return x;
  const { value, size, below, isCheap = false } = x;
  return w.make("strong", [x], call(dtypeCode(x.dtype), x), x, { value, size, below, isCheap });
}

/** The Python number that `strong` was given. */
export function bare(x: Term): Term {
  return x.kind === "strong" ? x.args[0] : x;
}

/** For a place where nothing else gives the type: a literal stays bare if JAX reads it as its own. */
export function typed(w: Terms, x: Term): Term {
  const isOwn = x.dtype === "f64" || x.dtype === "i64" || x.dtype === "i1";
  return isOwn && bare(x).kind === "literal" ? bare(x) : strong(w, x);
}
