import { attr, type Attributes } from "../../core/attributes.ts";
import { fail } from "../../core/diagnostic.ts";
import { readFields, writeFields } from "../../core/fields.ts";
import type { Op } from "../../core/module.ts";
import { axesOf, dimsOf, isFixed } from "../../core/sized.ts";
import { subtract } from "../../dims/arithmetic.ts";
import { APPROX_TOP_K, approxTopKConfig, backendConfig, CALL } from "../../library/attributes.ts";
import { axes, omit, pick } from "../../ops/definition.ts";
import { FFT, RANDOM_BITS } from "../../ops/numerics.ts";
import type { AttributesOf } from "../../ops/registry.ts";
import { WRAPPED_CALL, wrappedCount } from "../../ops/sized-calls.ts";
import { Copier } from "../copier.ts";
import { become, identity, type Twin, type Twinning, type Twins } from "./site.ts";

// Ops and custom calls that take their sizes as operands become the ops that hold them.

function allKnown({ known }: Twinning, first: number, count: number) {
  const lists = axes(count).map((i) => known(first + i));
  return lists.every((list) => list !== undefined) ? lists : undefined;
}

const slice: Twin = (t) => {
  const [starts, limits, strides] = allKnown(t, 1, 3) ?? [];
  if (starts) return become(t, "stablehlo.slice", 1, { starts, limits, strides });
  if (!t.known(3)?.every((stride) => stride === 1)) return undefined;
  // JAX writes a dynamic_slice of symbolic size this way, and relies on its clamping.
  const [{ b }, [operand, start]] = [t, t.operands(2)];
  const indices = axesOf(operand).map((axis) => b.reshape(b.slice(start, [axis], [axis + 1]), []));
  return [b.dynamicSlice(operand, indices, dimsOf(t.results[0]))];
};

const reduceWindow: Twin = (t) => {
  const count = 2 * t.results.length;
  const lists = allKnown(t, count, 5);
  if (!lists) return undefined;
  const [windowDimensions, windowStrides, baseDilations, windowDilations, padding] = lists;
  if (!isFixed(baseDilations) || !isFixed(windowDilations))
    return fail(
      "sized-dilation",
      "A dilation cannot follow a placeholder. Give it a fixed size.",
      t.op.span,
    );
  const body = t.calleeBody();
  const window = { windowDimensions, windowStrides, baseDilations, windowDilations, padding };
  return become(t, "stablehlo.reduce_window", count, window, [
    t.b.region(body.arguments, (b, args) => new Copier().run(b, body, args)),
  ]);
};

type Call = AttributesOf<"stablehlo.custom_call">;

const approximateTopK: Twin<Call> = (t, { calledComputations }) => {
  const k = dimsOf(t.results[0])[approxTopKConfig(t.op).reductionDim];
  if (typeof k !== "number") return undefined;
  const mhloConfig = writeFields(APPROX_TOP_K, { k }, backendConfig(t.op));
  return become(t, "stablehlo.custom_call", 2 * t.results.length, {
    target: "ApproxTopK",
    calledComputations,
    mhloConfig,
  });
};

/** A custom call with these integers in its configuration. */
function withConfig(op: Op, values: ReadonlyMap<string, number>): Attributes {
  const entries = Object.entries(backendConfig(op)).map(([key, own]) => {
    const value = values.get(key);
    if (value === undefined || own?.kind !== "int") return [key, own];
    return [key, { ...own, value: BigInt(value) }];
  });
  const config: Attributes = Object.fromEntries(entries);
  const isMhlo = readFields(CALL, op).mhloConfig !== undefined;
  const changes = isMhlo ? { mhloConfig: config } : { config: attr.dictionary(config) };
  return writeFields(CALL, changes, op.attributes);
}

