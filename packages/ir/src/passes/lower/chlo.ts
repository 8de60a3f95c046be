import type { Builder } from "../../build/builder.ts";
import type { Value } from "../../core/module.ts";
import { isStatic } from "../../core/types.ts";
import { expandCustomCall } from "../../custom-calls/index.ts";
import { attributesFor, attributesOf } from "../../ops/registry.ts";
import { byName, typesOf } from "./emit.ts";

/** Ops that serialization wraps in a composite, since VHLO has none like them. */
const WRAPPED = /^chlo\.(a?cosh|a?sinh|acos|asin|atanh|erf|mulhi|top_k)$/;

/** A format without infinities would round the constant to NaN or to its greatest number. */
const equals = (b: Builder, x: Value, scalar: number) => [
  b.compare("EQ", b.convert(x, "f64"), scalar),
];

export const lowerChlo = byName({
  "stablehlo.composite"(op, b, { name, settings = {}, decomposition: callee }) {
    const types = typesOf(op.results);
    const isLeast =
      name === "chlo.top_k" && !attributesOf({ ...op, attributes: settings }, name).largest;
    // The op itself is more accurate than the polynomial in its decomposition.
    if (WRAPPED.test(name) && !isLeast) return b.add(name, op.operands, types, settings);
    return b.add("func.call", op.operands, types, attributesFor("func.call", { callee }));
  },
  "stablehlo.custom_call"(op, b, { target }) {
    const sized = [...op.operands, ...op.results].every((value) => isStatic(value.type));
    return sized || target.startsWith("mhlo.") ? expandCustomCall(op, b) : undefined;
  },
  "chlo.constant": (op, b) => b.add("stablehlo.constant", [], typesOf(op.results), op.attributes),
  "chlo.tan": ({ operands: [x] }, b) => [b.math("tan", x)],
  "chlo.square": ({ operands: [x] }, b) => [b.times(x, x)],
  "chlo.is_inf": ({ operands: [x] }, b) => equals(b, b.math("abs", x), Infinity),
  "chlo.is_pos_inf": ({ operands: [x] }, b) => equals(b, x, Infinity),
  "chlo.is_neg_inf": ({ operands: [x] }, b) => equals(b, x, -Infinity),
  "chlo.conj": ({ operands: [z] }, b) => [b.conjugate(z)],
});
