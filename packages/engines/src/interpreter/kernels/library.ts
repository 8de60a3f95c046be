import { approxTopKConfig, attributesOf, fail, type Op, slides } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { cholesky, runCustomCall, triangularSolve } from "../../linalg/index.ts";
import { dtypeOf, type Kernel, type Kernels, numbersOf, scalarOf, type Scope } from "../kernel.ts";
import { shapeFrom } from "./dynamic.ts";
import { rngBitGenerator } from "./random.ts";
import { sort, topK } from "./sort.ts";
import { reduceWindow } from "./window.ts";

export const LINEAR_ALGEBRA = {
  "stablehlo.cholesky":
    (_, { lower }) =>
    ([a]) =>
      cholesky(a, lower),

  "stablehlo.triangular_solve":
    (_, options) =>
    ([a, b]) =>
      triangularSolve(a, b, options),

  /** A LAPACK, cuSolver or hipSolver call. */
  "stablehlo.custom_call": (op) => (operands) => runCustomCall(op, operands)!,
} satisfies Kernels;

const callOf = (op: Op) => attributesOf(op, "stablehlo.custom_call");
const calledBody = (op: Op, scope: Scope) => scope.func(callOf(op).calledComputations[0]).body;

/** Exact, as in XLA on anything but a TPU. */
function approxTopK(kOf: (operands: Tensor[], count: number) => Tensor | undefined): Kernel {
  return (op) => {
    const count = op.results.length;
    const { reductionDim: axis, k: stated = 0 } = approxTopKConfig(op);
    const shapeOperand = callOf(op).shapeOperands?.at(0);
    return (operands, scope) => {
      const given = kOf(operands, count);
      const asked = given ? scalarOf(given) : stated;
      const k = shapeOperand === undefined ? asked : numbersOf(operands[shapeOperand])[axis];
      return sort(operands.slice(0, count), axis, k, calledBody(op, scope), scope);
    };
  };
}

/** By target: the custom calls that JAX emits for sizes that are open. */
export const DYNAMIC_CALLS: Readonly<Record<string, Kernel>> = {
  shape_assertion:
    (op) =>
    ([holds, ...inputs]) => {
      if (scalarOf(holds)) return [];
      const template = callOf(op).errorMessage ?? "A shape assertion fails.";
      const message = template.replaceAll(/\{(\d+)\}/g, (whole, i: string) =>
        Number(i) < inputs.length ? String(scalarOf(inputs[Number(i)])) : whole,
      );
      return fail("shape-assertion", message, op.span);
    },

  "stablehlo.dynamic_top_k":
    () =>
    ([operand, k]) =>
      topK(operand, scalarOf(k)),

  ApproxTopK: approxTopK(() => undefined),
  "stablehlo.dynamic_approx_top_k": approxTopK((operands, count) => operands[2 * count]),

  "stablehlo.dynamic_reduce_window": (op) => (operands, scope) => {
    const count = op.results.length;
    const [windowDimensions, windowStrides, baseDilations, windowDilations, padding] = operands
      .slice(2 * count)
      .map(numbersOf);
    const along = slides({
      windowDimensions,
      windowStrides,
      baseDilations,
      windowDilations,
      padding,
    });
    const initValues = operands.slice(count, 2 * count);
    return reduceWindow(operands.slice(0, count), initValues, along, calledBody(op, scope), scope);
  },

  "stablehlo.dynamic_rng_bit_generator"(op) {
    const { algorithm } = attributesOf(op, "stablehlo.rng_bit_generator");
    return ([state, shape]) =>
      rngBitGenerator(algorithm, state, dtypeOf(op.results[1]), shapeFrom(shape));
  },
};
