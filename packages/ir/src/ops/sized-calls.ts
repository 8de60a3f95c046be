import type { Shape } from "../analysis/analysis.ts";
import type { Context } from "../analysis/context.ts";
import { withoutContents } from "../analysis/shapes.ts";
import { asFields, asInt, attr, type Attributes } from "../core/attributes.ts";
import { field, type Read, readFields, writeFields } from "../core/fields.ts";
import type { Op, Value } from "../core/module.ts";
import { APPROX_TOP_K, CALL } from "../custom-calls/attributes.ts";
import { backendConfig } from "../custom-calls/call.ts";
import { topK } from "./chlo.ts";
import { FAMILIES, type Refining, tensor } from "./definition.ts";
import { FFT, fft, RANDOM_BITS } from "./numerics.ts";
import { inputsWithInits } from "./reduction.ts";
import { paddingAttribute } from "./syntax/special.ts";
import { slides, windowCounts } from "./windows.ts";

// Custom calls that stand for ops whose sizes are operands. Refinement removes them all.

interface SizedCall {
  infer(c: Context, call: Read<typeof CALL>): readonly Shape[];
  refine(r: Refining): readonly Value[] | undefined;
}

function takes(c: Context, count: number): void {
  c.check(
    c.operands.length === count,
    `this call takes ${count} operands, but has ${c.operands.length}`,
  );
}

const assertion: SizedCall = {
  infer(c, { errorMessage = "" }) {
    c.check(c.operands.length > 0, "an assertion needs a condition");
    c.scalar(0, FAMILIES.boolean);
    c.assert(c.contents(0)[0], errorMessage);
    return [];
  },
  refine: () => [],
};

const reduceWindow: SizedCall = {
  infer(c, { calledComputations: [body = ""] }) {
    const count = c.op.results.length;
    takes(c, 2 * count + 5);
    const { inputs, shape } = inputsWithInits(c, count);
    const [windowDimensions, windowStrides, baseDilations, windowDilations] = [0, 1, 2, 3].map(
      (i) => c.vector(2 * count + i, shape.length),
    );
    c.equalSizes(
      c.tensor(2 * count + 4).shape,
      [shape.length, 2],
      "its padding and a table of [low, high] per axis",
    );
    const padding = c.contents(2 * count + 4);
    const along = slides({
      windowDimensions,
      windowStrides,
      baseDilations,
      windowDilations,
      padding,
    });
    const counts = windowCounts(c, shape, along);
    const elements = inputs.map((input) => tensor(input, []));
    c.call(body, [...elements, ...elements]);
    return inputs.map((input) => tensor(input, counts));
  },
  refine(r) {
    const first = 2 * r.types.length;
    const lists = [0, 1, 2, 3, 4].map((i) => r.known(first + i));
    if (!lists.every((list) => list !== undefined)) return undefined;
    const [window_dimensions, window_strides, base_dilations, window_dilations] = lists.map(
      attr.ints,
    );
    const window = {
      window_dimensions,
      window_strides,
      base_dilations,
      window_dilations,
      padding: paddingAttribute(lists[4]),
    };
    return r.b.add("stablehlo.reduce_window", r.op.operands.slice(0, first), r.types, window, [
      r.calleeBody(),
    ]);
  },
};

const dynamicTopK: SizedCall = {
  infer(c) {
    takes(c, 2);
    c.scalar(1, FAMILIES.integer);
    return topK(c, c.contents(1)[0]);
  },
  refine: ({ op, b, types }) =>
    b.add("chlo.top_k", [op.operands[0]], types, { k: attr.int(types[0].shape.at(-1) ?? 0) }),
};

