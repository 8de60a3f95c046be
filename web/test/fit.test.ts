import { readFileSync } from "node:fs";
import { toValues } from "@refinery/tensor";
import { afterAll, beforeEach, expect, test } from "vitest";
import { Browser } from "./browser.ts";
import { DECAY, DECAYS, SCIPY } from "./models.ts";
import { newUser } from "./user.ts";

const browser = new Browser();
afterAll(() => browser.close());
const user = newUser(browser);
const { store, fitting, fitSetup, fitTable, spreading, set } = user;
user.arrays.claimArrays(fitTable.loadTable);

const document = () => user.state().document;
const fitted = () => fitting.useFit.getState().fitted;
const isCurrent = () => fitting.isCurrent(fitted(), user.state());
const pending = () => fitTable.usePending.getState().pending;
const roles = () => (pending()?.table ?? fitTable.tableOf(document())).columns.map((c) => c.role);
const table = (header, rows = DECAYS, separator = ",") =>
  [...header, ...rows.map((row) => row.join(separator))].join("\n");
const paste = (text) => user.do(() => user.open.openText(text));
const setRole = (index, role) => user.do(() => fitTable.setRole(index, role));

function expectSciPy({ of, cost }) {
  for (const name of ["amplitude", "rate"]) {
    expect(of[name].value / SCIPY[name].value).toBeCloseTo(1, 7);
    expect(of[name].error / SCIPY[name].error).toBeCloseTo(1, 6);
  }
  expect(cost).toBeCloseTo(SCIPY.chi2, 9);
}

let blank;
beforeEach(async () => {
  if (blank) await user.do(() => store.openDocument(blank));
  else await paste(DECAY);
  blank ??= document();
  for (const name of ["amplitude", "rate"]) fitSetup.setFree(name, true);
});

test("a table's columns take their roles by name, as one step of the history", async () => {
  const before = document();
  const shuffled = DECAYS.map(([t, counts, error]) => [error, counts, t]).reverse();
  await paste(table(["Run 7", "Error;Counts;t (s)"], shuffled, ";"));
  expect(roles()).toEqual(["sigma", "observed", "input.t"]);
  expect(Object.values(user.state().sizing.sizes)).toEqual([12]);
  expectSciPy(await user.fit());
  store.undo();
  expect(document()).toBe(before);
  expect(isCurrent()).toBe(false);
});

test("a table with no header changes nothing until it has measurements", async () => {
  const before = document();
  await paste(table([]));
  await setRole(0, "input.t");
  expect(pending().problems[0].message).toBe("Say which column holds the measurements.");
  expect(document()).toBe(before);
  await setRole(2, "observed");
  await setRole(1, "observed");
  expect(roles()).toEqual(["input.t", "observed", "unused"]);
  expect((await user.fit()).isScaled).toBe(true);
  await setRole(2, "sigma");
  expectSciPy(await user.fit());
  await setRole(0, "unused");
  expect(document().inputs.t).toBeUndefined();
});

test("a bad table keeps the good one, and arrays named after inputs are inputs", async () => {
  await paste(table(["t,counts,sigma"]));
  const good = document();
  await paste(table(["t,counts"], [...DECAYS.map((row) => row.slice(0, 2)), [7, "lost"]]));
  expect(pending().problems[0].message).toMatch(/lost/);
  expect(document()).toBe(good);
  fitTable.removeTable();
  await paste(
    table(
      ["t"],
      DECAYS.map(([t]) => [2 * t]),
    ),
  );
  expect(document().fit).toBe(good.fit);
  expect(roles()).toEqual(["unused", "observed", "sigma"]);
  expect((await user.fit()).of.rate.value).toBeCloseTo(SCIPY.rate.value / 2, 7);
});

