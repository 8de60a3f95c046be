import {
  type DType,
  DTYPES,
  elementCount,
  fromValues,
  isFloat,
  isInteger,
  type Tensor,
  toValues,
} from "@refinery/tensor";
import { denseTensor } from "../../core/attributes.ts";
import { isFixed } from "../../core/sized.ts";
import { add, atomOf, negate, same } from "../../dims/arithmetic.ts";
import { band, convert } from "../arithmetic.ts";
import { call, keyword, type Piece, py, tuple } from "../code.ts";
import { bare, dimCode, dimTuple, dtypeKeyword, literal, refuse, sizeTerm } from "../numbers.ts";
import type { Rules } from "../site.ts";
import type { Term, Terms } from "../term.ts";
import {
  arange,
  broadcast,
  isWhole,
  reshape,
  reverse,
  slice,
  sliceAt,
  stack,
  transpose,
} from "../views.ts";

/** A constant with more elements, or more characters, goes to the file of arrays. */
const MOST_WRITTEN = 16;
const LONGEST_WRITTEN = 200;

/** An array of scalars, in row-major order. */
function arrayOf(w: Terms, items: readonly Term[], shape: readonly number[]): Term {
  const { dtype } = items[0];
  if (shape.length === 1 && shape[0] > 2 && items.every(({ size }, i) => size === i))
    return arange(w, dtype, shape[0]);
  if (items.every((item) => item === items[0])) return broadcast(w, items[0], shape, []);
  if (shape.filter((size) => size > 1).length === 1) return reshape(w, stack(w, items, 0), shape);
  const nested = (from: number, [count, ...rest]: readonly number[]): Piece =>
    count === undefined
      ? items[from]
      : py`[${Array.from({ length: count }, (_, i) => nested(from + i * elementCount(rest), rest))}]`;
  const usual = isFloat(dtype) ? "f64" : "i64";
  return w.plain(call("jnp.array", nested(0, shape), dtypeKeyword(dtype, usual)), {
    dtype,
    dims: shape,
  });
}

/** Exporters fold a small `jnp.eye` or `jnp.tri` into a constant. */
function asBand(w: Terms, { dtype, shape, data }: Tensor): Term | undefined {
  if (shape.length !== 2 || shape.includes(1) || DTYPES[dtype].lanes > 1) return undefined;
  const offsetAt = (i: number) => (i % shape[1]) - Math.floor(i / shape[1]);
  let offset = -Infinity;
  for (let i = 0; i < data.length; i++) {
    if (Number(data[i]) === 1) offset = Math.max(offset, offsetAt(i));
    else if (!Object.is(Number(data[i]), 0)) return undefined;
  }
  const holds = (isOne: (at: number) => boolean) =>
    data.every((x, i) => Boolean(x) === isOne(offsetAt(i)));
  const type = { dtype, dims: shape };
  if (offset === -Infinity) return undefined;
  // The corner below a 2 by 2 diagonal is both, and JAX makes it as a triangle.
  if (holds((at) => at <= offset)) return band(w, "jnp.tri", offset, type);
  return holds((at) => at === offset) ? band(w, "jnp.eye", offset, type) : undefined;
}

function stored(w: Terms, tensor: Tensor, hint: string): Term {
  const { dtype, shape } = tensor;
  const { minifloat, bits } = DTYPES[dtype];
  // NumPy has none of the narrow types, so they are stored in one that holds them exactly.
  const held: DType = minifloat ? "f32" : isInteger(dtype) && bits < 8 ? "i8" : dtype;
  const array = held === dtype ? tensor : fromValues(held, shape, toValues(tensor));
  const key = w.within(w.file, () => w.parameter({ dtype, dims: shape }, hint, { stored: array }));
  return w.plain(call("jnp.asarray", py`constants["${key}"]`, dtypeKeyword(dtype, held)), key);
}

/** `jnp.roll`, if the parts are the end and the start of one array. */
function rolled(w: Terms, parts: readonly Term[], axis: number): Term | undefined {
  const [end, start] = parts;
  const [x] = end.args;
  const isPiece = ({ kind, args, ranges }: Term) =>
    kind === "slice" &&
    args[0] === x &&
    ranges!.every((range, i) =>
      i === axis ? range.stride === 1 && !range.isDropped : isWhole(range, x.dims[i]),
    );
  if (parts.length !== 2 || !parts.every(isPiece)) return undefined;
  const [late, early] = [end.ranges![axis], start.ranges![axis]];
  if (
    early.start !== 0 ||
    !same(late.start, early.count) ||
    !same(add(late.count, early.count), x.dims[axis])
  )
    return undefined;
  const isBack =
    typeof early.count === "number" &&
    !(typeof late.count === "number" && late.count <= early.count);
  const wraps = atomOf(early.count);
  const shift =
    wraps?.kind === "mod" && same(wraps.right, x.dims[axis])
      ? negate(wraps.left)
      : isBack
        ? negate(early.count)
        : late.count;
  return w.plain(
    call("jnp.roll", x, dimCode(w, shift), keyword("axis", axis, x.dims.length > 1)),
    x,
  );
}

