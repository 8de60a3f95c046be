import { attr } from "../core/attributes.ts";
import type { Piece } from "../formats/text/op-syntax.ts";
import { FAMILIES, type OpDef } from "./definition.ts";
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

function check(name: string, count: number, syntax: readonly Piece[]): OpDef {
  return {
    name: `check.${name}`,
    operands: count,
    results: 0,
    effects: true,
    syntax,
    infer(c) {
      const actual = common(c, FAMILIES.any);
      const { value } = c.op.attributes;
      if (count === 1)
        c.equalSizes(
          actual.shape,
          value?.kind === "dense" ? value.type.shape : c.fail("needs a dense 'value'"),
          "its operand and value",
        );
      return [];
    },
  };
}

export const CHECKS: readonly OpDef[] = [
  ...["expect_eq", "expect_almost_eq", "expect_close"].map((name) =>
    check(name, 2, [operands, settings, attributes, operandTypes()]),
  ),
  ...["expect_eq_const", "expect_almost_eq_const"].map((name) =>
    check(name, 1, [operands, expected, settings, attributes]),
  ),
];
