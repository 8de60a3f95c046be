import { DTYPES, isComplex } from "@refinery/tensor";
import { attr } from "../core/attributes.ts";
import type { Value } from "../core/module.ts";
import { tensorType } from "../core/types.ts";
import { multiply } from "../dims/arithmetic.ts";
import { compare, convert } from "../passes/size-ops.ts";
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
  types: [{ dtype, shape }],
}: Refining): Value {
  const wide = convert(b, x, isComplex(dtype) ? "complex<f64>" : "f64");
  const { type } = wide;
  const constant = (value: number): Value =>
    b.splat(isComplex(dtype) ? "complex<f64>" : "f64", shape, value);
  const ratio = b.op("divide", [b.op("log", [wide], type), constant(Math.LN2)], type);
  if (isComplex(dtype)) return convert(b, ratio, dtype);
  // A power of two must give a whole number.
  const whole = b.op("round_nearest_even", [ratio], type);
  const isPower = compare(b, "EQ", b.op("power", [constant(2), whole], type), wide);
  return convert(b, b.op("select", [isPower, whole, ratio], type), dtype);
}

/** In f64 the product of narrower floats is exact. For f64 itself, Dekker's and Knuth's error terms are added back. */
function fma({ op, b, types: [{ dtype, shape }] }: Refining): Value {
  const type = tensorType("f64", shape);
  const [x, y, z] = op.operands.map((value) => convert(b, value, "f64"));
  const [plus, minus, times] = ["add", "subtract", "multiply"].map(
    (name) =>
      (p: Value, q: Value): Value =>
        b.op(name, [p, q], type),
  );
  const product = times(x, y);
  const sum = plus(product, z);
  if (DTYPES[dtype].bits < 64) return convert(b, sum, dtype);
  const format = { exponent_bits: attr.int(11, "i32"), mantissa_bits: attr.int(25, "i32") };
  const [xHigh, yHigh] = [x, y].map((value) => b.op("reduce_precision", [value], type, format));
  const [xLow, yLow] = [minus(x, xHigh), minus(y, yHigh)];
  const productError = [times(xHigh, yLow), times(xLow, yHigh), times(xLow, yLow)].reduce(
    plus,
    minus(times(xHigh, yHigh), product),
  );
  const added = minus(sum, product);
  const error = plus(plus(minus(product, minus(sum, added)), minus(z, added)), productError);
  const matters = compare(b, "GT", b.op("abs", [error], type), b.splat("f64", shape, 0));
  return b.op("select", [matters, plus(sum, error), sum], type);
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
  recent("exp2", 1, FAMILIES.inexact, ({ op, b, types: [type] }) =>
    b.op("power", [b.splat(type.dtype, type.shape, 2), ...op.operands], type),
  ),
  recent("log2", 1, FAMILIES.inexact, log2),
  recent("fma", 3, FAMILIES.float, fma),
];
