import { attr } from "../../core/attributes.ts";
import type { Op, Region, Value } from "../../core/module.ts";
import { tensorType, type Type } from "../../core/types.ts";
import { printTypes, sameType } from "../../syntax/attribute-printer.ts";
import type { Draft, OpReader, Piece } from "../../syntax/op-syntax.ts";
import { attributes, functionType, integers, readOnly } from "./pieces.ts";

// The printed forms of ops that hold regions.

export const whileForm: Piece = {
  parse(p, op) {
    const names = p.bracketed("(", () => {
      const name = p.argument({ kind: "token" });
      p.expect("=");
      op.operands.push(p.operand());
      return name;
    });
    const start = p.start();
    const carried = p.eat(":") ? p.typeList() : [];
    if (carried.length !== names.length) {
      p.fail(`This loop carries ${names.length} values, but lists ${carried.length} types.`, start);
    }
    op.operandTypes = op.resultTypes = carried;
    if (p.eatWord("attributes")) p.dictionary(op.attributes);
    for (const word of ["cond", "do"]) {
      p.expectWord(word);
      op.regions.push(p.region(names.map((name, i) => ({ ...name, type: carried[i] }))));
    }
  },
  print(op, w) {
    const [cond, body] = op.regions;
    const alike = (values: readonly Value[]): boolean =>
      values.length === op.operands.length &&
      values.every(({ type }, i) => sameType(type, op.operands[i].type));
    if (![op.results, cond.arguments, body.arguments].every(alike)) return undefined;
    let given: readonly string[] = [];
    const header = (names: readonly string[]): string => {
      given = names;
      const carried = names.map((name, i) => `${name} = ${w.use(op.operands[i])}`).join(", ");
      const listed =
        names.length > 0 ? ` : ${printTypes(op.operands.map(({ type }) => type))}` : "";
      const rest = w.otherAttributes(op);
      return `(${carried})${listed}${rest && ` attributes {${rest}}`}${w.newline}cond `;
    };
    const first = w.region(cond, { header });
    return `${first} do ${w.region(body, { header: () => "", given })}`;
  },
};

const COMMUTATIVE = /^stablehlo\.(add|multiply|maximum|minimum|and|or|xor)$/;

/** The op that a reduction's body applies, when `applies` would read back as that body. */
function appliedOp({ operands, regions: [body] }: Op): string | undefined {
  const [first, last] = body.ops;
  const { type } = operands[0];
  if (operands.length !== 2 || body.ops.length !== 2 || body.arguments.length !== 2)
    return undefined;
  if (type.kind !== "tensor" || type.quantization || !COMMUTATIVE.test(first.name))
    return undefined;
  const element = tensorType(type.dtype, []);
  const plain =
    Object.keys(first.attributes).length === 0 &&
    first.operands.length === 2 &&
    first.operands.every((value, i) => value === body.arguments[i]) &&
    [...first.operands, ...first.results].every((value) => sameType(value.type, element)) &&
    last.operands.length === 1 &&
    last.operands[0] === first.results[0];
  return plain ? first.name : undefined;
}

function appliedBody(p: OpReader, op: Draft, name: string, start: number): Region {
  const [input] = op.operandTypes;
  if (op.operandTypes.length !== 2 || (input.kind !== "tensor" && input.kind !== "unranked")) {
    return p.fail("'applies' takes one tensor and its initial value.", start);
  }
  const { dtype, quantization } = input;
  const type: Type = quantization
    ? { kind: "tensor", dtype, shape: [], quantization }
    : tensorType(dtype, []);
  const [lhs, rhs, result] = [{ type }, { type }, { type }];
  const span = { start, end: start + name.length };
  const inner = (own: string, operands: Value[], results: Value[]): Op => ({
    name: own,
    operands,
    results,
    attributes: {},
    regions: [],
    span,
    location: undefined,
  });
  const ops = [
    inner(p.opName(name), [lhs, rhs], [result]),
    inner("stablehlo.return", [result], []),
  ];
  return { arguments: [lhs, rhs], ops };
}

export const reduceForm: Piece = {
  holds: ["dimensions"],
  parse(p, op) {
    const inits: Value[] = [];
    do {
      p.expect("(");
      op.operands.push(p.operand());
      p.expectWord("init");
      p.expect(":");
      inits.push(p.operand());
      p.expect(")");
    } while (p.eat(","));
    op.operands.push(...inits);
    const applies = p.eatWord("applies");
    const start = p.start();
    const applied = applies ? p.identifier("an op's name") : undefined;
    p.expectWord("across");
    p.expectWord("dimensions");
    p.expect("=");
    op.attributes.dimensions = attr.ints(p.integers());
    attributes.parse(p, op);
    functionType.parse(p, op);
    if (applied) {
      op.regions.push(appliedBody(p, op, applied, start));
      return;
    }
    p.expectWord("reducer");
    const pairs: Value[][] = [];
    while (p.at("(")) pairs.push(p.bracketed("(", () => p.argument()));
    if (pairs.some((pair) => pair.length !== 2))
      p.fail("A reducer's arguments come in pairs.", start);
    op.regions.push(p.region([...pairs.map(([lhs]) => lhs), ...pairs.map(([, rhs]) => rhs)]));
  },
  print(op, w) {
    const count = op.operands.length / 2;
    const [body] = op.regions;
    const dimensions = op.attributes.dimensions && integers.print(op.attributes.dimensions);
    if (
      !dimensions ||
      !Number.isInteger(count) ||
      body.arguments.length !== 2 * count ||
      count === 0
    )
      return undefined;
    const pairs = op.operands
      .slice(0, count)
      .map((input, i) => `(${w.use(input)} init: ${w.use(op.operands[count + i])})`);
    const applied = appliedOp(op);
    const head =
      `${pairs.join(", ")}${applied ? ` applies ${applied}` : ""} across dimensions = ${dimensions}` +
      `${attributes.print(op, w)}${functionType.print(op, w)}`;
    if (applied) return head;
    const header = (names: readonly string[]): string => {
      const declared = names.map((name, i) => name + w.annotation(body.arguments[i]));
      return `reducer${pairs.map((_, i) => `(${declared[i]}, ${declared[count + i]}) `).join("")}`;
    };
    return `${head}${w.newline} ${w.region(body, { header })}`;
  },
};

export const scanForm = readOnly((p, op) => {
  const group = (): number => p.bracketed("(", () => op.operands.push(p.operand())).length;
  const inputs = group();
  p.expectWord("inits");
  op.attributes.operandSegmentSizes = { kind: "array", dtype: "i32", values: [inputs, group()] };
  p.expectWord("dimension");
  p.expect("=");
  op.attributes.dimension = attr.int(p.integer());
  if (p.eatWord("attributes")) p.dictionary(op.attributes);
  op.regions.push(p.region());
  functionType.parse(p, op);
  const carries = op.operands.length - inputs;
  op.attributes.resultSegmentSizes = {
    kind: "array",
    dtype: "i32",
    values: [op.resultTypes.length - carries, carries],
  };
});

export const assumingForm = readOnly((p, op) => {
  op.operands.push(p.operand());
  if (p.eat("->")) op.resultTypes = p.resultTypes();
  op.regions.push(p.region([]));
});
