import { elementCount, type Tensor, toValues } from "@refinery/tensor";
import { type Diagnostic, error } from "../core/diagnostic.ts";
import { subtract, variableName, variablesOf } from "../dims/arithmetic.ts";
import type { Dim, Sizes } from "../dims/dim.ts";
import { evaluate, substitute, holds } from "../dims/evaluate.ts";
import { formatDim } from "../dims/spelling.ts";
import type { Analysis, Constraint, Dimension, Port } from "./analysis.ts";
import { liftRecord } from "./lift-record.ts";

// Choosing and checking the sizes of an analysed module.

const USUAL_SIZE = 8;
/** How far from a size a valid one is looked for, step by step. */
const REACH = 4096;

const namesIn = ({ left, right }: Constraint): Set<string> => variablesOf(right, variablesOf(left));
const isGiven = (sizes: Sizes, name: string): boolean => Object.hasOwn(sizes, name);
const clamp = (size: number, { min, max }: Dimension): number => Math.max(min, Math.min(size, max));

/** The least x >= 0 at which a rising formula of one dimension reaches `target`. */
function invert(dim: Dim, name: string, target: number): number | undefined {
  const at = (x: number): number => evaluate(dim, { [name]: x }) ?? Infinity;
  const sign = at(2 ** 20) < at(0) ? -1 : 1;
  let [low, high] = [0, 2 ** 52];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (at(middle) === Infinity || sign * at(middle) >= sign * target) high = middle;
    else low = middle + 1;
  }
  return at(low) === target ? low : undefined;
}

/** The size of one dimension, nearest to its present one, at which all of `needed` hold. */
function nearest(
  dimension: Dimension,
  needed: readonly Constraint[],
  sizes: Sizes,
): number | undefined {
  const { name, min, max } = dimension;
  const trial = { ...sizes };
  const works = (size: number | undefined): size is number => {
    if (size === undefined || size < min || size > max) return false;
    trial[name] = size;
    return needed.every((constraint) => holds(constraint, trial));
  };
  const start = clamp(Math.round(sizes[name]) || 0, dimension);
  for (let step = 0; step <= REACH; step++) {
    const found = [start + step, start - step].find(works);
    if (found !== undefined) return found;
  }
  const { [name]: _, ...others } = sizes;
  return needed
    .map(({ left, right }) => invert(substitute(subtract(left, right), others), name, 0))
    .find(works);
}

/** Changes one dimension so that `broken` holds, and all that held before still does. */
function repair(
  analysis: Analysis,
  broken: Constraint,
  sizes: Sizes,
  fixed: Sizes = {},
): [string, number] | undefined {
  const names = namesIn(broken);
  const candidates = analysis.dimensions.filter(({ name }) => names.has(name)).toReversed();
  for (const dimension of candidates.sort(
    (a, b) => Number(isGiven(fixed, a.name)) - Number(isGiven(fixed, b.name)),
  )) {
    const own = analysis.constraints.filter((other) => namesIn(other).has(dimension.name));
    const size =
      nearest(dimension, own, sizes) ??
      nearest(
        dimension,
        own.filter((other) => other === broken || holds(other, sizes)),
        sizes,
      );
    if (size !== undefined) return [dimension.name, size];
  }
  return undefined;
}

/** Valid sizes, as near to the preferred ones as can be found. */
export function defaultSizes(analysis: Analysis, preferred: Sizes = {}): Sizes {
  const start = (dimension: Dimension): number =>
    clamp(
      isGiven(preferred, dimension.name) ? Math.round(preferred[dimension.name]) || 0 : USUAL_SIZE,
      dimension,
    );
  const sizes = Object.fromEntries(
    analysis.dimensions.map((dimension) => [dimension.name, start(dimension)]),
  );
  for (const constraint of [...analysis.constraints, ...analysis.constraints]) {
    const change = holds(constraint, sizes)
      ? undefined
      : repair(analysis, constraint, sizes, preferred);
    if (change) sizes[change[0]] = change[1];
  }
  return sizes;
}

