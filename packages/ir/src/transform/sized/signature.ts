import type { Builder } from "../../build/builder.ts";
import { fail } from "../../core/diagnostic.ts";
import type { Value } from "../../core/module.ts";
import { axesOf, dimsOf } from "../../core/sized.ts";
import { multiply, subtract, termsOf, variable, variablesOf } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import type { Requirement } from "./form.ts";
import { SizeValues } from "./size-values.ts";

interface Argument {
  readonly shape: readonly Dim[];
  /** For an integer argument that is itself a size. */
  readonly contents?: readonly Dim[] | undefined;
}

/** An axis of an argument, or one of its elements, that holds a formula. */
export interface SizeSource {
  readonly argument: number;
  readonly kind: "axis" | "element";
  readonly index: number;
  readonly dim: Dim;
}

/** The dimension `name` is `(source - rest) / factor`. */
export interface Reading {
  readonly name: string;
  readonly source: SizeSource;
  readonly factor: number;
  readonly rest: Dim;
}

/** How each dimension follows from the arguments and the dimensions before it, and what is left to check. */
export function locateDimensions(
  args: readonly Argument[],
  names: readonly string[],
): { readings: Reading[]; others: SizeSource[] } {
  const sources = args
    .flatMap(({ shape, contents = [] }, argument): SizeSource[] => [
      ...shape.map((dim, index) => ({ argument, kind: "axis" as const, index, dim })),
      ...contents.map((dim, index) => ({ argument, kind: "element" as const, index, dim })),
    ])
    .filter(({ dim }) => typeof dim !== "number");
  const weight = ({ dim }: SizeSource) =>
    termsOf(dim).reduce((total, term) => total + Math.abs(term.coefficient), 0);
  const simplestFirst = sources.toSorted((a, b) => weight(a) - weight(b));
  const readings = new Map<string, Reading>();
  for (let before = -1; before < readings.size;) {
    before = readings.size;
    for (const source of simplestFirst) {
      for (const name of names.filter((each) => !readings.has(each))) {
        const factor = termsOf(source.dim).find(({ key }) => key === name)?.coefficient ?? 0;
        const rest = subtract(source.dim, multiply(factor, variable(name)));
        if (factor > 0 && [...variablesOf(rest)].every((other) => readings.has(other)))
          readings.set(name, { name, source, factor, rest });
      }
    }
  }
  const lost = names.find((name) => !readings.has(name));
  if (lost !== undefined) {
    fail(
      "unreadable-dimension",
      `No argument has an axis of size ${lost}, or of a multiple of it plus a number, so nothing would tell the module its size. Export it with such an argument.`,
    );
  }
  const exact = new Set(
    [...readings.values()].flatMap(({ source, factor }) => (factor === 1 ? [source] : [])),
  );
  return {
    readings: [...readings.values()],
    others: sources.filter((source) => !exact.has(source)),
  };
}

function sourceValue(b: Builder, value: Value, { kind, index }: SizeSource): Value {
  if (kind === "axis") return b.size(dimsOf(value)[index]);
  const wide = b.convert(value, "i64");
  return axesOf(value).length === 0 ? wide : b.reshape(b.slice(wide, [index], [index + 1]), []);
}

const DIRECTIONS = { "==": "EQ", ">=": "GE", "!=": "NE" } as const;

/**
 * Reads the dimensions `names` from an entry function's arguments, and asserts the requirements and
 * that every axis made of those dimensions has its size.
 */
export function readSignature(
  b: Builder,
  args: readonly (Argument & { readonly value: Value })[],
  names: readonly string[],
  requirements: readonly Requirement[],
): SizeValues {
  const known = new Map<string, Value>();
  const sizes = new SizeValues(b, (name) => known.get(name) as Value);
  const read = (source: SizeSource) => sourceValue(b, args[source.argument].value, source);
  const { readings, others } = locateDimensions(args, names);
  for (const { name, source, factor, rest } of readings) {
    let size = read(source);
    if (rest !== 0) size = b.minus(size, sizes.scalar(rest));
    if (factor !== 1) size = b.over(size, sizes.scalar(factor));
    known.set(name, size);
  }
  for (const { left, relation, right } of requirements) {
    const message = `Input shapes do not match the constraint ${formatDim(left)} ${relation} ${formatDim(right)}. Its sides are {0} and {1}.`;
    sizes.assert(sizes.scalar(left), DIRECTIONS[relation], sizes.scalar(right), message);
  }
  for (const source of others) {
    const { argument, kind, index, dim } = source;
    const message = `Input shapes do not match each other: ${kind} ${index} of argument ${argument} is {0}, but ${formatDim(dim)} is {1}.`;
    sizes.assert(read(source), "EQ", sizes.scalar(dim), message);
  }
  return sizes;
}
