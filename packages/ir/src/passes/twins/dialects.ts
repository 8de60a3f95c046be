import { type DType, DTYPES, isComplex, isFloat, isInteger, realPart } from "@refinery/tensor";
import { Builder } from "../../build/builder.ts";
import type { Attribute } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { readFields, writeFields } from "../../core/fields.ts";
import type { Value } from "../../core/module.ts";
import { axesOf, dimsOf, isFixed, tensorOf } from "../../core/sized.ts";
import type { StaticTensorType } from "../../core/types.ts";
import { BROADCASTING, placement } from "../../ops/chlo.ts";
import { words } from "../../ops/definition.ts";
import { COMPARE } from "../../ops/elementwise.ts";
import { reducesSlices } from "../../ops/reduction.ts";
import { each } from "../../ops/rules.ts";
import {
  ARITH_NAMES,
  ARITH_TWINS,
  CASTS,
  directionOf,
  DIVISIONS,
  PREDICATES,
  readsUnsigned,
} from "../../ops/scalar-arithmetic.ts";
import { become, identity, type Twin, type Twins } from "./site.ts";

// Ops of other dialects, and StableHLO's newest, in ops that every engine and XLA have.

const spell =
  (make: (b: Builder, ...operands: Value[]) => Value): Twin =>
  ({ b, operands }) => [make(b, ...operands())];

const constant: Twin<{ value: Attribute }> = (t, { value }) => {
  const [{ b }, type, dims] = [t, tensorOf(t.results[0]), dimsOf(t.results[0])];
  if (value.kind === "float") return [b.splat(type.dtype, dims, value.value)];
  if (value.kind === "int" || value.kind === "bool")
    return [b.splat(type.dtype, dims, BigInt(value.value))];
  if (value.kind !== "dense") return become(t, "stablehlo.constant", 0, { value });
  if (isFixed(dims))
    return become(t, "stablehlo.constant", 0, {
      value: { ...value, type: type as StaticTensorType },
    });
  return [b.broadcast(b.constant({ ...value, type: { ...type, shape: [] } }), dims)];
};

const constantLike: Twin<{ value: Attribute }> = (t, { value }) => {
  if (value.kind !== "opaque")
    return "value" in value && typeof value.value !== "string" ? constant(t, { value }) : undefined;
  const [{ b }, { dtype }] = [t, tensorOf(t.results[0])];
  const parts = /<\s*:\s*f\d+\s+([^,]+),([^>]+)>/.exec(value.text)?.slice(1).map(Number);
  if (!parts || parts.some(Number.isNaN) || !isComplex(dtype)) return undefined;
  return [
    b.math("complex", ...parts.map((part) => b.splat(realPart(dtype), dimsOf(t.results[0]), part))),
  ];
};

function broadcasting(name: string): Twin<{ dimensions: readonly number[] | undefined }> {
  return ({ b, op, operands, results }, { dimensions }) => {
    const dims = dimsOf(results[0]);
    const inputs = operands().map((x) =>
      b.broadcast(x, dims, placement(axesOf(x).length, dims.length, dimensions)),
    );
    return b.push(
      name,
      inputs,
      results,
      name === "stablehlo.compare" ? writeFields(COMPARE, readFields(COMPARE, op)) : {},
    );
  };
}

/** MHLO's top_k can take the least, and CHLO's cannot. */
const topK: Twins["chlo.top_k"] = ({ b, operands, results }, { largest }) => {
  if (largest) return undefined;
  const [x] = operands();
  const axis = axesOf(x).length - 1;
  const less = {
    direction: "LT",
    compareType: isFloat(tensorOf(x).dtype) ? "TOTALORDER" : "NOTYPE",
  } as const;
  return b
    .sort([x, b.iota("i32", dimsOf(x), axis)], axis, (c, [p, q]) =>
      c.make("stablehlo.compare", [p, q], less),
    )
    .map((sorted) => b.crop(sorted, dimsOf(results[0])));
};

function log2(b: Builder, x: Value): Value {
  const { dtype } = tensorOf(x);
  const wide = b.convert(x, isComplex(dtype) ? "complex<f64>" : "f64");
  const ratio = b.over(b.math("log", wide), Math.LN2);
  if (isComplex(dtype)) return b.convert(ratio, dtype);
  // A power of two must give a whole number.
  const whole = b.math("round_nearest_even", ratio);
  return b.convert(b.select(b.compare("EQ", b.math("power", 2, whole), wide), whole, ratio), dtype);
}

