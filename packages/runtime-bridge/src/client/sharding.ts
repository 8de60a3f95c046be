import {
  type Analysis,
  checkSizes,
  DiagnosticError,
  errorsOf,
  evaluate,
  fail,
  formatDim,
  type Port,
  type Sizes,
} from "@refinery/ir";
import type { Sharding } from "../protocol/messages.ts";

/** How many multiples of the device count to try on each side of a size that does not divide. */
const SEARCH_STEPS = 1024;

/** Splits `dimension` over `deviceCount` devices, or throws with the nearest size that divides. */
export function planSharding(
  analysis: Analysis,
  sizes: Sizes,
  dimension: string,
  deviceCount: number,
): Sharding {
  const names = analysis.dimensions.map(({ name }) => name);
  const span = analysis.dimensions[names.indexOf(dimension)]?.span;
  if (!names.includes(dimension)) {
    const known = names.length > 0 ? `Choose one of ${names.join(", ")}.` : "Its sizes are fixed.";
    fail("shard-dimension", `The model has no dimension ${dimension} to split. ${known}`);
  }
  const size = sizes[dimension];
  if (size % deviceCount !== 0) {
    const nearest = nearestMultiple(analysis, sizes, dimension, deviceCount);
    const message = `${dimension} = ${size} does not divide evenly over ${deviceCount} devices.`;
    if (nearest === undefined) fail("shard-size", `${message} Use fewer devices.`, span);
    throw new DiagnosticError([
      {
        code: "shard-size",
        severity: "error",
        message: `${message} The nearest size that does is ${dimension} = ${nearest}.`,
        span,
        fix: { label: `Set ${dimension} to ${nearest}`, dimensions: { [dimension]: nearest } },
      },
    ]);
  }

  const others = Object.fromEntries(Object.entries(sizes).filter(([name]) => name !== dimension));
  // The axis that is the dimension, else one that grows with it and divides too, as `3*n` does.
  const axisOf = ({ shape }: Port): number | null => {
    const exact = shape.findIndex((dim) => formatDim(dim) === dimension);
    const derived = shape.findIndex(
      (dim) => evaluate(dim, others) === undefined && evaluate(dim, sizes)! % deviceCount === 0,
    );
    return [exact, derived].find((axis) => axis >= 0) ?? null;
  };
  return { arguments: analysis.arguments.map(axisOf), results: analysis.results.map(axisOf) };
}

function nearestMultiple(
  analysis: Analysis,
  sizes: Sizes,
  dimension: string,
  step: number,
): number | undefined {
  const size = sizes[dimension];
  const below = size - (size % step);
  return Array.from({ length: 2 * SEARCH_STEPS }, (_, i) => below + (SEARCH_STEPS - i) * step)
    .filter((candidate) => candidate > 0)
    .sort((a, b) => Math.abs(a - size) - Math.abs(b - size))
    .find((n) => errorsOf(checkSizes(analysis, { ...sizes, [dimension]: n })).length === 0);
}
