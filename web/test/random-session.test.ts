// Drives the real store, workers and engines through random actions. What the page shows is held
// against the same model worked out in plain JavaScript.
import { fromValues, readArrays, toValues, unzip, writeNpy } from "@refinery/tensor";
import { newDocument, readBundle } from "@refinery/workspace";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { textSource } from "../src/store/document.ts";
import { Browser } from "./browser.ts";
import { formula, spring, springStep, value } from "./models.ts";
import { downloaded, newUser, using } from "./user.ts";

const SEED = Number(process.env.FUZZ_SEED ?? 16);
const ACTIONS = Number(process.env.FUZZ_RUNS ?? 2000);

const browser = new Browser();
afterAll(() => browser.close());

const NAMES = ["v", "x", "t", "pull"];
const wire = (result, argument) => ({ result: `result.${result}`, argument });
const BY_NAME = [wire("v", "v"), wire("x", "x"), wire("t", "t")];
const WIRINGS = [undefined, [], [wire("x", "x")], [wire("v", "x"), wire("x", "v")], BY_NAME];
const FORMULAS = { "i + 1": (i) => i + 1, "i*k": (i, k) => i * k, "2 - i": (i) => 2 - i };

const readsK = ({ inputs }) => [inputs.x, inputs.v].some((each) => each.formula === "i*k");
const stepSize = ({ source }) => Number(/dense<([\d.]+)>/.exec(source.text)[1]);

/** The arguments that the choices stand for. Undefined when no run is possible. */
function argumentsOf(inputs, n) {
  const k = Number(inputs.k.text);
  const list = (choice) => {
    if (choice.kind === "array") return toValues(choice.tensor);
    const at = choice.kind === "value" ? () => Number(choice.text) : FORMULAS[choice.formula];
    return at ? Array.from({ length: n }, (_, i) => at(i, k)) : [];
  };
  const [x, v] = [list(inputs.x), list(inputs.v)];
  const isValid = x.length === n && v.length === n && !Number.isNaN(k);
  return isValid ? { x, v, k: [k], t: [Number(inputs.t.text)] } : undefined;
}

const fedBy = (wires, results) =>
  Object.fromEntries(wires.map(({ result, argument }) => [argument, results[result.slice(7)]]));

/** Every step of a course, from its start: its arguments and its results. */
function fresh(document, { step, legs }) {
  const steps = [];
  for (let at = legs[0].from; at <= step; at++) {
    const { inputs, feedback, state = {} } = legs.findLast(({ from }) => from <= at);
    const stored = Object.entries(state).map(([name, tensor]) => [name, toValues(tensor)]);
    const fed =
      steps.length > 0 ? fedBy(feedback, steps.at(-1).results) : Object.fromEntries(stored);
    const given = { ...argumentsOf(inputs, document.sizes.d0), ...fed };
    steps.push({ given, results: springStep(given, stepSize(document)) });
  }
  return steps;
}

const screenOf = (user) => Object.fromEntries(NAMES.map((name) => [name, user.shown(name)]));
const arraysIn = (bytes) => [...readArrays("a.npz", bytes).values()].map(toValues);

/** What must hold whenever the page has come to rest. Gives the step on screen, if it is current. */
function check(user) {
  const { document } = user.state();
  const { output, stale, failure, live } = user.run();
  const args = argumentsOf(document.inputs, document.sizes.d0);
  if (!args) expect(stale).toBe(true);
  else expect(failure).toEqual([]);
  if (stale) return undefined;
  const steps = fresh(document, output.course);
  expect(argumentsOf(output.course.legs.at(-1).inputs, document.sizes.d0)).toEqual(args);
  expect(output).toMatchObject({ step: output.course.step, sizes: document.sizes });
  const read = NAMES.filter((name) => output.results.has(`result.${name}`));
  expect(read.map(user.shown)).toEqual(read.map((name) => steps.at(-1).results[name]));
  const { first, columns } = output.trace;
  const traced = steps.slice(first - output.course.legs[0].from);
  expect(columns.get("result.pull")).toEqual([traced.map(({ results }) => results.pull[0])]);
  return read.length === NAMES.length
    ? { ...steps.at(-1), step: output.step, args, live }
    : undefined;
}

