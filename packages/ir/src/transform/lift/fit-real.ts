import { type DType, DTYPES } from "@refinery/tensor";
import { add, floordiv, multiply, variable } from "../../dims/arithmetic.ts";
import type { Sizes } from "../../dims/dim.ts";
import { formatDim } from "../../dims/spelling.ts";
import type { IntegerFitter } from "./fit-integer.ts";
import {
  binary,
  evaluateFormula,
  formatFormula,
  type Formula,
  ifBelow,
  size,
  unary,
} from "./formula.ts";
import type { Fit } from "./report.ts";
import { powersFor, ratiosFor, type Scaling, scalingsOf } from "./scalings.ts";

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

/** The same for a formula of several steps, each of which rounds. */
export function slackOf(tolerance: number): number {
  return tolerance * (tolerance < 1e-10 ? 64 : 4);
}

/** The simplest fraction that `value` is but for rounding, if that is too simple to be chance. */
function fractionOf(value: number, tolerance: number): [top: number, bottom: number] | undefined {
  for (let bottom = 2; bottom <= 100; bottom++) {
    const top = Math.round(value * bottom);
    if (Math.abs(top) * bottom * tolerance > 1e-3) break;
    if (isClose(top / bottom, value, 2 * tolerance)) return [top, bottom];
  }
  return undefined;
}

/** The short number, fraction, or short multiple of π or π², that `value` is but for rounding. */
export function tidy(value: number, tolerance: number): number {
  const [best] = [1, Math.PI, Math.PI ** 2]
    .map((unit) => ({ unit, ...shortest(value / unit, tolerance) }))
    .sort((a, b) => a.digits - b.digits);
  if (best.digits <= -Math.log10(tolerance) - 3) return best.value * best.unit;
  const fraction = fractionOf(value, tolerance);
  return fraction ? fraction[0] / fraction[1] : value;
}

/** Functions that may stand around a formula, each after its inverse. */
const OUTER: readonly [undo: (x: number) => number, wrap: (inner: Formula) => Formula][] = [
  [(x) => x, (inner) => inner],
  [(x) => 1 / x, (inner) => binary("divide", 1, inner)],
  [(x) => x * x, (inner) => unary("sqrt", inner)],
  [Math.log, (inner) => unary("exponential", inner)],
  [Math.acos, (inner) => unary("cosine", inner)],
  [Math.asin, (inner) => unary("sine", inner)],
];

/** Of the dearest integer formula that is more likely than a smooth one, such as `(n + 1) // 10`. */
const ROUNDING_COST = 4.5;

/** Finds formulas for the floats that differ between exports, and suspects among those of one. */
export class RealFitter {
  private readonly integers: IntegerFitter;
  private readonly samples: readonly Sizes[];
  private readonly scalings: Scaling[];
  private readonly fits = new Map<string, Fit<Formula> | undefined>();

  constructor(integers: IntegerFitter) {
    this.integers = integers;
    this.samples = integers.coverage.samples;
    this.scalings = scalingsOf(integers);
  }

  fit(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    const key = `${values.join()} ${tolerance}`;
    if (!this.fits.has(key)) this.fits.set(key, this.search(values, tolerance));
    return this.fits.get(key);
  }

