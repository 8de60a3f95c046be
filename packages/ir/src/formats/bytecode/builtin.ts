import { DTYPES, fromBytes, toValues } from "@refinery/tensor";
import { attr, type Attribute } from "../../core/attributes.ts";
import type { Location } from "../../core/module.ts";
import { byteSize, isStatic, staticTensor } from "../../core/types.ts";
import { printAttribute, printType } from "../../syntax/attribute-printer.ts";
import type { Codec, Decoded, EntryReader } from "./entries.ts";
import * as v from "./values.ts";

const located = (location: Location): Decoded => ({ kind: "location", location });

function fileRange(r: EntryReader): Decoded {
  const file = r.stringAttribute();
  const [line = 0, column = 0, ...end] = r.list(() => r.varint());
  const endLine = end.length === 1 ? line : end[0];
  return located({ kind: "file", file, line, column, endLine, endColumn: end.at(-1) });
}

function named(r: EntryReader): Decoded {
  const name = r.stringAttribute();
  const child = r.location();
  return located({ kind: "name", name, child: child.kind === "unknown" ? undefined : child });
}

function denseResource(r: EntryReader): Attribute {
  const type = r.type();
  const { name, data } = r.pick(r.entries.container.resources);
  if (!data || type.kind !== "tensor" || !isStatic(type)) return { kind: "elided", name, type };
  const tensor = staticTensor(type);
  if (BigInt(data.length) !== byteSize(tensor.dtype, tensor.shape)) {
    r.damaged("a resource has the wrong size");
  }
  return { kind: "dense", type: tensor, bytes: data, splat: false, resource: name };
}

function denseArray(r: EntryReader): Attribute {
  const dtype = v.dtypeOf(r.type());
  const length = r.varint();
  const raw = r.blob();
  if (raw.length !== length * DTYPES[dtype].bytes) r.damaged("an array has the wrong size");
  r.weight += length;
  const values = toValues(fromBytes(dtype, [length], raw));
  // A double would round some 64-bit integers.
  return values.some((value) => typeof value === "bigint" && !Number.isSafeInteger(Number(value)))
    ? v.opaque(`array<${dtype}: ${values.join(", ")}>`)
    : { kind: "array", dtype, values: values.map(Number) };
}

function integerType(r: EntryReader) {
  const both = r.varint();
  return v.namedType(`${["i", "si", "ui"][both & 3] ?? "i"}${both >>> 2}`);
}

function memref(r: EntryReader, space?: Attribute) {
  const [shape, element] = [r.extents(), r.type()];
  const tail = [r.attribute(), ...(space ? [space] : [])].map((a) => `, ${printAttribute(a)}`);
  return v.shapedText("memref", shape, element, tail.join(""));
}

const PLAIN_TYPES = {
  1: "index",
  3: "bf16",
  4: "f16",
  5: "f32",
  6: "f64",
  7: "f80",
  8: "f128",
  12: "none",
  21: "tf32",
  22: "f8E5M2",
  23: "f8E4M3",
  24: "f8E4M3FN",
  25: "f8E5M2FNUZ",
  26: "f8E4M3FNUZ",
  27: "f8E4M3B11FNUZ",
  28: "f8E3M4",
  29: "f4E2M1FN",
  30: "f6E2M3FN",
  31: "f6E3M2FN",
  32: "f8E8M0FNU",
};

export const builtin: Codec = {
  attributes: {
    0: v.list,
    1: v.dictionary,
    2: (r) => attr.string(r.string()),
    3: (r) => v.opaque(`${printAttribute(attr.string(r.string()))} : ${printType(r.type())}`),
    4: (r) => attr.symbol(r.stringAttribute()),
    5: (r) => {
      const path = [attr.symbol(r.stringAttribute()), ...r.list(() => r.attribute())];
      return v.opaque(path.map((part) => printAttribute(part)).join("::"));
    },
    6: (r) => ({ kind: "type", type: r.type() }),
    7: () => ({ kind: "unit" }),
    8: v.integer,
    9: v.float,
    10: (r) => located({ kind: "callsite", callee: r.location(), caller: r.location() }),
    11: (r) =>
      located({ kind: "file", file: r.stringAttribute(), line: r.varint(), column: r.varint() }),
    12: (r) => located({ kind: "fused", parts: r.list(() => r.location()) }),
    13: (r) => {
      const parts = r.list(() => r.location());
      return located({ kind: "fused", parts, metadata: printAttribute(r.attribute()) });
    },
    14: named,
    15: () => located({ kind: "unknown" }),
    16: denseResource,
    17: denseArray,
    18: (r) => v.dense(r),
    22: fileRange,
  },
  types: {
    ...v.plainTypes(PLAIN_TYPES),
    0: integerType,
    2: v.functionType,
    9: v.complex,
    10: (r) => memref(r),
    11: (r) => memref(r, r.attribute()),
    13: (r) => v.rankedTensor(r),
    14: (r) => v.rankedTensor(r, r.attribute()),
    15: v.tuple,
    18: v.unrankedTensor,
    19: (r) => v.shapedText("vector", r.extents(), r.type()),
  },
};