/** For a lifted model, whose constraints may only mark where its exports end. */
function liftingAdvice(analysis: Analysis, names: readonly string[]): string {
  const { sizes = {}, extrapolate } = liftRecord(analysis) ?? {};
  const lifted = names.filter((name) => Object.hasOwn(sizes, name));
  if (lifted.length === 0) return "";
  const seen = lifted.map((name) => `${name} = ${sizes[name].join(", ")}`).join(" and ");
  return ` It was lifted from ${seen}. Lift it again with another export, at the size that you need${extrapolate ? "" : ", or let it extrapolate (--extrapolate in the command)"}.`;
}

/** Errors for sizes that are given but do not suit the model. Sizes left out are not judged. */
export function checkSizes(analysis: Analysis, sizes: Sizes): Diagnostic[] {
  const { dimensions, constraints } = analysis;
  const faults: Diagnostic[] = [];
  for (const [name, size] of Object.entries(sizes)) {
    const dimension = dimensions.find((known) => known.name === name);
    if (!dimension) {
      const known =
        dimensions.length > 0
          ? `Its dimensions are ${dimensions.map((d) => d.name).join(", ")}.`
          : "All its sizes are fixed.";
      faults.push(error("unknown-dimension", `The model has no dimension '${name}'. ${known}`));
    } else if (!Number.isSafeInteger(size) || (size < 0 && dimension.min === 0)) {
      faults.push(
        error(
          "dimension-value",
          `${name} = ${size}, but a size is a whole number from 0 to 2^53 - 1.`,
          dimension.span,
        ),
      );
    }
  }
  if (faults.length > 0) return faults;
  const blamed = new Set<string>();
  for (const constraint of constraints) {
    const names = [...namesIn(constraint)];
    if (!names.every((name) => isGiven(sizes, name)) || holds(constraint, sizes)) continue;
    if (names.some((name) => blamed.has(name))) continue;
    for (const name of names) blamed.add(name);
    const change = repair(analysis, constraint, { ...defaultSizes(analysis, sizes), ...sizes });
    const chosen = names.map((name) => `${name} = ${sizes[name]}`).join(" and ");
    const advice = change ? ` The nearest valid size is ${change[0]} = ${change[1]}.` : "";
    const fault = error(
      "dimension-constraint",
      `${chosen}, but the model needs ${constraint.text}.${advice}${liftingAdvice(analysis, names)}`,
      constraint.span,
    );
    faults.push(
      change
        ? {
            ...fault,
            fix: {
              label: `Set ${change[0]} to ${change[1]}`,
              dimensions: { [change[0]]: change[1] },
            },
          }
        : fault,
    );
  }
  return faults;
}

interface Equation {
  readonly port: Port;
  readonly dim: Dim;
  readonly value: number;
}

const list = (dims: readonly Dim[]): string => `[${dims.map(formatDim).join(", ")}]`;

function equationsOf(port: Port, input: Tensor): Equation[] {
  const equations = port.shape.map((dim, axis) => ({ port, dim, value: input.shape[axis] }));
  if (port.contents?.length !== elementCount(input.shape)) return equations;
  const values = toValues(input);
  return [
    ...equations,
    ...port.contents.map((dim, i) => ({ port, dim, value: Number(values[i]) })),
  ];
}

/** Fills in `sizes`, noting in `sources` where each came from. Plain names go before formulas. */
function solve(
  equations: readonly Equation[],
  sizes: Record<string, number>,
  sources: Map<string, Port>,
): void {
  const ordered = equations.toSorted(
    (a, b) => Number(!variableName(a.dim)) - Number(!variableName(b.dim)),
  );
  for (let before = -1; before !== sources.size;) {
    before = sources.size;
    for (const { port, dim, value } of ordered) {
      const rest = substitute(dim, sizes);
      const [name, ...others] = variablesOf(rest);
      const size =
        name === undefined || others.length > 0
          ? undefined
          : variableName(rest)
            ? value
            : invert(rest, name, value);
      if (size === undefined) continue;
      sizes[name] = size;
      sources.set(name, port);
    }
  }
}

