import { expect, test } from "vitest";
import { evaluate, holds } from "../src/dims/evaluate.ts";
import { Coverage } from "../src/transform/lift/coverage.ts";
import { IntegerFitter } from "../src/transform/lift/fit-integer.ts";
import { RealFitter } from "../src/transform/lift/fit-real.ts";
import { evaluateFormula } from "../src/transform/lift/formula.ts";
import { fitTable } from "../src/transform/lift/tables.ts";
import { add, floordiv, variable } from "../src/dims/arithmetic.ts";

const { floor, ceil, min, max, log, log2, sqrt, cos, exp, PI } = Math;
const SPREAD = [34, 47, 80, 261, 1000];
const fitterAt = (sizes, extrapolate = false) =>
  new IntegerFitter(
    new Coverage(
      sizes.map((n) => ({ n })),
      extrapolate,
    ),
  );
const spread = fitterAt(SPREAD);

/** The sizes in the range that the fit accepts, and those of them at which it is wrong. */
function judged(fitter, truth) {
  const { coverage } = fitter;
  const sizes = coverage.sizesOf("n");
  const fit = fitter.fit(sizes.map(truth));
  if (!fit) return { served: [], wrong: [] };
  const needs = [
    ...coverage.requirements,
    ...coverage.unrounded(fit.formula),
    ...(fit.needs ?? []),
  ];
  const served = Array.from({ length: sizes.at(-1) - sizes[0] + 1 }, (_, i) => sizes[0] + i).filter(
    (n) => needs.every((need) => holds(need, { n })),
  );
  return { served, wrong: served.filter((n) => evaluate(fit.formula, { n }) !== truth(n)) };
}

const USUAL = [
  (n) => floor((n - 1) / 2),
  (n) => floor((2 * n) / 3),
  (n) => floor(0.1 * n),
  (n) => ceil(0.1 * n),
  (n) => floor(0.7 * n),
  (n) => floor(0.95 * (n - 1)),
  (n) => ceil(n / 32) * 32,
  (n) => n - 2 * floor(n / 4),
  (n) => n % 2,
  (n) => ceil(log2(n + 1)),
  (n) => 2 ** ceil(log2(n)),
  (n) => floor(sqrt(n)),
  (n) => min(n, 40),
  (n) => min(floor(n / 2), 50),
  (n) => max(n - 100, 0),
  (n) => (n < 100 ? 3 : 5),
];
/** No formula that is known gives these, but some come close. */
const FOREIGN = [
  (n) => floor(0.618 * n),
  (n) => floor(n / Math.E),
  (n) => floor(sqrt(n / 2)),
  (n) => floor(n ** 0.4),
  (n) => floor(4 * (n / 100) ** (2 / 9)),
  (n) => min(50, max(5, floor(n / 10))),
  (n) => (n < 60 ? 4 : n < 500 ? 8 : 16),
];

test.each(USUAL)("well-spread exports serve most sizes of %s, and none wrongly", (truth) => {
  const { served, wrong } = judged(spread, truth);
  expect(wrong).toEqual([]);
  expect(served.length).toBeGreaterThan(600);
});

test.each([[SPREAD], [[9, 11, 13]], [[8, 13, 64, 255]], [[10, 101]]])(
  "exports at %j give a right integer or none",
  (sizes) => {
    const fitter = sizes === SPREAD ? spread : fitterAt(sizes);
    const truths = sizes === SPREAD ? FOREIGN : [...USUAL, ...FOREIGN];
    expect(truths.filter((truth) => judged(fitter, truth).wrong.length > 0).map(String)).toEqual(
      [],
    );
  },
);

test.each([
  (n) => ceil((2 * floor(n / 2)) / 3),
  (n) => floor((2 * floor(n / 2)) / 3) + 1,
  (n) => floor((2 * (floor(n / 2) + 1)) / 3),
  (n) => floor(n / 3),
])("beside a real FFT, the cut-off %s is not taken for one that is like it", (truth) => {
  const at = (sizes) => {
    const fitter = fitterAt(sizes);
    fitter.learn(add(floordiv(variable("n"), 2), 1));
    return judged(fitter, truth);
  };
  // None of the first sizes is 1 more than a multiple of 6. The second have every remainder.
  const [some, all] = [at([32, 45, 64, 101, 256, 1024]), at([32, 45, 49, 64, 96, 101, 1024])];
  expect([some.wrong, all.wrong]).toEqual([[], []]);
  expect(some.served.length).toBeGreaterThan(400);
  expect(all.served.length).toBe(993);
});

test("a stepwise formula is not confirmed by two distinct values", () => {
  const basis = (truth) => spread.fit(SPREAD.map(truth)).basis;
  expect([basis((n) => min(n, 40)), basis((n) => min(n, 64))]).toEqual(["fitted", "confirmed"]);
});

