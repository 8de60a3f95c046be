import {
  type Analysis,
  defaultSizes,
  type Dim,
  evaluate,
  type Sizes,
  sizesFromInputs,
} from "@refinery/ir";
import type { Document } from "@refinery/workspace";
import { arrayOf, own } from "./inputs/choices.ts";

/** By the arguments' rank: enough for a plot, and few enough for a quadratic model to answer at once. */
const USUAL_SIZE = [64, 64, 32, 8];

/** The document's sizes, and for the dimensions that it leaves open, those of its arrays. */
export function knownSizes(
  analysis: Analysis,
  { sizes, inputs }: Pick<Document, "sizes" | "inputs">,
): Sizes {
  const names = analysis.dimensions.map(({ name }) => name);
  const chosen = Object.fromEntries(Object.entries(sizes).filter(([name]) => names.includes(name)));
  if (names.every((name) => Object.hasOwn(chosen, name))) return chosen;
  const arrays = analysis.arguments.map(({ name }) => arrayOf(own(inputs, name)));
  return sizesFromInputs(analysis, arrays, chosen).sizes;
}

/** One for every dimension: the known one, valid or not, else a valid default. */
export function withDefaultSizes(analysis: Analysis, known: Sizes): Sizes {
  const each = (size: (name: string) => number): Sizes =>
    Object.fromEntries(
      analysis.dimensions.map(({ name }) => [name, own(known, name) ?? size(name)]),
    );
  const rank = analysis.arguments.reduce((most, { shape }) => Math.max(most, shape.length), 1);
  const preferred = each(() => USUAL_SIZE[Math.min(rank - 1, 3)]);
  if (analysis.dimensions.every(({ name }) => Object.hasOwn(known, name))) return preferred;
  const defaults = defaultSizes(analysis, preferred);
  return each((name) => defaults[name]);
}

/** Undefined when a size depends on the data, or is impossible. */
export function extentsOf(shape: readonly Dim[], sizes: Sizes): number[] | undefined {
  const extents = shape.map((dim) => evaluate(dim, sizes) ?? -1);
  return extents.every((extent) => Number.isInteger(extent) && extent >= 0) ? extents : undefined;
}

export function formatSizes(sizes: Sizes): string {
  return Object.entries(sizes)
    .map(([name, size]) => `${name} = ${size}`)
    .join(", ");
}
