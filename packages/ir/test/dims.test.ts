import { evaluate, evaluateExactly, formatDim, parseDim } from "@refinery/ir";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  add,
  div,
  floordiv,
  max,
  min,
  mod,
  multiply,
  rebuild,
  rem,
  subtract,
  variable,
} from "../src/dims/arithmetic.ts";
import { applyInJaxTerms, lowerBound } from "../src/dims/ranges.ts";

const floorMod = (a, b) => ((a % b) + b) % b;
const OPERATIONS = [
  [add, (a, b) => a + b],
  [subtract, (a, b) => a - b],
  [multiply, (a, b) => a * b],
  [min, (a, b) => (a < b ? a : b)],
  [max, (a, b) => (a > b ? a : b)],
];
const DIVISIONS = [
  [floordiv, (a, b) => (a - floorMod(a, b)) / b],
  [mod, floorMod],
  [div, (a, b) => a / b],
  [rem, (a, b) => a % b],
];

const constant = (value) => ({ dim: value, at: () => BigInt(value) });
const applied = ([[symbolic, direct], a, b]) => ({
  dim: symbolic(a.dim, b.dim),
  at: (sizes) => direct(a.at(sizes), b.at(sizes)),
});
const { formula } = fc.letrec((tie) => ({
  formula: fc.oneof(
    { maxDepth: 4 },
    fc
      .constantFrom("n", "m")
      .map((name) => ({ dim: variable(name), at: (sizes) => BigInt(sizes[name]) })),
    fc.integer({ min: -6, max: 6 }).map(constant),
    fc.tuple(fc.constantFrom(...OPERATIONS), tie("formula"), tie("formula")).map(applied),
    fc
      .tuple(
        fc.constantFrom(...DIVISIONS),
        tie("formula"),
        fc.constantFrom(-3, 2, 3, 4, 6).map(constant),
      )
      .map(applied),
  ),
}));
const sizes = fc.record({ n: fc.integer({ min: 1, max: 40 }), m: fc.integer({ min: 1, max: 40 }) });
const ranges = () => [1, Infinity];
const holds = (predicate) =>
  fc.assert(fc.property(formula, sizes, predicate), { seed: 1, numRuns: 3000 });

test("a simplified formula keeps its value", () => {
  holds(({ dim, at }, given) => evaluateExactly(dim, given) === at(given));
});

test("a formula in JAX's terms keeps its value, and reads back", () => {
  holds(({ dim, at }, given) => {
    const shown = rebuild(
      dim,
      () => undefined,
      (kind, a, b) => applyInJaxTerms(kind, a, b, ranges),
    );
    return evaluateExactly(parseDim(formatDim(shown)), given) === at(given);
  });
});

test("no formula falls below its lower bound", () => {
  holds(({ dim, at }, given) => lowerBound(dim, ranges) <= Number(at(given)));
});

test("counts are exact past 2^53, and never rounded", () => {
  const cube = parseDim("n^3 + 1");
  expect(evaluateExactly(cube, { n: 2 ** 20 })).toBe(2n ** 60n + 1n);
  expect(evaluate(cube, { n: 2 ** 20 })).toBeUndefined();
});
