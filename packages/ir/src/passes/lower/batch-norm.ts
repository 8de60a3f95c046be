import { asInt } from "../../core/attributes.ts";
import type { Builder } from "../../core/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { tensorOf } from "../../core/sized.ts";
import { convert } from "../size-ops.ts";
import { axesOf, broadcastLike, byName, elementwise, fill, sizeOf, sum } from "./emit.ts";

/** The arithmetic that the three ops share. Statistics have one element per feature. */
function perFeature(op: Op, b: Builder) {
  const [operand] = op.operands;
  const { epsilon, feature_index } = op.attributes;
  const feature = asInt(feature_index) ?? 0;
  const others = axesOf(operand).filter((axis) => axis !== feature);
  const times = (x: Value, y: Value) => elementwise(b, "multiply", x, y);
  const minus = (x: Value, y: Value) => elementwise(b, "subtract", x, y);
  const over = (x: Value, y: Value) => elementwise(b, "divide", x, y);
  const spread = (statistic: Value) => broadcastLike(b, statistic, [feature], operand);
  const total = (x: Value) => sum(b, x, others);

  function average(x: Value): Value {
    const count = others.reduce((n, axis) => times(n, sizeOf(b, x, axis)), b.splat("i64", [], 1));
    const summed = total(x);
    return over(summed, broadcastLike(b, convert(b, count, tensorOf(x).dtype), [], summed));
  }

  function deviation(variance: Value): Value {
    const floor = fill(b, variance, epsilon?.kind === "float" ? epsilon.value : 0);
    return elementwise(b, "sqrt", elementwise(b, "add", variance, floor));
  }

  function normalize(scale: Value, offset: Value, mean: Value, variance: Value): Value {
    const normalized = over(minus(operand, spread(mean)), spread(deviation(variance)));
    return elementwise(b, "add", times(spread(scale), normalized), spread(offset));
  }

  return { times, minus, over, spread, total, average, deviation, normalize };
}

export const lowerBatchNorm = byName({
  "stablehlo.batch_norm_inference"(op, b) {
    const [, scale, offset, mean, variance] = op.operands;
    return [perFeature(op, b).normalize(scale, offset, mean, variance)];
  },

  "stablehlo.batch_norm_training"(op, b) {
    const [operand, scale, offset] = op.operands;
    const { times, minus, spread, average, normalize } = perFeature(op, b);
    const mean = average(operand);
    const centered = minus(operand, spread(mean));
    const variance = average(times(centered, centered));
    return [normalize(scale, offset, mean, variance), mean, variance];
  },

  "stablehlo.batch_norm_grad"(op, b) {
    const [operand, scale, mean, variance, gradOutput] = op.operands;
    const { times, minus, over, spread, total, average, deviation } = perFeature(op, b);
    const stddev = deviation(variance);
    const normalized = over(minus(operand, spread(mean)), spread(stddev));
    const weighted = times(gradOutput, normalized);
    const residual = minus(
      minus(gradOutput, spread(average(gradOutput))),
      times(normalized, spread(average(weighted))),
    );
    return [times(spread(over(scale, stddev)), residual), total(weighted), total(gradOutput)];
  },
});
