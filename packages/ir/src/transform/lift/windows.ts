import type { Op } from "../../core/module.ts";
import { add, ceildiv, floordiv, multiply, subtract, sum } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Site } from "./relations.ts";
import type { Guess, Slot, Solver } from "./slots.ts";

// How slices, pads and sliding windows tie their attributes to their axes.

/** Whether a position on an axis counts from its start or from its end. Only the first few are sure. */
function position(value: number, length: number, extent: Dim): Guess {
  if (value === 0 || (value <= 2 && 2 * value + 1 < length)) return { formula: value, sure: true };
  return { formula: 2 * value > length ? subtract(extent, length - value) : value, sure: false };
}

/** The length of an axis, from a position on it that varies. A far end is more likely a fixed table's. */
function lengthFrom(bound: Dim, gap: number, length: number): Guess {
  return { formula: gap <= 2 ? add(bound, gap) : length, sure: false };
}

/** A part of an axis that a gather, scatter or dynamic slice covers. */
export function relateWindowSize(solver: Solver, op: Op, extent: Slot, size: Slot): void {
  if (size.is(1)) return;
  if (size.equals(extent)) return solver.join(extent, size);
  const [[length], [value]] = [extent.values, size.values];
  solver.suggest(size, extent, (dim) => position(value, length, dim));
  solver.suggest(extent, size, (dim) => lengthFrom(dim, length - value, length));
  solver.when([extent, size], ([left, right]) =>
    solver.needs.push({ left, relation: ">=", right, op }),
  );
}

export function relateSlice(site: Site): void {
  const {
    op,
    solver,
    operands: [operand],
    results: [result],
  } = site;
  const starts = site.attribute("start_indices", "start", "bound");
  const strides = site.attribute("strides", "stride", "setting");
  const limits = site.attribute("limit_indices", "limit", "bound");
  operand.forEach((extent, axis) => {
    const [start, limit, stride, size] = [starts, limits, strides, result].map(
      (slots) => slots[axis],
    );
    const [length] = extent.values;
    solver.join(extent, limit);
    const [step] = stride.values;
    if (
      step > 1 &&
      stride.is(step) &&
      !limit.equals(extent) &&
      (limit.values[0] - start.values[0] - 1) % step === 0
    )
      solver.strided.push({ op, extent, stride: step, isPadded: false });
    if (stride.is(1) && start.is(0)) solver.join(limit, size);
    solver.define(size, [start, limit, stride], (from, to, step) =>
      ceildiv(subtract(to, from), step),
    );
    if (stride.is(1)) {
      solver.derive(limit, [start, size], add);
      solver.derive(start, [limit, size], subtract);
      solver.suggest(start, size, () => ({ formula: start.values[0], sure: start.values[0] <= 2 }));
    }
    for (const bound of [start, limit])
      solver.suggest(bound, extent, (dim) => position(bound.values[0], length, dim));
    solver.suggest(extent, limit, (dim) => lengthFrom(dim, length - limit.values[0], length));
    solver.when([extent, limit, start], ([whole, to, from]) =>
      solver.needs.push(
        { left: whole, relation: ">=", right: to, op },
        { left: from, relation: ">=", right: 0, op },
      ),
    );
  });
}

/** A wide margin may be what fills an axis up to some length. */
function margin(slot: Slot, length: number, extent: Dim): Guess {
  const [value] = slot.values;
  if (Math.abs(value) <= 1 || (value === 2 && length > 4)) return { formula: value, sure: true };
  return {
    formula: Math.abs(length - value) <= 2 ? add(extent, value - length) : value,
    sure: false,
  };
}

export function relatePad(site: Site): void {
  const {
    solver,
    operands: [operand],
    results: [result],
  } = site;
  const lows = site.attribute("edge_padding_low", "low", "setting");
  const highs = site.attribute("edge_padding_high", "high", "setting");
  const interiors = site.attribute("interior_padding", "interior", "setting");
  operand.forEach((extent, axis) => {
    const [low, high, interior, size] = [lows, highs, interiors, result].map(
      (slots) => slots[axis],
    );
    if (low.is(0) && high.is(0) && interior.is(0)) return solver.join(extent, size);
    const spread = (length: Dim, gap: Dim) => add(length, multiply(subtract(length, 1), gap));
    solver.define(size, [extent, interior, low, high], (length, gap, ...ends) =>
      sum([spread(length, gap), ...ends]),
    );
    for (const [end, other] of [
      [low, high],
      [high, low],
    ]) {
      solver.derive(end, [size, extent, interior, other], (whole, length, gap, rest) =>
        subtract(whole, add(spread(length, gap), rest)),
      );
      solver.suggest(end, extent, (dim) => margin(end, extent.values[0], dim));
      solver.suggest(end, size, (dim) => margin(end, size.values[0], dim));
    }
    if (interior.is(0))
      solver.derive(extent, [size, low, high], (whole, ...ends) => subtract(whole, sum(ends)));
  });
}

interface Window {
  readonly extent: Slot;
  readonly window: Slot | number;
  readonly stride: Slot | number;
  readonly padding: readonly Slot[];
  /** Of the input, then of the window. */
  readonly dilations: readonly number[];
  readonly result: Slot;
}

export function relateWindow(
  solver: Solver,
  { extent, window, stride, padding, dilations, result }: Window,
): void {
  const slots = [window, stride].filter((part) => typeof part !== "number");
  if (padding.some((end) => !end.is(0))) {
    const step = typeof stride === "number" ? stride : stride.values[0];
    if (step > 1 && (typeof stride === "number" || stride.is(step)))
      solver.strided.push({ op: result.place.op, extent, stride: step, isPadded: true });
  }
  const read = (part: Slot | number) => (typeof part === "number" ? part : part.formula);
  const dilated = (size: Dim, by: number) => add(multiply(subtract(size, 1), by), 1);
  const slack = (length: Dim, ends: readonly Dim[]) =>
    subtract(sum([dilated(length, dilations[0]), ...ends]), dilated(read(window), dilations[1]));
  solver.define(result, [extent, ...padding, ...slots], (length, low, high) =>
    add(floordiv(slack(length, [low, high]), read(stride)), 1),
  );
  padding.forEach((end, i) => {
    solver.derive(end, [result, extent, padding[1 - i], ...slots], (count, length, other) =>
      read(stride) === 1 ? subtract(subtract(count, 1), slack(length, [other])) : undefined,
    );
    solver.suggest(end, extent, (dim) => margin(end, extent.values[0], dim));
  });
}
