import { asBool, asInt, asList, asString, attr, type Attribute } from "../../core/attributes.ts";
import type { Op } from "../../core/module.ts";
import type { Type } from "../../core/types.ts";
import {
  printResultTypes,
  printStruct,
  printType,
  printTypes,
  sameType,
} from "../../syntax/attribute-printer.ts";
import type { Draft, OpReader, OpWriter, Piece } from "../../syntax/op-syntax.ts";
import { printName, quote } from "../../syntax/strings.ts";

// The parts that most printed forms are made of.

export function uses(op: Op, w: OpWriter): string {
  return op.operands.map((value) => w.use(value)).join(", ");
}

const DEFINITION = /%[\w$.-]+(?::\d+)?\s*=/y;

export const operands: Piece = {
  parse(p, op) {
    // An op without operands may be followed by one that names its results.
    if (p.lookingAt(DEFINITION)) return;
    while (p.at("%")) {
      op.operands.push(p.operand());
      if (!p.eat(",")) break;
    }
  },
  print: (op, w) => (op.operands.length > 0 ? ` ${uses(op, w)}` : ""),
};

export const operandsInParentheses: Piece = {
  parse: (p, op) => void p.bracketed("(", () => op.operands.push(p.operand())),
  print: (op, w) => `(${uses(op, w)})`,
};

export const attributes: Piece = {
  parse(p, op) {
    if (p.at("{")) p.dictionary(op.attributes);
  },
  print(op, w) {
    const entries = w.otherAttributes(op);
    return entries && ` {${entries}}`;
  },
};

/** How one attribute is spelled within a printed form. */
export interface Codec {
  parse(p: OpReader): Attribute;
  print(value: Attribute): string | undefined;
}

export const integer: Codec = {
  parse: (p) => attr.int(p.integer()),
  print: (value) => asInt(value)?.toString(),
};

export const integers: Codec = {
  parse: (p) => attr.ints(p.integers()),
  print: (value) => (value.kind === "array" ? `[${value.values.join(", ")}]` : undefined),
};

export const boolean: Codec = {
  parse: (p) => p.attribute(),
  print: (value) => asBool(value)?.toString(),
};

export const text: Codec = {
  parse: (p) => attr.string(p.string()),
  print: (value) => (value.kind === "string" ? quote(value.value) : undefined),
};

export function choice(name: string): Codec {
  return {
    parse: (p) => attr.enum(name, p.identifier("one of this option's names")),
    print: (value) => (value.kind === "enum" ? value.value : undefined),
  };
}

export function listOf(item: Codec): Codec {
  return {
    parse: (p) => attr.list(p.bracketed("[", () => item.parse(p))),
    print(value) {
      const items = asList(value)?.map((entry) => item.print(entry));
      return items && !items.includes(undefined) ? `[${items.join(", ")}]` : undefined;
    },
  };
}

export function struct(name: string): Codec {
  return {
    parse: (p) => p.struct(name),
    print: (value) => (value.kind === "struct" ? printStruct(name, value.fields) : undefined),
  };
}

/** `, word = value` */
export function keyword(word: string, name: string, codec: Codec, presence?: "optional"): Piece {
  return {
    holds: [name],
    parse(p, op) {
      p.eat(",");
      if (presence && !p.atWord(word)) return;
      p.expectWord(word);
      p.expect("=");
      op.attributes[name] = codec.parse(p);
    },
    print(op) {
      const value = op.attributes[name];
      if (!value) return presence && "";
      const printed = codec.print(value);
      return printed && `${op.operands.length > 0 ? "," : ""} ${word} = ${printed}`;
    },
  };
}

/** A value with no word before it, ahead of the operands. */
export function leading(name: string, codec: Codec, separator = ""): Piece {
  return {
    holds: [name],
    parse(p, op) {
      op.attributes[name] = codec.parse(p);
      if (separator) p.expect(separator);
    },
    print(op) {
      const value = op.attributes[name];
      const printed = value && codec.print(value);
      return printed && ` ${printed}${separator}`;
    },
  };
}