test("extrapolating still leaves out a remainder that no export tested", () => {
  const { needs, basis } = fitterAt([5, 7, 11], true).fit([3, 4, 6]);
  const accepts = (n) => needs.every((need) => holds(need, { n }));
  expect([basis, accepts(8), accepts(101)]).toEqual(["fitted", false, true]);
});

const reals = new RealFitter(spread);
const F64 = 2 ** -50;

test.each([
  (n) => (-n / 2) * log(2 * PI),
  (n) => ((2 * PI) / n) ** 2,
  (n) => (n * (n + 1)) / ((n - 1) * (n - 2) * (n - 3)),
  (n) => sqrt(2 * log(n)),
  (n) => n / (n + 10),
  (n) => 0.99 ** n,
  (n) => cos(PI / (n + 1)),
  (n) => 1.06 * n ** 0.37,
  (n) => (n % 2 ? 0.3 : 0.7),
])("the float %s is found", (truth) => {
  const { formula } = reals.fit(SPREAD.map(truth), F64);
  for (const n of [35, 128, 777])
    expect(evaluateFormula(formula, { n }) / truth(n)).toBeCloseTo(1, 12);
});

const frequency = (n, i) => (i < n / 2 ? i : i - n);
const wave = (n, i) => (2 * PI * frequency(n, i)) / 22;

test.each([
  (n, i) => wave(n, i) ** 2 - wave(n, i) ** 4,
  (n, i) => 0.3 - (1 - wave(n, i) ** 2) ** 2,
  (n, i) => (frequency(n, i) / n) ** 3,
  (n, i) => (i === 0 ? 0 : -1 / wave(n, i) ** 2),
  (n, i) => (i / n) ** 8,
  (n, i) => (i < n / 2 ? i : i - n) / n,
  (n, i) => -((2 * PI * (i < n / 2 ? i : i - n)) ** 2),
  (n, i) => 0.42 - 0.5 * cos((2 * PI * i) / (n - 1)) + 0.08 * cos((4 * PI * i) / (n - 1)),
  (n, i) => cos((PI * (i + 0.5)) / n),
  (n, i) => exp(-(((6 * i) / (n - 1) - 3) ** 2) / 2),
  (n, i) => (i === 0 || i === n - 1 ? 1 : i % 2 ? 4 : 2),
  (_, i) => 1 / (i + 1),
])("the table %s is found", (truth) => {
  const tables = SPREAD.map((n) => ({ shape: [n], at: (i) => truth(n, i) }));
  const { formula } = fitTable(
    tables,
    { dtype: "f64", shape: [variable("n")] },
    spread.coverage.samples,
    (values, tolerance) => reals.fit(values, tolerance),
  );
  for (const n of [35, 128])
    for (const i of [0, 1, 17, 18, n >> 1, n - 1])
      expect(evaluateFormula(formula, { n }, [i])).toBeCloseTo(truth(n, i), 8);
});

const square = (n, i, j) => wave(n, i) ** 2 + wave(n, j) ** 2;
const gridFit = (truth) => {
  const sizes = [16, 21, 32, 45, 50, 61];
  const fitter = fitterAt(sizes);
  const numbers = new RealFitter(fitter);
  return fitTable(
    sizes.map((n) => ({ shape: [n, n], at: (flat) => truth(n, floor(flat / n), flat % n) })),
    { dtype: "f64", shape: [variable("n"), variable("n")] },
    fitter.coverage.samples,
    (values, tolerance) => numbers.fit(values, tolerance),
  );
};

test.each([
  square,
  (n, i) => wave(n, i),
  (n, i, j) => wave(n, i) * wave(n, j),
  (n, i, j) => (i + j === 0 ? 1 : square(n, i, j)),
  (n, i, j) => (i + j === 0 ? 0 : 1 / square(n, i, j)),
  (n, i, j) => sqrt(square(n, i, j)),
  (n, i, j) => square(n, i, j) ** 2,
  (n, i, j) => exp(-((i / n - 0.5) ** 2 + (j / n - 0.25) ** 2)),
  (n, i, j) => Number(max(Math.abs(frequency(n, i)), Math.abs(frequency(n, j))) < n / 3),
])("the grid %s is found", (truth) => {
  const { formula } = gridFit(truth);
  for (const n of [35, 48])
    for (let flat = 0; flat < n * n; flat += 5) {
      const at = [floor(flat / n), flat % n];
      expect(evaluateFormula(formula, { n }, at)).toBeCloseTo(truth(n, ...at), 8);
    }
});

test("a grid that is a sum but for one element is refused", () => {
  expect(gridFit((n, i, j) => (i === 7 && j === 9 ? 0 : square(n, i, j)))).toBeUndefined();
});
