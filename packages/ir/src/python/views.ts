import { sameDims } from "../core/sized.ts";
import { add, multiply, product, same, subtract } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { axes as upTo, pick } from "../ops/definition.ts";
import { BINDS, call, type Code, infix, type Piece, py } from "./code.ts";
import {
  bare,
  dimCode,
  dimCodes,
  dtypeKeyword,
  shapeCode,
  sizeTerm,
  strong,
  typed,
} from "./numbers.ts";
import type { ArrayType, Range, Term, Terms } from "./term.ts";

// Broadcasts, subscripts and transpositions. Each looks through the others, so that few are written.

const isIdentity = (axes: readonly number[]) => axes.every((axis, i) => axis === i);

/** What a term is a broadcast of, and where that one's axes went. They are in order. */
export function coreOf(x: Term): { core: Term; axes: readonly number[] } {
  return x.kind === "broadcast"
    ? { core: x.args[0], axes: x.axes! }
    : { core: bare(x), axes: upTo(x.dims.length) };
}

/** The real literal that every element is. */
export function uniformValue(x: Term): number | bigint | undefined {
  return coreOf(x).core.value;
}

export function subscript(x: Piece, entries: readonly Piece[]): Code {
  const last = entries.findLastIndex((entry) => entry !== ":");
  const first = entries.findIndex((entry) => entry !== ":");
  const isLate = first >= 2 && last === entries.length - 1;
  return py`${x}[${isLate ? ["...", ...entries.slice(first)] : last < 0 ? "..." : entries.slice(0, last + 1)}]`;
}

/** `x` with axes of size 1 put in, such that NumPy's rules broadcast it to this rank. */
export function aligned(
  w: Terms,
  x: Term,
  axes: readonly number[],
  rank: number,
  from = axes[0],
): Term {
  if (axes.length === 0) return x;
  const dims = upTo(rank).map((axis) => x.dims[axes.indexOf(axis)] ?? 1);
  return broadcast(
    w,
    x,
    dims.slice(from),
    axes.map((axis) => axis - from),
  );
}

export function broadcast(
  w: Terms,
  given: Term,
  dims: readonly Dim[],
  to: readonly number[],
): Term {
  if (isIdentity(to) && sameDims(given.dims, dims)) return given;
  const { core, axes: inner } = coreOf(given);
  const unsorted = pick(to, inner);
  const axes = unsorted.toSorted((a, b) => a - b);
  const x = transpose(
    w,
    core,
    axes.map((axis) => unsorted.indexOf(axis)),
  );
  if (sameDims(x.dims, dims)) return x;
  const [from] = x.args;
  const isPutBack =
    x.kind === "slice" &&
    sameDims(from.dims, dims) &&
    x.ranges!.every((range, axis) =>
      axes.includes(axis) ? isWhole(range, dims[axis]) : range.isDropped && dims[axis] === 1,
    );
  if (isPutBack) return from;
  const type = { dtype: x.dtype, dims };
  const isCheap =
    axes.length > 0 && dims.every((dim, axis) => same(dim, x.dims[axes.indexOf(axis)] ?? 1));
  const code = isCheap
    ? subscript(
        x,
        dims.map((_, axis) => (axes.includes(axis) ? ":" : "None")),
      )
    : axes.length === 0
      ? filled(w, x, type)
      : call("jnp.broadcast_to", aligned(w, x, axes, dims.length), shapeCode(w, dims));
  return w.make("broadcast", [x], code, type, { axes, isCheap, below: x.below });
}

function filled(w: Terms, x: Term, { dtype, dims }: ArrayType): Code {
  const shape = shapeCode(w, dims);
  if (Object.is(x.value, 0) || x.value === 1)
    return call(x.value ? "jnp.ones" : "jnp.zeros", shape, dtypeKeyword(dtype, "f64"));
  return call("jnp.full", shape, typed(w, x));
}

export function transpose(w: Terms, x: Term, permutation: readonly number[]): Term {
  if (isIdentity(permutation)) return x;
  const [dims, rank] = [pick(x.dims, permutation), permutation.length];
  if (x.kind === "transpose") return transpose(w, x.args[0], pick(x.axes!, permutation));
  if (x.kind === "broadcast")
    return broadcast(
      w,
      x.args[0],
      dims,
      x.axes!.map((axis) => permutation.indexOf(axis)),
    );
  if (x.kind === "@" && rank === 2 && x.code.binds === BINDS.product) {
    const [a, b] = x.args;
    // `(w @ x.T).T`, as a mapped product is exported, is `x @ w.T`.
    if (a.dims.length === 2 && b.dims.length === 2 && b.kind === "transpose") {
      const pair = [b, a].map((own) => transpose(w, own, permutation));
      return w.make("@", pair, infix(pair[0], "@", pair[1]), { dtype: x.dtype, dims });
    }
  }
  const code = isIdentity(permutation.toReversed())
    ? py`${x}.T`
    : isIdentity(permutation.slice(0, rank - 2))
      ? py`${x}.mT`
      : py`${x}.transpose(${permutation})`;
  const facts = { axes: permutation, below: x.below };
  return w.make("transpose", [x], code, { dtype: x.dtype, dims }, facts);
}

export const whole = (count: Dim): Range => ({ start: 0, count, stride: 1 });
export const single = (start: Dim): Range => ({ start, count: 1, stride: 1, isDropped: true });

export function isWhole({ start, count, stride, isDropped }: Range, dim: Dim): boolean {
  return start === 0 && stride === 1 && !isDropped && same(count, dim);
}

