import { DTYPES, isComplex, realPart } from "@refinery/tensor";
import type { TensorShape } from "./inference/shapes.ts";
import { computed } from "./inference/contents.ts";
import type { Context } from "./inference/context.ts";
import { asFields, asString, type Attribute } from "../core/attributes.ts";
import { field, type Read } from "../core/fields.ts";
import type { Element } from "../core/types.ts";
import {
  define,
  FAMILIES,
  type Family,
  perResultElement,
  tensor,
  type Trait,
  words,
} from "./definition.ts";
import { ARITHMETIC, comparison, conversion } from "./size-arithmetic.ts";
import {
  attributes,
  choice,
  functionType,
  leading,
  operands,
  SAME_TYPE_FORM,
  usualForm,
} from "./syntax/pieces.ts";
import { compareType, complexTypes, floatFormat, selectTypes } from "./syntax/special.ts";

/** The one shape and element type of the operands from `first` on. */
export function common(c: Context, family: Family, first = 0): TensorShape {
  const head = c.tensor(first, family);
  let { shape } = head;
  for (let i = first + 1; i < c.operands.length; i++) {
    const other = c.tensor(i, family);
    c.equalElements(head, other, "its operands");
    shape = c.equalSizes(shape, other.shape, "its operands");
  }
  return shape === head.shape ? head : tensor(head, shape);
}

function checkAccuracy(c: Context, accuracy: Attribute): void {
  const { mode, ...tolerances } = asFields(accuracy) ?? {};
  const named = mode?.kind === "opaque" ? mode.text : (asString(mode) ?? "");
  const isSet = Object.values(tolerances).some(
    (value) => value && "value" in value && Number(value.value) !== 0,
  );
  c.check(
    !isSet || !/HIGHEST|DEFAULT/.test(named),
    "only the accuracy mode TOLERANCE takes tolerances",
  );
}

function checkQuantizedAxes(c: Context): void {
  const axis = c.resultElement().quantization?.dimension ?? null;
  for (const { quantization } of c.tensors()) {
    const own = quantization?.dimension ?? null;
    c.check(
      own === null || own === axis,
      "its operands and result must be quantized along the same axis",
    );
  }
}

function plain<const Names extends string, T extends Trait = never>(
  names: Names,
  arity: number,
  family: Family,
  ...traits: T[]
) {
  return words(names).map((name) =>
    define({
      name: `stablehlo.${name}`,
      traits: ["core", "elementwise", ...traits],
      attributes: { resultAccuracy: field.optional(field.raw("result_accuracy")) },
      operands: arity,
      syntax: SAME_TYPE_FORM,
      infer(c, { resultAccuracy }) {
        const shape = common(c, family);
        if (resultAccuracy) checkAccuracy(c, resultAccuracy);
        if (shape.quantization) checkQuantizedAxes(c);
        return computed(c, shape, ARITHMETIC[name]);
      },
      flops: perResultElement,
    }),
  );
}

function unary<Name extends string, T extends Trait = never>(
  name: Name,
  family: Family,
  element: (operand: TensorShape, c: Context) => Element,
  ...traits: T[]
) {
  return define({
    name: `stablehlo.${name}`,
    traits: ["elementwise", ...traits],
    operands: 1,
    syntax: SAME_TYPE_FORM,
    infer(c) {
      const operand = c.tensor(0, family);
      return computed(c, tensor(element(operand, c), operand.shape), ARITHMETIC[name]);
    },
    flops: perResultElement,
  });
}

export const COMPARE = {
  direction: field.choice(
    "comparison_direction",
    "comparison_direction",
    words("EQ NE GE GT LE LT"),
  ),
  compareType: field.optional(
    field.choice(
      "compare_type",
      "comparison_type",
      words("NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"),
    ),
    "NOTYPE",
  ),
};

export type Direction = Read<typeof COMPARE>["direction"];

const partOf = (operand: TensorShape): Element => ({ ...operand, dtype: realPart(operand.dtype) });

/** For the operands that may also be scalars. */
export function scalarOrLike(c: Context, index: number, like: TensorShape): TensorShape {
  const { shape } = c.tensor(index);
  return shape.length === 0 ? like : tensor(like, c.equalSizes(like.shape, shape, "its operands"));
}

function bitcast(c: Context): TensorShape {
  const { dtype, shape } = c.tensor(0);
  const element = c.resultElement();
  c.check(
    isComplex(dtype) === isComplex(element.dtype),
    "it cannot turn real numbers into complex ones, or back",
  );
  const [from, to] = [DTYPES[dtype].bits, DTYPES[element.dtype].bits];
  c.check(
    Math.max(from, to) % Math.min(from, to) === 0,
    `${from} bits do not divide evenly into, or make up, ${to} bits`,
  );
  if (from >= to) return tensor(element, from === to ? shape : [...shape, from / to]);
  c.equal(shape.at(-1) ?? 1, to / from, "the last axis and the number of parts in a wider element");
  return tensor(element, shape.slice(0, -1));
}

