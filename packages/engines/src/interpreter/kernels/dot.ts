import { type AttributesOf, type DotNumbers, pick } from "@refinery/ir";
import {
  contiguous,
  type DType,
  elementCount,
  reshape,
  type Tensor,
  transpose,
  zeros,
} from "@refinery/tensor";
import {
  clampIndex,
  demand,
  dtypeOf,
  type Kernels,
  numbersOf,
  otherAxes,
  range,
  sameShape,
  showShape,
  type Work,
} from "../kernel.ts";
import { alongAxes, apply, CHUNK, indexAt, narrow } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { arithmeticRow } from "../scalar/index.ts";
import { summation } from "./inner-product.ts";

interface Side {
  readonly batching: readonly number[];
  readonly contracting: readonly number[];
}

function sidesOf(numbers: DotNumbers): Side[] {
  return [
    { batching: numbers.lhsBatching, contracting: numbers.lhsContracting },
    { batching: numbers.rhsBatching, contracting: numbers.rhsContracting },
  ];
}

function freeAxes({ shape }: Tensor, { batching, contracting }: Side): number[] {
  return otherAxes(shape.length, [...batching, ...contracting]);
}

/** `precision_config` and `algorithm` allow less precision; this always gives more. */
function* dotGeneral(lhs: Tensor, left: Side, rhs: Tensor, right: Side, to: DType): Work<Tensor> {
  const batchShape = pick(lhs.shape, left.batching);
  const summed = pick(lhs.shape, left.contracting);
  demand(
    sameShape(batchShape, pick(rhs.shape, right.batching)) &&
      sameShape(summed, pick(rhs.shape, right.contracting)),
    () => `${showShape(lhs.shape)} and ${showShape(rhs.shape)} differ in a paired dimension.`,
  );
  const { dtype, innerProduct } = summation(lhs.dtype, rhs.dtype, to);
  const arrange = (operand: Tensor, side: Side) => {
    const order = [...side.batching, ...freeAxes(operand, side), ...side.contracting];
    return contiguous(convert(transpose(operand, order), dtype)).data;
  };
  const [a, b] = [arrange(lhs, left), arrange(rhs, right)];
  const rowShape = pick(lhs.shape, freeAxes(lhs, left));
  const columnShape = pick(rhs.shape, freeAxes(rhs, right));
  const result = zeros(dtype, [...batchShape, ...rowShape, ...columnShape]);
  const [batches, rows, columns, depth] = [batchShape, rowShape, columnShape, summed].map(
    elementCount,
  );
  for (let row = 0, o = 0, effort = 0; row < batches * rows; row++) {
    const first = Math.floor(row / rows) * columns;
    for (let column = first; column < first + columns; column++) {
      innerProduct(result.data, o++, a, row * depth, b, column * depth, depth);
      if ((effort += depth + 1) < 16 * CHUNK) continue;
      effort = 0;
      yield;
    }
  }
  return convert(result, to);
}

/**
 * Cuts the ragged axis of `lhs` into groups. Along a free axis each group meets its own slice of
 * `rhs`; along a contracting axis each gives a result of its own; along a batch axis they do not matter.
 */
function* raggedDot(
  operands: Tensor[],
  { numbers }: AttributesOf<"chlo.ragged_dot">,
  to: DType,
): Work<Tensor> {
  const [lhs, rhs, groupSizes] = operands;
  const [left, right] = sidesOf(numbers);
  const [[ragged], [groupAxis]] = [numbers.lhsRagged, numbers.rhsGroup];
  if (left.batching.includes(ragged)) return yield* dotGeneral(lhs, left, rhs, right, to);

  const contracted = left.contracting.includes(ragged);
  const free = freeAxes(lhs, left);
  const lhsResultAxes = [...left.batching, ...free];
  const rhsFree = freeAxes(rhs, right).filter((axis) => axis !== groupAxis);
  const groups = groupSizes.shape.at(-1)!;
  const shape = [...pick(lhs.shape, lhsResultAxes), ...pick(rhs.shape, rhsFree)];
  // Sizes may differ along the batch axes, and along axes of the ragged one's kind before it.
  const kind = contracted ? left.contracting : free;
  const outer = [...left.batching, ...kind.slice(0, kind.indexOf(ragged))];
  const outerShape = groupSizes.shape.slice(0, -1);
  const sizes = numbersOf(groupSizes);
  const wide = summation(lhs.dtype, rhs.dtype, to).dtype;
  const result = zeros(wide, [contracted ? groups : 1, ...shape]);
  const add = arithmeticRow("stablehlo.add", wide)!;

  for (let position = 0; position < elementCount(outerShape); position++) {
    let start = 0;
    for (let group = 0; group < groups; group++) {
      const length = clampIndex(sizes[position * groups + group], lhs.shape[ragged] - start);
      let a = lhs;
      let b = contracted ? rhs : narrow(rhs, groupAxis, group, 1);
      let target = alongAxes(narrow(result, 0, contracted ? group : 0, 1), range(shape.length, 1));
      const cut = (axis: number, from: number, count: number) => {
        const paired = [...left.batching, ...left.contracting].indexOf(axis);
        a = narrow(a, axis, from, count);
        if (paired >= 0)
          b = narrow(b, [...right.batching, ...right.contracting][paired], from, count);
        if (lhsResultAxes.includes(axis))
          target = narrow(target, lhsResultAxes.indexOf(axis), from, count);
      };
      indexAt(outerShape, position).forEach((index, i) => cut(outer[i], index, 1));
      cut(ragged, start, length);
      const product = yield* dotGeneral(a, left, b, right, wide);
      apply(add, [target, target, reshape(product, target.shape)]);
      start += length;
    }
  }
  return convert(contracted ? result : reshape(result, shape), to);
}

export const DOT = {
  "stablehlo.dot_general"({ results }, { numbers }) {
    const [left, right] = sidesOf(numbers);
    return ([lhs, rhs]) => dotGeneral(lhs, left, rhs, right, dtypeOf(results[0]));
  },

  "chlo.ragged_dot":
    ({ results }, settings) =>
    (operands) =>
      raggedDot(operands, settings, dtypeOf(results[0])),
} satisfies Kernels;