/** `@name`, held as a symbol or as a string. */
export function symbol(name: string, hold: (name: string) => Attribute = attr.symbol): Piece {
  return leading(name, {
    parse: (p) => hold(p.symbol()),
    print(value) {
      const held = asString(value);
      return held === undefined ? undefined : `@${printName(held)}`;
    },
  });
}

/** A short way to write an op's types. */
interface Abbreviation {
  /** Undefined if the list cannot be this abbreviation. Operand types may be left unstated. */
  expand(listed: Type[], op: Draft): { inputs?: Type[]; results: Type[] } | undefined;
  /** Undefined when the op's types have no short form. */
  print(inputs: Type[], results: Type[]): string | undefined;
}

/** Every op takes the long forms as well, since printers have changed over the years. */
export function types(short?: Abbreviation): Piece {
  return {
    parse(p, op) {
      p.expect(":");
      if (p.at("(")) {
        ({ inputs: op.operandTypes, results: op.resultTypes } = p.functionType());
        return;
      }
      const start = p.start();
      const listed = p.typeList();
      if (p.eat("->") || p.eatWord("to")) {
        op.resultTypes = p.resultTypes();
        if (listed.length === op.operands.length) op.operandTypes = listed;
        return;
      }
      const { inputs, results } =
        short?.expand(listed, op) ??
        p.fail("Write this op's type as (operands) -> results.", start);
      if (inputs) op.operandTypes = inputs;
      op.resultTypes = results;
    },
    print(op) {
      const inputs = op.operands.map(({ type }) => type);
      const results = op.results.map(({ type }) => type);
      return ` : ${short?.print(inputs, results) ?? printType({ kind: "function", inputs, results })}`;
    },
  };
}

export const functionType = types();

/** One type, for the operands and the result. */
export const oneType = types({
  expand: (listed, op) =>
    listed.length === 1 ? { inputs: op.operands.map(() => listed[0]), results: listed } : undefined,
  print: (inputs, [result]) =>
    inputs.every((input) => sameType(input, result)) ? printType(result) : undefined,
});

/** Only the result's type, where that fixes the operands'. */
export const resultType = types({
  expand: (results) => ({ results }),
  print: (_, results) => printTypes(results),
});

/** `operands -> results`, as CHLO and the shape dialect write them. */
export const arrowType = types({
  expand: (listed) => ({ results: listed }),
  print: (inputs, results) => `${printTypes(inputs)} -> ${printResultTypes(results)}`,
});

/** The operands' types, left out when there are none. `results` gives those of the results. */
export function operandTypes(results: (inputs: Type[]) => Type[] = () => []): Piece {
  return {
    parse(p, op) {
      if (op.operands.length === 0) return;
      p.expect(":");
      const listed = p.typeList();
      const inputs = listed.length === 1 ? op.operands.map(() => listed[0]) : listed;
      op.operandTypes = inputs;
      op.resultTypes = results(inputs);
    },
    print(op) {
      const inputs = op.operands.map(({ type }) => type);
      const implied = results(inputs);
      const fits =
        implied.length === op.results.length &&
        op.results.every(({ type }, i) => sameType(type, implied[i]));
      return fits ? (inputs.length > 0 ? ` : ${printTypes(inputs)}` : "") : undefined;
    },
  };
}

/** A form that is read, for an op that is printed in the generic form. */
export function readOnly(parse: Piece["parse"]): Piece {
  return { parse, print: () => undefined };
}

/** `operands, keywords {attributes} : (…) -> …` */
export function usualForm(...keywords: Piece[]): Piece[] {
  return [operands, ...keywords, attributes, functionType];
}

export const SAME_TYPE_FORM: readonly Piece[] = [operands, attributes, oneType];
