// IREE 3.14 computes these ops wrongly for some inputs, without a word. Each is spelled out in ops
// that it gets right. They take a lowered module with static shapes.
import { DTYPES, integerRange } from "@refinery/tensor";
import { attr } from "../core/attributes.ts";
import type { Builder } from "../core/builder.ts";
import type { Module, Op, Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import { tensorType } from "../core/types.ts";
import { byName, elementwise, fill, withOperands } from "../passes/lower/emit.ts";
import { type Rewrite, rewriteModule } from "../passes/rewrite.ts";
import { compare, convert } from "../passes/size-ops.ts";
import { flatScatter, shapeOf } from "./scatter.ts";

const kindOf = (value: Value): string => DTYPES[tensorOf(value).dtype].kind;

function select(b: Builder, pred: Value, onTrue: Value, onFalse: Value): Value {
  return b.op("select", [pred, onTrue, onFalse], onFalse.type);
}

function is(b: Builder, x: Value, direction: string, scalar: number): Value {
  return compare(b, direction, x, fill(b, x, scalar));
}

/** Also for -0. */
function isNegative(b: Builder, x: Value): Value {
  const bits = tensorType(`i${DTYPES[tensorOf(x).dtype].bits}` as "i32", shapeOf(x));
  return is(b, b.op("bitcast_convert", [x], bits), "LT", 0);
}

const isWideFloat = (x: Value): boolean =>
  kindOf(x) === "float" && DTYPES[tensorOf(x).dtype].bits >= 16;

/** IREE takes exp(y log x), which is NaN for a negative base and for 0 to the 0. */
const power: Rewrite = ({ operands: [x, y] }, b) => {
  if (!isWideFloat(x)) return undefined;
  const both = (p: Value, q: Value): Value => elementwise(b, "and", p, q);
  const isWhole = (z: Value): Value => compare(b, "EQ", elementwise(b, "floor", z), z);
  const base = elementwise(b, "abs", x);
  const isOne = elementwise(
    b,
    "or",
    is(b, y, "EQ", 0),
    elementwise(b, "or", is(b, x, "EQ", 1), both(is(b, base, "EQ", 1), compare(b, "EQ", y, y))),
  );
  const size = select(b, isOne, fill(b, x, 1), elementwise(b, "power", base, y));
  const isOdd = both(
    isWhole(y),
    elementwise(b, "not", isWhole(elementwise(b, "multiply", y, fill(b, y, 0.5)))),
  );
  const signed = select(b, both(isNegative(b, x), isOdd), elementwise(b, "negate", size), size);
  const isComplex = both(
    both(is(b, x, "LT", 0), is(b, base, "LT", Infinity)),
    elementwise(b, "not", isWhole(y)),
  );
  return [select(b, isComplex, fill(b, x, NaN), signed)];
};

/** IREE divides y by x, which is NaN at the origin. */
const atan2: Rewrite = (op, b) => {
  const [y, x] = op.operands;
  if (!isWideFloat(x)) return undefined;
  const half = select(b, isNegative(b, y), fill(b, y, -Math.PI), fill(b, y, Math.PI));
  const onAxis = elementwise(b, "and", is(b, y, "EQ", 0), compare(b, "EQ", x, x));
  return [
    select(b, onAxis, select(b, isNegative(b, x), half, y), withOperands(b, op, op.operands)[0]),
  ];
};

/** Saturates, as XLA and the other engines do. */
const saturating: Rewrite = ({ operands: [given], results: [result] }, b) => {
  const { dtype } = tensorOf(result);
  if (!isWideFloat(given) || !kindOf(result).endsWith("signed")) return undefined;
  const x = tensorOf(given).dtype === "f64" ? given : convert(b, given, "f32");
  const [min, max] = integerRange(dtype);
  const bound = (direction: string, limit: number | bigint, inside: Value): Value =>
    select(b, is(b, x, direction, Number(limit)), b.splat(dtype, shapeOf(x), limit), inside);
  const bounded = bound("GE", max, bound("LE", min, convert(b, x, dtype)));
  return [select(b, compare(b, "EQ", x, x), bounded, fill(b, bounded, 0))];
};

/** IREE's index type is signed, so large unsigned indices are clamped first. */
function withSignedIndices(op: Op, b: Builder, first: number): Value[] | undefined {
  const isAffected = (value: Value, i: number): boolean =>
    i >= first && kindOf(value) === "unsigned";
  if (!op.operands.some(isAffected)) return undefined;
  const operands = op.operands.map((value, i) => {
    if (!isAffected(value, i)) return value;
    const wide = convert(b, value, "ui64");
    return convert(b, elementwise(b, "minimum", wide, fill(b, wide, 2 ** 31 - 1)), "i64");
  });
  return withOperands(b, op, operands);
}

/** IREE updates in place even from an overlapping slice of the same buffer, unless it loses sight of it. */
const update: Rewrite = (op, b) => {
  const hidden = elementwise(b, "optimization_barrier", op.operands[1]);
  const apart = { ...op, operands: op.operands.with(1, hidden) };
  return withSignedIndices(apart, b, 2) ?? withOperands(b, apart, apart.operands);
};

/** IREE's own breaks ties in another order, and reads unsigned values as signed. */
const topK: Rewrite = ({ operands: [x], results }, b) => {
  const shape = shapeOf(x);
  const dimension = attr.int(shape.length - 1);
  const operands = [x, b.op("iota", [], tensorType("i32", shape), { iota_dimension: dimension })];
  const scalars = operands.map((value) => tensorType(tensorOf(value).dtype, []));
  const comparator = b.region(
    [scalars[0], scalars[0], scalars[1], scalars[1]],
    (inner, [p, q, i, j]) => {
      const isNaN = (z: Value): Value => compare(inner, "NE", z, z);
      const tied = elementwise(
        inner,
        "or",
        compare(inner, "EQ", p, q),
        elementwise(inner, "and", isNaN(p), isNaN(q)),
      );
      return [
        select(
          inner,
          tied,
          compare(inner, "LT", i, j),
          elementwise(inner, "or", compare(inner, "GT", p, q), isNaN(p)),
        ),
      ];
    },
  );
  const types = operands.map(({ type }) => type);
  const sorted = b.add(
    "stablehlo.sort",
    operands,
    types,
    { dimension, is_stable: attr.bool(true) },
    [comparator],
  );
  const window = {
    start_indices: attr.ints(shape.map(() => 0)),
    limit_indices: attr.ints(shapeOf(results[0])),
    strides: attr.ints(shape.map(() => 1)),
  };
  return sorted.map((value, i) => b.op("slice", [value], results[i].type, window));
};

const REWRITE = byName({
  "chlo.top_k": topK,
  "stablehlo.atan2": atan2,
  "stablehlo.convert": saturating,
  "stablehlo.dynamic_slice": (op, b) => withSignedIndices(op, b, 1),
  "stablehlo.dynamic_update_slice": update,
  "stablehlo.gather": (op, b) => withSignedIndices(op, b, 1),
  "stablehlo.power": power,
  "stablehlo.scatter": flatScatter,
});

export function withWorkarounds(core: Module): Module {
  return rewriteModule(core, REWRITE);
}
