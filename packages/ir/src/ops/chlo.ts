import type { Shape, TensorShape } from "./inference/shapes.ts";
import type { Context } from "./inference/context.ts";
import { withoutContents } from "./inference/shapes.ts";
import { field, type Read, readFields } from "../core/fields.ts";
import type { Dim } from "../dims/dim.ts";
import type { Piece } from "../syntax/op-syntax.ts";
import { broadcastShapes } from "./broadcasting.ts";
import {
  ANY,
  axes,
  define,
  FAMILIES,
  type Family,
  omit,
  perResultElement,
  tensor,
  type Trait,
  words,
} from "./definition.ts";
import { common, COMPARE } from "./elementwise.ts";
import { constant } from "./movement.ts";
import { arrowType, attributes, operands, usualForm } from "./syntax/pieces.ts";
import { scanForm } from "./syntax/regions.ts";
import { topKForm } from "./syntax/special.ts";

const SPECIAL = ["core", "transcendental"] as const;
const ARROW_FORM: readonly Piece[] = [operands, attributes, arrowType];

function elementwise<const Names extends string, T extends Trait = never>(
  names: Names,
  arity: number,
  family: Family,
  ...traits: T[]
) {
  return words(names).map((name) =>
    define({
      name: `chlo.${name}`,
      traits: ["elementwise", ...traits],
      operands: arity,
      syntax: ARROW_FORM,
      infer(c) {
        const operand = common(c, family);
        return tensor(name.startsWith("is_") ? { dtype: "i1" } : operand, operand.shape);
      },
      flops: perResultElement,
    }),
  );
}

/** The axes of the result that an operand's axes map to. */
export function placement(
  own: number,
  rank: number,
  stated: readonly number[] | undefined,
): readonly number[] {
  return stated?.length === own && own < rank ? stated : axes(own).map((axis) => rank - own + axis);
}

function broadcastResult(c: Context, name: string, stated?: readonly number[]): TensorShape {
  const all = c.tensors();
  const rank = Math.max(...all.map(({ shape }) => shape.length));

  const shapes = all.map(({ shape }) => {
    const places = c.distinctAxes(
      placement(shape.length, rank, stated),
      rank,
      "'broadcast_dimensions'",
    );
    return axes(rank).map((axis) => shape[places.indexOf(axis)] ?? 1);
  });
  const [lhs, rhs] = all.slice(-2);
  c.equalElements(lhs, rhs, "its operands");
  if (name === "select") c.tensor(0, FAMILIES.boolean);
  if (name === "compare") readFields(COMPARE, c.op);
  const dtype =
    name === "compare"
      ? "i1"
      : name !== "complex"
        ? undefined
        : lhs.dtype === "f64"
          ? "complex<f64>"
          : "complex<f32>";
  return tensor(dtype ? { dtype } : lhs, broadcastShapes(c, shapes));
}

const BROADCAST_NAMES = [
  ...words("add and atan2 compare complex divide maximum minimum multiply next_after or polygamma"),
  ...words("power remainder select shift_left shift_right_arithmetic shift_right_logical"),
  ...words("subtract xor zeta"),
];

/** Each op that broadcasts its operands, and the elementwise op that it then is. */
export const BROADCASTING = new Map(
  BROADCAST_NAMES.map((name) => [
    `chlo.broadcast_${name}` as const,
    `${/next_after|polygamma|zeta/.test(name) ? "chlo" : "stablehlo"}.${name}`,
  ]),
);

export function topK(c: Context, k: Dim): TensorShape[] {
  const operand = c.tensor(0);
  c.atMost(c.size(k, "k"), operand.shape.at(-1) ?? c.fail("its operand cannot be a scalar"), "k");
  const shape = operand.shape.with(-1, k);
  return [tensor(operand, shape), tensor({ dtype: "i32" }, shape)];
}

