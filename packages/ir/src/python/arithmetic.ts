import {
  type DType,
  DTYPES,
  fromValues,
  integerRange,
  isComplex,
  isFloat,
  isInteger,
  realPart,
} from "@refinery/tensor";
import { add, multiply, same, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { axes as upTo, pick } from "../ops/definition.ts";
import { call, type Code, type Infix, infix, keyword, prefix, py } from "./code.ts";
import { helper } from "./helpers.ts";
import {
  bare,
  dimCode,
  dtypeCode,
  dtypeKeyword,
  literal,
  sizeTerm,
  strong,
  typed,
} from "./numbers.ts";
import type { ArrayType, Facts, Term, Terms } from "./term.ts";
import { aligned, arange, broadcast, coreOf } from "./views.ts";

// Elementwise terms. Operands broadcast by NumPy's rules, and work is done before a broadcast.

export function broadcastDims(terms: readonly Term[]): Dim[] {
  const rank = Math.max(0, ...terms.map(({ dims }) => dims.length));
  return upTo(rank).map(
    (axis) => terms.map(({ dims }) => dims.at(axis - rank) ?? 1).find((dim) => dim !== 1) ?? 1,
  );
}

/** Gives `make` the operands without their broadcasts, and broadcasts what it makes. */
export function elementwise(
  w: Terms,
  operands: readonly Term[],
  make: (cores: Term[], dims: Dim[]) => Term,
): Term {
  const dims = broadcastDims(operands);
  const rank = dims.length;
  const parts = operands.map((operand) => {
    const { core, axes } = coreOf(operand);
    return { core, axes: axes.map((axis) => axis + rank - operand.dims.length) };
  });
  const used = upTo(rank).filter((axis) => parts.some(({ axes }) => axes.includes(axis)));
  const cores = parts.map(({ core, axes }) =>
    aligned(
      w,
      core,
      axes.map((axis) => used.indexOf(axis)),
      used.length,
    ),
  );
  const made = make(cores, broadcastDims(cores));
  return broadcast(w, made, dims, used.slice(used.length - made.dims.length));
}

/** Operands of a `jnp` function or an operator, of which one must carry the element type. */
function promoted(w: Terms, operands: readonly Term[], isOperator: boolean): Term[] {
  const [first, ...rest] = operands;
  if (operands.every(({ isWeak }) => isWeak))
    return [isOperator || first.dtype !== "f64" ? strong(w, first) : typed(w, first), ...rest];
  const { dtype } = first;
  /** JAX makes this conversion itself, beside an operand of the wider type. */
  const isImplied = ({ kind, args: [from] }: Term) =>
    kind === "convert" &&
    DTYPES[dtype].bits >= 32 &&
    (isComplex(dtype)
      ? from.dtype === realPart(dtype)
      : isFloat(dtype) &&
        !isFloat(from.dtype) &&
        (from.dtype === "i1" || DTYPES[from.dtype].bits >= 8));
  const carries = (x: Term) => (x.isWeak ? dtype === "f64" && x.kind === "literal" : !isImplied(x));
  return operands.some(carries)
    ? operands.map((x) =>
        isImplied(x) ? x.args[0] : x.real === undefined ? x : literal(w, realPart(dtype), x.real),
      )
    : [...operands];
}

/** A `jnp` function of operands of one type. */
export function numpy(
  w: Terms,
  name: string,
  operands: readonly Term[],
  dtype = operands[0].dtype,
): Term {
  return elementwise(w, operands, (cores, dims) =>
    w.make(name, cores, call(name, promoted(w, cores, false)), { dtype, dims }),
  );
}

/** A function that neither promotes types nor adds axes, as those of `lax`. */
export function strict(
  w: Terms,
  name: string | Term,
  operands: readonly Term[],
  dtype = operands[0].dtype,
  ...more: number[]
): Term {
  return elementwise(w, operands, (cores, dims) => {
    const rank = dims.length;
    const args = cores.map((x) =>
      x.dims.length === 0 ? strong(w, x) : aligned(w, x, upTo(rank).slice(-x.dims.length), rank, 0),
    );
    return w.make(typeof name === "string" ? name : "", cores, call(name, args, ...more), {
      dtype,
      dims,
    });
  });
}

export function unary(w: Terms, symbol: "-" | "~", operand: Term): Term {
  return elementwise(w, [operand], ([x]) => {
    if (x.kind === `${symbol}x`) return x.args[0];
    if (x.dtype === "i1" && x.value !== undefined) return literal(w, "i1", x.value ? 0 : 1);
    if (isFloat(x.dtype) && x.value) return literal(w, x.dtype, -x.value);
    return w.make(`${symbol}x`, [x], prefix(symbol, strong(w, x)), x);
  });
}

const SIZE_ARITHMETIC: Partial<Record<Infix, (a: Dim, b: Dim) => Dim>> = {
  "+": add,
  "-": subtract,
  "*": multiply,
};
const isIndexType = (dtype: DType) => dtype === "i32" || dtype === "i64";

export function isPositive(w: Terms, x: Term): boolean {
  return x.size === undefined ? Number(x.value) > 0 : w.atLeast(x.size, 1);
}

/** What an operator gives without being written, where that is exact. */
function folded(w: Terms, a: Term, symbol: Infix, b: Term): Term | undefined {
  const { dtype } = a;
  if (dtype === "i1" && (symbol === "&" || symbol === "|")) {
    const [known, other] = a.value === undefined ? [b, a] : [a, b];
    return known.value === undefined
      ? undefined
      : !known.value === (symbol === "&")
        ? known
        : other;
  }
  if (b.value === 1 && (symbol === "*" || symbol === "/")) return a;
  if (a.value === 1 && symbol === "*") return b;
  if (Object.is(b.value, 0) && symbol === "-") return a;
  if (
    symbol === "+" &&
    Number(b.value) < 0 &&
    (isFloat(dtype) || b.isWeak) &&
    DTYPES[dtype].bits >= 32
  )
    return binary(w, a, "-", literal(w, dtype, -b.value!));
  if (symbol === "+" && a.value === 0 && b.kind === "arange") return b;
  if (!isInteger(dtype)) return undefined;
  if (b.value === 0 && symbol === "+") return a;
  if (a.value === 0 && symbol === "+") return b;
  if (symbol === "-" && a.kind === "+" && a.args[1] === b && b.dims.length === 0) return a.args[0];
  if (!isIndexType(dtype) || a.size === undefined || b.size === undefined) return undefined;
  const isSmall = (size: Dim | undefined) => typeof size !== "number" || Math.abs(size) < 2 ** 15;
  const size =
    isSmall(a.size) && isSmall(b.size) ? SIZE_ARITHMETIC[symbol]?.(a.size, b.size) : undefined;
  return size === undefined ? undefined : sizeTerm(w, dtype, size);
}

/** A product that `x**n` computes in the same order: squares, multiplied from the lowest up. */
function powerOf(w: Terms, a: Term, b: Term, type: ArrayType): Term | undefined {
  const split = (x: Term): [Term, number] =>
    x.kind === "power" ? [x.args[0], x.amount as number] : [x, 1];
  const [[base, i], [other, j]] = [split(a), split(b)];
  const high = Math.max(i, j);
  if (base !== other || base.isWeak || (high & (high - 1)) !== 0 || high > 32) return undefined;
  return w.make("power", [base], infix(base, "**", i + j), type, { amount: i + j });
}

/** The functions that JAX exports as a little arithmetic, and sums that read better as differences. */
function shortened(w: Terms, a: Term, symbol: Infix, b: Term): Term | undefined {
  if (!isFloat(a.dtype) || DTYPES[a.dtype].bits < 32) return undefined;
  const is = (x: Term, value: number) =>
    x.value === (a.dtype === "f32" ? Math.fround(value) : value);
  if (symbol === "*" && a.kind === "jnp.log" && is(b, 0.4342944819032518))
    return numpy(w, "jnp.log10", a.args);
  if (symbol === "/" && a.kind === "jnp.log" && b.kind === "jnp.log" && is(b.args[0], 2))
    return numpy(w, "jnp.log2", a.args);
  const [first, second] = b.args;
  if (symbol === "/" && is(a, 1) && b.kind === "+" && is(first, 1) && second.kind === "jnp.exp")
    return second.args[0].kind === "-x"
      ? strict(w, "lax.logistic", second.args[0].args)
      : undefined;
  const isScaled = (b.kind === "*" || b.kind === "/") && Number(first.value) < 0;
  if (!isScaled || (symbol !== "+" && symbol !== "-")) return undefined;
  const opposite = binary(w, unary(w, "-", first), b.kind as Infix, second);
  return binary(w, a, symbol === "+" ? "-" : "+", opposite);
}

export function binary(w: Terms, left: Term, symbol: Infix, right: Term): Term {
  return elementwise(w, [left, right], ([a, b], dims) => {
    const type = { dtype: a.dtype, dims };
    const known =
      folded(w, a, symbol, b) ??
      shortened(w, a, symbol, b) ??
      (symbol === "*" ? powerOf(w, a, b, type) : undefined);
    if (known) return known;
    if (symbol === "/" && a.kind === "sum" && (b.size ?? b.value) !== undefined) {
      const count = pick(a.args[0].dims, a.axes!).reduce(multiply, 1);
      if (same(count, b.size ?? Number(b.value)) && DTYPES[a.dtype].bits >= 32)
        return w.plain(py`${a.args[0]}.mean(${axesCode(a.args[0], a.axes!)})`, type);
    }
    // Python's floats are f64, but it raises on a division by zero.
    const isWeak =
      a.dtype === "f64" &&
      !!a.isWeak &&
      !!b.isWeak &&
      (symbol in SIZE_ARITHMETIC || (symbol === "/" && isPositive(w, b)));
    const [x, y] = isWeak ? [a, b] : promoted(w, [a, b], true);
    // With a Python integer for an exponent, JAX multiplies instead.
    const code = infix(x, symbol, symbol === "**" && b.kind !== "literal" ? strong(w, b) : y);
    const below = symbol === "%" && isIndexType(a.dtype) && isPositive(w, b) ? b.size : undefined;
    return w.make(symbol, [a, b], code, type, { isWeak, below });
  });
}

/** The argument `axis=` of a reduction, left out for all axes. */
export function axesCode(x: Term, axes: readonly number[]): Code[] {
  if (axes.length === x.dims.length) return [];
  return [axes.length === 1 ? py`axis=${axes[0]}` : py`axis=(${axes})`];
}

export type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=";

function decided(w: Terms, a: Term, symbol: Comparison, b: Term): boolean | undefined {
  const isReal = isFloat(a.dtype) && a.value !== undefined && b.value !== undefined;
  const bounds = (x: Term): (Dim | undefined)[] =>
    x.size !== undefined
      ? [x.size, x.size]
      : x.below !== undefined
        ? [0, subtract(x.below, 1)]
        : [];
  /** Whether `x >= y + gap` throughout. */
  const exceeds = (x: Term, y: Term, gap: 0 | 1) => {
    if (isReal) return gap ? x.value! > y.value! : x.value! >= y.value!;
    const [low, high] = [bounds(x)[0], bounds(y)[1]];
    return (
      isInteger(x.dtype) &&
      low !== undefined &&
      high !== undefined &&
      w.atLeast(low, add(high, gap))
    );
  };
  if (symbol === "==" || symbol === "!=") {
    if (exceeds(a, b, 1) || exceeds(b, a, 1)) return symbol === "!=";
    return exceeds(a, b, 0) && exceeds(b, a, 0) ? symbol === "==" : undefined;
  }
  const [greater, lesser] = symbol[0] === ">" ? [a, b] : [b, a];
  const gap = symbol.length === 1 ? 1 : 0;
  return exceeds(greater, lesser, gap)
    ? true
    : exceeds(lesser, greater, gap ? 0 : 1)
      ? false
      : undefined;
}

/** `jnp.eye` or `jnp.tri`, with the diagonal at `offset`. */
export function band(w: Terms, kind: string, offset: Dim, type: ArrayType): Term {
  const [rows, columns] = type.dims;
  const args = [
    dimCode(w, rows),
    same(rows, columns) ? undefined : dimCode(w, columns),
    keyword("k", dimCode(w, offset), offset !== 0),
    dtypeKeyword(type.dtype, kind === "jnp.eye" ? "f64" : undefined),
  ];
  return w.make(kind, [], call(kind, args), type, { amount: offset });
}

/** The `k` of `arange(n)[:, None] + k`. */
function rowOffset(x: Term): Dim | undefined {
  const { core, axes } = coreOf(x);
  const isShifted = core.kind === "+" || core.kind === "-";
  const [rows, offset] = isShifted ? [core.args[0], core.args[1].size] : [core, 0];
  const isRows =
    x.dims.length === 2 && axes[0] === 0 && rows.kind === "arange" && isIndexType(x.dtype);
  if (!isRows || offset === undefined) return undefined;
  return core.kind === "-" ? subtract(0, offset) : offset;
}

export function compare(w: Terms, left: Term, symbol: Comparison, right: Term): Term {
  return elementwise(w, [left, right], ([a, b], dims) => {
    const type: ArrayType = { dtype: "i1", dims };
    const known = decided(w, a, symbol, b);
    if (known !== undefined) return literal(w, "i1", Number(known));
    if (a.dtype === "i1" && b.value !== undefined && (symbol === "==" || symbol === "!="))
      return !b.value === (symbol === "!=") ? a : unary(w, "~", a);
    if (a.kind === "status" && b.value === 0 && (symbol === "==" || symbol === "!="))
      return symbol === "==" ? a.args[0] : unary(w, "~", a.args[0]);
    if (a === b && symbol === "!=")
      return isInteger(a.dtype) ? literal(w, "i1", 0) : numpy(w, "jnp.isnan", [a], "i1");
    const offset = b.kind === "arange" ? rowOffset(a) : undefined;
    if (offset !== undefined && (symbol === "==" || symbol === ">="))
      return band(w, symbol === "==" ? "jnp.eye" : "jnp.tri", offset, type);
    const [x, y] = promoted(w, [a, b], true);
    return w.make(symbol, [a, b], infix(x, symbol, y), type);
  });
}

export function totalOrder(w: Terms, x: Term): Term {
  return strict(w, helper(w, "total_order"), [x], `i${Math.max(DTYPES[x.dtype].bits, 8)}` as DType);
}

function convertedLiteral(w: Terms, x: Term, dtype: DType): Term | undefined {
  const isWide = DTYPES[dtype].bits >= 32;
  if (
    x.kind === "size" &&
    isInteger(x.dtype) &&
    isWide &&
    (isFloat(dtype) || isIndexType(dtype) || w.atLeast(x.size!, 0))
  )
    return isComplex(dtype) ? undefined : sizeTerm(w, dtype, x.size!);
  if (typeof x.value !== "number" || dtype === "i1") return undefined;
  if (!isInteger(dtype))
    return isWide
      ? literal(w, dtype, fromValues(realPart(dtype), [], [x.value]).data[0])
      : undefined;
  const [least, greatest] = integerRange(dtype);
  return Number.isSafeInteger(x.value) && x.value >= least && x.value <= greatest
    ? literal(w, dtype, x.value + 0)
    : undefined;
}

export function convert(w: Terms, operand: Term, dtype: DType): Term {
  if (operand.dtype === dtype) return operand;
  return elementwise(w, [operand], ([x], dims) => {
    const type = { dtype, dims };
    const known = convertedLiteral(w, x, dtype);
    if (known) return known;
    if (isComplex(x.dtype) && !isComplex(dtype)) return convert(w, part(w, x, "real"), dtype);
    if (x.kind === "jnp.eye" || x.kind === "jnp.tri") return band(w, x.kind, x.amount!, type);
    const fits = isIndexType(dtype) && (typeof x.below !== "number" || x.below <= 2 ** 31);
    const facts: Facts = { below: !fits ? undefined : x.dtype === "i1" ? 2 : x.below };
    if (x.kind === "arange" && x.below !== undefined && (fits || dtype === "f64"))
      return arange(w, dtype, dims[0]);
    if (x.kind === "convert" && x.below !== undefined && isIndexType(x.args[0].dtype))
      return convert(w, x.args[0], dtype);
    const array = strong(w, x);
    return w.make(
      "convert",
      [array],
      py`${array}.astype(${dtype === "i1" ? "bool" : dtypeCode(dtype)})`,
      type,
      facts,
    );
  });
}

export function part(w: Terms, operand: Term, which: "real" | "imag"): Term {
  return elementwise(w, [operand], ([z], dims) => {
    if (!isComplex(z.dtype)) return which === "real" ? z : literal(w, z.dtype, 0);
    return w.make(which, [z], py`${strong(w, z)}.${which}`, { dtype: realPart(z.dtype), dims });
  });
}

/** `jnp.where` as it is, with no idiom. */
export function where(
  w: Terms,
  kind: string,
  [pred, a, b]: readonly Term[],
  dims: readonly Dim[],
  facts?: Facts,
): Term {
  const code = call("jnp.where", pred, promoted(w, [bare(a), bare(b)], false));
  return w.make(kind, [pred, a, b], code, { dtype: a.dtype, dims }, facts);
}
