import { type FloatFormat, MINIFLOATS, type Minifloat } from "./minifloat.ts";

const SIGNED = ["i2", "i4", "i8", "i16", "i32", "i64"] as const;
const UNSIGNED = ["ui2", "ui4", "ui8", "ui16", "ui32", "ui64"] as const;

/** Element types in MLIR's spelling. `index` occurs only in size arithmetic and is held as i64. */
export type DType =
  | "i1"
  | (typeof SIGNED)[number]
  | (typeof UNSIGNED)[number]
  | "index"
  | Minifloat
  | "f32"
  | "f64"
  | "complex<f32>"
  | "complex<f64>";

export type DTypeKind = "boolean" | "signed" | "unsigned" | "float" | "complex";

export type NumberStorage =
  | Int8Array
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | Float32Array
  | Float64Array;
export type Storage = NumberStorage | BigInt64Array | BigUint64Array;

export interface StorageConstructor {
  new (length: number): Storage;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Storage;
  readonly BYTES_PER_ELEMENT: number;
}

export interface DTypeInfo {
  readonly kind: DTypeKind;
  readonly bits: number;
  /** Bytes per element in files and on the wire. Types under 8 bits take a whole byte. */
  readonly bytes: number;
  /** Holds values, not bit patterns: floats narrower than f32 sit in a Float32Array, rounded. */
  readonly storage: StorageConstructor;
  /** Storage slots per element: 2 for complex (real, imaginary), else 1. */
  readonly lanes: 1 | 2;
  /** Set for floats narrower than f32. */
  readonly minifloat: FloatFormat | undefined;
}

function info(
  kind: DTypeKind,
  bits: number,
  storage: StorageConstructor,
  minifloat?: FloatFormat,
): DTypeInfo {
  const lanes = kind === "complex" ? 2 : 1;
  return { kind, bits, bytes: Math.ceil(bits / 8), storage, lanes, minifloat };
}

const minifloats = Object.fromEntries(
  Object.entries(MINIFLOATS).map(([name, f]) => [name, info("float", f.bits, Float32Array, f)]),
) as Record<Minifloat, DTypeInfo>;

export const DTYPES: Readonly<Record<DType, DTypeInfo>> = {
  i1: info("boolean", 1, Uint8Array),
  i2: info("signed", 2, Int8Array),
  i4: info("signed", 4, Int8Array),
  i8: info("signed", 8, Int8Array),
  i16: info("signed", 16, Int16Array),
  i32: info("signed", 32, Int32Array),
  i64: info("signed", 64, BigInt64Array),
  index: info("signed", 64, BigInt64Array),
  ui2: info("unsigned", 2, Uint8Array),
  ui4: info("unsigned", 4, Uint8Array),
  ui8: info("unsigned", 8, Uint8Array),
  ui16: info("unsigned", 16, Uint16Array),
  ui32: info("unsigned", 32, Uint32Array),
  ui64: info("unsigned", 64, BigUint64Array),
  ...minifloats,
  f32: info("float", 32, Float32Array),
  f64: info("float", 64, Float64Array),
  "complex<f32>": info("complex", 64, Float32Array),
  "complex<f64>": info("complex", 128, Float64Array),
};

export function isDType(name: string): name is DType {
  return Object.hasOwn(DTYPES, name);
}

/** Signed or unsigned; i1 is a boolean, as in the spec. */
export function isInteger(dtype: DType): boolean {
  const { kind } = DTYPES[dtype];
  return kind === "signed" || kind === "unsigned";
}

export function isFloat(dtype: DType): boolean {
  return DTYPES[dtype].kind === "float";
}

export function isComplex(dtype: DType): boolean {
  return DTYPES[dtype].kind === "complex";
}

/** Whether the storage holds bigints. */
export function isWideInteger(dtype: DType): boolean {
  return dtype === "i64" || dtype === "ui64" || dtype === "index";
}

/** The type of a complex type's parts; any other type is its own. */
export function realPart(dtype: DType): DType {
  if (dtype === "complex<f32>") return "f32";
  return dtype === "complex<f64>" ? "f64" : dtype;
}

/** The least and greatest value of an integer or boolean type. */
export function integerRange(dtype: DType): [bigint, bigint] {
  const { kind, bits } = DTYPES[dtype];
  const count = 1n << BigInt(bits);
  return kind === "signed" ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}