export function rangeCode(w: Terms, range: Range, dim: Dim): Piece {
  const { start, count, stride, isDropped } = range;
  if (isWhole(range, dim)) return ":";
  /** Counted from the end where that is shorter, or holds at any size. */
  const place = (at: Dim): Piece => {
    const back = subtract(at, dim);
    const isNear =
      typeof back === "number" && back < 0 && (typeof at !== "number" || at > -4 * back);
    return dimCode(w, isNear ? back : at);
  };
  if (isDropped) return place(start);
  const past = add(start, multiply(count, stride));
  const from = start === 0 ? "" : place(start);
  const to = w.atLeast(past, dim) ? "" : place(past);
  return stride === 1 ? py`${from}:${to}` : py`${from}:${to}:${dimCode(w, stride)}`;
}

export function slice(w: Terms, x: Term, ranges: readonly Range[]): Term {
  if (ranges.every((range, axis) => isWhole(range, x.dims[axis]))) return x;
  const kept = upTo(ranges.length).filter((axis) => !ranges[axis].isDropped);
  const dims = kept.map((axis) => ranges[axis].count);
  if (x.kind === "broadcast") {
    const [[core], axes] = [x.args, x.axes!];
    const own = axes.map((axis, i) =>
      core.dims[i] !== 1 ? ranges[axis] : ranges[axis].isDropped ? single(0) : whole(1),
    );
    const to = axes.map((axis) => kept.indexOf(axis)).filter((axis) => axis >= 0);
    return broadcast(w, slice(w, core, own), dims, to);
  }
  if (x.kind === "slice") {
    let next = 0;
    const both = x.ranges!.map((outer): Range => {
      if (outer.isDropped) return outer;
      const inner = ranges[next++];
      const start = add(outer.start, multiply(inner.start, outer.stride));
      return {
        ...inner,
        start,
        stride: inner.count === 1 ? 1 : multiply(outer.stride, inner.stride),
      };
    });
    return slice(w, x.args[0], both);
  }
  if (x.kind === "transpose" && kept.length <= 1)
    return slice(
      w,
      x.args[0],
      ranges.map((_, axis) => ranges[x.axes!.indexOf(axis)]),
    );
  if (x.kind === "stack") {
    const [axis] = x.axes!;
    const { start, isDropped } = ranges[axis];
    if (isDropped && typeof start === "number")
      return slice(w, x.args[start], ranges.toSpliced(axis, 1));
  }
  const code = subscript(
    x,
    ranges.map((range, axis) => rangeCode(w, range, x.dims[axis])),
  );
  return w.make("slice", [x], code, { dtype: x.dtype, dims }, { ranges, below: x.below });
}

/** The slice at one position of an axis, without that axis. */
export function sliceAt(w: Terms, x: Term, axis: number, position: Dim): Term {
  return slice(w, x, x.dims.map(whole).with(axis, single(position)));
}

export function reshape(w: Terms, x: Term, dims: readonly Dim[]): Term {
  if (sameDims(x.dims, dims)) return x;
  const long = (all: readonly Dim[]) => upTo(all.length).filter((axis) => all[axis] !== 1);
  if (sameDims(pick(x.dims, long(x.dims)), pick(dims, long(dims)))) {
    const squeezed = slice(
      w,
      x,
      x.dims.map((dim) => (dim === 1 ? single(0) : whole(dim))),
    );
    return broadcast(w, squeezed, dims, long(dims));
  }
  const { core } = coreOf(x);
  if (core.dims.length === 0) return broadcast(w, core, dims, []);
  const from = same(product(core.dims), product(dims)) ? core : x;
  if (from.kind === "reshape") return reshape(w, from.args[0], dims);
  const code = dims.length === 1 ? py`${from}.ravel()` : py`${from}.reshape(${dimCodes(w, dims)})`;
  return w.make("reshape", [from], code, { dtype: x.dtype, dims }, { below: x.below });
}

export function reverse(w: Terms, x: Term, axes: readonly number[]): Term {
  const entries = x.dims.map((dim, axis) => (axes.includes(axis) && dim !== 1 ? "::-1" : ":"));
  return entries.includes("::-1") ? w.plain(subscript(x, entries), x, { below: x.below }) : x;
}

export function stack(w: Terms, parts: readonly Term[], axis: number): Term {
  const [first] = parts;
  const type = { dtype: first.dtype, dims: first.dims.toSpliced(axis, 0, parts.length) };
  if (parts.every((part) => bare(part) === bare(first)))
    return broadcast(w, first, type.dims, upTo(type.dims.length).toSpliced(axis, 1));
  const items = parts.map(bare);
  const isPlain =
    type.dtype === "i64" || (type.dtype === "f64" && items.some(({ kind }) => kind !== "size"));
  const code =
    first.dims.length === 0
      ? call("jnp.array", py`[${items}]`, isPlain ? undefined : dtypeKeyword(type.dtype))
      : call("jnp.stack", py`[${parts}]`, axis === 0 ? undefined : py`axis=${axis}`);
  return w.make("stack", items, code, type, { axes: [axis] });
}

export function arange(w: Terms, dtype: Term["dtype"], count: Dim): Term {
  if (count === 1) return broadcast(w, sizeTerm(w, dtype, 0), [1], []);
  const code = call("jnp.arange", dimCode(w, count), dtypeKeyword(dtype, "i64"));
  const below = dtype === "i32" || dtype === "i64" ? count : undefined;
  return w.make("arange", [], code, { dtype, dims: [count] }, { below });
}

/** Whether each element is its own position along the axis. */
export function isIota(x: Term, axis: number): boolean {
  const { core, axes } = coreOf(x);
  return core.kind === "arange" && core.below !== undefined && axes[0] === axis;
}

export function zerosLike(w: Terms, { dtype, dims }: ArrayType): Term {
  return strong(w, broadcast(w, sizeTerm(w, dtype, 0), dims, []));
}