/** In f64 the product of narrower floats is exact. For f64 itself, Dekker's and Knuth's error terms are added back. */
function fma(b: Builder, ...operands: Value[]): Value {
  const { dtype } = tensorOf(operands[0]);
  const [x, y, z] = operands.map((value) => b.convert(value, "f64"));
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

function withSign(b: Builder, x: Value, isUnsigned: boolean): Value {
  const { dtype } = tensorOf(x);
  if (!isInteger(dtype)) return x;
  return b.bitcast(x, `${isUnsigned ? "ui" : "i"}${DTYPES[dtype].bits}` as DType);
}

function roundedQuotient(b: Builder, x: Value, y: Value, isUp: boolean): Value {
  const [quotient, rest] = [b.over(x, y), b.math("remainder", x, y)];
  const isPast = b.compare(isUp ? "EQ" : "NE", b.compare("LT", rest, 0), b.compare("LT", y, 0));
  const step = b.convert(b.math("and", b.compare("NE", rest, 0), isPast), tensorOf(x).dtype);
  return isUp ? b.plus(quotient, step) : b.minus(quotient, step);
}

function arithmetic(name: string, make: (b: Builder, x: Value, y: Value) => Value): Twin {
  return spell((b, ...operands) => {
    const [x, y] = operands.map((value) => withSign(b, value, readsUnsigned(name)));
    return b.bitcast(make(b, x, y), tensorOf(operands[0]).dtype);
  });
}

function numberCast(name: string): Twin {
  return ({ b, operands, results: [result] }) => {
    const [x, { dtype }] = [withSign(b, operands()[0], readsUnsigned(name)), tensorOf(result)];
    return [
      b.bitcast(
        b.convert(x, name === "fptoui" ? (`ui${DTYPES[dtype].bits}` as DType) : dtype),
        dtype,
      ),
    ];
  };
}

const typeCast: Twin = ({ b, operands, results: [result] }) => [
  b.convert(b.reshape(operands()[0], dimsOf(result)), tensorOf(result).dtype),
];

export const DIALECT_TWINS: Twins = {
  ...each(words("stablehlo.constant chlo.constant arith.constant"), () => constant),
  ...each(words("sdy.sharding_constraint sdy.reshard sdy.propagation_barrier"), () => identity),
  ...each(words("tensor.cast builtin.unrealized_conversion_cast"), () => typeCast),
  ...each([...BROADCASTING.keys()], (name) => broadcasting(BROADCASTING.get(name)!)),
  "chlo.constant_like": constantLike,
  "chlo.top_k": topK,
  "stablehlo.exp2": spell((b, x) => b.math("power", 2, x)),
  "stablehlo.log2": spell(log2),
  "stablehlo.fma": spell(fma),
  "stablehlo.reduce": ({ op }) =>
    reducesSlices(op)
      ? fail("unsupported", "A reduction's initial value must be a scalar for it to run.", op.span)
      : undefined,

  ...Object.fromEntries([
    ...ARITH_NAMES.map((name) => [
      `arith.${name}`,
      arithmetic(name, (b, x, y) => b.math(ARITH_TWINS[name], x, y)),
    ]),
    ...DIVISIONS.map((name) => [
      `arith.${name}`,
      arithmetic(name, (b, x, y) => roundedQuotient(b, x, y, name !== "floordivsi")),
    ]),
    ...CASTS.map((name) => [`arith.${name}`, numberCast(name)]),
  ]),
  "arith.cmpi"({ b, operands }, { predicate }) {
    const [x, y] = operands().map((value) => withSign(b, value, PREDICATES[predicate][0] === "u"));
    return [b.compare(directionOf(PREDICATES[predicate]), x, y)];
  },
  "arith.select": spell((b, predicate, x, y) => b.select(predicate, x, y)),

  "shape.add": spell((b, x, y) => b.plus(x, y)),
  "shape.mul": spell((b, x, y) => b.times(x, y)),
  "shape.div": spell((b, x, y) => roundedQuotient(b, x, y, false)),
  "shape.min": spell((b, x, y) => b.math("minimum", x, y)),
  "shape.max": spell((b, x, y) => b.math("maximum", x, y)),
  "tensor.from_elements"({ b, operands, results: [result] }) {
    const parts = operands().map((element) => b.reshape(element, [1]));
    return [
      parts.length > 0 ? b.reshape(b.concatenate(parts, 0), dimsOf(result)) : b.fill(result, 0),
    ];
  },
  "tensor.extract": spell((b, x, ...index) =>
    b.reshape(
      b.dynamicSlice(
        x,
        index,
        index.map(() => 1),
      ),
      [],
    ),
  ),
};
