import { type DType, fromValues } from "@refinery/tensor";
import { attr, type Attributes, denseTensor } from "../core/attributes.ts";
import { Builder } from "../build/builder.ts";
import { customCallTarget, type Module, type Op, type Region, type Value } from "../core/module.ts";
import { tensorOf } from "../core/sized.ts";
import type { Type } from "../core/types.ts";
import { attributesFor, literalOf } from "../ops/registry.ts";

export type Precision = "f32" | "f64";

const CHANGES: Readonly<Record<Precision, Partial<Record<DType, DType>>>> = {
  f32: { f64: "f32", "complex<f64>": "complex<f32>" },
  f64: { f32: "f64", "complex<f32>": "complex<f64>" },
};

/** LAPACK's names carry the element type. */
const LETTERS: Readonly<Record<Precision, Partial<Record<string, string>>>> = {
  f32: { d: "s", z: "c" },
  f64: { s: "d", c: "z" },
};

/** What they compute depends on the width of their types. */
const ON_BITS = new Set(["stablehlo.bitcast_convert", "stablehlo.rng_bit_generator"]);

export function dtypeAt(dtype: DType, precision: Precision): DType {
  return CHANGES[precision][dtype] ?? dtype;
}

function attributesAt(op: Op, precision: Precision): Attributes {
  const value = literalOf(op);
  if (value && CHANGES[precision][value.type.dtype]) {
    const { dtype, shape } = value.type;
    const stored = denseTensor(
      value.splat ? { ...value, type: { ...value.type, shape: [] } } : value,
    );
    const changed = fromValues(dtypeAt(dtype, precision), stored.shape, stored.data);
    const literal = value.splat ? attr.splat(changed, shape) : attr.dense(changed);
    return attributesFor("stablehlo.constant", { value: literal }, op.attributes);
  }
  const target = customCallTarget(op)?.replace(
    /(?<=^lapack_)[sdcz]/,
    (letter) => LETTERS[precision][letter] ?? letter,
  );
  // A dot's algorithm names the types of its operands.
  if (op.name === "stablehlo.dot_general")
    return attributesFor(op.name, { algorithm: undefined }, op.attributes);
  return target ? attributesFor("stablehlo.custom_call", { target }, op.attributes) : op.attributes;
}

/**
 * A lowered module with all its f32 and f64 arithmetic, real or complex, done at one precision.
 * The signature of `@main` changes with it. Random numbers stay those of the original, rounded.
 */
export function withPrecision(core: Module, precision: Precision): Module {
  const changed = new Map<Value, Value>();
  const retype = (type: Type): Type =>
    type.kind === "tensor" ? { ...type, dtype: dtypeAt(type.dtype, precision) } : type;

  function define(value: Value): Value {
    const made = { ...value, type: retype(value.type) };
    changed.set(value, made);
    return made;
  }

  function changeRegion(region: Region): Region {
    const args = region.arguments.map(define);
    const b = new Builder();
    for (const op of region.ops) {
      const operands = op.operands.map((value) => changed.get(value)!);
      if (ON_BITS.has(op.name)) {
        b.origin = op;
        const original = operands.map((x, i) => b.convert(x, tensorOf(op.operands[i]).dtype));
        const types = op.results.map(({ type }) => type);
        b.add(op.name, original, types, op.attributes).forEach((result, i) =>
          changed.set(op.results[i], b.convert(result, dtypeAt(tensorOf(result).dtype, precision))),
        );
        continue;
      }
      const attributes = attributesAt(op, precision);
      const regions = op.regions.map(changeRegion);
      b.ops.push({ ...op, operands, attributes, regions, results: op.results.map(define) });
    }
    return { arguments: args, ops: b.ops };
  }

  const functions = core.functions.map((func) => ({
    ...func,
    body: changeRegion(func.body),
    resultTypes: func.resultTypes.map(retype),
  }));
  return { ...core, functions };
}
