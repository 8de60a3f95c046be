import { add, keyOf, multiply, termsOf, variable } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { monomials, shiftedProducts } from "./blocks.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import { binary, evaluateFormula, type Formula, size, unary } from "./formula.ts";

// The functions of the sizes that a float may be a multiple of.

/** A function of the sizes that a constant may be a multiple of. */
export interface Scaling {
  readonly times: (factor: number) => Formula;
  readonly cost: number;
  /** A plain size to the power of 1 or -1. */
  readonly isPlain: boolean;
  /** Its value in each export. */
  readonly unit: readonly number[];
}

/** The sizes that constants are usually made of, the likeliest first. */
function usualSizes(integers: IntegerFitter): Dim[] {
  const names = integers.coverage.names;
  const shifted = (shifts: number[]) =>
    shifts.flatMap((shift) => names.map((name) => add(variable(name), shift)));
  const all = [
    ...shifted([0, -1, 1]),
    ...[...integers.known.values()].slice(0, 64),
    ...shifted([-2, 2]),
    ...names.flatMap((a, i) => names.slice(i + 1).map((b) => add(variable(a), variable(b)))),
    ...monomials(names, 2),
    ...shiftedProducts(names),
    ...monomials(names, 3),
  ];
  return [...new Map(all.map((dim) => [keyOf(dim), dim])).values()];
}

function hasDivision(dim: Dim): boolean {
  return termsOf(dim).some(({ factors }) => factors.some(({ kind }) => kind !== "variable"));
}

/** The likeliest first. */
export function scalingsOf(integers: IntegerFitter): Scaling[] {
  const sizes = usualSizes(integers);
  const names = integers.coverage.names;
  const near = sizes.slice(0, 3 * names.length);
  const over = (bottom: Formula) => (factor: number) => binary("divide", factor, bottom);
  const times = (top: Formula) => (factor: number) =>
    Math.abs(factor) < 1 && Number.isInteger(1 / factor)
      ? binary("divide", top, 1 / factor)
      : binary("multiply", factor, top);
  const both = (part: Formula, cost: number, isPlain = false) =>
    [times(part), over(part)].map((scaled) => ({ times: scaled, cost, isPlain }));
  const all = [
    ...sizes.flatMap((dim, i) => [
      ...both(size(dim), i / 1000 + (hasDivision(dim) ? 0.5 : 0), true),
      ...both(unary("sqrt", size(dim)), 1 + i / 1000),
    ]),
    ...near.flatMap((dim) => [
      ...both(unary("log", size(dim)), 2),
      ...both(binary("multiply", size(dim), unary("log", size(dim))), 3),
      ...[1 / 3, 2 / 3, 1.5, 0.25, 0.2, 3, 4].flatMap((power) =>
        both(binary("power", size(dim), power), 3),
      ),
      ...near
        .filter((other) => other !== dim)
        .map((other) => ({
          times: (factor: number) =>
            binary("divide", binary("multiply", factor, size(dim)), size(other)),
          cost: 2,
          isPlain: false,
        })),
    ]),
  ];
  return all
    .map((scaling) => ({
      ...scaling,
      unit: integers.coverage.samples.map((sizes) => evaluateFormula(scaling.times(1), sizes)),
    }))
    .filter(({ unit }) => unit.every((value) => Number.isFinite(value) && value !== 0))
    .sort((a, b) => a.cost - b.cost);
}

/** `n^p`, with the p that the values' ratios give. */
export function powersFor(values: readonly number[], integers: IntegerFitter): Formula[] {
  return integers.coverage.names.flatMap((name) =>
    [0, -1, 1].flatMap((shift) => {
      const base = add(variable(name), shift);
      const sizes = integers.valuesOf(base);
      const [low, high] = [Math.min, Math.max].map((pick) => sizes.indexOf(pick(...sizes)));
      const power = Math.log(values[high] / values[low]) / Math.log(sizes[high] / sizes[low]);
      const rounded = [1000, 3 * 7 * 9 * 11 * 20].map((grid) => Math.round(power * grid) / grid);
      return rounded.map((each) => binary("power", size(base), each));
    }),
  );
}

/** Ratios such as `n*(n + 1)/((n - 1)*(n - 2))` that vary as the values do: statistics is full of them. */
export function ratiosFor(
  values: readonly number[],
  integers: IntegerFitter,
  slack: number,
): Formula[] {
  const { names } = integers.coverage;
  const growth = (list: readonly number[]) => [1, 2].map((k) => Math.log(list[k] / list[0]));
  const factors = names
    .map(variable)
    .flatMap((n) => [
      ...[0, -1, 1, -2, 2, -3, 3].map((shift) => add(n, shift)),
      ...[-1, 1].map((shift) => add(multiply(2, n), shift)),
    ])
    .flatMap((dim) =>
      [1, -1].map((sign) => ({
        dim,
        sign,
        logs: growth(integers.valuesOf(dim)).map((log) => sign * log),
      })),
    );
  const found: (typeof factors)[] = [];
  const extend = (taken: typeof factors, from: number, a: number, b: number, more: number) => {
    if (Math.abs(a) + Math.abs(b) < slack) return void found.push(taken);
    for (let i = from; more > 0 && i < factors.length; i++)
      extend([...taken, factors[i]], i, a - factors[i].logs[0], b - factors[i].logs[1], more - 1);
  };
  const [a, b] = growth(values);
  extend([], 0, a, b, [5, 4][names.length - 1] ?? 2);
  const side = (taken: typeof factors, wanted: number) =>
    taken.reduce<Formula>(
      (all, { dim, sign }) => (sign === wanted ? binary("multiply", all, size(dim)) : all),
      1,
    );
  return found
    .sort((x, y) => x.length - y.length)
    .slice(0, 8)
    .map((taken) => binary("divide", side(taken, 1), side(taken, -1)));
}
