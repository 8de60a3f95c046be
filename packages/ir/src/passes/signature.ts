import type { Builder } from "../core/builder.ts";
import { fail } from "../core/diagnostic.ts";
import type { Value } from "../core/module.ts";
import { multiply, subtract, termsOf, variable, variablesOf } from "../dims/arithmetic.ts";
import type { Dim } from "../dims/dim.ts";
import { formatDim } from "../dims/spelling.ts";
import { axisSize, sizeValue } from "./size-ops.ts";
import { SizeValues } from "./size-values.ts";

export interface Argument {
  readonly value: Value;
  readonly shape: readonly Dim[];
}

export interface Requirement {
  readonly left: Dim;
  readonly relation: "==" | ">=";
  readonly right: Dim;
}

/** JAX's sentence, which is where tools look for the names of an export's dimensions. */
export function specification(args: readonly Argument[]): string {
  const shapes = args.flatMap(({ shape }, i) => {
    if (shape.every((dim) => typeof dim === "number")) return [];
    return [
      `args[${i}].shape = (${shape.map(formatDim).join(", ")}${shape.length === 1 ? "," : ""})`,
    ];
  });
  return `Using the following polymorphic shapes specifications: ${shapes.join(",")}.`;
}

/** `dim` as `factor * name + rest`, when it is linear in `name` and the rest is known. */
function linearIn(dim: Dim, name: string, known: ReadonlyMap<string, Value>) {
  const factor = termsOf(dim).find(({ key }) => key === name)?.coefficient ?? 0;
  const rest = subtract(dim, multiply(factor, variable(name)));
  const isReady = factor > 0 && [...variablesOf(rest)].every((other) => known.has(other));
  return isReady ? { factor, rest } : undefined;
}

/**
 * Reads the dimensions `names` from an entry function's arguments, and asserts the requirements and
 * that every axis made of those dimensions has its size.
 */
export function readSignature(
  b: Builder,
  args: readonly Argument[],
  names: readonly string[],
  requirements: readonly Requirement[],
): SizeValues {
  const known = new Map<string, Value>();
  const sizes = new SizeValues(b, (name) => known.get(name) as Value);
  const axes = new Set(
    args.flatMap(({ value, shape }, index) =>
      shape.flatMap((dim, axis) => (typeof dim === "number" ? [] : [{ value, index, axis, dim }])),
    ),
  );
  for (let before = -1; before < known.size;) {
    before = known.size;
    for (const source of [...axes].sort((x, y) => x.dim.terms.length - y.dim.terms.length)) {
      for (const name of names) {
        const line = known.has(name) ? undefined : linearIn(source.dim, name, known);
        if (!line) continue;
        let size = sizeValue(b, axisSize(b, source.value, source.axis));
        if (line.rest !== 0) size = sizes.binary("subtract", size, sizes.scalar(line.rest));
        if (line.factor !== 1) size = sizes.binary("divide", size, sizes.scalar(line.factor));
        else axes.delete(source);
        known.set(name, size);
      }
    }
  }
  const lost = names.find((name) => !known.has(name));
  if (lost !== undefined) {
    fail(
      "unreadable-dimension",
      `No argument has an axis of size ${lost}, or of a multiple of it plus a number, so nothing would tell the module its size. Export it with such an argument.`,
    );
  }
  // Once is enough, and a copy in each message would grow with the square of the arguments.
  let spec = ` ${specification(args)}`;
  const assert = (left: Value, direction: "EQ" | "GE", right: Dim, what: string) => {
    sizes.assert(left, direction, sizes.scalar(right), `Input shapes do not match ${what}.${spec}`);
    spec = "";
  };
  for (const { left, relation, right } of requirements) {
    const text = `the symbolic shape constraint ${formatDim(left)} ${relation} ${formatDim(right)}`;
    assert(
      sizes.scalar(left),
      relation === "==" ? "EQ" : "GE",
      right,
      `${text}. Its sides are {0} and {1}`,
    );
  }
  for (const { value, index, axis, dim } of axes) {
    if (![...variablesOf(dim)].every((name) => known.has(name))) continue;
    const what = `each other. Axis ${axis} of argument ${index} is {0}, but ${formatDim(dim)} is {1}`;
    assert(sizeValue(b, axisSize(b, value, axis)), "EQ", dim, what);
  }
  return sizes;
}
