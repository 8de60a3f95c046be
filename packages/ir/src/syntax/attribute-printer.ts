import { DTYPES, elementCount, integerRange, realPart } from "@refinery/tensor";
import type { Attribute, Attributes, DenseAttribute } from "../core/attributes.ts";
import type { Element, Type } from "../core/types.ts";
import { formatDim } from "../dims/spelling.ts";
import { structFields } from "./attribute-parser.ts";
import { printConvolutionLayout } from "./convolution-layout.ts";
import { decimal, printScalar, writeFloat } from "./scalars.ts";
import { printName, quote, toHex } from "./strings.ts";

/** Gives the name under which a constant's data is kept out of the text, if it is. */
export type Fold = (dense: DenseAttribute) => string | undefined;

/** As in MLIR, longer constants are printed in hex. */
const MAX_LISTED = 100;

export function printElement({ dtype, quantization }: Element): string {
  if (!quantization) return dtype;
  const { expressed, min, max, dimension, scales, zeroPoints } = quantization;
  const [least, greatest] = integerRange(dtype).map(Number);
  const range = min === least && max === greatest ? "" : `<${min}:${max}>`;
  const pairs = scales.map(
    (scale, i) => decimal(scale) + (zeroPoints[i] ? `:${zeroPoints[i]}` : ""),
  );
  const parameters = dimension === null ? `, ${pairs[0]}` : `:${dimension}, {${pairs.join(",")}}`;
  return `!quant.uniform<${dtype.replace("ui", "u")}${range}:${expressed}${parameters}>`;
}

export function printType(type: Type): string {
  switch (type.kind) {
    case "tensor": {
      let text = "tensor<";
      for (const size of type.shape) text += `${size ?? "?"}x`;
      const bounds = type.bounds?.map((bound) => bound ?? "?").join(", ");
      const encoding = bounds === undefined ? type.encoding : `#stablehlo.bounds<${bounds}>`;
      return `${text}${printElement(type)}${encoding ? `, ${encoding}` : ""}>`;
    }
    case "unranked":
      return `tensor<*x${printElement(type)}>`;
    case "token":
      return "!stablehlo.token";
    case "tuple":
      return `tuple<${printTypes(type.elements)}>`;
    case "scalar":
      return type.dtype;
    case "function":
      return `(${printTypes(type.inputs)}) -> ${printResultTypes(type.results)}`;
    case "opaque":
      return type.text;
  }
}

export function printTypes(types: readonly Type[]): string {
  return types.map(printType).join(", ");
}

export function printResultTypes(types: readonly Type[]): string {
  const bare = types.length === 1 && types[0].kind !== "function";
  return bare ? printType(types[0]) : `(${printTypes(types)})`;
}

export function sameType(a: Type, b: Type): boolean {
  return a === b || printType(a) === printType(b);
}

/** The `dense<…>` of a constant, without its type. */
export function printElements(dense: DenseAttribute, fold?: Fold): string {
  const resource = fold?.(dense);
  if (resource !== undefined) return `dense_resource<${printName(resource)}>`;
  const { type, bytes, splat } = dense;
  const count = elementCount(type.shape);
  if (count === 0) return "dense<>";
  // MLIR's versions disagree on how booleans are packed in hex.
  if (!splat && count > MAX_LISTED && type.dtype !== "i1") return `dense<"0x${toHex(bytes)}">`;
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const part = realPart(type.dtype);
  let at = 0;
  const scalar = (): string =>
    printScalar(view, (at += DTYPES[part].bytes) - DTYPES[part].bytes, part);
  const nested = (axis: number): string => {
    if (!splat && count > 1 && axis < type.shape.length) {
      return `[${Array.from({ length: type.shape[axis] }, () => nested(axis + 1)).join(", ")}]`;
    }
    return part === type.dtype ? scalar() : `(${scalar()},${scalar()})`;
  };
  return `dense<${nested(0)}>`;
}

export function printAttribute(attribute: Attribute, fold?: Fold): string {
  switch (attribute.kind) {
    case "unit":
      return "unit";
    case "bool":
      return String(attribute.value);
    case "int":
      return `${attribute.value} : ${printType(attribute.type)}`;
    case "float": {
      const view = new DataView(new ArrayBuffer(8));
      writeFloat(view, 0, attribute.dtype, attribute.value);
      return `${printScalar(view, 0, attribute.dtype)} : ${attribute.dtype}`;
    }
    case "string":
      return quote(attribute.value);
    case "symbol":
      return `@${printName(attribute.name)}`;
    case "type":
      return printType(attribute.type);
    case "list":
      return `[${attribute.items.map((item) => printAttribute(item, fold)).join(", ")}]`;
    case "dictionary":
      return `{${printEntries(attribute.entries, [], fold)}}`;
    case "array": {
      const values = attribute.dtype === "i1" ? attribute.values.map(Boolean) : attribute.values;
      return `array<${attribute.dtype}${values.length > 0 ? ": " : ""}${values.join(", ")}>`;
    }
    case "sizes":
      return `[${attribute.dims.map(formatDim).join(", ")}]`;
    case "dense":
      return `${printElements(attribute, fold)} : ${printType(attribute.type)}`;
    case "elided":
      return `dense_resource<${printName(attribute.name)}> : ${printType(attribute.type)}`;
    case "enum":
      return attribute.name.endsWith("result_accuracy_mode")
        ? `#${attribute.name}<${attribute.value}>`
        : `#${attribute.name.replace(".", "<")} ${attribute.value}>`;
    case "struct":
      return `#${attribute.name}${printStruct(attribute.name, attribute.fields)}`;
    case "opaque":
      return attribute.text;
  }
}

/** The `<field = value, …>` part. MLIR reads some structs only in their declared order. */
export function printStruct(name: string, fields: Attributes): string {
  const isLayout = name === "stablehlo.conv";
  const layout = isLayout ? printConvolutionLayout(fields) : undefined;
  if (layout !== undefined) return `<${layout}>`;
  const entries = (structFields(name) ?? Object.keys(fields)).flatMap((key) => {
    const field = fields[key];
    if (!field) return [];
    if (
      field.kind === "array" &&
      field.values.length === 0 &&
      name !== "stablehlo.output_operand_alias"
    )
      return [];
    if (field.kind === "array") return `${key} = [${field.values.join(", ")}]`;
    if (field.kind === "int" && field.value === 0n && key === "index_vector_dim") return [];
    if (field.kind === "int") return `${key} = ${field.value}`;
    return `${key} = ${field.kind === "float" ? decimal(field.value) : printAttribute(field)}`;
  });
  return `<${isLayout ? "raw " : ""}${entries.join(", ")}>`;
}

/** Sorted by name, as MLIR prints them, and without the braces. */
export function printEntries(entries: Attributes, omit: readonly string[], fold?: Fold): string {
  const printed: string[] = [];
  for (const name of Object.keys(entries).sort()) {
    const value = entries[name];
    if (!value || omit.includes(name)) continue;
    const rest = value.kind === "unit" ? "" : ` = ${printAttribute(value, fold)}`;
    printed.push(printName(name) + rest);
  }
  return printed.join(", ");
}
