// IREE 3.14 computes these ops wrongly for some inputs, without a word. Each is spelled out in ops
// that it gets right. They take a lowered module with static shapes.
import { type DType, DTYPES, integerRange } from "@refinery/tensor";
import type { Builder } from "../build/builder.ts";
import type { Module, Op, Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import type { Direction } from "../ops/elementwise.ts";
import { byName, withOperands } from "../passes/lower/emit.ts";
import { type Rewrite, rewriteModule } from "../build/rewrite.ts";
import { flatScatter, shapeOf } from "./scatter.ts";

const kindOf = (value: Value): string => DTYPES[tensorOf(value).dtype].kind;

/** Also for -0. */
function isNegative(b: Builder, x: Value): Value {
  return b.compare("LT", b.bitcast(x, `i${DTYPES[tensorOf(x).dtype].bits}` as DType), 0);
}

const isWideFloat = (x: Value): boolean =>
  kindOf(x) === "float" && DTYPES[tensorOf(x).dtype].bits >= 16;

/** IREE takes exp(y log x), which is NaN for a negative base and for 0 to the 0. */
const power: Rewrite = ({ operands: [x, y] }, b) => {
  if (!isWideFloat(x)) return undefined;
  const both = (p: Value, q: Value): Value => b.math("and", p, q);
  const isWhole = (z: Value): Value => b.compare("EQ", b.math("floor", z), z);
  const base = b.math("abs", x);
  const isOne = b.math(
    "or",
    b.compare("EQ", y, 0),
    b.math("or", b.compare("EQ", x, 1), both(b.compare("EQ", base, 1), b.compare("EQ", y, y))),
  );
  const size = b.select(isOne, 1, b.math("power", base, y));
  const isOdd = both(isWhole(y), b.math("not", isWhole(b.times(y, 0.5))));
  const signed = b.select(both(isNegative(b, x), isOdd), b.math("negate", size), size);
  const isComplex = both(
    both(b.compare("LT", x, 0), b.compare("LT", base, Infinity)),
    b.math("not", isWhole(y)),
  );
  return [b.select(isComplex, NaN, signed)];
};

/** IREE divides y by x, which is NaN at the origin. */
const atan2: Rewrite = (op, b) => {
  const [y, x] = op.operands;
  if (!isWideFloat(x)) return undefined;
  const half = b.select(isNegative(b, y), b.fill(y, -Math.PI), Math.PI);
  const onAxis = b.math("and", b.compare("EQ", y, 0), b.compare("EQ", x, x));
  return [
    b.select(onAxis, b.select(isNegative(b, x), half, y), withOperands(b, op, op.operands)[0]),
  ];
};

/** Saturates, as XLA and the other engines do. */
const saturating: Rewrite = ({ operands: [given], results: [result] }, b) => {
  const { dtype } = tensorOf(result);
  if (!isWideFloat(given) || !kindOf(result).endsWith("signed")) return undefined;
  const x = tensorOf(given).dtype === "f64" ? given : b.convert(given, "f32");
  const [min, max] = integerRange(dtype);
  const bound = (direction: Direction, limit: number | bigint, inside: Value): Value =>
    b.select(b.compare(direction, x, Number(limit)), b.splat(dtype, shapeOf(x), limit), inside);
  const bounded = bound("GE", max, bound("LE", min, b.convert(x, dtype)));
  return [b.select(b.compare("EQ", x, x), bounded, 0)];
};

/** IREE's index type is signed, so large unsigned indices are clamped first. */
function withSignedIndices(op: Op, b: Builder, first: number): Value[] | undefined {
  const isAffected = (value: Value, i: number): boolean =>
    i >= first && kindOf(value) === "unsigned";
  if (!op.operands.some(isAffected)) return undefined;
  const operands = op.operands.map((value, i) => {
    if (!isAffected(value, i)) return value;
    const wide = b.convert(value, "ui64");
    return b.convert(b.math("minimum", wide, 2 ** 31 - 1), "i64");
  });
  return withOperands(b, op, operands);
}

/** IREE updates in place even from an overlapping slice of the same buffer, unless it loses sight of it. */
const update: Rewrite = (op, b) => {
  const hidden = b.make("stablehlo.optimization_barrier", [op.operands[1]], {});
  const apart = { ...op, operands: op.operands.with(1, hidden) };
  return withSignedIndices(apart, b, 2) ?? withOperands(b, apart, apart.operands);
};

/** IREE's own breaks ties in another order, and reads unsigned values as signed. */
const topK: Rewrite = ({ operands: [x], results }, b) => {
  const axis = shapeOf(x).length - 1;
  const sorted = b.sort([x, b.iota("i32", shapeOf(x), axis)], axis, (c, [p, q, i, j]) => {
    const isNaN = (z: Value): Value => c.compare("NE", z, z);
    const tied = c.math("or", c.compare("EQ", p, q), c.math("and", isNaN(p), isNaN(q)));
    return c.select(tied, c.compare("LT", i, j), c.math("or", c.compare("GT", p, q), isNaN(p)));
  });
  return sorted.map((value) => b.crop(value, shapeOf(results[0])));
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
