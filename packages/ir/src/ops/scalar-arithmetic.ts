import type { Shape } from "./inference/shapes.ts";
import { type Arithmetic, computed } from "./inference/contents.ts";
import { Context } from "./inference/context.ts";
import { attr } from "../core/attributes.ts";
import { field } from "../core/fields.ts";
import { tensorType, type Type } from "../core/types.ts";
import { floordiv, negate } from "../dims/arithmetic.ts";
import { printType } from "../syntax/attribute-printer.ts";
import type { Piece } from "../syntax/op-syntax.ts";
import { define, FAMILIES, type Family, tensor, words } from "./definition.ts";
import { common, type Direction, scalarOrLike } from "./elementwise.ts";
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

/** By the StableHLO op that does the same, once the operands have the sign that the name says. */
export const ARITH_TWINS = {
  addi: "add",
  subi: "subtract",
  muli: "multiply",
  divsi: "divide",
  divui: "divide",
  remsi: "remainder",
  remui: "remainder",
  maxsi: "maximum",
  maxui: "maximum",
  minsi: "minimum",
  minui: "minimum",
  andi: "and",
  ori: "or",
  xori: "xor",
  shli: "shift_left",
  shrsi: "shift_right_arithmetic",
  shrui: "shift_right_logical",
  addf: "add",
  subf: "subtract",
  mulf: "multiply",
  divf: "divide",
} as const;
export const ARITH_NAMES = Object.keys(ARITH_TWINS) as (keyof typeof ARITH_TWINS)[];
export const DIVISIONS = words("floordivsi ceildivsi ceildivui");
export const CASTS = words(
  "index_cast index_castui extsi extui trunci sitofp uitofp fptosi fptoui extf truncf",
);

/** Integers have no sign of their own here: an op such as `divui` reads the same bits as unsigned. */
export const readsUnsigned = (name: string): boolean => /(?<!fpto)ui/.test(name);

/** A formula for a signed op holds for the unsigned one only where no operand can be negative. */
function signed(c: Context, isUnsigned: boolean, arithmetic?: Arithmetic): Arithmetic | undefined {
  if (!isUnsigned) return arithmetic;
  return {
    apply: (elements, dtype) =>
      dtype === "i1" || elements.every((dim) => c.solver.proves(dim, 0))
        ? arithmetic?.apply(elements, dtype)
        : undefined,
  };
}

/** A signed i1 is 0 or -1, and its sum wraps around; StableHLO's booleans do neither. */
function familyOf(name: string): Family {
  if (name.endsWith("f")) return FAMILIES.float;
  return /^(and|or|xor|mul|maxu|minu)i$/.test(name) ? FAMILIES.bits : FAMILIES.integer;
}

function binary<Name extends string>(name: Name, arithmetic: Arithmetic | undefined) {
  return define({
    name: `arith.${name}`,
    traits: ["sized", "elementwise"],
    operands: 2,
    syntax: PLAIN_FORM,
    infer: (c) =>
      computed(c, common(c, familyOf(name)), signed(c, readsUnsigned(name), arithmetic)),
  });
}

const floor: Arithmetic = { apply: ([a, b]) => (b === 0 ? undefined : floordiv(a, b)) };
const ceiling: Arithmetic = {
  apply: ([a, b]) => (b === 0 ? undefined : negate(floordiv(negate(a), b))),
};

export const PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
export const directionOf = (predicate: string) => predicate.slice(-2).toUpperCase() as Direction;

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

function cast<Name extends string>(name: Name) {
  return define({
    name: `arith.${name}`,
    traits: ["sized", "elementwise"],
    attributes: { rounding: field.optional(field.int("roundingmode", "i32"), 0) },
    operands: 1,
    syntax: [operands, flags, attributes, castType],
    infer(c, { rounding }): Shape {
      const family = /^fp|f$/.test(name) ? FAMILIES.float : FAMILIES.bits;
      const [operand, element] = [c.tensor(0, family), c.resultElement()];
      // Sign extension makes true -1, and truncation keeps the low bit; StableHLO's convert does neither.
      const isOdd = element.dtype === "i1" || (operand.dtype === "i1" && !readsUnsigned(name));
      c.check(!isOdd, "a signed cast to or from i1 is not supported. Use a comparison or a select");
      c.check(rounding === 0, "only rounding to the nearest is supported. Leave the mode out");
      return computed(
        c,
        tensor(element, operand.shape),
        signed(c, readsUnsigned(name), conversion(false)),
      );
    },
  });
}

export const SCALAR_ARITHMETIC = [
  constant("arith.constant"),
  ...ARITH_NAMES.map((name) => binary(name, ARITHMETIC[ARITH_TWINS[name]])),
  ...DIVISIONS.map((name) => binary(name, name === "floordivsi" ? floor : ceiling)),
  ...CASTS.map(cast),
  define({
    name: "arith.cmpi",
    traits: ["sized", "elementwise"],
    attributes: { predicate: field.int("predicate") },
    operands: 2,
    syntax: [cmpiForm],
    infer(c, { predicate }) {
      const name = PREDICATES[predicate] ?? c.fail("its predicate must be from 0 to 9");
      const { shape } = common(c, name[0] === "s" ? FAMILIES.integer : FAMILIES.bits);
      return computed(
        c,
        tensor({ dtype: "i1" }, shape),
        signed(c, name[0] === "u", comparison(directionOf(name))),
      );
    },
  }),
  define({
    name: "arith.select",
    traits: ["sized", "elementwise"],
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
      return computed(c, scalarOrLike(c, 0, common(c, FAMILIES.any, 1)), ARITHMETIC.select);
    },
  }),
];
