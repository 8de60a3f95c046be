import { Context } from "./inference/context.ts";
import { field } from "../core/fields.ts";
import type { StaticTensorType } from "../core/types.ts";
import { add, floordiv, max, multiply, same, subtract, sum } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";

// What reduce_window, select_and_scatter and convolution share.

/** How a window slides along one axis. */
export interface Slide<Size extends Dim = number> {
  readonly size: Size;
  readonly stride: Size;
  readonly low: Size;
  readonly high: Size;
  readonly baseDilation: Size;
  readonly windowDilation: Size;
}

interface Window<Size> {
  readonly windowDimensions: readonly Size[];
  readonly windowStrides: readonly Size[];
  /** Low and high for each axis in turn. */
  readonly padding: readonly Size[];
  readonly baseDilations?: readonly Size[];
  readonly windowDilations?: readonly Size[];
}

/** From the attributes of any of the three ops. A convolution's window is its kernel's. */
export function slides<Size extends Dim>(window: Window<Size>): Slide<Size | number>[] {
  return window.windowDimensions.map((size, axis) => ({
    size,
    stride: window.windowStrides[axis],
    low: window.padding[2 * axis],
    high: window.padding[2 * axis + 1],
    baseDilation: window.baseDilations?.[axis] ?? 1,
    windowDilation: window.windowDilations?.[axis] ?? 1,
  }));
}

/** The axis along which every window reaches one end, as in JAX's `cumsum`, if that is all. */
export function cumulativeAxis(
  shape: readonly Dim[],
  along: readonly Slide<Dim>[],
): { axis: number; isReverse: boolean } | undefined {
  const axis = along.findIndex(({ size }) => size !== 1);
  const fits = along.every(({ size, stride, low, high, baseDilation, windowDilation }, a) => {
    if (stride !== 1 || baseDilation !== 1 || windowDilation !== 1) return false;
    const isOneSided = (low === 0 || high === 0) && same(add(low, high), subtract(size, 1));
    return isOneSided && same(size, a === axis ? shape[a] : 1);
  });
  return fits && axis >= 0 ? { axis, isReverse: along[axis].low === 0 } : undefined;
}

export function paddingField(count: (rank: number) => number) {
  const own = field.filled(field.padding("padding"), 0, (rank) => 2 * count(rank));
  const isTable = ({ shape }: StaticTensorType) =>
    shape.includes(0) || shape.join() === `${shape[0]},2`;
  const read: typeof own.read = (a, op) =>
    a.kind !== "dense" || isTable(a.type) ? own.read(a, op) : undefined;
  return {
    ...own,
    read,
    problem: "'padding' needs a row of [low, high] for each axis",
  } as typeof own;
}

/** How many places the window takes along each axis. */
export function windowCounts(
  c: Context,
  shape: readonly Dim[],
  along: readonly Slide<Dim>[],
  leastSize = 1,
): Dim[] {
  const dilated = (size: Dim, by: Dim): Dim =>
    by === 1 ? size : max(add(multiply(subtract(size, 1), by), 1), 0);
  return along.map(({ size, stride, low, high, baseDilation, windowDilation }, axis) => {
    c.atLeast(size, leastSize, `the window's size on axis ${axis}`);
    c.atLeast(stride, 1, `the stride on axis ${axis}`);
    for (const by of [baseDilation, windowDilation]) c.atLeast(by, 1, `a dilation on axis ${axis}`);
    const padded = sum([dilated(shape[axis], baseDilation), low, high]);
    const room = c.solver.simplify(subtract(padded, dilated(size, windowDilation)));
    return c.solver.simplify(max(add(floordiv(room, stride), 1), 0));
  });
}