test("an outcome is current only under the choices that made it, or with its values applied", async () => {
  await paste(table(["t,counts,sigma"]));
  const start = document().inputs;
  await user.fit();
  await user.do(fitting.applyValues);
  expect(isCurrent()).toBe(true);
  expect(user.shown("counts")[0]).toBeCloseTo(SCIPY.amplitude.value, 6);
  for (const change of [
    () => user.type("rate", 2),
    () => fitSetup.changeFreedom(1, { max: 3 }),
    () => fitSetup.changeSetup({ sigma: undefined }),
    () => store.setText(`${DECAY}\n`),
  ]) {
    await user.do(change);
    expect(isCurrent()).toBe(false);
    await user.do(store.undo);
    expect(isCurrent()).toBe(true);
  }
  await user.do(fitting.restoreStart);
  expect(document().inputs).toEqual(start);
});

test("a fit on a bound has no errors, and one that is stopped keeps its last values", async () => {
  await paste(table(["t,counts,sigma"]));
  await set("rate", 1);
  fitSetup.changeFreedom(1, { min: 0.8 });
  expect(fitSetup.changeFreedom(1, { max: 0.1 })).toMatch(/below the upper/);
  const doubts = [expect.stringContaining("a bound of rate")];
  expect(await user.fit()).toMatchObject({ converged: false, errors: undefined, doubts });

  fitSetup.changeFreedom(1, { min: undefined });
  const unsubscribe = fitting.useFit.subscribe((state) => state.fitted && user.control.stop());
  await user.do(fitting.fit);
  unsubscribe();
  const { iteration, outcome, curve } = fitted();
  expect([iteration, outcome]).toEqual([1, undefined]);
  await user.do(fitting.applyValues);
  user.shown("counts").forEach((y, i) => expect(y).toBeCloseTo(toValues(curve)[i], 12));
  expectSciPy(await user.fit());
});

test("x, y and dy will do for names, and trying a likelihood does not cost them", async () => {
  await paste(table(["x,y,dy"]));
  fitSetup.chooseResult("result.total");
  expect(fitSetup.presentGoal().isLikelihood).toBe(true);
  fitSetup.chooseResult("result.counts");
  expectSciPy(await user.fit());
});

test("uncertainties carry through, with a fit's correlations once its values are applied", async () => {
  await paste(table(["t,counts,sigma"]));
  await user.fit();
  const covariance = () => spreading.fittedCovariance(fitted(), user.state());
  expect(covariance()).toBeUndefined();
  await user.do(fitting.applyValues);
  await user.do(() => spreading.findSlopes("result.total"));
  const { slopes } = spreading.useSlopes.getState();
  const { amplitude, rate, correlation } = SCIPY;
  const sum = (term) => DECAYS.reduce((all, [t]) => all + term(t) * Math.exp(-rate.value * t), 0);
  const [a, b] = [sum(() => 1), sum((t) => -amplitude.value * t)];
  const given = { amplitude: 2, rate: 0.1 };
  expect(spreading.spreadOf(slopes, given, undefined)[0]).toBeCloseTo(Math.hypot(2 * a, b / 10), 5);
  const [x, y] = [a * amplitude.error, b * rate.error];
  expect(spreading.spreadOf(slopes, given, covariance())[0]).toBeCloseTo(
    Math.sqrt(x * x + y * y + 2 * correlation * x * y),
    5,
  );
});

test("the derivative opens as a model, as written or from its author's VJP", async () => {
  const bytes = new Uint8Array(readFileSync("fixtures/derivatives/stopped.jaxexport"));
  await user.do(() => user.open.openFiles([{ name: "stopped.jaxexport", bytes }]));
  const [x, n] = user.state().summary.arguments;
  await user.do(() => store.edit(() => user.typed.typedValues(user.state(), x, "[1, 2]")));
  await set(n.name, 3);
  for (const [isAuthors, gradient, basis] of [
    [false, [6, 12], "as written"],
    [true, [3, 6], "its author stored"],
  ]) {
    await user.do(() => user.lift.openDerivative({ mode: "grad", wrt: [0] }, isAuthors));
    expect(toValues(user.run().output.results.get(document().shown))).toEqual(gradient);
    expect(document().notes).toContain(basis);
    await user.do(store.undo);
  }
});
