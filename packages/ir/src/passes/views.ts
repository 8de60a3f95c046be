import { reverse, slice, type Tensor, transpose } from "@refinery/tensor";
import { asFields, asInt, asInts, type Attributes } from "../core/attributes.ts";
import type { Op, Value } from "../core/module.ts";
import { staticTensor } from "../core/types.ts";

/** Where an operand's elements lie in a row-major buffer. All count elements, not bytes. */
export type StridedView = Pick<Tensor, "shape" | "strides" | "offset">;

/** How a static op views its first operand; undefined when this one has to copy. */
type ViewRule = (
  op: Op,
  constant: (value: Value) => readonly number[] | undefined,
) => ((view: Tensor) => Tensor) | undefined;

const ints = (attributes: Attributes | undefined, name: string) => asInts(attributes?.[name]) ?? [];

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

export const VIEWS: ReadonlyMap<string, ViewRule> = new Map<string, ViewRule>([
  [
    "stablehlo.slice",
    ({ attributes }) => {
      const [start, limit, steps] = ["start_indices", "limit_indices", "strides"].map((name) =>
        ints(attributes, name),
      );
      return (view) => slice(view, start, limit, steps);
    },
  ],
  ["stablehlo.transpose", (op) => (view) => transpose(view, ints(op.attributes, "permutation"))],
  ["stablehlo.reverse", (op) => (view) => reverse(view, ints(op.attributes, "dimensions"))],
  [
    "stablehlo.reshape",
    ({ operands, results }) => {
      const [from, to] = [operands[0], results[0]].map((value) =>
        shapeOf(value)
          .filter((size) => size !== 1)
          .join(),
      );
      return from === to ? (view) => withUnitAxes(view, shapeOf(results[0])) : undefined;
    },
  ],
  [
    "stablehlo.dynamic_slice",
    ({ operands, attributes }, constant) => {
      const start = operands.slice(1).map((index) => constant(index)?.[0]);
      if (!start.every((index) => index !== undefined)) return undefined;
      return (view) => windowAt(view, start, ints(attributes, "slice_sizes"));
    },
  ],
  [
    // JAX slices an axis of placeholder size by gathering one window.
    "stablehlo.gather",
    ({ operands: [, indices], results, attributes }, constant) => {
      const numbers = asFields(attributes.dimension_numbers);
      const single = shapeOf(indices).length === 1 && (asInt(numbers?.index_vector_dim) ?? 0) === 0;
      const index = single ? constant(indices) : undefined;
      if (!index) return undefined;
      const sizes = ints(attributes, "slice_sizes");
      const start = sizes.map((_, axis) => index[ints(numbers, "start_index_map").indexOf(axis)]);
      return (view) => withUnitAxes(windowAt(view, start, sizes), shapeOf(results[0]));
    },
  ],
]);