  private search(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    if (
      values.every((value) => Object.is(value, values[0]) || isClose(value, values[0], tolerance))
    )
      return { formula: values[0], basis: "proved" };
    const counted = this.counted(values, 0, (count) => count);
    if (counted?.basis === "confirmed" || tolerance === 0) return counted;
    const inverse = this.counted(
      values.map((value) => 1 / value),
      2 * tolerance,
      (count) => binary("divide", 1, count),
    );
    // Whole numbers that a smooth formula gives too, as (n - 1)/2 for odd n, may have been rounded.
    const rounded = [counted, inverse].find(
      (fit) => fit && fit.cost <= ROUNDING_COST && fit.isStepwise,
    );
    const found =
      rounded ??
      this.scaled(values, tolerance) ??
      this.composed(values, tolerance) ??
      counted ??
      inverse ??
      this.stepped(values, tolerance);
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
    if (magnitude === 0.5 && !Object.values(this.samples[0]).includes(2)) return undefined;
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
      const isNear = isPlain && cost < 0.003 * Object.keys(this.samples[0]).length;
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
    const halves = Object.keys(this.samples[0]).flatMap((name) => {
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
    return this.samples.every((sizes, k) =>
      isClose(evaluateFormula(formula, sizes), values[k], tolerance),
    );
  }

  /** An integer formula inside `wrap`, if the numbers are whole. */
  private counted(
    numbers: readonly number[],
    tolerance: number,
    wrap: (count: Formula) => Formula,
  ) {
    const whole = numbers.map(Math.round);
    const isWhole = whole.every(
      (each, k) => Number.isSafeInteger(each) && isClose(numbers[k], each, tolerance),
    );
    const fit = isWhole ? this.integers.fit(whole) : undefined;
    if (!fit) return undefined;
    const formula = wrap(size(fit.formula));
    return {
      ...fit,
      formula,
      text: fit.text && formatFormula(formula).replace(formatDim(fit.formula), fit.text),
    };
  }

  /** `c * f(sizes)`: one export gives c, and the others confirm it. */
  private scaled(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    let best: { formula: Formula; cost: number } | undefined;
    for (const { times, unit, cost } of this.scalings) {
      const rough = values[0] / unit[0];
      if (!values.every((value, k) => isClose(rough * unit[k], value, 2 * tolerance))) continue;
      const short = shortest(rough, tolerance);
      const [tidied, ...others] = [tidy(rough, tolerance), short.value, rough].map(times);
      const fraction = fractionOf(rough, tolerance);
      const divided = fraction ? [binary("divide", times(fraction[0]), fraction[1])] : [];
      // The last bit counts where the number is a threshold, as in `k < 2*n/3`.
      const likely = short.digits > 4 ? [...divided, tidied] : [tidied, ...divided];
      const formula =
        likely.find((each) => this.holds(each, values, 0)) ??
        [...likely, ...others].find((each) => this.holds(each, values, 2 * tolerance));
      const total = cost + (Math.abs(short.value) === 1 ? 0 : Math.min(short.digits, 4) / 8);
      if (formula !== undefined && (!best || total < best.cost)) best = { formula, cost: total };
    }
    return best && { formula: best.formula, basis: "confirmed" };
  }

  /** `g(a + c * f(sizes))`, which any two exports fit, so it takes a third. */
  private composed(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    if (values.length < 3 || tolerance > 1e-5 || new Set(values).size < 3) return undefined;
    const slack = slackOf(tolerance);
    // Undoing g loses digits, so what is inside is found loosely and the whole is then held strictly.
    const loose = Math.max(slack, 1e-9);
    for (const [undo, wrap] of OUTER) {
      const inner = values.map(undo);
      if (!inner.every(Number.isFinite)) continue;
      const near = this.lines(inner, loose)
        .map(wrap)
        .filter((each) => this.holds(each, values, slack));
      const formula = near.find((each) => this.holds(each, values, 0)) ?? near.at(0);
      // Whole numbers fall on some line too easily to count as confirmed.
      if (formula !== undefined)
        return { formula, basis: values.every(Number.isInteger) ? "fitted" : "confirmed" };
    }
    return undefined;
  }

  /** The formulas `a + c * f(sizes)` that give about these values. */
  private lines(values: readonly number[], loose: number): Formula[] {
    const made = [...ratiosFor(values, this.integers, loose), ...powersFor(values, this.integers)];
    const multiples = made.map((part) => ({
      times: (factor: number) => binary("multiply", factor, part),
      unit: this.samples.map((sizes) => evaluateFormula(part, sizes)),
    }));
    const [low, high] = [Math.min, Math.max].map((pick) => values.indexOf(pick(...values)));
    const scale = Math.max(...values.map(Math.abs));
    return [false, true].flatMap((isShifted) =>
      [...this.scalings, ...(isShifted ? [] : multiples)].flatMap(({ times, unit }) => {
        const slope = isShifted
          ? (values[high] - values[low]) / (unit[high] - unit[low])
          : values[high] / unit[high];
        const offset = (c: number) => (isShifted ? values[low] - c * unit[low] : 0);
        if (
          !values.every((value, k) => isClose(offset(slope) + slope * unit[k], value, loose, scale))
        )
          return [];
        return [tidy(slope, loose), slope].flatMap((c) =>
          [tidy(offset(c), loose), offset(c)].map((a) => binary("add", times(c), a)),
        );
      }),
    );
  }

  /** Whole numbers over a round divisor, or one of two values by parity or past a threshold. */
  private stepped(values: readonly number[], tolerance: number): Fit<Formula> | undefined {
    const [first, second, ...others] = new Set(values);
    if (others.length === 0)
      return this.counted(
        values.map((value) => Number(value === second)),
        0,
        (flag) => ifBelow(flag, 1, first, second),
      );
    for (const divisor of tolerance < 1e-10 ? [2, 4, 10, 100] : [2, 4]) {
      const fit = this.counted(
        values.map((value) => value * divisor),
        slackOf(tolerance),
        (count) => binary("divide", count, divisor),
      );
      if (fit?.basis === "confirmed") return fit;
    }
    return undefined;
  }
}
