import { pick, type Region, soleOp } from "@refinery/ir";
import {
  broadcastInDim,
  type DType,
  elementCount,
  isComplex,
  isFloat,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import { combiner } from "../combiner.ts";
import { dtypeOf, type Kernels, otherAxes, type Scope, type Work } from "../kernel.ts";
import { type Row, sweep } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { arithmeticRow } from "../scalar/index.ts";
import { filled } from "./movement.ts";

/** XLA adds this many terms in order, and more as a tree. */
export const SHORT_SUM = 32;

/**
 * A body, and the types that it accumulates in. A long sum of narrow floats accumulates in f64:
 * added in order in f32, 20 million ones would come to 2²⁴.
 */
export function accumulator(body: Region, length: number, scope: Scope): [Row, DType[]] {
  const dtypes = body.arguments.slice(body.arguments.length / 2).map(dtypeOf);
  const [dtype] = dtypes;
  const inexact = isFloat(dtype) || isComplex(dtype);
  if (!inexact || length <= SHORT_SUM || soleOp(body)?.name !== "stablehlo.add") {
    return [combiner(body, scope), dtypes];
  }
  const wide = isFloat(dtype) ? "f64" : "complex<f64>";
  return [arithmeticRow("stablehlo.add", wide)!, [wide]];
}

/** Folds from the initial values, in row-major order of the reduced axes. */
export function* reduce(
  inputs: readonly Tensor[],
  initValues: readonly Tensor[],
  dimensions: readonly number[],
  body: Region,
  scope: Scope,
): Work<Tensor[]> {
  const { shape } = inputs[0];
  const kept = otherAxes(shape.length, dimensions);
  const [row, dtypes] = accumulator(body, elementCount(pick(shape, dimensions)), scope);
  const totals = initValues.map((init, i) => filled(convert(init, dtypes[i]), pick(shape, kept)));
  const views = totals.map((total) => broadcastInDim(total, shape, kept));
  yield* sweep(row, [...views, ...views, ...inputs]);
  return totals.map((total, i) => convert(total, initValues[i].dtype));
}

export const REDUCTION = {
  "stablehlo.reduce"({ regions, results: { length: count } }, { dimensions }) {
    return (operands, scope) =>
      reduce(operands.slice(0, count), operands.slice(count), dimensions, regions[0], scope);
  },

  "stablehlo.map": ({ regions, results }) =>
    function* (inputs, scope) {
      const result = zeros(dtypeOf(results[0]), inputs[0].shape);
      yield* sweep(combiner(regions[0], scope), [result, ...inputs]);
      return result;
    },
} satisfies Kernels;