const SCAN = {
  dimension: field.int("dimension"),
  isReverse: field.flag("is_reverse"),
  length: field.optional(field.int("scan_dim_size")),
  /** How many operands are scanned, and how many are carried. */
  segments: field.optional(field.ints("operandSegmentSizes"), []),
};

function scan(
  c: Context,
  { dimension: axis, length: stated, segments }: Read<typeof SCAN>,
): Shape[] {
  const [count = c.operands.length] = segments;
  const [inputs, inits] = [c.tensors(0, count), c.operands.slice(count).map(withoutContents)];
  const lengths = inputs.map(({ shape }) => shape[c.axis(axis, shape.length, "dimension")]);
  if (stated !== undefined) lengths.push(stated);
  const length = lengths.reduce(
    (a, b) => c.equal(a, b, "the lengths that it scans"),
    lengths[0] ?? c.open("free"),
  );
  const returned = c.region(0, [
    ...inputs.map((input) => tensor(input, omit(input.shape, [axis]))),
    ...inits,
  ]);
  const outputs = returned.length - inits.length;
  c.check(outputs >= 0, "its body must return each carry");
  return returned.map((shape, i) => {
    const own = c.asTensor(shape, `result ${i} of its body`);
    if (i < outputs) return tensor(own, own.shape.toSpliced(axis, 0, length));
    const init = c.asTensor(inits[i - outputs], "a carry");
    c.equalElements(own, init, "a carry and its initial value");
    return tensor(own, c.equalSizes(own.shape, init.shape, "a carry and its initial value"));
  });
}

export const CHLO = [
  ...elementwise("acos acosh asin asinh atan atanh cosh sinh", 1, FAMILIES.inexact, ...SPECIAL),
  ...elementwise("bessel_i1e digamma erf erf_inv erfc lgamma", 1, FAMILIES.float, ...SPECIAL),
  ...elementwise("polygamma zeta", 2, FAMILIES.float, ...SPECIAL),
  ...elementwise("next_after", 2, FAMILIES.float, "core"),
  ...elementwise("mulhi", 2, FAMILIES.integer, "core"),
  ...elementwise("tan", 1, FAMILIES.inexact, "transcendental"),
  ...elementwise("conj", 1, FAMILIES.inexact),
  ...elementwise("square", 1, FAMILIES.numeric),
  ...elementwise("is_inf is_neg_inf is_pos_inf", 1, FAMILIES.float),
  ...BROADCAST_NAMES.map((name) =>
    define({
      name: `chlo.broadcast_${name}`,
      attributes: { dimensions: field.optional(field.ints("broadcast_dimensions")) },
      operands: name === "select" ? 3 : 2,
      syntax: usualForm(),
      infer: (c, { dimensions }) => broadcastResult(c, name, dimensions),
      flops: perResultElement,
    }),
  ),
  constant("chlo.constant"),
  define({
    name: "chlo.constant_like",
    attributes: { value: field.raw("value") },
    operands: 1,
    infer(c, { value }) {
      const { dtype } = c.resultElement();
      const own =
        value?.kind === "float"
          ? value.dtype
          : value?.kind === "int" && value.type.kind === "scalar"
            ? value.type.dtype
            : dtype;
      c.check(own === dtype, `it needs a 'value' of type ${dtype}`);
      return tensor({ dtype }, c.tensor(0).shape);
    },
  }),
  define({
    name: "chlo.top_k",
    traits: ["core"],
    attributes: { k: field.size("k"), largest: field.optional(field.bool("largest"), true) },
    operands: 1,
    results: 2,
    syntax: [topKForm],
    infer: (c, { k }) => topK(c, k),
  }),
  define({
    name: "chlo.scan",
    traits: ["core"],
    attributes: SCAN,
    operands: ANY,
    results: ANY,
    regions: 1,
    syntax: [scanForm],
    infer: scan,
    repeats: ({ operands: [first] }, { dimension }) => first?.[dimension] ?? 1,
  }),
];
