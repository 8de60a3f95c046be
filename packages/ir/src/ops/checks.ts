import { attr } from "../core/attributes.ts";
import { field } from "../core/fields.ts";
import type { Piece } from "../syntax/op-syntax.ts";
import { define, FAMILIES, scalar, type Trait, words } from "./definition.ts";
import { common } from "./elementwise.ts";
import { attributes, operands, operandTypes, readOnly } from "./syntax/pieces.ts";

// The expectations of upstream's test programs, which `refinery check` evaluates.

const settings = readOnly((p, op) => {
  while (
    p.eat(",") ||
    p.atWord("tolerance") ||
    p.atWord("max_ulp_difference") ||
    p.atWord("min_ulp_difference")
  ) {
    const name = p.identifier("a setting");
    p.expect("=");
    op.attributes[name] =
      name === "tolerance"
        ? { kind: "float", value: Number(p.number()), dtype: "f64" }
        : attr.int(p.integer(), "ui64");
  }
});

const expected = readOnly((p, op) => {
  op.attributes.value = p.attribute();
});

/** Lowering puts in the tolerances that are left out. */
const EXPECTATION = {
  value: field.optional(field.raw("value")),
  tolerance: field.optional(field.float("tolerance")),
  minUlps: field.optional(field.int("min_ulp_difference")),
  maxUlps: field.optional(field.int("max_ulp_difference")),
};

function check<Name extends string, T extends Trait = never>(
  name: Name,
  count: number,
  syntax: readonly Piece[],
  ...traits: T[]
) {
  return define({
    name: `check.${name}`,
    traits: ["effects", ...traits],
    attributes: EXPECTATION,
    operands: count,
    results: 0,

    syntax,
    infer(c, { value }) {
      const actual = common(c, FAMILIES.any);

      if (count === 1)
        c.equalSizes(
          actual.shape,
          value?.kind === "dense" ? value.type.shape : c.fail("needs a dense 'value'"),
          "its operand and value",
        );
      return [];
    },
  });
}

export const CHECKS = [
  ...words("expect_eq expect_almost_eq expect_close").map((name) =>
    check(name, 2, [operands, settings, attributes, operandTypes()], "core"),
  ),
  define({ name: "check.eq", traits: ["core"], operands: 2, infer: () => scalar("i1") }),
  ...words("expect_eq_const expect_almost_eq_const").map((name) =>
    check(name, 1, [operands, expected, settings, attributes]),
  ),
];
