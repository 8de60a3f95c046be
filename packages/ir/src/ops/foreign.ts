import { attr } from "../core/attributes.ts";
import type { Draft, OpReader } from "../syntax/op-syntax.ts";
import { ANY, define, words } from "./definition.ts";
import { attributes, functionType, operandsInParentheses, readOnly } from "./syntax/pieces.ts";

// Ops of other dialects whose text holds a region or a constant. transform/dialects gives them meaning.

const SHARDY_ATTRIBUTES = { in_shardings: "[", out_shardings: "[", manual_axes: "{" };

function computationForm(p: OpReader, op: Draft): void {
  if (p.at("<")) [op.attributes.name] = p.bracketed("<", () => attr.string(p.string()));
  operandsInParentheses.parse(p, op);
  for (const [name, opening] of Object.entries(SHARDY_ATTRIBUTES)) {
    if (!p.eatWord(name)) continue;
    p.expect("=");
    const start = p.start();
    if (!p.at(opening)) p.expected(`'${opening}'`);
    p.skipBalanced();
    const own = p.since(start);
    const text = opening === "[" ? `#sdy.sharding_per_value<${own}>` : `#sdy<${name}${own}>`;
    op.attributes[name] = { kind: "opaque", text };
  }
  op.regions.push(p.region(p.bracketed("(", () => p.argument())));
  attributes.parse(p, op);
  functionType.parse(p, op);
}

function globalForm(p: OpReader, op: Draft): void {
  const visibility = words("public private nested").find((word) => p.eatWord(word));
  if (visibility) op.attributes.sym_visibility = attr.string(visibility);
  if (p.eatWord("mutable")) op.attributes.is_mutable = { kind: "unit" };
  op.attributes.sym_name = attr.string(p.symbol());
  if (p.eat("(")) {
    op.attributes.value = p.attribute();
    if (p.eat(":")) p.type();
    p.expect(")");
  }
  p.expect(":");
  op.attributes.type = { kind: "type", type: p.type() };
  attributes.parse(p, op);
}

export const FOREIGN = [
  ...words("sdy.manual_computation sdy.named_computation").map((name) =>
    define({
      name,
      traits: ["effects"],
      operands: ANY,
      results: ANY,
      regions: 1,
      syntax: [readOnly(computationForm)],
      infer: (c) => c.allDeclared(),
    }),
  ),
  define({
    name: "ml_program.global",
    operands: 0,
    results: 0,
    syntax: [readOnly(globalForm)],
    infer: () => [],
  }),
  define({
    name: "enzyme.ignore_derivatives",
    operands: 1,
    keepsText: true,
    infer: (c) => c.operands[0],
  }),
];
