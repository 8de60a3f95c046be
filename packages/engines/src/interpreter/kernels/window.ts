import { cumulativeAxis, type Region, type Slide, slides } from "@refinery/ir";
import {
  contiguous,
  DTYPES,
  elementCount,
  fromValues,
  reshape,
  reverse,
  type Tensor,
  toValues,
  zeros,
} from "@refinery/tensor";
import { combiner } from "../combiner.ts";
import {
  demand,
  type Kernels,
  range,
  sameShape,
  type Scope,
  showShape,
  type Work,
} from "../kernel.ts";
import { alongAxes, apply, CHUNK, cursorOf, narrow, offsetsOf, sweep } from "../rows.ts";
import { convert } from "../scalar/convert.ts";
import { filled, iota, pad } from "./movement.ts";
import { accumulator, reduce, SHORT_SUM } from "./reduction.ts";

/** Pads the operand, and views it at twice the rank: which window, then where within it. */
export function windowsOf(operand: Tensor, padding: Tensor, along: readonly Slide[]): Tensor {
  const padded = pad(
    operand,
    padding,
    along.map(({ low }) => low),
    // Negative padding may take away more than there is.
    along.map(({ low, high, baseDilation }, axis) => {
      const dilated = Math.max((operand.shape[axis] - 1) * baseDilation + 1, 0);
      return Math.max(high, -low - dilated);
    }),
    along.map(({ baseDilation }) => baseDilation - 1),
  );
  const counts = along.map(({ size, stride, windowDilation }, axis) => {
    const room = padded.shape[axis] - Math.max((size - 1) * windowDilation + 1, 0);
    return room < 0 || padded.shape[axis] === 0 ? 0 : Math.floor(room / stride) + 1;
  });
  return {
    ...padded,
    shape: [...counts, ...along.map(({ size }) => size)],
    strides: [
      ...along.map(({ stride }, axis) => stride * padded.strides[axis]),
      ...along.map(({ windowDilation }, axis) => windowDilation * padded.strides[axis]),
    ],
  };
}

/** Whether it does not matter how many initial values a window folds in. */
function isIdempotent(initValues: readonly Tensor[], body: Region, scope: Scope): boolean {
  const twice = initValues.map(({ dtype }) => zeros(dtype, []));
  apply(combiner(body, scope), [...twice, ...initValues, ...initValues]);
  const before = initValues.flatMap(toValues);
  return twice.flatMap(toValues).every((value, i) => Object.is(value, before[i]));
}

/** Each window extends the one before by an element, which takes n steps rather than n². */
function* cumulate(
  inputs: readonly Tensor[],
  initValues: readonly Tensor[],
  axis: number,
  backward: boolean,
  body: Region,
  scope: Scope,
): Work<Tensor[]> {
  const { shape } = inputs[0];
  const length = shape[axis];
  const [row, dtypes] = accumulator(body, length, scope);
  const turn = (tensor: Tensor) => (backward ? reverse(tensor, [axis]) : tensor);
  const totals = initValues.map((init, i) =>
    filled(convert(init, dtypes[i]), shape.with(axis, length + 1)),
  );
  const previous = totals.map((total) => narrow(total, axis, 0, length));
  const next = totals.map((total) => narrow(total, axis, 1, length));
  const elements = inputs.map(turn);
  yield* sweep(row, [
    ...next,
    ...(backward ? [...elements, ...previous] : [...previous, ...elements]),
  ]);
  return next.map((total, i) => convert(turn(total), initValues[i].dtype));
}

export function reduceWindow(
  inputs: readonly Tensor[],
  initValues: readonly Tensor[],
  along: readonly Slide[],
  body: Region,
  scope: Scope,
): Work<Tensor[]> {
  const scan = cumulativeAxis(inputs[0].shape, along);
  if (scan && along[scan.axis].size > SHORT_SUM && isIdempotent(initValues, body, scope))
    return cumulate(inputs, initValues, scan.axis, scan.isReverse, body, scope);
  const windows = inputs.map((input, i) => windowsOf(input, initValues[i], along));
  return reduce(windows, initValues, range(along.length, along.length), body, scope);
}

export const WINDOW = {
  "stablehlo.reduce_window"({ regions, results: { length: count } }, window) {
    const along = slides(window);
    return (operands, scope) =>
      reduceWindow(operands.slice(0, count), operands.slice(count), along, regions[0], scope);
  },

  "stablehlo.select_and_scatter"({ regions }, window) {
    const along = slides(window);
    const rank = along.length;
    return function* ([strided, source, init], scope) {
      const operand = contiguous(strided);
      const [select, scatter] = regions.map((region) => combiner(region, scope));
      const result = filled(init, operand.shape);
      // Each element's own position, and -1 in the padding, which is never selected.
      const positions = reshape(iota("i32", [elementCount(operand.shape)], 0), operand.shape);
      const windows = windowsOf(positions, fromValues("i32", [], [-1]), along);
      const grid = alongAxes(windows, range(rank));
      demand(
        sameShape(grid.shape, source.shape),
        () =>
          `${showShape(grid.shape)} windows do not match a source of ${showShape(source.shape)}.`,
      );
      const starts = offsetsOf(grid);
      const offsets = offsetsOf(alongAxes(windows, range(rank, rank)));
      const [keep, best, other] = [zeros("i1", []), operand, operand].map((t) => cursorOf(t));
      const [target, value] = [result, contiguous(source)].map((t) => cursorOf(t, 1));
      const [choice, addition] = [
        [keep, best, other],
        [target, target, value],
      ];
      const { lanes } = DTYPES[operand.dtype];
      const period = Math.ceil(CHUNK / offsets.length);
      for (let i = 0; i < starts.length; i++) {
        let selected = -1;
        for (const offset of offsets) {
          const position = windows.data[starts[i] + offset] as number;
          if (position < 0) continue;
          best.at = selected * lanes;
          other.at = position * lanes;
          if (selected >= 0) select(1, choice);
          if (selected < 0 || !keep.data[0]) selected = position;
        }
        target.at = selected * target.step;
        value.at = i * value.step;
        if (selected >= 0) scatter(1, addition);
        if (i % period === period - 1) yield;
      }
      return result;
    };
  },
} satisfies Kernels;
