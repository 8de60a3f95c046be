import { type DType, DTYPES } from "@refinery/tensor";
import type { Builder } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { DATA_TYPES } from "../protobuf.ts";
import { carrierOf } from "../site.ts";

// The bits of floats. A file gets them by arithmetic, since its opset has no BitCast.

const MANTISSAS: Partial<Record<DType, number>> = { f16: 10, bf16: 7, f32: 23, f64: 52 };

function layoutOf(dtype: DType) {
  const { bits } = DTYPES[dtype];
  const mantissa = MANTISSAS[dtype] as number;
  const top = 2 ** (bits - 1 - mantissa) - 1;
  return { bits, mantissa, top, bias: (top - 1) / 2, word: `ui${bits}` as DType };
}

/** 2 to the power that an exponent field stands for. A table, since Pow need not be exact. */
function scale(g: Builder, dtype: DType, field: Wire): Wire {
  const { top, bias } = layoutOf(dtype);
  const powers = Array.from(
    { length: top + 1 },
    (_, e) =>
      Number(2n ** BigInt(Math.max(e - bias, 0))) /
      Number(2n ** BigInt(Math.max(bias - Math.max(e, 1), 0))),
  );
  return g.gather(g.values(carrierOf(dtype), [top + 1], powers), g.cast(field, "i32"));
}

const bitCast = (g: Builder, x: Wire, dtype: DType) =>
  g.nodes("BitCast", [x], [dtype], { to: DATA_TYPES[dtype] as number })[0];

export function fromBits(g: Builder, word: Wire, dtype: DType): Wire {
  if (g.target !== "file") return g.cast(bitCast(g, word, dtype), carrierOf(dtype));
  const { bits, mantissa, top } = layoutOf(dtype);
  const field = g.and(g.shift(word, "RIGHT", mantissa), top);
  const fraction = g.div(g.cast(g.and(word, 2 ** mantissa - 1), carrierOf(dtype)), 2 ** mantissa);
  const finite = g.mul(
    g.where(g.eq(field, 0), fraction, g.add(fraction, 1)),
    scale(g, dtype, field),
  );
  const size = g.where(g.and(g.eq(field, top), g.lt(0, fraction)), NaN, finite);
  return g.signed(size, g.eq(g.shift(word, "RIGHT", bits - 1), 1));
}

/** In a file, every NaN gives the bits of the positive quiet one. */
function toBits(g: Builder, x: Wire, dtype: DType): Wire {
  const { bits, mantissa, top, bias, word } = layoutOf(dtype);
  if (g.target !== "file") return bitCast(g, g.cast(x, dtype), word);
  const isFinite = g.lt(g.abs(x), Infinity);
  const size = g.where(isFinite, g.abs(x), 0);
  // The logarithm may be off by one at a power of two.
  const guess = g.clamp(g.add(g.floor(g.div(g.log(size), Math.LN2)), bias), 1, top - 1);
  const ratio = g.div(size, scale(g, dtype, guess));
  const step = g.sub(g.cast(g.le(2, ratio), x.dtype), g.cast(g.lt(ratio, 1), x.dtype));
  const field = g.max(g.add(guess, step), 1);
  // The leading 1 of a normal number carries into the exponent's field.
  const significand = g.cast(g.mul(g.div(size, scale(g, dtype, field)), 2 ** mantissa), word);
  const finite = g.add(g.shift(g.cast(g.sub(field, 1), word), "LEFT", mantissa), significand);
  const infinity = BigInt(top) << BigInt(mantissa);
  const special = g.where(
    g.isNaN(x),
    g.scalar(word, infinity + (1n << BigInt(mantissa - 1))),
    infinity,
  );
  return g.or(
    g.where(isFinite, finite, special),
    g.shift(g.cast(g.signBit(x), word), "LEFT", bits - 1),
  );
}

/** Even a NaN's. A file cannot read those, and stops the run instead. */
export function bitsOf(g: Builder, x: Wire, dtype: DType): Wire {
  if (g.target === "file") {
    const count = g.node("ReduceSum", [g.cast(g.isNaN(x), "f32")], { keepdims: 0 });
    g.insist(g.eq(count, 0), `${x.name} to hold no NaN, since opset 18 cannot read a NaN's sign`);
  }
  return toBits(g, x, dtype);
}

/** Signed integers in the total order of the floats: -NaN, -inf, …, -0, 0, …, inf, NaN. */
export function orderKeys(g: Builder, x: Wire): Wire {
  const { bits } = DTYPES[x.dtype];
  const word = g.cast(bitsOf(g, x, x.dtype), `i${bits}` as DType);
  return g.where(g.lt(word, 0), g.xor(word, (1n << BigInt(bits - 1)) - 1n), word);
}

export function nextAfter(g: Builder, x: Wire, y: Wire, dtype: DType): Wire {
  const word = toBits(g, g.abs(x), dtype);
  const isZero = g.eq(x, 0);
  const grows = g.or(isZero, g.eq(g.lt(x, y), g.lt(0, x)));
  const size = fromBits(g, g.where(grows, g.add(word, 1), g.sub(word, 1)), dtype);
  const moved = g.signed(size, g.where(isZero, g.lt(y, 0), g.lt(x, 0)));
  return g.where(g.or(g.isNaN(x), g.isNaN(y)), NaN, g.select(g.eq(x, y), y, moved));
}

/** Rounds the mantissa to even, then flushes what the narrower exponent cannot reach. */
export function reducePrecision(
  g: Builder,
  x: Wire,
  dtype: DType,
  exponentBits: number,
  mantissaBits: number,
): Wire {
  const { mantissa, bias } = layoutOf(dtype);
  let size = g.abs(x);
  const dropped = mantissa - mantissaBits;
  if (dropped > 0) {
    const word = toBits(g, size, dtype);
    const isOdd = g.and(g.shift(word, "RIGHT", dropped), 1);
    const raised = g.add(word, g.add(isOdd, 2 ** (dropped - 1) - 1));
    size = fromBits(g, g.shift(g.shift(raised, "RIGHT", dropped), "LEFT", dropped), dtype);
  }
  const reach = 2 ** (exponentBits - 1) - 1;
  if (reach < bias)
    size = g.where(
      g.le(2 ** (reach + 1), size),
      Infinity,
      g.where(g.lt(size, 2 ** (1 - reach)), 0, size),
    );
  return g.where(g.isNaN(x), NaN, g.signed(size, g.signBit(x)));
}
