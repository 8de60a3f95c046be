import { field, type Read, readFields } from "../core/fields.ts";
import type { Op } from "../core/module.ts";
import { approxTopKConfig, CALL } from "../library/attributes.ts";
import { topK } from "./chlo.ts";
import { FAMILIES, tensor } from "./definition.ts";
import type { Context } from "./inference/context.ts";
import { type Shape, withoutContents } from "./inference/shapes.ts";
import { FFT, fft, RANDOM_BITS } from "./numerics.ts";
import { inputsWithInits } from "./reduction.ts";
import { slides, windowCounts } from "./windows.ts";

// Custom calls that stand for ops whose sizes are operands. Refinement removes them all.

type SizedCall = (c: Context, call: Read<typeof CALL>) => readonly Shape[];

function takes(c: Context, count: number): void {
  c.check(
    c.operands.length === count,
    `this call takes ${count} operands, but has ${c.operands.length}`,
  );
}

const assertion: SizedCall = (c, { errorMessage = "" }) => {
  c.check(c.operands.length > 0, "an assertion needs a condition");
  c.scalar(0, FAMILIES.boolean);
  c.assert(c.contents(0)[0], errorMessage);
  return [];
};

const reduceWindow: SizedCall = (c, { calledComputations: [body = ""] }) => {
  const count = c.op.results.length;
  takes(c, 2 * count + 5);
  const { inputs, shape } = inputsWithInits(c, count);
  const [windowDimensions, windowStrides, baseDilations, windowDilations] = [0, 1, 2, 3].map((i) =>
    c.vector(2 * count + i, shape.length),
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
};

const dynamicTopK: SizedCall = (c) => {
  takes(c, 2);
  c.scalar(1, FAMILIES.integer);
  return topK(c, c.contents(1)[0]);
};

const approximateTopK: SizedCall = (c) => {
  const count = c.op.results.length;
  c.check(c.operands.length > 2 * count, "it takes inputs, their initial values, and k");
  const { inputs, shape } = inputsWithInits(c, count);
  const { reductionDim } = approxTopKConfig(c.op);
  const axis = c.axis(reductionDim, shape.length, "reduction_dim");
  c.scalar(2 * count, FAMILIES.integer);
  const k = c.size(c.contents(2 * count)[0], "k");
  c.atMost(k, shape[axis], "k");
  return inputs.map((input) => tensor(input, shape.with(axis, k)));
};

const randomBits: SizedCall = (c) => {
  takes(c, 2);
  c.check(c.op.results.length === 2, "it returns a state and an output");
  readFields(RANDOM_BITS, c.op);
  return [withoutContents(c.tensor(0)), tensor(c.resultElement(1), c.sizes(1))];
};

/** StableHLO has no FFT whose length is an operand, so this one is ours. */
const dynamicFft: SizedCall = (c) => {
  takes(c, 2);
  return [fft(c, { ...readFields({ type: FFT.type }, c.op), lengths: c.sizes(1) })];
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

/** Also ours: a custom call's operands, then sizes for its configuration, then each result's shape. */
const dynamicCall: SizedCall = (c) => {
  const [{ call, keys }, count] = [readFields(WRAPPED_CALL, c.op), wrappedCount(c.op)];
  c.check(count >= 0, "it takes a call's operands, its sizes, and a shape for each result");
  readFields(CALL, c.op, call);
  c.vector(count, keys.length);
  return c.op.results.map((_, i) => tensor(c.resultElement(i), c.sizes(count + 1 + i)));
};

/** What upstream's `stablehlo-refine-arguments` leaves behind. */
const wrapper: SizedCall = (c) => {
  takes(c, 2);
  return [c.operands[0]];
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
