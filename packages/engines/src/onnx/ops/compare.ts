import { attributesOf, type AttributesOf, literalOf } from "@refinery/ir";
import type { SizedOp, SizedValue } from "@refinery/ir/sized";
import { isFloat } from "@refinery/tensor";
import type { Builder } from "../builder.ts";
import type { Wire } from "../graph.ts";
import { orderKeys } from "../math/bits.ts";
import type { Site } from "../site.ts";

/** With NaN above every number, and 0 above -0. */
function totallyLess(g: Builder, x: Wire, y: Wire): Wire {
  const byZero = g.and(g.eq(x, y), g.lt(g.div(1, x), g.div(1, y)));
  return g.or(g.or(g.lt(x, y), byZero), g.and(g.isNaN(y), g.not(g.isNaN(x))));
}

/** `select(x != x, nan, x)`, with which JAX gives every NaN one sign before it sorts. */
function hasOneNaN({ definitionOf }: Site, value: SizedValue): boolean {
  const source = (of: SizedValue): SizedOp | undefined => {
    const made = definitionOf(of);
    return made?.name === "stablehlo.broadcast_in_dim" ? source(made.operands[0]) : made;
  };
  const choice = source(value);
  if (choice?.name !== "stablehlo.select") return false;
  const [test, filler] = choice.operands.map(source);
  const literal = literalOf(filler);
  // The sign is in the last byte.
  const isPositive = literal?.splat === true && literal.bytes[literal.bytes.length - 1] < 0x80;
  const kept = definitionOf(choice.operands[2]);
  const tested =
    kept?.name === "stablehlo.select" && literalOf(source(kept.operands[1]))
      ? [choice.operands[2], kept.operands[2]]
      : [choice.operands[2]];
  return (
    isPositive &&
    test?.name === "stablehlo.compare" &&
    attributesOf(test, test.name).direction === "NE" &&
    test.operands[0] === test.operands[1] &&
    tested.includes(test.operands[0])
  );
}

export function compare(
  s: Site,
  { direction, compareType }: AttributesOf<"stablehlo.compare">,
): Wire {
  const { g, op } = s;
  const parts = s.operands.map((operand) => operand.parts);
  const wantsTotal = compareType === "TOTALORDER" && isFloat(op.operands[0].type.dtype);
  const isTotal = wantsTotal && op.operands.every((value) => hasOneNaN(s, value));
  const keys = wantsTotal && !isTotal ? parts.map(([part]) => [orderKeys(g, part)]) : parts;
  const [x, y] = direction === "GT" || direction === "GE" ? keys.toReversed() : keys;
  if (direction === "EQ" || direction === "NE") {
    const parts = x.map((part, i) =>
      isTotal ? g.eq(totallyLess(g, part, y[i]), totallyLess(g, y[i], part)) : g.eq(part, y[i]),
    );
    const equal = parts.reduce((a, b) => g.and(a, b));
    return direction === "EQ" ? equal : g.not(equal);
  }
  const isStrict = direction === "LT" || direction === "GT";
  const order = (a: Wire, b: Wire): Wire => {
    if (isTotal) return isStrict ? totallyLess(g, a, b) : g.not(totallyLess(g, b, a));
    return isStrict ? g.lt(a, b) : g.le(a, b);
  };
  // Complex numbers are in the order of their real parts, then of their imaginary ones.
  return x.length === 1
    ? order(x[0], y[0])
    : g.where(g.eq(x[0], y[0]), order(x[1], y[1]), order(x[0], y[0]));
}
