import { createInterpreter } from "@refinery/engines/interpreter";
import { readText } from "@refinery/ir";
import { fromValues, readArrays, toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import {
  Fit,
  fit,
  formatEstimate,
  freedomsOf,
  rolesOf,
  sensitivity,
  seriesOf,
  uncertaintyOf,
} from "../src/fit/index.ts";
import { amend, Plan } from "../src/index.ts";

const engine = createInterpreter();
const V = "tensor<?xf64>";
const S = "tensor<f64>";
const vector = (values) => fromValues("f64", [values.length], values);
const named = (values) => ({ name: "y", tensor: vector(values) });

/** A model of x and the scalars a and b, which are `%A` and `%B` at each point. */
function planOf(body: string, [a, b], x = [0, 1, 2, 3], type = V) {
  const text = `func.func @main(%x: ${V}, %a: ${S}, %b: ${S}) -> ${type} {
    %Z = stablehlo.subtract %x, %x : ${V}
    %A = chlo.broadcast_add %a, %Z : (${S}, ${V}) -> ${V}
    %B = chlo.broadcast_add %b, %Z : (${S}, ${V}) -> ${V}
    ${body.replace(/= (\w+ [^\n]*)/g, `= stablehlo.$1 : ${V}`)}
    %zero = stablehlo.constant dense<0.0> : ${S}
    %sum = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0] : (${V}, ${S}) -> ${S}
    return ${type === V ? "%y" : "%sum"} : ${type}
  }`;
  const plan = Plan.of(readText(text));
  return plan.with(amend(plan, { arrays: [vector(x)], values: [undefined, `${a}`, `${b}`] }));
}

const LINE = "%m = multiply %B, %x\n %y = add %A, %m";
const Y = [1, 3, 4, 8];
const free = [{ name: "a" }, { name: "b" }];
const close = (values) => values.map((value) => expect.closeTo(value, 9));

describe("a straight line, whose answers are known in closed form", () => {
  // Sxx = 5, Sxy = 11, and the residuals are 0.3, 0.1, -1.1 and 0.7.
  const unit = [Math.sqrt(1 / 4 + 1.5 ** 2 / 5), Math.sqrt(1 / 5)];

  test("has errors that are scaled by the residuals", async () => {
    const found = await fit(planOf(LINE, [0, 0]), { free, observed: named(Y) }, engine, {
      withBand: true,
    });
    expect(found).toMatchObject({
      converged: true,
      freedom: 2,
      isScaled: true,
      cost: expect.closeTo(1.8, 9),
    });
    expect([...found.values, ...found.errors]).toEqual(
      close([0.7, 2.2, ...unit.map((e) => e * Math.sqrt(0.9))]),
    );
    expect(found.correlations[0][1]).toBeCloseTo(-1.5 / Math.sqrt(3.5), 9);
    expect([...found.band]).toEqual(
      close([0, 1, 2, 3].map((x) => Math.sqrt(0.9 * (1 / 4 + (x - 1.5) ** 2 / 5)))),
    );
  });

  test("or are the measurements' own, with a profile that is a parabola", async () => {
    const sigma = { name: "s", tensor: fromValues("f64", [], [2]) };
    const prepared = await Fit.prepare(
      planOf(LINE, [5, -5], [0, 1, 9, 2, 3]),
      { free, observed: named([1, 3, NaN, 4, 8]), sigma },
      engine,
    );
    const found = await prepared.run();
    expect([...found.errors, found.cost, found.freedom]).toEqual(
      close([...unit.map((e) => 2 * e), 0.45, 2]),
    );
    const { values, rises } = await prepared.profile(found, 1);
    expect(rises).toHaveLength(13);
    expect(rises).toEqual(close(values.map((b) => ((b - 2.2) / found.errors[1]) ** 2)));
  });

  test("moves with each scalar, and carries their uncertainties", async () => {
    const found = await sensitivity(planOf(LINE, [1, 2]), 0, engine);
    expect(found.inputs.map(({ slope }) => toValues(slope))).toEqual([
      [1, 1, 1, 1],
      [0, 1, 2, 3],
    ]);
    expect([...uncertaintyOf(found, { a: 3, b: 2 })]).toEqual(close([3, 13 ** 0.5, 5, 45 ** 0.5]));
  });
});

test("a Gaussian's likelihood gives the mean and width, past points where it is NaN", async () => {
  const body =
    "%d = subtract %x, %A\n %r = divide %d, %B\n %s = multiply %r, %r\n %l = log %B\n %h = add %s, %l\n %y = add %h, %l";
  // That is twice the negative log-likelihood.
  const found = await fit(planOf(body, [40, 90], [0, 1, 2, 3], S), { free }, engine);
  const width = Math.sqrt(1.25);
  expect([...found.values, ...found.errors]).toEqual(
    close([1.5, width, width / Math.sqrt(8), width / 4]),
  );
});

test.each([
  [
    "ends on a bound",
    LINE,
    [0, 0],
    { free: [{ name: "a" }, { name: "b", max: 1 }] },
    /on a bound of b/,
  ],
  [
    "cannot tell two apart",
    "%c = multiply %A, %B\n %y = multiply %c, %x",
    [1, 1],
    {},
    /cannot tell a, b apart/,
  ],
  ["has one that does nothing", "%y = multiply %A, %x", [1, 1], {}, /does not depend on b/],
  ["starts at NaN", "%l = log %A\n %y = multiply %l, %B", [-1, 1], {}, /met NaN/],
  [
    "runs away",
    "%e = exponential %A\n %m = multiply %B, %x\n %y = subtract %m, %e",
    [0, 0],
    {},
    /not converge|does not depend on a/,
  ],
  [
    "has no point to spare",
    LINE,
    [0, 0],
    { observed: named([1, 3, NaN, NaN]) },
    /no scatter is left/,
  ],
])("a fit that %s says so, and has no errors", async (_, body, start, setup, doubt) => {
  const found = await fit(planOf(body, start), { free, observed: named(Y), ...setup }, engine);
  expect(found).toMatchObject({
    converged: false,
    errors: undefined,
    band: undefined,
    doubts: [expect.stringMatching(doubt)],
  });
});

test("on a bound, the others still take their best values", async () => {
  const found = await fit(
    planOf(LINE, [0, 0]),
    { free: [{ name: "a" }, { name: "b", max: 1 }], observed: named(Y) },
    engine,
  );
  expect([...found.values]).toEqual(close([2.5, 1]));
});

test.each([
  [{ observed: named([1, 2, 3]) }, /y is f64\[3\], but result0 is f64\[4\]/],
  [{ sigma: named([1, 0, 1, 1]) }, /is 0 at \[1\]/],
  [{ free: [{ name: "a", min: 1 }] }, /a starts at 0/],
  [{ free: [{ name: "a" }, { name: "a" }] }, /freed twice/],
  [{ observed: undefined }, /needs a float scalar/],
])("a set-up with a slip is refused (%#)", async (setup, message) => {
  await expect(
    fit(planOf(LINE, [0, 0]), { free, observed: named(Y), ...setup }, engine),
  ).rejects.toThrow(message);
});

test("measurements are not fitted on made-up inputs", async () => {
  const plan = planOf(LINE, [0, 0]).with({ inputs: {} });
  await expect(fit(plan, { free, observed: named(Y) }, engine)).rejects.toThrow("x has no value");
});

test("a free scalar that an input's formula reads is refused, as the fit would hold that input", async () => {
  const base = planOf(LINE, [0, 0]);
  const fitWith = (formula) =>
    fit(base.with(amend(base, { formulas: [formula] })), { free, observed: named(Y) }, engine);
  await expect(fitWith("i + b")).rejects.toThrow("The formula of x reads b,");
  expect([...(await fitWith("bb = i; bb")).values]).toEqual(close([0.7, 2.2]));
});

test.each([
  [0.5, []],
  [0.3, ["poor-fit"]],
])("with errors of %d, the warnings are %j", async (size, codes) => {
  const setup = { free, observed: named(Y), sigma: named([size]) };
  const { notes } = await fit(planOf(LINE, [0, 0]), setup, engine);
  expect(notes.map(({ code }) => code)).toEqual(codes);
});

test("it can be stopped", async () => {
  const stop = new AbortController();
  const options = { signal: stop.signal, onStep: () => stop.abort() };
  await expect(
    fit(planOf(LINE, [0, 0]), { free, observed: named(Y) }, engine, options),
  ).rejects.toThrow(/abort/i);
});

test.each([
  ["x [s],counts,sigma", { inputs: { x: "x [s]" }, observed: "counts", sigma: "sigma" }],
  ["run,X,y,x_err,y_err", { inputs: { x: "X" }, observed: "y", sigma: "y_err" }],
  ["x,flux,flux error,a", { observed: undefined }],
  ["x,flux (Jy),flux error (Jy)", { observed: "flux (Jy)", sigma: "flux error (Jy)" }],
  ["x,y,y_err,flux,flux_err:flux", { observed: "flux", sigma: "flux_err" }],
  ["x,y,y_err,flux:flux", { observed: "flux", sigma: undefined }],
  ["x,y,error,flux:flux", { observed: "flux", sigma: undefined }],
  ["x,y,flux,error:flux", { observed: "flux", sigma: "error" }],
  ["x,y,error,y_err", { observed: "y", sigma: "y_err" }],
  ["5,6", { inputs: {}, observed: undefined, sigma: undefined }],
])("the columns %s have these roles", (spec, roles) => {
  const [header, key] = spec.split(":");
  const text = `${header}\n${header.replace(/[^,]+/g, "1.5")}\n`;
  const series = seriesOf(
    readArrays("a.csv", new TextEncoder().encode(text), { byColumn: true }),
    1,
  );
  const chosen = series.find(({ name }) => name === key);
  const { observed, sigma, inputs } = rolesOf(
    planOf(LINE, [0, 0]).analysis,
    0,
    ["a"],
    series,
    chosen,
  );
  expect({
    observed: observed?.name,
    sigma: sigma?.name,
    inputs: Object.fromEntries([...inputs].map(([argument, { name }]) => [argument, name])),
  }).toMatchObject(roles);
});

test("an archive's free array called sigma is not the errors", () => {
  const { analysis } = planOf(LINE, [0, 0]);
  const ports = { ...analysis, arguments: [{ ...analysis.arguments[0], name: "sigma" }] };
  const series = seriesOf(Object.entries({ y: vector(Y), sigma: vector(Y) }), 1);
  expect(rolesOf(ports, 0, ["sigma"], series)).toMatchObject({
    observed: series[0],
    sigma: undefined,
  });
});

test("elements and bounds are named as users write them", () => {
  const { analysis } = planOf(LINE, [0, 0]);
  expect(freedomsOf(analysis, ["x[2]", "x[0]", "1"], { "x[0]": [2, 3], x: [0, 9] })).toEqual([
    { name: "x", elements: [2], min: 0, max: 9 },
    { name: "x", elements: [0], min: 2, max: 3 },
    { name: "a" },
  ]);
  expect(() => freedomsOf(analysis, ["a"], { b: [0, 1] })).toThrow("b has bounds");
});

test.each([
  [238.942, 2.707, "238.9 ± 2.7"],
  [5.5016e-4, 7.27e-6, "(5.502 ± 0.073)e-4"],
  [0, 120, "0 ± 120"],
  [1 / 3, undefined, "0.333333"],
])("%d ± %d is written %s", (value, error, text) =>
  expect(formatEstimate(value, error)).toBe(text),
);
