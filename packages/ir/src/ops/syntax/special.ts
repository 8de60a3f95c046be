import { realPart } from "@refinery/tensor";
import { asFields, asInt, asInts, attr, type Attribute } from "../../core/attributes.ts";
import { field } from "../../core/fields.ts";
import {
  printAttribute,
  printElements,
  printResultTypes,
  printType,
  sameType,
} from "../../syntax/attribute-printer.ts";
import { parseConvolutionLayout, printConvolutionLayout } from "../../syntax/convolution-layout.ts";
import type { OpReader, Piece } from "../../syntax/op-syntax.ts";
import { attributes, functionType, types } from "./pieces.ts";

// Parts of printed forms that one op alone has.

export const constantForm: Piece = {
  holds: ["value"],
  parse(p, op) {
    if (p.eat("(")) {
      p.expect(")");
      if (p.at("<")) p.bracketed("<", () => p.dictionary(op.attributes));
      attributes.parse(p, op);
      functionType.parse(p, op);
      return;
    }
    attributes.parse(p, op);
    const start = p.start();
    p.denseType = undefined;
    const value = (op.attributes.value = p.attribute());
    const own =
      value.kind === "int"
        ? value.type
        : value.kind === "float"
          ? { kind: "scalar" as const, dtype: value.dtype }
          : value.kind === "bool"
            ? { kind: "scalar" as const, dtype: "i1" as const }
            : p.denseType;
    op.resultTypes = [own ?? p.fail("A constant is written dense<…> : type.", start)];
  },
  print(op, w) {
    const { value } = op.attributes;
    const { type } = op.results[0];
    const rest = attributes.print(op, w);
    if (value?.kind === "dense") {
      const isOpenSplat =
        type.kind === "tensor" && type.shape.includes(null) && type.dtype === value.type.dtype;
      if (!sameType(value.type, type) && !(isOpenSplat && value.splat)) return undefined;
      return `${rest} ${printElements(value, w.fold)} : ${printType(type)}`;
    }
    const fits =
      value?.kind === "elided" ? sameType(value.type, type) : value && type.kind === "scalar";
    return value && fits ? `${rest} ${printAttribute(value)}` : undefined;
  },
};

export const compareType: Piece = {
  holds: ["compare_type"],
  parse(p, op) {
    if (p.atIdentifier())
      op.attributes.compare_type = attr.enum("stablehlo.comparison_type", p.identifier());
  },
  print({ attributes: { compare_type: type } }) {
    return type ? (type.kind === "enum" ? `, ${type.value}` : undefined) : "";
  },
};

export const selectTypes = types({
  expand: ([predicate, type, extra]) =>
    type && !extra ? { inputs: [predicate, type, type], results: [type] } : undefined,
  print: ([predicate, onTrue, onFalse], [result]) =>
    sameType(onTrue, result) && sameType(onFalse, result)
      ? `${printType(predicate)}, ${printType(result)}`
      : undefined,
});

export const complexTypes = types({
  expand([result, extra]) {
    if (extra || result.kind !== "tensor") return undefined;
    const part = { ...result, dtype: realPart(result.dtype) };
    return { inputs: [part, part], results: [result] };
  },
  print: (inputs, [result]) =>
    result.kind === "tensor" &&
    inputs.every((input) => sameType(input, { ...result, dtype: realPart(result.dtype) }))
      ? printType(result)
      : undefined,
});

export const sliceRanges: Piece = {
  holds: ["start_indices", "limit_indices", "strides"],
  parse(p, op) {
    const ranges = p.bracketed("[", () => {
      const start = p.integer();
      p.expect(":");
      return [start, p.integer(), p.eat(":") ? p.integer() : 1];
    });
    sliceRanges.holds?.forEach(
      (name, i) => (op.attributes[name] = attr.ints(ranges.map((range) => range[i]))),
    );
  },
  print(op) {
    const [starts, limits, strides] = (sliceRanges.holds ?? []).map((name) =>
      asInts(op.attributes[name]),
    );
    if (!starts || limits?.length !== starts.length || strides?.length !== starts.length)
      return undefined;
    return ` [${starts.map((start, i) => `${start}:${limits[i]}${strides[i] === 1 ? "" : `:${strides[i]}`}`).join(", ")}]`;
  },
};

export const tupleIndex: Piece = {
  holds: ["index"],
  parse(p, op) {
    p.expect("[");
    op.attributes.index = attr.int(p.integer(), "i32");
    p.expect("]");
  },
  print: ({ attributes: { index } }) => (index?.kind === "int" ? `[${index.value}]` : undefined),
};

export const floatFormat: Piece = {
  holds: ["exponent_bits", "mantissa_bits"],
  parse(p, op) {
    p.expectWord("format");
    p.expect("=");
    const format = p.match(/e\d{1,9}m\d{1,9}/y) ?? p.expected("a format such as e8m23");
    const [exponent, mantissa] = format.slice(1).split("m").map(Number);
    op.attributes.exponent_bits = attr.int(exponent, "i32");
    op.attributes.mantissa_bits = attr.int(mantissa, "i32");
  },
  print(op) {
    const [exponent = -1, mantissa = -1] = (floatFormat.holds ?? []).map((name) =>
      asInt(op.attributes[name]),
    );
    return exponent < 0 || mantissa < 0 ? undefined : `, format = e${exponent}m${mantissa}`;
  },
};

