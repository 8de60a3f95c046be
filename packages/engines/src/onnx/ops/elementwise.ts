import { type CoreOp, type Dim, each, opsWith } from "@refinery/ir";
import { axes, sameDims, type SizedOp } from "@refinery/ir/sized";
import { type DType, DTYPES, isComplex, isFloat, realPart } from "@refinery/tensor";
import type { Builder } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { bitsOf, fromBits, nextAfter, reducePrecision } from "../math/bits.ts";
import { COMPLEX } from "../math/complex.ts";
import * as real from "../math/elementary.ts";
import * as integer from "../math/integer.ts";
import * as special from "../math/special.ts";
import { carrierOf, type Held, held, refuse, type Rules, type Site, whole } from "../site.ts";
import { compare } from "./compare.ts";

type Table = Readonly<Record<string, (g: Builder, x: Wire, y: Wire, op: SizedOp) => Wire>>;

/** The parts of each operand. */
type Parts = readonly (readonly Wire[])[];

const node = (op: string) => (g: Builder, x: Wire) => g.apply(op, x);

/** For a method whose intermediate values would overflow f32. */
const inF64 = (compute: (g: Builder, x: Wire, y: Wire) => Wire) => (g: Builder, x: Wire, y: Wire) =>
  g.cast(compute(g, g.cast(x, "f64"), g.cast(y, "f64")), x.dtype);

const COMMON = {
  add: (g, x, y) => (x.dtype === "i1" ? g.or(x, y) : g.add(x, y)),
  multiply: (g, x, y) => (x.dtype === "i1" ? g.and(x, y) : g.mul(x, y)),
  subtract: (g, x, y) => g.sub(x, y),
  maximum: (g, x, y) => g.max(x, y),
  minimum: (g, x, y) => g.min(x, y),
  negate: (g, x) => g.neg(x),
  abs: node("Abs"),
} satisfies Table;

const INTEGER = {
  ...COMMON,
  and: (g, x, y) => g.and(x, y),
  or: (g, x, y) => g.or(x, y),
  xor: (g, x, y) => g.xor(x, y),
  not: (g, x) => g.not(x),
  sign: node("Sign"),
  divide: integer.divide,
  remainder: integer.remainder,
  power: integer.power,
  popcnt: integer.popcount,
  count_leading_zeros: integer.leadingZeros,
  mulhi: integer.multiplyHigh,
  shift_left: (g, x, y) => integer.shift(g, x, "LEFT", y),
  shift_right_logical: (g, x, y) => integer.shift(g, x, "RIGHT", y),
  shift_right_arithmetic: integer.shiftArithmetic,
} satisfies Table;

const FLOAT = {
  ...COMMON,
  maximum: real.maximum,
  minimum: real.minimum,
  divide: (g, x, y) => g.div(x, y),
  remainder: (g, x, y) => g.node("Mod", [x, y], { fmod: 1 }),
  power: (g, x, y) => g.apply("Pow", x, y),
  ceil: node("Ceil"),
  floor: node("Floor"),
  round_nearest_even: node("Round"),
  round_nearest_afz: real.roundAway,
  sqrt: node("Sqrt"),
  rsqrt: (g, x) => g.div(1, g.sqrt(x)),
  exponential: node("Exp"),
  log: node("Log"),
  tanh: node("Tanh"),
  is_finite: (g, x) => g.not(g.or(g.isInf(x), g.isNaN(x))),
  exponential_minus_one: real.expm1,
  log_plus_one: real.log1p,
  sine: real.sin,
  cosine: real.cos,
  tan: real.tan,
  asin: real.asin,
  acos: real.acos,
  atan: real.atan,
  atan2: real.atan2,
  sinh: real.sinh,
  cosh: real.cosh,
  asinh: real.asinh,
  acosh: real.acosh,
  atanh: real.atanh,
  cbrt: real.cbrt,
  logistic: real.logistic,
  sign: real.sign,
  erf: special.erf,
  erfc: special.erfc,
  erf_inv: special.erfInv,
  lgamma: special.lgamma,
  digamma: special.digamma,
  polygamma: inF64(special.polygamma),
  zeta: inF64(special.zeta),
  bessel_i1e: special.besselI1e,
  next_after: (g, x, y, op) => nextAfter(g, x, y, op.results[0].type.dtype),
} satisfies Table;

export function convert(g: Builder, parts: readonly Wire[], dtype: DType): Wire[] {
  const [x] = parts;
  if (dtype === "i1") return [x.dtype === "i1" ? x : g.not(g.eq(x, 0))];
  if (isFloat(x.dtype) && !isFloat(realPart(dtype))) return [integer.fromFloat(g, x, dtype)];
  const [re, im] = parts.map((part) => g.cast(part, carrierOf(dtype)));
  return isComplex(dtype) ? [re, im ?? g.like(g.scalar(re.dtype, 0), re)] : [re];
}

