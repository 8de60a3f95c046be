import type { Shape } from "../analysis/analysis.ts";
import { type Arithmetic, computed } from "../analysis/contents.ts";
import { asInt, attr } from "../core/attributes.ts";
import { field } from "../core/fields.ts";
import type { Value } from "../core/module.ts";
import { staticTensor, tensorType, type Type } from "../core/types.ts";
import { floordiv, negate } from "../dims/arithmetic.ts";
import { printType } from "../formats/text/attribute-printer.ts";
import type { Piece } from "../formats/text/op-syntax.ts";
import { compare, convert } from "../passes/size-ops.ts";
import { FAMILIES, type OpDef, type Refining, tensor } from "./definition.ts";
import { common } from "./elementwise.ts";
import { constant } from "./movement.ts";
import { ARITHMETIC, comparison, conversion } from "./size-arithmetic.ts";
import { attributes, oneType, operands, readOnly, types } from "./syntax/pieces.ts";

// The arith dialect, in which other exporters compute sizes. Its scalars count as tensors of rank 0.

const flags: Piece = {
  parse(p) {
    if (p.eatWord("overflow") || p.eatWord("fastmath")) p.skipBalanced();
  },
  print: () => "",
};

const PLAIN_FORM = [operands, flags, attributes, oneType];

export const castType: Piece = {
  ...types(),
  print: ({ operands: [from], results: [to] }) =>
    ` : ${printType(from.type)} to ${printType(to.type)}`,
};

const TWINS = {
  addi: "add",
  subi: "subtract",
  muli: "multiply",
  divsi: "divide",
  remsi: "remainder",
  maxsi: "maximum",
  minsi: "minimum",
  andi: "and",
  ori: "or",
  xori: "xor",
  shli: "shift_left",
  addf: "add",
  subf: "subtract",
  mulf: "multiply",
  divf: "divide",
};

function binary(name: string, arithmetic: Arithmetic | undefined, refine?: OpDef["refine"]): OpDef {
  const infer: OpDef["infer"] = (c) => computed(c, common(c, FAMILIES.any), arithmetic);
  return {
    name: `arith.${name}`,
    operands: 2,
    syntax: PLAIN_FORM,
    infer,
    ...(refine && { refine }),
  };
}

/** Sizes are not negative, so these agree with the signed ops. A value that is negative is left alone. */
function unsigned(signed: Arithmetic | undefined): Arithmetic {
  return {
    apply: (elements, dtype) =>
      elements.some((dim) => typeof dim === "number" && dim < 0)
        ? undefined
        : signed?.apply(elements, dtype),
  };
}

const floor: Arithmetic = { apply: ([a, b]) => (b === 0 ? undefined : floordiv(a, b)) };
const ceiling: Arithmetic = {
  apply: ([a, b]) => (b === 0 ? undefined : negate(floordiv(negate(a), b))),
};

const PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const directionOf = (predicate: number): string => PREDICATES[predicate].slice(-2).toUpperCase();

const cmpiForm = readOnly((p, op) => {
  const start = p.start();
  const predicate = PREDICATES.indexOf(p.identifier("a comparison"));
  if (predicate < 0) p.fail(`A comparison is one of ${PREDICATES.join(", ")}.`, start);
  op.attributes.predicate = attr.int(predicate);
  p.expect(",");
  operands.parse(p, op);
  attributes.parse(p, op);
  p.expect(":");
  const type = p.type();
  const boolean: Type =
    type.kind === "tensor" ? tensorType("i1", type.shape) : { kind: "scalar", dtype: "i1" };
  op.operandTypes = [type, type];
  op.resultTypes = [boolean];
});

function refineCast({ op, b, types: [type] }: Refining): Value[] {
  return [convert(b, op.operands[0], type.dtype)];
}

function cast(name: string): OpDef {
  return {
    name: `arith.${name}`,
    operands: 1,
    syntax: [operands, flags, attributes, castType],
    infer(c): Shape {
      const [operand, element] = [c.tensor(0), c.resultElement()];
      // Sign extension makes true -1, and truncation keeps the low bit; StableHLO's convert does neither.
      const isOdd = element.dtype === "i1" || (operand.dtype === "i1" && !/ui/.test(name));
      c.check(!isOdd, "a signed cast to or from i1 is not supported. Use a comparison or a select");
      return computed(c, tensor(element, operand.shape), conversion(false));
    },
    refine: (r) =>
      /ui/.test(name) && staticTensor(r.op.operands[0].type).dtype !== "i1"
        ? undefined
        : refineCast(r),
  };
}

const DEFINITIONS: readonly OpDef[] = [
  ...Object.entries(TWINS).map(([name, twin]) =>
    binary(name, ARITHMETIC[twin], ({ op, b, types: [type] }) => [b.op(twin, op.operands, type)]),
  ),
  ...Object.entries({
    divui: "divide",
    remui: "remainder",
    maxui: "maximum",
    minui: "minimum",
  }).map(([name, twin]) => binary(name, unsigned(ARITHMETIC[twin]))),
  binary("floordivsi", floor),
  binary("ceildivsi", ceiling),
  binary("ceildivui", unsigned(ceiling)),
  ...[
    "index_cast",
    "index_castui",
    "extsi",
    "extui",
    "trunci",
    "sitofp",
    "fptosi",
    "extf",
    "truncf",
  ].map(cast),
  {
    name: "arith.cmpi",
    attributes: { predicate: field.int("predicate") },
    operands: 2,
    syntax: [cmpiForm],
    infer(c) {
      const predicate = asInt(c.op.attributes.predicate) ?? 0;
      c.check(predicate in PREDICATES, "its predicate must be from 0 to 9");
      const signed = comparison(directionOf(predicate));
      return computed(
        c,
        tensor({ dtype: "i1" }, common(c, FAMILIES.bits).shape),
        predicate < 6 ? signed : unsigned(signed),
      );
    },
    refine({
      op: {
        operands: [lhs, rhs],
        attributes: own,
      },
      b,
    }) {
      const predicate = asInt(own.predicate) ?? 0;
      return predicate < 6 ? [compare(b, directionOf(predicate), lhs, rhs)] : undefined;
    },
  },
  {
    name: "arith.select",
    operands: 3,
    syntax: [
      operands,
      attributes,
      {
        ...types({ expand: (listed) => ({ results: listed.slice(-1) }), print: () => undefined }),
        print: () => undefined,
      },
    ],
    infer(c) {
      c.tensor(0, FAMILIES.boolean);
      return computed(c, common(c, FAMILIES.any, 1), ARITHMETIC.select);
    },
    refine: ({ op, b, types: [type] }) => [b.op("select", op.operands, type)],
  },
];

export const SCALAR_ARITHMETIC = [
  constant("arith.constant"),
  ...DEFINITIONS.map((definition): OpDef => ({ ...definition, traits: ["sized"] })),
];
