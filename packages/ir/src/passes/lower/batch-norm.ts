import { Builder } from "../../build/builder.ts";
import type { Op, Value } from "../../core/module.ts";
import { axesOf, dimsOf, tensorOf } from "../../core/sized.ts";
import { omit, pick } from "../../ops/definition.ts";
import type { AttributesOf } from "../../ops/registry.ts";
import { byName } from "./emit.ts";

/** The arithmetic that the three ops share. Statistics have one element per feature. */
function perFeature(
  { operands: [operand] }: Op,
  b: Builder,
  { epsilon, featureIndex }: AttributesOf<"stablehlo.batch_norm_grad">,
) {
  const others = omit(axesOf(operand), [featureIndex]);
  const spread = (statistic: Value) => b.broadcast(statistic, dimsOf(operand), [featureIndex]);
  const total = (x: Value) => b.sum(x, others);
  const deviation = (variance: Value) => b.math("sqrt", b.plus(variance, epsilon));
  const normalize = (mean: Value, stddev: Value) =>
    b.over(b.minus(operand, spread(mean)), spread(stddev));

  function average(x: Value): Value {
    const count = pick(dimsOf(x), others).reduce(
      (n: Value, size) => b.times(n, b.size(size)),
      b.size(1),
    );
    return b.over(total(x), b.convert(count, tensorOf(x).dtype));
  }

  function output(scale: Value, offset: Value, mean: Value, variance: Value): Value {
    return b.plus(b.times(spread(scale), normalize(mean, deviation(variance))), spread(offset));
  }

  return { spread, total, average, deviation, normalize, output };
}

export const lowerBatchNorm = byName({
  "stablehlo.batch_norm_inference"(op, b, settings) {
    const [, scale, offset, mean, variance] = op.operands;
    return [perFeature(op, b, settings).output(scale, offset, mean, variance)];
  },

  "stablehlo.batch_norm_training"(op, b, settings) {
    const [operand, scale, offset] = op.operands;
    const { spread, average, output } = perFeature(op, b, settings);
    const mean = average(operand);
    const centered = b.minus(operand, spread(mean));
    const variance = average(b.times(centered, centered));
    return [output(scale, offset, mean, variance), mean, variance];
  },

  "stablehlo.batch_norm_grad"(op, b, settings) {
    const [, scale, mean, variance, gradOutput] = op.operands;
    const { spread, total, average, deviation, normalize } = perFeature(op, b, settings);
    const stddev = deviation(variance);
    const normalized = normalize(mean, stddev);
    const weighted = b.times(gradOutput, normalized);
    const residual = b.minus(
      b.minus(gradOutput, spread(average(gradOutput))),
      b.times(normalized, spread(average(weighted))),
    );
    return [b.times(spread(b.over(scale, stddev)), residual), total(weighted), total(gradOutput)];
  },
});