const approximateTopK: SizedCall = {
  infer(c) {
    const count = c.op.results.length;
    c.check(c.operands.length > 2 * count, "it takes inputs, their initial values, and k");
    const { inputs, shape } = inputsWithInits(c, count);
    const { reductionDim } = readFields(APPROX_TOP_K, c.op, backendConfig(c.op));
    const axis = c.axis(reductionDim, shape.length, "reduction_dim");
    c.scalar(2 * count, FAMILIES.integer);
    const k = c.size(c.contents(2 * count)[0], "k");
    c.atMost(k, shape[axis], "k");
    return inputs.map((input) => tensor(input, shape.with(axis, k)));
  },
  refine({ op, b, types }) {
    const config = asFields(op.attributes["mhlo.backend_config"]) ?? {};
    const k = types[0].shape[asInt(config.reduction_dim) ?? 0];
    return b.add(op.name, op.operands.slice(0, 2 * types.length), types, {
      call_target_name: attr.string("ApproxTopK"),
      called_computations: op.attributes.called_computations,
      "mhlo.backend_config": attr.dictionary({ ...config, top_k: attr.int(k) }),
    });
  },
};

const randomBits: SizedCall = {
  infer(c) {
    takes(c, 2);
    c.check(c.op.results.length === 2, "it returns a state and an output");
    readFields(RANDOM_BITS, c.op);
    return [withoutContents(c.tensor(0)), tensor(c.resultElement(1), c.sizes(1))];
  },
  refine: ({ op, b, types }) =>
    b.add("stablehlo.rng_bit_generator", [op.operands[0]], types, {
      rng_algorithm: op.attributes.rng_algorithm,
    }),
};

/** StableHLO has no FFT whose length is an operand, so this one is ours. */
const dynamicFft: SizedCall = {
  infer(c) {
    takes(c, 2);
    return [fft(c, { ...readFields({ type: FFT.type }, c.op), lengths: c.sizes(1) })];
  },
  refine(r) {
    const { op, b, types } = r;
    const lengths = r.known(1);
    const attributes = writeFields(FFT, { ...readFields({ type: FFT.type }, op), lengths });
    return lengths && b.add("stablehlo.fft", [op.operands[0]], types, attributes);
  },
};

/** The attributes of `@refinery.dynamic_call`. */
export const WRAPPED_CALL = {
  /** Those of the custom call that it stands for. */
  call: field.dictionary("call"),
  /** The integers of that call's configuration which follow the sizes. */
  keys: field.list(field.string("config_keys")),
};

/** How many operands of a `@refinery.dynamic_call` are the wrapped call's own. */
export const wrappedCount = ({ operands, results }: Op): number =>
  operands.length - results.length - 1;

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

/** Also ours: a custom call's operands, then sizes for its configuration, then each result's shape. */
const dynamicCall: SizedCall = {
  infer(c) {
    const [{ call, keys }, count] = [readFields(WRAPPED_CALL, c.op), wrappedCount(c.op)];
    c.check(count >= 0, "it takes a call's operands, its sizes, and a shape for each result");
    readFields(CALL, c.op, call);
    c.vector(count, keys.length);
    return c.op.results.map((_, i) => tensor(c.resultElement(i), c.sizes(count + 1 + i)));
  },
  refine(r) {
    const { op, b, types } = r;
    const [{ call, keys }, count] = [readFields(WRAPPED_CALL, op), wrappedCount(op)];
    const values = r.known(count)?.map((value, i) => [keys[i], value] as const);
    const attributes = withConfig({ ...op, attributes: call }, new Map(values));
    return values && b.add(op.name, op.operands.slice(0, count), types, attributes);
  },
};

/** What upstream's `stablehlo-refine-arguments` leaves behind. */
const wrapper: SizedCall = {
  infer(c) {
    takes(c, 2);
    return [c.operands[0]];
  },
  refine: ({ op }) => [op.operands[0]],
};

export const SIZED_CALLS: ReadonlyMap<string, SizedCall> = new Map([
  ["shape_assertion", assertion],
  ["stablehlo.dynamic_reduce_window", reduceWindow],
  ["stablehlo.dynamic_top_k", dynamicTopK],
  ["stablehlo.dynamic_approx_top_k", approximateTopK],
  ["stablehlo.dynamic_rng_bit_generator", randomBits],
  ["refinery.dynamic_fft", dynamicFft],
  ["refinery.dynamic_call", dynamicCall],
  ["stablehlo.shape_refinement_operand_wrapper", wrapper],
]);
