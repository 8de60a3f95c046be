import { multiply } from "../dims/arithmetic.ts";
import { define, FAMILIES, type Family, perResultElement, tensor } from "./definition.ts";
import { common } from "./elementwise.ts";
import { SAME_TYPE_FORM } from "./syntax/pieces.ts";

// Ops newer than the oldest XLA that the bridge runs. Refinement spells them out for every engine.

function recent<Name extends string>(name: Name, operands: number, family: Family) {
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
    flops: (c) => multiply(operands === 1 ? 1 : 2, perResultElement(c)),
  });
}

export const RECENT = [
  recent("exp2", 1, FAMILIES.inexact),
  recent("log2", 1, FAMILIES.inexact),
  recent("fma", 3, FAMILIES.float),
];
