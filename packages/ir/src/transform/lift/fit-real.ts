import { type DType, DTYPES } from "@refinery/tensor";
import { add, floordiv, keyOf, multiply, termsOf, variable } from "../../dims/arithmetic.ts";
import type { Dim } from "../../dims/dim.ts";
import { type Fit, type IntegerFitter, monomials, shiftedProducts } from "./fit-integer.ts";
import { binary, evaluateFormula, type Formula, size, unary } from "./formula.ts";

/** What a formula may differ by from a constant that the exporter computed in another order. */
export function toleranceOf(dtype: DType): number {
  const { kind, minifloat, storage } = DTYPES[dtype];
  if (kind !== "float" && kind !== "complex") return 0;
  if (minifloat) return 2 ** -(minifloat.mantissaBits + 1);
  return storage === Float32Array ? 2 ** -22 : 2 ** -50;
}

export function isClose(a: number, b: number, tolerance: number, scale = Math.abs(b)): boolean {
  return a === b || Math.abs(a - b) <= tolerance * scale;
}

/** The number with the fewest decimal digits that is as good as `value`. */
export function shortest(value: number, tolerance: number): { value: number; digits: number } {
  for (let digits = 1; digits < 17; digits++) {
    const short = Number(value.toPrecision(digits));
    if (isClose(short, value, tolerance)) return { value: short, digits };
  }
  return { value, digits: 17 };
}

/** A function of the sizes that a constant may be a multiple of. */
interface Scaling {
  readonly times: (factor: number) => Formula;
  readonly cost: number;
  /** A plain size to the power of 1 or -1. */
  readonly isPlain: boolean;
}

/** The sizes that constants are usually made of, the likeliest first. */
export function usualSizes(integers: IntegerFitter): Dim[] {
  const names = Object.keys(integers.samples[0]);
  const shifted = (shifts: number[]) =>
    shifts.flatMap((shift) => names.map((name) => add(variable(name), shift)));
  const all = [
    ...shifted([0, -1, 1]),
    ...[...integers.known.values()].slice(0, 64),
    ...shifted([-2, 2]),
    ...monomials(names, 2),
    ...shiftedProducts(names),
    ...monomials(names, 3),
  ];
  return [...new Map(all.map((dim) => [keyOf(dim), dim])).values()];
}

function hasDivision(dim: Dim): boolean {
  return termsOf(dim).some(({ factors }) => factors.some(({ kind }) => kind !== "variable"));
}

