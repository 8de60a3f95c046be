import { DTYPES, isComplex } from "@refinery/tensor";
import type { Value } from "../core/module.ts";
import { multiply } from "../dims/arithmetic.ts";
import {
  define,
  FAMILIES,
  type Family,
  perResultElement,
  type Refining,
  tensor,
} from "./definition.ts";
import { common } from "./elementwise.ts";
import { SAME_TYPE_FORM } from "./syntax/pieces.ts";

// Ops newer than the oldest XLA that the bridge runs. Refinement spells them out for every engine.

function log2({
  op: {
    operands: [x],
  },
  b,
  types: [{ dtype }],
}: Refining): Value {
  const wide = b.convert(x, isComplex(dtype) ? "complex<f64>" : "f64");
  const ratio = b.over(b.math("log", wide), Math.LN2);
  if (isComplex(dtype)) return b.convert(ratio, dtype);
  // A power of two must give a whole number.
  const whole = b.math("round_nearest_even", ratio);
  return b.convert(b.select(b.compare("EQ", b.math("power", 2, whole), wide), whole, ratio), dtype);
}

/** In f64 the product of narrower floats is exact. For f64 itself, Dekker's and Knuth's error terms are added back. */
function fma({ op, b, types: [{ dtype }] }: Refining): Value {
  const [x, y, z] = op.operands.map((value) => b.convert(value, "f64"));
  const product = b.times(x, y);
  const sum = b.plus(product, z);
  if (DTYPES[dtype].bits < 64) return b.convert(sum, dtype);
  const format = { exponentBits: 11, mantissaBits: 25 };
  const [xHigh, yHigh] = [x, y].map((value) =>
    b.make("stablehlo.reduce_precision", [value], format),
  );
  const [xLow, yLow] = [b.minus(x, xHigh), b.minus(y, yHigh)];
  const productError = [b.times(xHigh, yLow), b.times(xLow, yHigh), b.times(xLow, yLow)].reduce(
    (total, term) => b.plus(total, term),
    b.minus(b.times(xHigh, yHigh), product),
  );
  const added = b.minus(sum, product);
  const error = b.plus(
    b.plus(b.minus(product, b.minus(sum, added)), b.minus(z, added)),
    productError,
  );
  return b.select(b.compare("GT", b.math("abs", error), 0), b.plus(sum, error), sum);
}

function recent<Name extends string>(
  name: Name,
  operands: number,
  family: Family,
  expand: (r: Refining) => Value,
) {
  return define({
    name: `stablehlo.${name}`,
    traits: operands === 1 ? ["elementwise", "transcendental"] : ["elementwise"],
    operands,
    syntax: SAME_TYPE_FORM,
    infer(c) {
      const operand = common(c, family);
      c.check(!operand.quantization, "quantized operands are not supported. Dequantize them first");
      return tensor(operand, operand.shape);
    },
    refine: (r) => [expand(r)],
    flops: (c) => multiply(operands === 1 ? 1 : 2, perResultElement(c)),
  });
}

export const RECENT = [
  recent("exp2", 1, FAMILIES.inexact, ({ op, b }): Value => b.math("power", 2, op.operands[0])),
  recent("log2", 1, FAMILIES.inexact, log2),
  recent("fma", 3, FAMILIES.float, fma),
];
