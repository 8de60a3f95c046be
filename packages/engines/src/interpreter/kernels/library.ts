import { asBool, asFields, asList, asString, fail, type Op } from "@refinery/ir";
import type { Tensor } from "@refinery/tensor";
import { cholesky, runCustomCall, triangularSolve } from "../../linalg/index.ts";
import {
  dtypeOf,
  intOf,
  intsOf,
  type Kernel,
  type Kernels,
  numbersOf,
  scalarOf,
  type Scope,
} from "../kernel.ts";
import { shapeFrom } from "./dynamic.ts";
import { rngBitGenerator } from "./random.ts";
import { sort, topK } from "./sort.ts";
import { reduceWindow, slides } from "./window.ts";

export const LINEAR_ALGEBRA: Kernels = {
  "stablehlo.cholesky"({ attributes }) {
    const lower = asBool(attributes.lower) ?? false;
    return ([a]) => cholesky(a, lower);
  },

  "stablehlo.triangular_solve"({ attributes }) {
    const options = {
      leftSide: asBool(attributes.left_side) ?? false,
      lower: asBool(attributes.lower) ?? false,
      unitDiagonal: asBool(attributes.unit_diagonal) ?? false,
      transpose: asString(attributes.transpose_a) as "NO_TRANSPOSE" | "TRANSPOSE" | "ADJOINT",
    };
    return ([a, b]) => triangularSolve(a, b, options);
  },
};

/** A LAPACK, cuSolver or hipSolver call. */
export const libraryCall: Kernel = (op) => (operands) => runCustomCall(op, operands)!;

function calledBody(op: Op, scope: Scope) {
  return scope.func(asString(asList(op.attributes.called_computations)?.[0])).body;
}

/** Exact, as in XLA on anything but a TPU. */
function approxTopK(kOf: (operands: Tensor[], count: number) => Tensor | undefined): Kernel {
  return (op) => {
    const count = op.results.length;
    const config = asFields(op.attributes["mhlo.backend_config"]);
    const axis = intOf(config, "reduction_dim");
    const shapeOperand = intsOf(op.attributes, "indices_of_shape_operands").at(0);
    return (operands, scope) => {
      const given = kOf(operands, count);
      const asked = given ? scalarOf(given) : intOf(config, "top_k");
      const k = shapeOperand === undefined ? asked : numbersOf(operands[shapeOperand])[axis];
      return sort(operands.slice(0, count), axis, k, calledBody(op, scope), scope);
    };
  };
}

/** By target: the custom calls that JAX emits for sizes that are open. */
export const DYNAMIC_CALLS: Kernels = {
  shape_assertion:
    ({ attributes, span }) =>
    ([holds, ...inputs]) => {
      if (scalarOf(holds)) return [];
      const template = asString(attributes.error_message) ?? "A shape assertion fails.";
      const message = template.replaceAll(/\{(\d+)\}/g, (whole, i: string) =>
        Number(i) < inputs.length ? String(scalarOf(inputs[Number(i)])) : whole,
      );
      return fail("shape-assertion", message, span);
    },

  "stablehlo.dynamic_top_k":
    () =>
    ([operand, k]) =>
      topK(operand, scalarOf(k)),

  ApproxTopK: approxTopK(() => undefined),
  "stablehlo.dynamic_approx_top_k": approxTopK((operands, count) => operands[2 * count]),

  "stablehlo.dynamic_reduce_window": (op) => (operands, scope) => {
    const count = op.results.length;
    const [sizes, strides, base, window, padding] = operands.slice(2 * count).map(numbersOf);
    const along = slides(sizes, strides, base, window, padding);
    const initValues = operands.slice(count, 2 * count);
    return reduceWindow(operands.slice(0, count), initValues, along, calledBody(op, scope), scope);
  },

  "stablehlo.dynamic_rng_bit_generator"({ attributes, results }) {
    const algorithm = asString(attributes.rng_algorithm);
    return ([state, shape]) =>
      rngBitGenerator(algorithm, state, dtypeOf(results[1]), shapeFrom(shape));
  },
};
