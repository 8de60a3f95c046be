import { reverse, slice, type Tensor, transpose } from "@refinery/tensor";
import type { Op, Value } from "../core/module.ts";
import { staticTensor } from "../core/types.ts";
import { ruleFor, type RuleTable } from "../ops/rules.ts";

/** Where an operand's elements lie in a row-major buffer. All count elements, not bytes. */
export type StridedView = Pick<Tensor, "shape" | "strides" | "offset">;

type Step = ((view: Tensor) => Tensor) | undefined;
type Constant = (value: Value) => readonly number[] | undefined;
type Site = Op & { readonly constant: Constant };

/** Start indices are clamped, so that the window lies within the operand. */
function windowAt(view: Tensor, wanted: readonly number[], sizes: readonly number[]): Tensor {
  const start = sizes.map((size, axis) =>
    Math.max(Math.min(wanted[axis] ?? 0, view.shape[axis] - size), 0),
  );
  return slice(
    view,
    start,
    start.map((first, axis) => first + sizes[axis]),
  );
}

/** For a shape that differs only in axes of size 1. */
function withUnitAxes(view: Tensor, shape: readonly number[]): Tensor {
  const strides = view.strides.filter((_, axis) => view.shape[axis] !== 1);
  return { ...view, shape, strides: shape.map((size) => (size === 1 ? 0 : strides.shift()!)) };
}

const shapeOf = ({ type }: Value) => staticTensor(type).shape;

export const VIEWS: Partial<RuleTable<Site, Step>> = {
  "stablehlo.slice":
    (_, { starts, limits, strides }) =>
    (view) =>
      slice(view, starts, limits, strides),
  "stablehlo.transpose":
    (_, { permutation }) =>
    (view) =>
      transpose(view, permutation),
  "stablehlo.reverse":
    (_, { dimensions }) =>
    (view) =>
      reverse(view, dimensions),
  "stablehlo.reshape"({ operands, results }) {
    const [from, to] = [operands[0], results[0]].map((value) =>
      shapeOf(value)
        .filter((size) => size !== 1)
        .join(),
    );
    return from === to ? (view) => withUnitAxes(view, shapeOf(results[0])) : undefined;
  },
  "stablehlo.dynamic_slice"({ operands, constant }, { sliceSizes }) {
    const start = operands.slice(1).map((index) => constant(index)?.[0]);
    if (!start.every((index) => index !== undefined)) return undefined;
    return (view) => windowAt(view, start, sliceSizes);
  },
  // JAX slices an axis of placeholder size by gathering one window.
  "stablehlo.gather"({ operands: [, indices], results, constant }, { numbers, sliceSizes }) {
    const index =
      shapeOf(indices).length === 1 && numbers.indexVectorDim === 0 && constant(indices);
    if (!index) return undefined;
    const start = sliceSizes.map((_, axis) => index[numbers.indexMap.indexOf(axis)]);
    return (view) => withUnitAxes(windowAt(view, start, sliceSizes), shapeOf(results[0]));
  },
};

/** How a static op views its first operand; undefined when it has to copy. */
export function viewOf(op: Op, constant: Constant): Step {
  const rule = ruleFor<Site, Step>(VIEWS, op);
  return typeof rule === "function" ? rule({ ...op, constant }) : undefined;
}
