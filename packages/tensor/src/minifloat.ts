/** How a format spends the bit patterns that IEEE 754 gives to infinities and NaNs. */
type Specials =
  | "ieee"
  /** FN: no infinity; only the pattern of all ones is NaN. */
  | "nan-all-ones"
  /** FNUZ: no infinity, no negative zero; its pattern is NaN. */
  | "nan-negative-zero"
  /** Every pattern is a number, so overflow saturates. */
  | "finite"
  /** E8M0: a bare exponent, with no sign and no zero; all ones is NaN. */
  | "exponent-only";

export interface FloatFormat {
  readonly bits: number;
  readonly exponentBits: number;
  readonly mantissaBits: number;
  readonly bias: number;
  readonly specials: Specials;
}

function format(exponentBits: number, mantissaBits: number, bias: number, specials: Specials) {
  const bits = exponentBits + mantissaBits + (specials === "exponent-only" ? 0 : 1);
  return { bits, exponentBits, mantissaBits, bias, specials };
}

export const MINIFLOATS = {
  f4E2M1FN: format(2, 1, 1, "finite"),
  f6E2M3FN: format(2, 3, 1, "finite"),
  f6E3M2FN: format(3, 2, 3, "finite"),
  f8E3M4: format(3, 4, 3, "ieee"),
  f8E4M3: format(4, 3, 7, "ieee"),
  f8E4M3FN: format(4, 3, 7, "nan-all-ones"),
  f8E4M3FNUZ: format(4, 3, 8, "nan-negative-zero"),
  f8E4M3B11FNUZ: format(4, 3, 11, "nan-negative-zero"),
  f8E5M2: format(5, 2, 15, "ieee"),
  f8E5M2FNUZ: format(5, 2, 16, "nan-negative-zero"),
  f8E8M0FNU: format(8, 0, 127, "exponent-only"),
  bf16: format(8, 7, 127, "ieee"),
  f16: format(5, 10, 15, "ieee"),
} as const satisfies Record<string, FloatFormat>;

export type Minifloat = keyof typeof MINIFLOATS;

const scratch = new DataView(new ArrayBuffer(8));

function powerOfTwo(exponent: number): number {
  scratch.setUint32(0, (exponent + 1023) << 20);
  scratch.setUint32(4, 0);
  return scratch.getFloat64(0);
}

export function decodeMinifloat(f: FloatFormat, bits: number): number {
  if (f.specials === "exponent-only") return bits === 0xff ? NaN : powerOfTwo(bits - f.bias);
  const signBit = 1 << (f.bits - 1);
  const magnitude = bits & (signBit - 1);
  const sign = bits & signBit ? -1 : 1;
  const exponent = magnitude >> f.mantissaBits;
  const mantissa = magnitude & ((1 << f.mantissaBits) - 1);
  if (f.specials === "ieee" && exponent === (1 << f.exponentBits) - 1) {
    return mantissa === 0 ? sign * Infinity : NaN;
  }
  if (f.specials === "nan-all-ones" && magnitude === signBit - 1) return NaN;
  if (f.specials === "nan-negative-zero" && sign < 0 && magnitude === 0) return NaN;
  const significand = exponent === 0 ? mantissa : mantissa + (1 << f.mantissaBits);
  return sign * significand * powerOfTwo(Math.max(exponent, 1) - f.bias - f.mantissaBits);
}

/** The bit pattern nearest to `value`, ties to even. Rounds once, straight from f64. */
export function encodeMinifloat(f: FloatFormat, value: number): number {
  scratch.setFloat64(0, value);
  const high = scratch.getInt32(0);
  const exponent = ((high >> 20) & 0x7ff) - 1023;
  if (f.specials === "exponent-only") {
    if (!(value > 0)) return 0xff;
    return Math.min(Math.max(exponent + f.bias + ((high >> 19) & 1), 0), 0xff);
  }
  const signBit = 1 << (f.bits - 1);
  const sign = high < 0 ? signBit : 0;
  const infinity = ((1 << f.exponentBits) - 1) << f.mantissaBits;
  if (Number.isNaN(value)) {
    if (f.specials === "ieee") return infinity | (1 << (f.mantissaBits - 1));
    return f.specials === "nan-all-ones" ? signBit - 1 : signBit;
  }
  let magnitude = signBit;
  if (exponent <= 255) {
    const biased = Math.max(exponent + f.bias, 1);
    // Adding 2^52 leaves no fraction bits, so the hardware rounds to even for us.
    const steps =
      Math.abs(value) * powerOfTwo(f.bias + f.mantissaBits - biased) + 2 ** 52 - 2 ** 52;
    magnitude = ((biased - 1) << f.mantissaBits) + steps;
  }
  if (f.specials === "ieee") return sign | Math.min(magnitude, infinity);
  if (f.specials !== "nan-negative-zero") return sign | Math.min(magnitude, signBit - 1);
  if (magnitude >= signBit) return signBit;
  return magnitude === 0 ? 0 : sign | magnitude;
}

export function roundMinifloat(f: FloatFormat, value: number): number {
  return decodeMinifloat(f, encodeMinifloat(f, value));
}