const wrappedCall: Twin = ({ b, op, operands, known, results }) => {
  const [{ call, keys }, count] = [readFields(WRAPPED_CALL, op), wrappedCount(op)];
  const sizes = known(count);
  if (!sizes) return undefined;
  const attributes = isFixed(sizes)
    ? withConfig({ ...op, attributes: call }, new Map(keys.map((key, i) => [key, sizes[i]])))
    : writeFields(
        CALL,
        { sizedConfig: Object.fromEntries(keys.map((key, i) => [key, attr.sizes([sizes[i]])])) },
        call,
      );
  return b.push(op.name, operands(count), results, attributes);
};

const hint: Twin = ({ op, operands }) =>
  op.operands.length === 1 && op.results.length === 1 ? operands() : undefined;

const BY_TARGET: ReadonlyMap<string, Twin<Call>> = new Map(
  Object.entries<Twin<Call>>({
    "stablehlo.dynamic_reduce_window": reduceWindow,
    "stablehlo.dynamic_top_k": (t) =>
      become(t, "chlo.top_k", 1, { k: dimsOf(t.results[0]).at(-1)! }),
    "stablehlo.dynamic_approx_top_k": approximateTopK,
    "stablehlo.dynamic_rng_bit_generator": (t) =>
      become(t, "stablehlo.rng_bit_generator", 1, readFields(RANDOM_BITS, t.op)),
    "stablehlo.shape_refinement_operand_wrapper": identity,
    "refinery.dynamic_fft"(t) {
      const [lengths, { type }] = [t.known(1), readFields({ type: FFT.type }, t.op)];
      return lengths && become(t, "stablehlo.fft", 1, { type, lengths });
    },
    "refinery.dynamic_call": wrappedCall,
    Sharding: hint,
    "xla.sdy.FuncResultSharding": hint,
  }),
);

const withoutShapeOperands: Twin<Call> = ({ b, op, operands, results }, call) => {
  if (!call.shapeOperands) return undefined;
  const data = omit(axes(op.operands.length), call.shapeOperands);
  const changes = {
    shapeOperands: undefined,
    operandLayouts: call.operandLayouts && pick(call.operandLayouts, data),
  };
  const given = pick(operands((data.at(-1) ?? -1) + 1), data);
  return b.push(op.name, given, results, writeFields(CALL, changes, op.attributes));
};

export const DYNAMIC_TWINS: Twins = {
  "stablehlo.dynamic_iota": (t, own) => become(t, "stablehlo.iota", 0, own),
  "stablehlo.dynamic_broadcast_in_dim": (t, own) => become(t, "stablehlo.broadcast_in_dim", 1, own),
  "stablehlo.dynamic_reshape": (t) => become(t, "stablehlo.reshape", 1, {}),
  "stablehlo.real_dynamic_slice": slice,
  "stablehlo.dynamic_pad"(t) {
    const [low, high, interior] = allKnown(t, 2, 3) ?? [];
    return low && become(t, "stablehlo.pad", 2, { low, high, interior });
  },
  "stablehlo.dynamic_gather"(t, own) {
    const sliceSizes = t.known(2);
    return sliceSizes && become(t, "stablehlo.gather", 2, { ...own, sliceSizes });
  },
  "stablehlo.dynamic_conv"(t, own) {
    const padding = t.known(2);
    return padding && become(t, "stablehlo.convolution", 2, { ...own, padding });
  },
  "stablehlo.get_dimension_size": ({ b, operands }, { dimension }) => [
    b.convert(b.size(dimsOf(operands()[0])[dimension]), "i32"),
  ],
  "stablehlo.set_dimension_size"({ b, operands, results: [result] }, { dimension }) {
    const [x] = operands(1);
    return [b.padAxis(x, dimension, 0, subtract(dimsOf(result)[dimension], dimsOf(x)[dimension]))];
  },
  "stablehlo.custom_call": (t, call) =>
    BY_TARGET.get(call.target)?.(t, call) ?? withoutShapeOperands(t, call),
};
