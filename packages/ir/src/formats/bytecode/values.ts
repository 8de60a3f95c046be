import { DTYPES, type DType, fromBytes, isDType, isFloat } from "@refinery/tensor";
import { attr, type Attribute } from "../../core/attributes.ts";
import { byteSize, isStatic, scalarType, staticTensor, type Type } from "../../core/types.ts";
import { printAttribute, printType } from "../../syntax/attribute-printer.ts";
import { Unreadable } from "./cursor.ts";
import type { Codec, DecodedType, EntryReader } from "./entries.ts";

// Encodings that the builtin, VHLO and StableHLO dialects have in common.

export function opaque(text: string): { kind: "opaque"; text: string } {
  return { kind: "opaque", text };
}

export function namedType(name: string): Type {
  return isDType(name) ? scalarType(name) : opaque(name);
}

/** Decoders for the types that are nothing but their code. */
export function plainTypes(names: Readonly<Record<number, string>>): Codec["types"] {
  return Object.fromEntries(Object.entries(names).map(([code, n]) => [code, () => namedType(n)]));
}

export function dtypeOf(type: Type): DType {
  if (type.kind === "scalar") return type.dtype;
  throw new Unreadable(`a number of type ${printType(type)}`);
}

function bits(r: EntryReader, dtype: DType): bigint {
  return DTYPES[dtype].bits <= 8 ? BigInt(r.byte()) : r.signedBig();
}

export function integer(r: EntryReader): Attribute {
  const type = r.type();
  // Signed integers have no dtype, since StableHLO has none; attributes may.
  const signed = type.kind === "opaque" && /^si(8|16|32|64)$/.test(type.text);
  const dtype = dtypeOf(signed ? namedType(type.text.slice(1)) : type);
  const { kind, bits: width } = DTYPES[dtype];
  const raw = bits(r, dtype);
  if (kind === "boolean") return attr.bool(raw !== 0n);
  if (kind !== "signed" && kind !== "unsigned") r.damaged("an integer has another type");
  const value = kind === "signed" ? BigInt.asIntN(width, raw) : BigInt.asUintN(width, raw);
  return { kind: "int", value, type };
}

export function floatValue(r: EntryReader, dtype: DType = "f64"): number {
  const bytes = new Uint8Array(BigUint64Array.of(bits(r, dtype)).buffer, 0, DTYPES[dtype].bytes);
  return Number(fromBytes(dtype, [], bytes).data[0]);
}

export function float(r: EntryReader): Attribute {
  const dtype = dtypeOf(r.type());
  if (!isFloat(dtype)) r.damaged("a float has another type");
  return { kind: "float", value: floatValue(r, dtype), dtype };
}

export function dense(r: EntryReader, type = r.type(), raw = r.blob()): Attribute {
  if (type.kind !== "tensor") throw new Unreadable(`a constant of type ${printType(type)}`);
  if (!isStatic(type)) r.damaged("a constant has a size that is not known");
  const tensor = staticTensor(type);
  const size = byteSize(tensor.dtype, tensor.shape);
  const width = DTYPES[tensor.dtype].bytes;
  const make = (bytes: Uint8Array, splat: boolean): Attribute => {
    return { kind: "dense", type: tensor, bytes, splat };
  };
  if (size === 0n) return make(raw.subarray(0, 0), false);
  if (tensor.dtype !== "i1") {
    if (raw.length === width) return make(raw, true);
  } else if (raw.length === 1 && (size === 1n || size > 8n || raw[0] === 0 || raw[0] === 0xff)) {
    return make(Uint8Array.of(raw[0] & 1), true);
  } else if (BigInt(raw.length) === (size + 7n) / 8n) {
    const unpacked = new Uint8Array(Number(size)).map((_, i) => (raw[i >>> 3] >> (i & 7)) & 1);
    return make(unpacked, false);
  }
  return BigInt(raw.length) === size
    ? make(raw, false)
    : r.damaged("a constant has the wrong size");
}

export function list(r: EntryReader): Attribute {
  return attr.list(r.list(() => r.attribute()));
}

export function dictionary(r: EntryReader): Attribute {
  return attr.dictionary(Object.fromEntries(r.list(() => [r.stringAttribute(), r.attribute()])));
}

export function bounds(r: EntryReader): Attribute {
  const sizes = r.extents().map((size) => size ?? "?");
  return opaque(`#stablehlo.bounds<${sizes.join(", ")}>`);
}

/** A type that has no form in the IR, such as `memref<2xf32>`, as text. */
export function shapedText(
  name: string,
  shape: readonly (number | bigint | string | null)[],
  element: Type,
  tail = "",
): Type {
  const sizes = shape.map((size) => `${size ?? "?"}x`).join("");
  return opaque(`${name}<${sizes}${printType(element)}${tail}>`);
}

export function rankedTensor(r: EntryReader, encoding?: Attribute): Type {
  const shape = r.extents();
  const element = r.elementType();
  const text = encoding && printAttribute(encoding);
  if (element.kind === "quantized") {
    return { kind: "tensor", ...element.element, shape, encoding: text };
  }
  if (element.kind !== "scalar") return shapedText("tensor", shape, element, text && `, ${text}`);
  return { kind: "tensor", dtype: element.dtype, shape, encoding: text };
}

export function unrankedTensor(r: EntryReader): Type {
  const element = r.elementType();
  if (element.kind === "quantized") return { kind: "unranked", ...element.element };
  if (element.kind !== "scalar") return shapedText("tensor", ["*"], element);
  return { kind: "unranked", dtype: element.dtype };
}

export function complex(r: EntryReader): Type {
  return namedType(`complex<${printType(r.type())}>`);
}

export function functionType(r: EntryReader): Type {
  return { kind: "function", inputs: r.types(), results: r.types() };
}

export function tuple(r: EntryReader): DecodedType {
  return { kind: "tuple", elements: r.types() };
}
