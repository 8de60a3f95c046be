import { attributesOf, BROADCASTING, denseTensor, each, fail, type Op, words } from "@refinery/ir";
import {
  broadcastInDim,
  elementCount,
  fromValues,
  isComplex,
  type Tensor,
  zeros,
} from "@refinery/tensor";
import {
  demand,
  dtypeOf,
  type Kernel,
  type Kernels,
  numbersOf,
  range,
  sameShape,
  scalarOf,
  showShape,
} from "../kernel.ts";
import { convert } from "../scalar/convert.ts";
import { elementwise } from "./elementwise.ts";
import { broadcast, concatenate, reshapeTo } from "./movement.ts";

// Size arithmetic and implicit broadcasts, which refinement removes unless sizes depend on data.
// A bare integer is a tensor of rank 0 here, and a `!shape.shape` one of rank 1.

/** NumPy's rule. */
function broadcastShapes(shapes: readonly (readonly number[])[]): number[] {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return range(rank, -rank).map((axis) => {
    const sizes = shapes.map((shape) => shape.at(axis) ?? 1).filter((size) => size !== 1);
    demand(
      sizes.every((size) => size === sizes[0]),
      () => `the shapes ${shapes.map(showShape).join(" and ")} do not broadcast together.`,
    );
    return sizes[0] ?? 1;
  });
}

function implicitBroadcast(name: string): Kernel {
  return (op) => {
    const compute = elementwise(name)(op);
    const given = attributesOf(op, "chlo.broadcast_add").dimensions;
    return (operands, scope) => {
      const rank = Math.max(...operands.map(({ shape }) => shape.length));
      const axes = operands.map(({ shape: { length } }) =>
        given?.length === length && length < rank ? given : range(length, rank - length),
      );
      const aligned = operands.map(({ shape }, i) =>
        range(rank).map((a) => shape[axes[i].indexOf(a)] ?? 1),
      );
      const shape = broadcastShapes(aligned);
      return compute(
        operands.map((operand, i) => broadcast(operand, shape, axes[i])),
        scope,
      );
    };
  };
}

function literal(op: Op): Tensor {
  const [{ value }, dtype] = [attributesOf(op, "arith.constant"), dtypeOf(op.results[0])];
  if (value.kind === "dense") return denseTensor(value);
  if (value.kind === "int" || value.kind === "float" || value.kind === "bool") {
    const scalar = value.kind === "bool" ? Number(value.value) : value.value;
    return fromValues(dtype, [], isComplex(dtype) ? [scalar, 0] : [scalar]);
  }
  return fail("unsupported-op", `The value of this ${op.name} is not a plain number.`, op.span);
}

/** An op from shapes, or lists of numbers, to a number or a list. */
function onNumbers(f: (operands: Tensor[]) => number | readonly number[]): Kernel {
  return (op) => (operands) => {
    const result = f(operands);
    const dtype = dtypeOf(op.results[0]);
    if (typeof result === "number") return fromValues(dtype, [], [result]);
    return fromValues(dtype, [result.length], result);
  };
}

function extent(shape: readonly number[], axis: Tensor): number {
  const size = shape[scalarOf(axis)];
  demand(size !== undefined, () => `${showShape(shape)} has no axis ${scalarOf(axis)}.`);
  return size;
}

/** Checks a constraint, whose witness nothing reads. */
function constraint(check: (operands: Tensor[], op: Op) => void): Kernel {
  return (op) => (operands) => {
    check(operands, op);
    return zeros("index", []);
  };
}

const cast: Kernel =
  ({ results }) =>
  ([operand]) =>
    convert(operand, dtypeOf(results[0]));

export const SIZES = {
  ...each(
    words(
      "tensor.cast shape.to_extent_tensor shape.from_extent_tensor shape.index_to_size shape.size_to_index",
    ),
    () => cast,
  ),
  ...each([...BROADCASTING.keys()], (name) => implicitBroadcast(BROADCASTING.get(name)!)),

  "chlo.constant_like"(op) {
    const value = literal(op);
    return ([operand]) => broadcastInDim(value, operand.shape, []);
  },

  "arith.constant": (op) => () => literal(op),

  "tensor.dim": onNumbers(([{ shape }, axis]) => extent(shape, axis)),
  "tensor.extract":
    () =>
    ([operand, ...index]) => {
      const at = index.map(scalarOf);
      demand(
        at.every((i, axis) => i >= 0 && i < operand.shape[axis]),
        () => `${showShape(at)} is outside ${showShape(operand.shape)}.`,
      );
      const offset = at.reduce((sum, i, axis) => sum + i * operand.strides[axis], operand.offset);
      return { dtype: operand.dtype, data: operand.data, shape: [], strides: [], offset };
    },
  "tensor.from_elements":
    ({ results: [result] }) =>
    (elements) => {
      const shape = result.type.kind === "tensor" ? result.type.shape.map(Number) : [];
      if (elements.length === 0) return zeros(dtypeOf(result), shape);
      return reshapeTo(
        concatenate(
          elements.map((element) => reshapeTo(element, [1])),
          0,
        ),
        shape,
      );
    },

  "shape.const_size": (op, { value }) => onNumbers(() => value)(op),
  "shape.const_witness": constraint(() => {}),
  "shape.const_shape": (op, { shape }) => onNumbers(() => shape)(op),
  "shape.shape_of": onNumbers(([{ shape }]) => shape),
  "shape.dim": onNumbers(([{ shape }, axis]) => extent(shape, axis)),
  "shape.rank": onNumbers(([shape]) => shape.shape[0]),
  "shape.get_extent": onNumbers(([shape, axis]) => extent(numbersOf(shape), axis)),
  "shape.num_elements": onNumbers(([shape]) => elementCount(numbersOf(shape))),
  "shape.from_extents": onNumbers((extents) => extents.map(scalarOf)),
  "shape.concat": onNumbers((shapes) => shapes.flatMap(numbersOf)),
  "shape.broadcast": onNumbers((shapes) => broadcastShapes(shapes.map(numbersOf))),
  "shape.cstr_broadcastable": constraint((shapes) => broadcastShapes(shapes.map(numbersOf))),
  "shape.cstr_eq": constraint((operands) => {
    const shapes = operands.map(numbersOf);
    const equal = shapes.every((shape) => sameShape(shape, shapes[0]));
    demand(equal, () => `the shapes ${shapes.map(showShape).join(" and ")} must be equal.`);
  }),
  "shape.cstr_require": constraint(([holds], op) =>
    demand(
      scalarOf(holds) !== 0,
      () => attributesOf(op, "shape.cstr_require").message ?? "a condition on the sizes fails.",
    ),
  ),
  "shape.assuming_all": constraint(() => {}),
  "shape.assuming":
    ({ regions }) =>
    (_, scope) =>
      scope.run(regions[0], []),
} satisfies Kernels;