/**
 * The sizes that arrays imply. `inputs` has an entry, or none, for each of the analysis's
 * arguments. Sizes that are `given` stand, and an array that contradicts one is an error.
 */
export function sizesFromInputs(
  analysis: Pick<Analysis, "arguments" | "constraints">,
  inputs: readonly (Tensor | undefined)[],
  given: Sizes = {},
): { sizes: Sizes; diagnostics: Diagnostic[] } {
  const pairs = analysis.arguments.flatMap((port, i) =>
    inputs[i] ? [{ port, input: inputs[i] }] : [],
  );
  const ranked = pairs.filter(({ port, input }) => port.shape.length === input.shape.length);
  // An array with a wrong fixed axis says nothing reliable of the others.
  const usable = ranked.filter(({ port, input }) =>
    port.shape.every((dim, axis) => typeof dim !== "number" || dim === input.shape[axis]),
  );
  const sizes = { ...given };
  const sources = new Map<string, Port>();
  const equations = usable.flatMap(({ port, input }) => equationsOf(port, input));
  const ties = analysis.constraints.filter(({ relation }) => relation === "==");
  solve(equations, sizes, sources);
  if (usable.length > 0)
    solve(
      [
        ...equations,
        ...ties
          .map(({ left, right }) => ({
            port: usable[0].port,
            dim: subtract(left, right),
            value: 0,
          }))
          .filter(({ dim }) => variablesOf(dim).size > 1),
      ],
      sizes,
      sources,
    );
  const agrees = ({ dim, value }: Equation): boolean => {
    const rest = substitute(dim, sizes);
    return typeof rest === "number" ? rest === value : variablesOf(rest).size > 1;
  };
  const diagnostics = pairs.flatMap(({ port, input }) => {
    const sameRank = port.shape.length === input.shape.length;
    const wrong = sameRank
      ? equationsOf(port, input).findIndex((equation) => !agrees(equation))
      : 0;
    if (wrong < 0) return [];
    const isValue = sameRank && wrong >= port.shape.length;
    const dims = isValue ? (port.contents ?? []) : port.shape;
    const origins = [...new Set(dims.flatMap((dim) => [...variablesOf(dim)]))]
      .filter((name) => isGiven(sizes, name) && sources.get(name) !== port)
      .map(
        (name) =>
          `${name} = ${sizes[name]} ${sources.has(name) ? `comes from ${sources.get(name)?.name}` : "was set"}`,
      );
    const why = origins.length > 0 ? `, where ${origins.join(" and ")}` : "";
    if (isValue)
      return error(
        "input-value",
        `${port.name} is a size, so it must hold ${dims.map(formatDim).join(", ")}${why}, but it holds ${toValues(input).join(", ")}.`,
        port.span,
      );
    const reversed = input.shape.toReversed();
    const flipped =
      sameRank &&
      port.shape.every((dim, axis) => {
        const rest = substitute(
          dim,
          Object.fromEntries(Object.entries(sizes).filter(([name]) => sources.get(name) !== port)),
        );
        return typeof rest !== "number" || rest === reversed[axis];
      });
    const advice =
      flipped && reversed.some((size, axis) => size !== input.shape[axis])
        ? `Its axes are in reverse order, as Julia and Fortran have them: transpose it to ${list(reversed)}.`
        : "Give an array of that shape.";
    return error(
      advice.startsWith("Its") ? "input-transposed" : "input-shape",
      `${port.name} has the shape ${list(input.shape)}, but the model needs ${list(port.shape)}${why}. ${advice}`,
      port.span,
    );
  });
  return { sizes, diagnostics };
}
