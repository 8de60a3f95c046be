import {
  decodeMinifloat,
  type DType,
  DTYPES,
  encodeMinifloat,
  integerRange,
  roundMinifloat,
} from "@refinery/tensor";

// Literals of real element types, to and from their little-endian bytes.

function writeBits(view: DataView, at: number, width: number, bits: bigint): void {
  if (width === 8) view.setBigUint64(at, bits, true);
  else writeSmall(view, at, width, Number(bits));
}

function writeSmall(view: DataView, at: number, width: number, bits: number): void {
  if (width === 4) view.setUint32(at, bits, true);
  else if (width === 2) view.setUint16(at, bits, true);
  else view.setUint8(at, bits);
}

function readBits(view: DataView, at: number, width: number): bigint {
  if (width === 8) return view.getBigUint64(at, true);
  if (width === 4) return BigInt(view.getUint32(at, true));
  return BigInt(width === 2 ? view.getUint16(at, true) : view.getUint8(at));
}

export function integerLiteral(text: string): bigint | undefined {
  if (!/^[-+]?(?:0x[\da-fA-F]{1,32}|\d{1,40})$/.test(text)) return undefined;
  return text[0] === "-" ? -BigInt(text.slice(1)) : BigInt(text.replace("+", ""));
}

/** Returns what is wrong with the literal, if anything. */
export function writeScalar(
  view: DataView,
  at: number,
  dtype: DType,
  text: string,
): string | undefined {
  const { kind, bits, bytes } = DTYPES[dtype];
  const isBoolean = text === "true" || text === "false";
  if (isBoolean && kind !== "boolean") return `${text} is not a value of ${dtype}.`;
  if (kind === "float" && !text.includes("x")) {
    writeFloat(view, at, dtype, Number(text));
    return undefined;
  }
  const value = isBoolean ? BigInt(text === "true") : integerLiteral(text);
  if (value === undefined) return `${dtype} holds whole numbers, not ${text}.`;
  // Signless types take either reading of their bits, and hex floats are bit patterns.
  const least = kind === "signed" ? integerRange(dtype)[0] : kind === "boolean" ? -1n : 0n;
  if (value < least || value >> BigInt(bits) > 0n) return `${text} does not fit in ${dtype}.`;
  writeBits(view, at, bytes, BigInt.asUintN(bits, value));
  return undefined;
}

export function writeFloat(view: DataView, at: number, dtype: DType, value: number): void {
  const { minifloat, bytes } = DTYPES[dtype];
  if (minifloat) writeSmall(view, at, bytes, encodeMinifloat(minifloat, value));
  else if (bytes === 4) view.setFloat32(at, value, true);
  else view.setFloat64(at, value, true);
}

export function readFloat(view: DataView, at: number, dtype: DType): number {
  const { minifloat, bytes } = DTYPES[dtype];
  if (minifloat) return decodeMinifloat(minifloat, Number(readBits(view, at, bytes)));
  return bytes === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
}

/** The shortest decimal that reads back as `value`, with the point that MLIR insists on. */
export function decimal(value: number, dtype: DType = "f64"): string {
  if (Object.is(value, -0)) return "-0.0";
  const { minifloat } = DTYPES[dtype];
  let shortest = value;
  for (let digits = 1; dtype !== "f64" && digits <= 9; digits++) {
    // Narrow floats are exact in a few digits, and 448 reads better than 450.
    const candidate = Number(value.toPrecision(minifloat ? digits + 4 : digits));
    if ((minifloat ? roundMinifloat(minifloat, candidate) : Math.fround(candidate)) === value) {
      shortest = candidate;
      break;
    }
  }
  const text = Math.abs(shortest) >= 1e15 ? shortest.toExponential() : String(shortest);
  return text.includes(".") ? text : text.replace(/e|$/, ".0$&");
}

export function printScalar(view: DataView, at: number, dtype: DType): string {
  const { kind, bits, bytes } = DTYPES[dtype];
  const raw = readBits(view, at, bytes);
  if (kind === "boolean") return String(raw !== 0n);
  if (kind === "signed") return String(BigInt.asIntN(bits, raw));
  if (kind === "unsigned") return String(BigInt.asUintN(bits, raw));
  const value = readFloat(view, at, dtype);
  if (Number.isFinite(value)) return decimal(value, dtype);
  const hex = raw.toString(16).toUpperCase();
  return `0x${hex.padStart(2 * bytes, "0")}`;
}