export const ELEMENTWISE = [
  ...plain("add multiply maximum minimum", 2, FAMILIES.any, "commutative"),
  ...plain("subtract divide remainder", 2, FAMILIES.numeric),
  ...plain("power", 2, FAMILIES.numeric, "transcendental"),
  ...plain("atan2", 2, FAMILIES.inexact, "transcendental"),
  ...plain("and or xor", 2, FAMILIES.bits, "commutative"),
  ...plain("shift_left shift_right_arithmetic shift_right_logical", 2, FAMILIES.integer),
  ...plain("not", 1, FAMILIES.bits),
  ...plain("count_leading_zeros popcnt", 1, FAMILIES.integer),
  ...plain("negate", 1, FAMILIES.numeric),
  ...plain("sign", 1, FAMILIES.signed),
  ...plain("ceil floor round_nearest_afz round_nearest_even", 1, FAMILIES.float),
  ...plain(
    "cbrt cosine exponential exponential_minus_one log log_plus_one logistic rsqrt sine sqrt tan tanh",
    1,
    FAMILIES.inexact,
    "transcendental",
  ),
  unary("abs", FAMILIES.signed, partOf, "core"),
  unary("real", FAMILIES.inexact, partOf, "core"),
  unary("imag", FAMILIES.inexact, partOf, "core"),
  unary("is_finite", FAMILIES.float, () => ({ dtype: "i1" }), "core"),
  unary("uniform_quantize", FAMILIES.float, (operand, c) => {
    const element = c.resultElement();
    const expressed = operand.quantization?.expressed ?? operand.dtype;
    c.check(
      element.quantization?.expressed === expressed,
      `its result must be a quantized type that expresses ${expressed}`,
    );
    return element;
  }),
  unary("uniform_dequantize", FAMILIES.float, ({ quantization }, c) => ({
    dtype: quantization?.expressed ?? c.fail("its operand must be quantized"),
  })),
  define({
    name: "stablehlo.reduce_precision",
    traits: ["core", "elementwise"],
    attributes: {
      exponentBits: field.int("exponent_bits", "i32"),
      mantissaBits: field.int("mantissa_bits", "i32"),
    },
    operands: 1,
    syntax: SAME_TYPE_FORM.toSpliced(1, 0, floatFormat),
    infer(c, { exponentBits, mantissaBits }) {
      c.atLeast(exponentBits, 1, "'exponent_bits'");
      c.atLeast(mantissaBits, 0, "'mantissa_bits'");
      return c.tensor(0, FAMILIES.float);
    },
    flops: perResultElement,
  }),
  define({
    name: "stablehlo.convert",
    traits: ["core", "elementwise"],
    operands: 1,
    syntax: SAME_TYPE_FORM,
    infer(c) {
      const element = c.resultElement();
      return computed(c, tensor(element, c.tensor(0).shape), conversion(element.dtype === "i1"));
    },
    flops: perResultElement,
  }),
  define({
    name: "stablehlo.bitcast_convert",
    traits: ["core"],
    operands: 1,
    syntax: usualForm(),
    infer: bitcast,
  }),
  define({
    name: "stablehlo.complex",
    traits: ["core", "elementwise"],
    operands: 2,
    syntax: [operands, attributes, complexTypes],
    infer(c) {
      const { dtype, shape } = common(c, FAMILIES.float);
      c.check(
        dtype === "f32" || dtype === "f64",
        `its operands must hold f32 or f64, not ${dtype}`,
      );
      return tensor({ dtype: dtype === "f32" ? "complex<f32>" : "complex<f64>" }, shape);
    },
    flops: perResultElement,
  }),
  define({
    name: "stablehlo.compare",
    traits: ["core", "elementwise"],
    attributes: COMPARE,
    operands: 2,
    syntax: [
      leading("comparison_direction", choice("stablehlo.comparison_direction"), ","),
      operands,
      compareType,
      attributes,
      functionType,
    ],
    infer: (c, { direction }) =>
      computed(c, tensor({ dtype: "i1" }, common(c, FAMILIES.any).shape), comparison(direction)),
    flops: perResultElement,
  }),
  define({
    name: "stablehlo.select",
    traits: ["core", "elementwise"],
    operands: 3,
    syntax: [operands, attributes, selectTypes],
    infer(c) {
      c.tensor(0, FAMILIES.boolean);
      return computed(c, scalarOrLike(c, 0, common(c, FAMILIES.any, 1)), ARITHMETIC.select);
    },
    flops: perResultElement,
  }),
  define({
    name: "stablehlo.clamp",
    traits: ["core", "elementwise"],
    operands: 3,
    syntax: SAME_TYPE_FORM,
    infer(c) {
      const operand = c.tensor(1);
      for (const bound of [0, 2]) c.equalElements(c.tensor(bound), operand, "its operands");
      return computed(c, scalarOrLike(c, 2, scalarOrLike(c, 0, operand)), ARITHMETIC.clamp);
    },
    flops: perResultElement,
  }),
];