const toWord = (g: Builder, x: Wire, dtype: DType) =>
  isFloat(dtype) ? bitsOf(g, x, dtype) : integer.unsigned(g, x);
const fromWord = (g: Builder, word: Wire, dtype: DType) =>
  isFloat(dtype) ? fromBits(g, word, dtype) : g.cast(word, dtype);

/** Between types of different width, the narrow one has a last axis with the low bits first. */
function bitcast({ g, op, operands: [operand] }: Site): Held {
  const [from, to] = [op.operands[0].type.dtype, op.results[0].type.dtype];
  const { dims } = op.results[0];
  if (from === to) return operand;
  if ([from, to].some((dtype) => dtype === "i1" || isComplex(dtype)))
    refuse(op, ` from ${from} to ${to}`);
  const [before, after] = [DTYPES[from].bits, DTYPES[to].bits];
  if (before === after)
    return { ...operand, parts: [fromWord(g, toWord(g, operand.parts[0], from), to)] };
  const [x] = whole(g, operand);
  const [word, target] = [toWord(g, x.wire, from), `ui${after}` as DType];
  const narrow = Math.min(before, after);
  const pieces = axes(Math.max(before, after) / narrow);
  if (before > after) {
    const amounts = g.values(
      word.dtype,
      [pieces.length],
      pieces.map((i) => i * narrow),
    );
    const column = g.reshape({ wire: word, dims: x.dims }, [...x.dims, 1]).wire;
    return held([fromWord(g, g.cast(g.shift(column, "RIGHT", amounts), target), to)], dims);
  }
  const moved = pieces.map((i) =>
    g.shift(g.cast(g.gather(word, g.size(i), dims.length), target), "LEFT", i * narrow),
  );
  return held(
    [
      fromWord(
        g,
        moved.reduce((a, b) => g.or(a, b)),
        to,
      ),
    ],
    dims,
  );
}

function arithmetic({ g, op }: Site, [x, y]: Parts): readonly Wire[] {
  const [name, { dtype }] = [op.name.split(".")[1], op.operands[0].type];
  if (isComplex(dtype)) return COMPLEX[name]?.(g, x, y) ?? refuse(op, " of complex numbers");
  const table: Table = isFloat(dtype) ? FLOAT : INTEGER;
  return [table[name]?.(g, x[0], y?.[0], op) ?? refuse(op, ` of ${dtype}`)];
}

/** `compute` uses only nodes that broadcast, so it also runs a region's scalar op on whole tensors. */
function pointwise<A>(compute: (s: Site, parts: Parts, attributes: A) => readonly Wire[]) {
  return (s: Site, attributes: A): Held[] => {
    const { dims } = s.op.results[0];
    const shapes = s.operands.flatMap(({ own }) => (own.length > 0 ? [own] : []));
    const own: Dim[] =
      shapes.length === 0
        ? []
        : dims.map((dim, axis) => (shapes.every((shape) => shape[axis] === 1) ? 1 : dim));
    const given = s.operands.map(({ parts }) => parts);
    return [{ parts: compute(s, given, attributes), dims, own }];
  };
}

type Tabled = Extract<CoreOp, `${string}.${keyof typeof FLOAT | keyof typeof INTEGER}`>;

export const ELEMENTWISE = {
  ...each(opsWith("core", "elementwise") as Tabled[], () => pointwise<unknown>(arithmetic)),
  "stablehlo.bitcast_convert": (s) => [bitcast(s)],
  "stablehlo.convert": pointwise(({ g, op }, [x]) => convert(g, x, op.results[0].type.dtype)),
  "stablehlo.compare": pointwise((s, _, attributes) => [compare(s, attributes)]),
  "stablehlo.select": pointwise(({ g }, [[x], y, z]) =>
    y.map((part, i) => g.select(x, part, z[i])),
  ),
  "stablehlo.clamp": pointwise(({ g, op }, [[low], [x, imag], [high]]) =>
    imag
      ? refuse(op, " of complex numbers")
      : [isFloat(x.dtype) ? real.minimum(g, real.maximum(g, x, low), high) : g.clamp(x, low, high)],
  ),
  "stablehlo.real": pointwise((_, [[x]]) => [x]),
  "stablehlo.imag": pointwise(({ g }, [[x, y]]) => [y ?? g.like(g.scalar(x.dtype, 0), x)]),
  "stablehlo.complex": pointwise(({ g, operands }, [[x], [y]]) =>
    sameDims(operands[0].own, operands[1].own) ? [x, y] : [g.like(x, y), g.like(y, x)],
  ),
  "stablehlo.reduce_precision": pointwise(({ g, op }, [[x]], { exponentBits, mantissaBits }) => [
    reducePrecision(g, x, op.results[0].type.dtype, exponentBits, mantissaBits),
  ]),
} satisfies Partial<Rules>;