export const dotDimensions: Piece = {
  holds: ["dot_dimension_numbers"],
  parse(p, op) {
    const fields: Record<string, Attribute> = {};
    for (const role of ["batching", "contracting"]) {
      p.eat(",");
      if (role === "batching" && !p.atWord("batching_dims")) continue;
      p.expectWord(`${role}_dims`);
      p.expect("=");
      const lhs = p.integers();
      p.expect("x");
      const rhs = p.integers();
      if (lhs.length > 0) fields[`lhs_${role}_dimensions`] = attr.ints(lhs);
      if (rhs.length > 0) fields[`rhs_${role}_dimensions`] = attr.ints(rhs);
    }
    op.attributes.dot_dimension_numbers = attr.struct("stablehlo.dot", fields);
  },
  print(op) {
    const fields = asFields(op.attributes.dot_dimension_numbers);
    if (!fields) return undefined;
    const [batching, contracting] = ["batching", "contracting"].map((role) =>
      ["lhs", "rhs"]
        .map((side) => `[${(asInts(fields[`${side}_${role}_dimensions`]) ?? []).join(", ")}]`)
        .join(" x "),
    );
    return `${batching === "[] x []" ? "" : `, batching_dims = ${batching}`}, contracting_dims = ${contracting}`;
  },
};

const WINDOW = new Map([
  ["stride", "window_strides"],
  ["pad", "padding"],
  ["lhs_dilate", "lhs_dilation"],
  ["rhs_dilate", "rhs_dilation"],
  ["reverse", "window_reversal"],
]);

function windowEntry(p: OpReader, word: string, start: number): Attribute {
  if (word === "reverse") {
    const flag = (): number =>
      p.eatWord("true") ? 1 : p.eatWord("false") ? 0 : Number(p.integer() !== 0);
    return { kind: "array", dtype: "i1", values: p.bracketed("[", flag) };
  }
  if (word !== "pad") return attr.ints(p.integers());
  const pairs = p.bracketed("[", () => p.integers());
  if (pairs.some((pair) => pair.length !== 2))
    p.fail("Padding takes [low, high] for each axis.", start);
  return field.padding("padding").write(pairs.flat());
}

export const convolutionWindow: Piece = {
  holds: ["dimension_numbers", ...WINDOW.values()],
  parse(p, op) {
    p.expectWord("dim_numbers");
    p.expect("=");
    op.attributes.dimension_numbers = parseConvolutionLayout(p);
    p.expect(",");
    p.expectWord("window");
    p.expect("=");
    p.expect("{");
    while (!p.eat("}")) {
      const start = p.start();
      const word = p.identifier("a window setting or '}'");
      const name =
        WINDOW.get(word) ?? p.fail(`A window has only ${[...WINDOW.keys()].join(", ")}.`, start);
      if (name in op.attributes) p.fail(`'${word}' is given twice.`, start);
      p.expect("=");
      op.attributes[name] = windowEntry(p, word, start);
      p.eat(",");
    }
  },
  print(op) {
    const layout = printConvolutionLayout(asFields(op.attributes.dimension_numbers) ?? {});
    const entries: string[] = [];
    for (const [word, name] of WINDOW) {
      if (!op.attributes[name]) continue;
      const values = asInts(op.attributes[name]);
      if (!values || (word === "pad" && values.length % 2 !== 0)) return undefined;
      const items =
        word === "pad"
          ? values.flatMap((low, i) => (i % 2 === 0 ? `[${low}, ${values[i + 1]}]` : []))
          : word === "reverse"
            ? values.map(Boolean)
            : values;
      entries.push(`${word} = [${items.join(", ")}]`);
    }
    return layout && ` dim_numbers = ${layout}, window = {${entries.join(", ")}}`;
  },
};

export const topKForm: Piece = {
  holds: ["k"],
  parse(p, op) {
    p.expect("(");
    op.operands.push(p.operand());
    while (p.eat(",")) {
      const start = p.start();
      const name = p.identifier("k");
      if (!["k", "largest", "is_stable"].includes(name)) p.fail(`top_k has no '${name}'.`, start);
      p.expect("=");
      op.attributes[name] = p.attribute();
    }
    p.expect(")");
    attributes.parse(p, op);
    functionType.parse(p, op);
  },
  print(op, w) {
    const k = asInt(op.attributes.k);
    if (k === undefined) return undefined;
    const results = printResultTypes(op.results.map(({ type }) => type));
    const [operand] = op.operands;
    return `(${w.use(operand)}, k = ${k})${attributes.print(op, w)} : ${printType(operand.type)} -> ${results}`;
  },
};