test(`${ACTIONS} random actions never make the page show or save a wrong result`, async () => {
  const draws = fc.sample(fc.noBias(fc.nat(2 ** 30)), { seed: SEED, numRuns: 12 * ACTIONS });
  const pick = (list) => list[draws.pop() % list.length];
  const user = newUser(browser);
  const colleague = newUser(browser);
  const { control, store } = user;
  const document = () => user.state().document;
  const wires = () => document().feedback ?? BY_NAME;
  const opening = () => ({
    ...newDocument(textSource("spring.mlir", spring(pick(["0.375", "0.75"])))),
    sizes: { d0: pick([2, 3]) },
    inputs: { x: formula("i + 1"), v: value(0), k: value(0.5), t: value(0) },
  });
  const array = (length) =>
    fromValues(
      "f64",
      [length],
      Array.from({ length }, () => pick([1, 2, 5])),
    );
  const following = (from) =>
    springStep({ ...from.args, ...fedBy(wires(), from.results) }, stepSize(document()));

  /** These return at once, so that a burst of them races the workers. */
  const EDITS = {
    parameter: () => user.type("k", pick([0.25, 0.5, 0.75, 1])),
    slip: () => store.setInput("x", formula(pick(["i +", "i + 1", "2 - i"]))),
    start: () =>
      store.setInput(pick(["x", "v"]), pick([value(1), ...Object.keys(FORMULAS).map(formula)])),
    time: () => user.type("t", pick([0, 1])),
    size: () => store.setSizes({ d0: pick([2, 3, 3]) }),
    range: () => {
      const name = pick(["k", "t"]);
      store.setInput(name, { ...document().inputs[name], range: { min: 0, max: pick([1, 2, 3]) } });
    },
    wiring: () => store.edit(() => ({ feedback: pick(WIRINGS) })),
    notes: () => store.edit(() => ({ notes: pick(["a", "b", "c"]) })),
    plot: () => store.edit(() => ({ shown: `result.${pick(NAMES)}` })),
    // Run follows, which spares the pause that typing gets.
    source: () => (store.setText(spring(pick(["0.375", "0.75", "0.625"]))), control.run()),
    open: () => store.openDocument(opening()),
  };
  const BUTTONS = ["run", "reset", "stepOnce", "stepOnce", "play", "play", "pause", "stop"];

  /** Each gets the step that was on screen, if that was current. */
  const MOVES = {
    async edit(before) {
      const [name, act] = pick([...Object.entries(EDITS), ["parameter", EDITS.parameter]]);
      const earlier = document();
      await user.do(act);
      const after = check(user);
      const isHarmless = ["range", "wiring", "notes", "plot"].includes(name);
      if (before && isHarmless) expect(after, name).toEqual(before);
      if (before?.live && argumentsOf(document().inputs, document().sizes.d0))
        expect(after, name).toBeDefined();
      if (before?.live && name === "parameter" && !readsK(earlier)) {
        expect(after).toMatchObject({
          step: before.step,
          given: { ...before.given, k: after.args.k },
        });
      }
      if (document() === earlier || pick([true, true, false])) return;
      const edited = document();
      await user.do(store.undo);
      expect(document()).toBe(earlier);
      check(user);
      store.redo();
      expect(document()).toBe(edited);
    },
    async load() {
      const earlier = document();
      const tensor = array(pick([earlier.sizes.d0, earlier.sizes.d0, 4]));
      const name = pick(["x", "v"]);
      await user.arrays.loadArrays([{ name: "a.npy", bytes: writeNpy(tensor) }], name);
      if (document() === earlier) return;
      expect(toValues(document().inputs[name].tensor)).toEqual(toValues(tensor));
      if (tensor.shape[0] !== 4) return;
      store.undo();
      expect(document()).toBe(earlier);
    },
    undo: () => pick([store.undo, store.undo, store.redo])(),
    live: () => control.setLive(pick([true, true, true, false])),
    async run(before) {
      await user.do(control.run);
      expect(user.run().stale).toBe(!argumentsOf(document().inputs, document().sizes.d0));
      if (before) expect(check(user)).toEqual(before);
    },
    async step(before) {
      const clicks = pick([1, 1, 2, 3]);
      await user.do(() => Array.from({ length: clicks }, control.stepOnce));
      if (!before) return;
      let { results } = before;
      for (let i = 0; i < clicks; i++) results = following({ ...before, results });
      expect(check(user)).toMatchObject({ step: before.step + clicks, results });
    },
    async play(before) {
      if (!before) return;
      await user.play(2);
      const results = following({ ...before, results: following(before) });
      expect(check(user)).toMatchObject({ step: before.step + 2, results });
    },
    async burst() {
      for (let i = pick([2, 3, 5]); i > 0; i--) {
        pick([
          control[pick(BUTTONS)],
          control[pick(BUTTONS)],
          pick(Object.values(EDITS)),
          store.undo,
        ])();
        for (let turns = pick([0, 0, 1, 4]); turns > 0; turns--) await new Promise(setImmediate);
      }
      control.pause();
    },
    async sweep(before) {
      if (!before) return;
      const key = pick(["input.k", "dimension.d0"]);
      const ranges = { [key]: { min: 2, max: 3 } };
      const { x, y } = await user.sweep({ key, ranges, count: 2, result: "result.pull" });
      const pull = (k) => [k * (before.args.t[0] + stepSize(document()))];
      expect(y).toEqual(x.map((at) => pull(key === "input.k" ? at : before.args.k[0])));
      expect(check(user)).toEqual(before);
    },
    async fit(before) {
      if (!before || pick([0, 1, 2]) > 0) return;
      const { fitting } = user;
      // The first step's v is a straight line in k, so the best k is known.
      const best = pick([0.25, 1, 2]);
      const { v } = springStep({ ...before.args, k: [best] });
      const observed = { name: "v", tensor: fromValues("f64", [v.length], v) };
      const sigma = { name: "1", tensor: fromValues("f64", [], [1]) };
      store.edit(() => ({ fit: { free: [{ name: "k" }], result: "result.v", observed, sigma } }));
      const start = document();
      const isDisturbed = pick([false, false, true]);
      const running = fitting.fit();
      if (isDisturbed) pick([control.stop, control.stepOnce, EDITS.start, EDITS.size])();
      await user.do(() => running);
      const { fitted, failure } = fitting.useFit.getState();
      const isCurrent = fitted?.outcome && fitting.isCurrent(fitted, user.state());
      if (!isDisturbed) {
        expect(check(user)).toEqual(before);
        if (readsK(start)) expect(failure[0].message).toMatch(/formula of . reads k/);
        else expect([failure, isCurrent]).toEqual([[], true]);
      }
      if (!isCurrent) return;
      expect(argumentsOf(document().inputs, document().sizes.d0)).toEqual(before.args);
      expect(fitted.outcome.values[0]).toBeCloseTo(best, 9);
      expect(fitted.outcome.errors[0]).toBeCloseTo(1 / Math.hypot(...before.args.x), 9);
      await user.do(fitting.applyValues);
      expect(Number(document().inputs.k.text)).toBe(fitted.outcome.values[0]);
      check(user);
      fitting.restoreStart();
      expect(document().inputs).toEqual(start.inputs);
    },
    async download(before) {
      const saving = downloaded(() => user.results.downloadResults("results"));
      if (!before) return expect(saving).rejects.toThrow(/Run/);
      expect(arraysIn((await saving).bytes)).toEqual(Object.values(screenOf(user)));
      const inputs = await downloaded(() => user.results.downloadResults("inputs"));
      expect(arraysIn(inputs.bytes)).toEqual(Object.values(before.given));
    },
    async share(before) {
      if (!before) return;
      const way = pick(["link", "bundle", "scripts"]);
      if (way === "scripts") {
        const files = unzip((await downloaded(user.downloads.downloadScripts)).bytes, 1e6);
        return expect(arraysIn(files.get("inputs.npz"))).toEqual(Object.values(before.given));
      }
      if (way === "link") await colleague.links.openFragment(await user.link());
      else {
        const file = await downloaded(user.downloads.downloadBundle);
        const { results } = readBundle([file]).reference;
        expect(results.map(({ tensor }) => toValues(tensor))).toEqual(
          Object.values(before.results),
        );
        await colleague.open.openFiles([file]);
      }
      await colleague.rest();
      expect(check(colleague)).toMatchObject({ step: before.step, results: before.results });
      expect(check(user)).toEqual(before);
    },
    async secondTab(before) {
      if (pick([0, 1, 2, 3, 4, 5]) > 0) return;
      await user.idle();
      const mine = document();
      const second = using(browser.newTab(new Map(user.window.session)));
      await second.do(second.autosave.reopenLast);
      expect(second.state().document.inputs).toEqual(mine.inputs);
      await second.set("k", 0.125);
      await second.idle();
      check(second);
      second.close();
      expect(document()).toBe(mine);
      expect(check(user)).toEqual(before);
    },
  };
  const often = ["edit", "edit", "edit", "edit", "step", "step", "play", "burst", "burst", "run"];

  await user.do(EDITS.open);
  const seen = { current: 0, played: 0, steered: 0, stale: 0 };
  const log = [];
  let screen = check(user);
  for (let i = 0; i < ACTIONS; i++) {
    const name = pick([...Object.keys(MOVES), ...often]);
    log.push(name);
    try {
      await user.do(() => MOVES[name](screen));
      screen = check(user);
    } catch (error) {
      error.message += `\nAt action ${i} of seed ${SEED}, after ${log.slice(-8).join(", ")}`;
      throw error;
    }
    seen[screen ? "current" : "stale"]++;
    if (screen?.step > 1) seen.played++;
    if (screen && user.run().output.course.legs.length > 2) seen.steered++;
  }
  // The walk must spend its time where the checks bite.
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(ACTIONS / 50);
  expect(seen.current).toBeGreaterThan(ACTIONS / 2);
});
