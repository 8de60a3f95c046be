import {
  type DType,
  DTYPES,
  decodeMinifloat,
  encodeMinifloat,
  type FloatFormat,
} from "@refinery/tensor";
import type { Binary } from "./lift.ts";

const scratch = new DataView(new ArrayBuffer(8));

/** True of -0 and of a NaN whose sign is set, too. */
export function signBit(x: number): boolean {
  scratch.setFloat64(0, x);
  return scratch.getInt32(0) < 0;
}

function roundNearestEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** JavaScript's `**` gives NaN for 1 ** NaN and (±1) ** ±Infinity, where IEEE 754 has 1. */
function power(x: number, y: number): number {
  return x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y;
}

function logistic(x: number): number {
  const small = Math.exp(-Math.abs(x));
  return (x >= 0 ? 1 : small) / (1 + small);
}

export const FLOAT: Readonly<Record<string, Binary<number>>> = {
  "stablehlo.abs": (x) => Math.abs(x),
  "stablehlo.add": (x, y) => x + y,
  "stablehlo.atan2": (y, x) => Math.atan2(y, x),
  "stablehlo.cbrt": (x) => Math.cbrt(x),
  "stablehlo.ceil": (x) => Math.ceil(x),
  "stablehlo.cosine": (x) => Math.cos(x),
  "stablehlo.divide": (x, y) => x / y,
  "stablehlo.exponential": (x) => Math.exp(x),
  "stablehlo.exponential_minus_one": (x) => Math.expm1(x),
  "stablehlo.floor": (x) => Math.floor(x),
  "stablehlo.imag": () => 0,
  "stablehlo.is_finite": (x) => Number(Number.isFinite(x)),
  "stablehlo.log": (x) => Math.log(x),
  "stablehlo.log_plus_one": (x) => Math.log1p(x),
  "stablehlo.logistic": logistic,
  "stablehlo.maximum": (x, y) => Math.max(x, y),
  "stablehlo.minimum": (x, y) => Math.min(x, y),
  "stablehlo.multiply": (x, y) => x * y,
  "stablehlo.negate": (x) => -x,
  "stablehlo.power": power,
  "stablehlo.real": (x) => x,
  "stablehlo.remainder": (x, y) => x % y,
  "stablehlo.round_nearest_afz": (x) => Math.sign(x) * Math.round(Math.abs(x)),
  "stablehlo.round_nearest_even": roundNearestEven,
  "stablehlo.rsqrt": (x) => 1 / Math.sqrt(x),
  "stablehlo.sign": (x) => Math.sign(x),
  "stablehlo.sine": (x) => Math.sin(x),
  "stablehlo.sqrt": (x) => Math.sqrt(x),
  "stablehlo.subtract": (x, y) => x - y,
  "stablehlo.tan": (x) => Math.tan(x),
  "stablehlo.tanh": (x) => Math.tanh(x),
};

function layoutOf(dtype: DType): Pick<FloatFormat, "exponentBits" | "mantissaBits" | "bias"> {
  if (dtype === "f64") return { exponentBits: 11, mantissaBits: 52, bias: 1023 };
  return DTYPES[dtype].minifloat ?? { exponentBits: 8, mantissaBits: 23, bias: 127 };
}

/** How many numbers of the type lie above zero up to |x|: its bits without the sign. */
export function ordinal(dtype: DType, x: number): bigint {
  const { minifloat } = DTYPES[dtype];
  if (minifloat) return BigInt(encodeMinifloat(minifloat, Math.abs(x)));
  if (dtype === "f64") {
    scratch.setFloat64(0, Math.abs(x));
    return scratch.getBigUint64(0);
  }
  scratch.setFloat32(0, Math.abs(x));
  return BigInt(scratch.getUint32(0));
}

function fromOrdinal(dtype: DType, bits: bigint): number {
  const { minifloat } = DTYPES[dtype];
  if (minifloat) return decodeMinifloat(minifloat, Number(bits));
  scratch.setBigUint64(0, bits);
  return dtype === "f64" ? scratch.getFloat64(0) : scratch.getFloat32(4);
}

export function nextAfter(dtype: DType): Binary<number> {
  return (from, to) => {
    if (Number.isNaN(from) || Number.isNaN(to)) return NaN;
    if (from === to) return to;
    const sign = Math.sign(from === 0 ? to : from);
    const away = from === 0 || to > from === from > 0;
    return sign * fromOrdinal(dtype, ordinal(dtype, from) + (away ? 1n : -1n));
  };
}

/** Rounds the mantissa to even, then flushes what the narrower exponent cannot reach. */
export function reducePrecision(dtype: DType, exponentBits: number, mantissaBits: number) {
  const source = layoutOf(dtype);
  const dropped = BigInt(Math.max(source.mantissaBits - mantissaBits, 0));
  const bias = 2 ** (exponentBits - 1) - 1;
  const narrower = exponentBits < source.exponentBits;
  return (x: number): number => {
    if (Number.isNaN(x)) return mantissaBits > 0 ? x : Infinity;
    let magnitude = Math.abs(x);
    if (dropped > 0n) {
      const bits = ordinal(dtype, x);
      const half = (1n << (dropped - 1n)) - 1n + ((bits >> dropped) & 1n);
      magnitude = fromOrdinal(dtype, ((bits + half) >> dropped) << dropped);
    }
    if (narrower && magnitude >= 2 ** (bias + 1)) magnitude = Infinity;
    if (narrower && magnitude < 2 ** (1 - bias)) magnitude = 0;
    return signBit(x) ? -magnitude : magnitude;
  };
}