export const MOVEMENT = {
  "stablehlo.constant"({ w, type: { dtype, dims } }, { value }) {
    if (value.kind !== "dense") return refuse("has no data, since the exporter left it out");
    const [tensor, { lanes }] = [denseTensor(value), DTYPES[dtype]];
    const count = value.splat ? 1 : elementCount(tensor.shape);
    const diagonal = count > 1 ? asBand(w, tensor) : undefined;
    if (diagonal) return diagonal;
    const items = Array.from({ length: Math.min(count, MOST_WRITTEN) }, (_, i) =>
      literal(w, dtype, ...tensor.data.slice(i * lanes, (i + 1) * lanes)),
    );
    if (
      count > MOST_WRITTEN ||
      items.flatMap(({ code }) => code.parts as string[]).join("").length > LONGEST_WRITTEN
    )
      return stored(w, tensor, value.resource ?? "table");
    return count === 1 ? broadcast(w, items[0], dims, []) : arrayOf(w, items, tensor.shape);
  },
  "refinery.sizes": ({ w, type: { dtype, dims } }, { value }) =>
    (isFixed(value) ? asBand(w, fromValues(dtype, dims as number[], value)) : undefined) ??
    arrayOf(
      w,
      value.map((size) => sizeTerm(w, dtype, size)),
      dims as number[],
    ),
  "stablehlo.iota"({ w, type: { dtype, dims } }, { dimension }) {
    const isWide = DTYPES[dtype].bits >= 32 && DTYPES[dtype].lanes === 1;
    const steps = convert(w, arange(w, isWide ? dtype : "i32", dims[dimension]), dtype);
    return broadcast(w, steps, dims, [dimension]);
  },
  "stablehlo.broadcast_in_dim": ({ w, x, type }, { dimensions }) =>
    broadcast(w, x, type.dims, dimensions),
  "stablehlo.reshape": ({ w, x, type }) => reshape(w, x, type.dims),
  "stablehlo.transpose": ({ w, x }, { permutation }) => transpose(w, x, permutation),
  "stablehlo.reverse": ({ w, x }, { dimensions }) => reverse(w, x, dimensions),
  "stablehlo.slice": ({ w, x, type }, { starts, strides }) =>
    slice(
      w,
      x,
      type.dims.map((count, axis) => ({
        start: starts[axis],
        count,
        stride: count === 1 ? 1 : strides[axis],
      })),
    ),

  "stablehlo.pad"({ w, operands: [x, filler], type }, { low, high, interior }) {
    const amounts = [...low, ...high];
    if ([...amounts, ...interior].every((amount) => amount === 0)) return x;
    if (interior.some((gap) => gap !== 0) || !amounts.every((amount) => w.atLeast(amount, 0))) {
      const config = low.map((_, axis) => dimTuple(w, [low[axis], high[axis], interior[axis]]));
      return w.plain(call("lax.pad", x, filler, py`[${config}]`), type);
    }
    const pairs = low.map((_, axis) => dimTuple(w, [low[axis], high[axis]]));
    const isEven = amounts.every((amount) => same(amount, low[0]));
    const widths = isEven ? dimCode(w, low[0]) : pairs.length === 1 ? pairs[0] : tuple(pairs);
    const code = call(
      "jnp.pad",
      x,
      widths,
      keyword("constant_values", bare(filler), !Object.is(filler.value, 0)),
    );
    return w.make(low.every((amount) => amount === 0) ? "pad after" : "", [x, filler], code, type);
  },

  "stablehlo.concatenate"({ w, operands, type }, { dimension: axis }) {
    const parts = operands.filter(({ dims }) => dims[axis] !== 0);
    if (parts.length === 1) return parts[0];
    const roll = rolled(w, parts, axis);
    if (roll) return roll;
    if (
      parts.every(
        ({ kind, dims }) => dims[axis] === 1 && (kind === "broadcast" || kind === "slice"),
      )
    )
      return stack(
        w,
        parts.map((part) => sliceAt(w, part, axis, 0)),
        axis,
      );
    return w.plain(call("jnp.concatenate", py`[${parts}]`, keyword("axis", axis, axis > 0)), type);
  },
} satisfies Partial<Rules>;