function scalings(integers: IntegerFitter): Scaling[] {
  const sizes = usualSizes(integers);
  const names = Object.keys(integers.samples[0]);
  const near = sizes.slice(0, 3 * names.length);
  const over = (bottom: Formula) => (factor: number) => binary("divide", factor, bottom);
  const times = (top: Formula) => (factor: number) =>
    Math.abs(factor) < 1 && Number.isInteger(1 / factor)
      ? binary("divide", top, 1 / factor)
      : binary("multiply", factor, top);
  const both = (part: Formula, cost: number, isPlain = false): Scaling[] =>
    [times(part), over(part)].map((scaled) => ({ times: scaled, cost, isPlain }));
  return [
    ...sizes.flatMap((dim, i) => [
      ...both(size(dim), i / 1000 + (hasDivision(dim) ? 0.5 : 0), true),
      ...both(unary("sqrt", size(dim)), 1 + i / 1000),
    ]),
    ...near.flatMap((dim) => [
      ...both(unary("log", size(dim)), 2),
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
}

/** Finds formulas for the floats that differ between exports, and suspects among those of one. */
export class RealFitter {
  private readonly integers: IntegerFitter;
  private readonly scalings: (Scaling & { readonly unit: readonly number[] })[];

  constructor(integers: IntegerFitter) {
    this.integers = integers;
    this.scalings = scalings(integers)
      .map((scaling) => ({
        ...scaling,
        unit: integers.samples.map((sizes) => evaluateFormula(scaling.times(1), sizes)),
      }))
      .filter(({ unit }) => unit.every((value) => Number.isFinite(value) && value !== 0))
      .sort((a, b) => a.cost - b.cost);
  }

  fit(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    if (values.every((value) => isClose(value, values[0], tolerance)))
      return { formula: values[0], basis: "proved" };
    const whole = values.every(Number.isSafeInteger) ? this.integers.fit(values) : undefined;
    const counted = whole && { formula: size(whole.formula), basis: whole.basis };
    if (whole?.basis === "confirmed" || tolerance === 0) return counted;
    const found =
      this.scaled(values, tolerance) ??
      counted ??
      this.reciprocal(values, tolerance) ??
      this.shifted(values, tolerance);
    // So few digits agree with too many formulas for another export to confirm one.
    return found && tolerance > 1e-5 ? { ...found, basis: "fitted" } : found;
  }

  /** A formula that `value`, a constant of the only export, may well stand for. */
  suspect(value: number, tolerance: number): Formula | undefined {
    const magnitude = Math.abs(value);
    if (magnitude === 0 || magnitude === 1 || !Number.isFinite(value)) return undefined;
    const isInteger = tolerance === 0;
    const options = this.scalings.filter(
      ({ isPlain, unit }) => !isInteger || (isPlain && unit[0] > 1),
    );
    const exact = options.find(
      // A round number is the root or the ratio of something near the size too easily.
      ({ unit, cost, isPlain }) =>
        cost < 3 &&
        (isPlain || cost === 1 || shortest(value, tolerance).digits > 2) &&
        isClose(unit[0], magnitude, tolerance),
    );
    // A half is in every second formula of physics. It is asked about only where it is 1/n itself.
    if (magnitude === 0.5 && !Object.values(this.integers.samples[0]).includes(2)) return undefined;
    if (exact) return exact.times(Math.sign(value));
    const digits = (x: number) =>
      Math.min(
        shortest(x, 2 * tolerance).digits,
        shortest(x / Math.PI, 2 * tolerance).digits + 0.5,
      );
    const own = digits(value);
    for (const { times, unit, cost, isPlain } of options) {
      const factor = shortest(value / unit[0], tolerance).value;
      if (unit[0] === 1 || (isInteger && !Number.isInteger(factor))) continue;
      // The first few scalings are the dimensions themselves and their neighbours.
      const isNear = isPlain && cost < 0.003 * Object.keys(this.integers.samples[0]).length;
      const isMultiple =
        isNear &&
        unit[0] > 1 &&
        (Number.isInteger(2 * factor)
          ? Math.abs(factor) <= 12
          : cost === 0 && digits(factor) === 1 && unit[0] % 5 !== 0 && unit[0] > 4);
      const isRounder = digits(factor) <= 3 && (own > 5 || (isNear && digits(factor) < own));
      if (isMultiple || isRounder) return times(factor);
    }
    if (!isInteger) return undefined;
    const halves = Object.keys(this.integers.samples[0]).flatMap((name) => {
      const dim = variable(name);
      return [
        floordiv(dim, 2),
        floordiv(add(dim, 1), 2),
        add(multiply(dim, 2), -1),
        add(multiply(dim, 2), 1),
      ];
    });
    const half = halves.find((dim) => this.integers.valuesOf(dim)[0] === value);
    return half === undefined ? undefined : size(half);
  }

  private holds(formula: Formula, values: readonly number[], tolerance: number): boolean {
    return this.integers.samples.every((sizes, k) =>
      isClose(evaluateFormula(formula, sizes), values[k], tolerance),
    );
  }

  /** `c * f(sizes)`: one export gives c, and the others confirm it. */
  private scaled(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    let best: { formula: Formula; cost: number } | undefined;
    for (const { times, unit, cost } of this.scalings) {
      const rough = values[0] / unit[0];
      if (!values.every((value, k) => isClose(rough * unit[k], value, 2 * tolerance))) continue;
      const short = shortest(rough, tolerance);
      const formula = [short.value, rough]
        .map(times)
        .find((each) => this.holds(each, values, 2 * tolerance));
      const total = cost + (Math.abs(short.value) === 1 ? 0 : Math.min(short.digits, 4) / 8);
      if (formula !== undefined && (!best || total < best.cost)) best = { formula, cost: total };
    }
    return best && { formula: best.formula, basis: "confirmed" };
  }

  private reciprocal(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    const inverses = values.map((value) => Math.round(1 / value));
    const found = inverses.every(Number.isSafeInteger) ? this.integers.fit(inverses) : undefined;
    const formula = found && binary("divide", 1, size(found.formula));
    return found && formula && this.holds(formula, values, tolerance)
      ? { formula, basis: found.basis }
      : undefined;
  }

  /** `a + c * f(sizes)`, which any two exports fit, so it takes a third. */
  private shifted(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    if (values.length < 3 || tolerance > 1e-5) return undefined;
    const last = values.length - 1;
    for (const { times, unit } of this.scalings) {
      const slope = (values[last] - values[0]) / (unit[last] - unit[0]);
      if (!Number.isFinite(slope)) continue;
      const formula = [64 * tolerance, 0]
        .map((slack) => shortest(slope, slack).value)
        .map((c) =>
          binary("add", times(c), shortest(values[0] - c * unit[0], 64 * tolerance).value),
        )
        .find((each) => this.holds(each, values, 4 * tolerance));
      // Whole numbers fall on some line too easily to count as confirmed.
      if (formula !== undefined)
        return { formula, basis: values.every(Number.isInteger) ? "fitted" : "confirmed" };
    }
    return undefined;
  }
}
