import { isComplex, realPart } from "@refinery/tensor";
import { asBool, asFields, asString, attr } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import { customCallTarget, type Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { isStatic, tensorType } from "../../core/types.ts";
import { expandCustomCall } from "../../custom-calls/index.ts";
import type { Rewrite } from "../rewrite.ts";
import { compare } from "../size-ops.ts";
import { byName, elementwise, fill, typesOf } from "./emit.ts";

/** Ops that serialization wraps in a composite, since VHLO has none like them. */
const WRAPPED = /^chlo\.(a?cosh|a?sinh|acos|asin|atanh|erf|mulhi|top_k)$/;

function equals(b: Builder, x: Value, scalar: number): Value[] {
  // A format without infinities would round the constant to NaN or to its greatest number.
  const wide = b.op("convert", [x], tensorType("f64", tensorOf(x).shape));
  return [compare(b, "EQ", wide, fill(b, wide, scalar))];
}

const square: Rewrite = ({ operands: [x] }, b) => [elementwise(b, "multiply", x, x)];

export const lowerChlo = byName({
  "stablehlo.composite"(op, b) {
    const { name, composite_attributes, decomposition } = op.attributes;
    const wrapped = asString(name) ?? "";
    const types = typesOf(op.results);
    // The op itself is more accurate than the polynomial in its decomposition.
    if (WRAPPED.test(wrapped) && asBool(asFields(composite_attributes)?.largest) !== false)
      return b.add(wrapped, op.operands, types, asFields(composite_attributes));
    return b.add("func.call", op.operands, types, {
      callee: attr.symbol(asString(decomposition) ?? ""),
    });
  },
  "stablehlo.custom_call"(op, b) {
    const sized = [...op.operands, ...op.results].every((value) => isStatic(value.type));
    return sized || customCallTarget(op)?.startsWith("mhlo.") ? expandCustomCall(op, b) : undefined;
  },
  "chlo.constant": (op, b) => [b.op("constant", [], op.results[0].type, op.attributes)],
  "chlo.tan": ({ operands: [x] }, b) => [elementwise(b, "tan", x)],
  "chlo.square": square,
  "chlo.is_inf": ({ operands: [x] }, b) => equals(b, elementwise(b, "abs", x), Infinity),
  "chlo.is_pos_inf": ({ operands: [x] }, b) => equals(b, x, Infinity),
  "chlo.is_neg_inf": ({ operands: [x] }, b) => equals(b, x, -Infinity),
  "chlo.conj"({ operands: [z] }, b) {
    const { dtype, shape } = tensorOf(z);
    if (!isComplex(dtype)) return [z];
    const part = tensorType(realPart(dtype), shape);
    const imag = elementwise(b, "negate", b.op("imag", [z], part));
    return [b.op("complex", [b.op("real", [z], part), imag], z.type)];
  },
});
