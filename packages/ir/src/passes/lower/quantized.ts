import { type DType, DTYPES, fromValues } from "@refinery/tensor";
import type { Operand } from "../../build/builder.ts";
import type { Builder } from "../../build/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { dimsOf, tensorOf } from "../../core/sized.ts";
import { type Quantization, tensorType, type Type } from "../../core/types.ts";
import { attributesFor, literalOf } from "../../ops/registry.ts";
import type { Rewrite } from "../../build/rewrite.ts";
import { typesOf, withOperands } from "./emit.ts";
import { bodyTypes } from "./promote.ts";

/** These move storage integers about without looking at what they stand for. */
const ON_STORAGE = new Set(
  `all_gather all_reduce all_to_all async_done async_start bitcast_convert broadcast
   broadcast_in_dim case collective_broadcast collective_permute collective_reduce composite
   custom_call dynamic_broadcast_in_dim dynamic_gather dynamic_pad dynamic_reshape dynamic_slice
   dynamic_update_slice gather get_dimension_size get_tuple_element if map optimization_barrier pad
   real_dynamic_slice reduce reduce_scatter reduce_window reshape return reverse scatter
   select_and_scatter set_dimension_size slice sort transpose tuple while`
    .split(/\s+/)
    .map((name) => `stablehlo.${name}`),
);

function quantizationOf(type: Type): Quantization | undefined {
  return type.kind === "tensor" ? type.quantization : undefined;
}

/** One number per tensor, or one per slice along the quantized axis. */
function parameter(b: Builder, q: Quantization, values: readonly number[], like: Value): Operand {
  if (q.dimension === null) return values[0];
  return b.broadcast(
    b.constant(fromValues(tensorOf(like).dtype, [values.length], values)),
    dimsOf(like),
    [q.dimension],
  );
}

function dequantize(b: Builder, value: Value): Value {
  const q = quantizationOf(value.type);
  if (!q) return value;
  // The difference does not fit the storage type.
  const wider: DType = DTYPES[tensorOf(value).dtype].bits < 32 ? "i32" : "i64";
  const stored = b.convert(value, wider);
  const steps = b.minus(stored, parameter(b, q, q.zeroPoints, stored));
  const expressed = b.convert(steps, q.expressed);
  return b.times(expressed, parameter(b, q, q.scales, expressed));
}

function quantize(b: Builder, value: Value, type: Type): Value {
  const q = quantizationOf(type);
  if (!q) return value;
  const x = b.convert(value, q.expressed);
  const steps = b.over(x, parameter(b, q, q.scales, x));
  const shifted = b.plus(steps, parameter(b, q, q.zeroPoints, x));
  const clamped = b.math("clamp", q.min, shifted, q.max);
  return b.add("stablehlo.convert", [b.math("round_nearest_even", clamped)], [type])[0];
}

function expressedType(type: Type): Type {
  if (type.kind !== "tensor" || !type.quantization) return type;
  return tensorType(type.quantization.expressed, type.shape);
}

/** A body may use other quantization parameters than the operands that it combines. */
function requantizeForBody(op: Op, b: Builder): Value[] | undefined {
  const wanted = bodyTypes(op);
  const operands = op.operands.map((value, i) => {
    const q = wanted?.[i]?.quantization;
    if (!q || JSON.stringify(q) === JSON.stringify(quantizationOf(value.type))) return value;
    return quantize(b, dequantize(b, value), { ...wanted[i]!, shape: tensorOf(value).shape });
  });
  if (operands.every((value, i) => value === op.operands[i])) return undefined;
  return withOperands(b, op, operands);
}

/** The spec's `dequantize_op_quantize`. */
export const lowerQuantized: Rewrite = (op, b) => {
  const quantized = (value: Value) => quantizationOf(value.type) !== undefined;
  if (!op.operands.some(quantized) && !op.results.some(quantized)) return undefined;
  if (op.name.startsWith("func.") || op.name.startsWith("check.")) return undefined;
  if (ON_STORAGE.has(op.name)) return requantizeForBody(op, b);
  if (op.name === "stablehlo.constant") {
    const value = literalOf(op);
    if (!value?.type.quantization) return undefined;
    const { kind, dtype, shape } = value.type;
    const stored = { ...value, type: { kind, dtype, shape } };
    return b.add(op.name, [], typesOf(op.results), attributesFor(op.name, { value: stored }));
  }
  const operands = op.operands.map((value) => dequantize(b, value));
  const types = op.results.map((value) => expressedType(value.type));
  const results = op.name.startsWith("stablehlo.uniform_")
    ? operands
    : b.add(op.name, operands, types, op.attributes, op.regions);
  return results.map((value, i) => quantize(b, value, op.results[i].type));
};
