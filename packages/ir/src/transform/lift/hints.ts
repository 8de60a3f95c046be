import type { Op } from "../../core/module.ts";
import { add, subtract } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { pick } from "../../ops/definition.ts";
import { ruleFor, type RuleTable } from "../../ops/rules.ts";
import type { Guess, Slot, Solver } from "./slots.ts";

// What no shape rule requires, but programs mostly mean by their slices, pads and windows.

export interface Site {
  readonly op: Op;
  readonly solver: Solver;
  readonly operands: readonly (readonly Slot[])[];
  readonly results: readonly (readonly Slot[])[];
  readonly fields: Readonly<Record<string, readonly Slot[]>>;
}

/** Whether a position on an axis counts from its start or from its end. Only the first few are sure. */
function position(value: number, length: number, extent: Dim): Guess {
  if (value === 0 || (value <= 2 && 2 * value + 1 < length)) return { formula: value, sure: true };
  return { formula: 2 * value > length ? subtract(extent, length - value) : value, sure: false };
}

/** For a position on an axis, or a part of it. One that is the whole axis in every export stays so. */
export function hintWithin(solver: Solver, extent: Slot, part: Slot): void {
  if (part.equals(extent)) return solver.join(extent, part);
  const [[length], [value]] = [extent.values, part.values];
  solver.suggest(part, extent, (dim) => position(value, length, dim));
  // A far end is more likely a fixed table's.
  solver.suggest(extent, part, (dim) => ({
    formula: length - value <= 2 ? add(dim, length - value) : length,
    sure: false,
  }));
}

/** A wide margin may be what fills an axis up to some length. */
function hintMargin(solver: Solver, margin: Slot, extent: Slot): void {
  const [[value], [length]] = [margin.values, extent.values];
  const sure = Math.abs(value) <= 1 || (value === 2 && length > 4);
  solver.suggest(margin, extent, (dim) => ({
    formula: !sure && Math.abs(length - value) <= 2 ? add(dim, value - length) : value,
    sure,
  }));
}

function hintWindows(
  { op, solver, fields }: Site,
  extents: readonly Slot[],
  strides: readonly number[],
) {
  extents.forEach((extent, axis) => {
    const [ends, stride] = [fields.padding.slice(2 * axis, 2 * axis + 2), strides[axis]];
    for (const end of ends) hintMargin(solver, end, extent);
    const isSteady = fields.windowStrides?.[axis].is(stride) ?? true;
    if (stride > 1 && isSteady && ends.some((end) => !end.is(0)))
      solver.strided.push({ op, extent, stride, isPadded: true });
  });
}

const HINTS = {
  "stablehlo.slice"(
    { op, solver, operands: [operand], results: [result], fields },
    { starts, limits, strides },
  ) {
    operand.forEach((extent, axis) => {
      const [start, stride] = [fields.starts[axis], strides[axis]];
      const endsOnStep = (limits[axis] - starts[axis] - 1) % stride === 0;
      if (
        stride > 1 &&
        fields.strides[axis].is(stride) &&
        !fields.limits[axis].equals(extent) &&
        endsOnStep
      )
        solver.strided.push({ op, extent, stride, isPadded: false });
      if (stride === 1)
        solver.suggest(start, result[axis], () => ({
          formula: starts[axis],
          sure: starts[axis] <= 2,
        }));
      solver.suggest(start, extent, (dim) => position(starts[axis], extent.values[0], dim));
    });
  },
  "stablehlo.pad"({ solver, operands: [operand], results: [result], fields: { low, high } }) {
    operand.forEach((extent, axis) => {
      for (const end of [low[axis], high[axis]])
        for (const cue of [extent, result[axis]]) hintMargin(solver, end, cue);
    });
  },
  "stablehlo.reduce_window"(site, { windowStrides }) {
    // A cumulative sum has a window as long as its axis. A window of 2 or 3 is more likely a stencil.
    site.operands[0].forEach((extent, axis) => {
      if (extent.values.some((size) => size > 3))
        site.solver.join(extent, site.fields.windowDimensions[axis]);
    });
    hintWindows(site, site.operands[0], windowStrides);
  },
  "stablehlo.select_and_scatter": (site, { windowStrides }) =>
    hintWindows(site, site.operands[0], windowStrides),
  "stablehlo.convolution": (site, { numbers, windowStrides }) =>
    hintWindows(site, pick(site.operands[0], numbers.inputSpatial), windowStrides),
  "stablehlo.custom_call"({ solver, operands, results }, { aliases }) {
    for (const {
      operandIndex,
      outputTupleIndices: [index = 0],
    } of aliases)
      results[index].forEach((slot, axis) => solver.join(operands[operandIndex][axis], slot));
  },
} satisfies Partial<RuleTable<Site, void>>;

export function addHints(site: Site): void {
  const hint = ruleFor<Site, void>(HINTS, site.op);
  if (typeof hint === "function") hint(site);
}
