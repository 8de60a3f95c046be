import { readFileSync, writeFileSync } from "node:fs";
import { fromValues, readArrays, toValues } from "@refinery/tensor";
import { newDocument, readFragment } from "@refinery/workspace";
import { afterAll, beforeEach, expect, test } from "vitest";
import * as library from "../../packages/cli/src/library/index.ts";
import { arraysIn, refinery, scratch } from "../../packages/cli/test/support.ts";
import { DRAIN } from "../e2e/models.ts";
import { overallVerdict, verdictOn } from "../src/debug/verdicts.ts";
import { slidersOf } from "../src/notes/sliders.ts";
import { textSource } from "../src/store/document.ts";
import { Browser } from "./browser.ts";
import { formula, spring, value } from "./models.ts";
import { downloaded, newUser, until, using } from "./user.ts";

const at = scratch();
const browser = new Browser();
afterAll(() => browser.close());
const user = newUser(browser);
const { control, store, debug, shown } = user;

const open = (text, fields = {}) =>
  user.do(() => store.openDocument({ ...newDocument(textSource("model.mlir", text)), ...fields }));
const inputs = { x: formula("i + 1"), v: value(0), k: value(0.5), t: value(0) };
const step = () => user.run().output.step;
const times = () =>
  user
    .run()
    .output.trace.columns.get("result.t")[0]
    .map((t) => t / 0.375);

beforeEach(async () => {
  control.setLive(true);
  await open(spring(), { sizes: { d0: 2 }, inputs });
});

test("a paused step follows its inputs, or says that it is out of date", async () => {
  await user.play(3);
  await user.set("k", 2);
  expect([step(), shown("pull")]).toEqual([4, [3]]);
  control.setLive(false);
  await user.set("k", 4);
  expect(user.run().stale).toBe(true);
  await expect(user.results.downloadResults("results")).rejects.toThrow("out of date");
  await user.do(control.run);
  expect([step(), shown("pull"), times()]).toEqual([4, [6], [1, 2, 3, 4]]);
  const { name } = await downloaded(() => user.results.downloadResults("results"));
  expect(name).toBe("model.step4.results.npz");
});

test("a double click on Step takes two steps, and Step during Play one more", async () => {
  await user.do(() => [control.stepOnce(), control.stepOnce()]);
  expect(times()).toEqual([1, 2, 3]);
  await user.do(() => [control.play(), control.stepOnce()]);
  expect(times()).toEqual([1, 2, 3, 4, 5]);
});

test.each([
  ["a sweep of a dimension", () => user.sweep({ key: "dimension.d0", count: 2 })],
  [
    "a change of wiring",
    () => store.edit(() => ({ feedback: [{ result: "result.t", argument: "t" }] })),
  ],
  ["a slider's range", () => store.setInput("t", { ...value(0), range: { min: 0, max: 5 } })],
  ["the loss of the worker", () => user.client.runner.terminate()],
])("a paused simulation outlasts %s", async (_, act) => {
  await user.play(2);
  await user.do(act);
  await user.do(control.stepOnce);
  expect(times()).toEqual([1, 2, 3, 4]);
});

test("a task keeps to its choices, holds Live back, and ends at Stop", async () => {
  const pulls = await control.occupy("Fitting", async ({ call, progress }) => {
    user.type("k", 8);
    progress(0.5);
    const { values } = await call("run", "sample", { sizes: {}, inputs: {} }, "result.pull");
    expect(user.run()).toMatchObject({
      stale: true,
      progress: { stage: "Fitting", fraction: 0.5 },
    });
    return values;
  });
  await user.rest();
  expect([pulls, shown("pull")]).toEqual([[0.1875], [3]]);
  const stopped = control.occupy(
    "Fitting",
    ({ call }) => (control.stop(), call("run", "inputs", [])),
  );
  await expect(stopped).rejects.toMatchObject({ name: "AbortError" });
});

test("a link whose state is too large replays to the step, and an edit ends the shared step", async () => {
  await open(spring(), { sizes: { d0: 9000 }, inputs: { ...inputs, x: formula("randn()") } });
  await user.play(2);
  await user.set("k", 0.25);
  await user.play(2);
  const [x, link] = [shown("x"), await user.link()];
  expect(readFragment(link).document.played.legs.filter(({ state }) => state)).toEqual([]);
  await user.do(() => user.links.openFragment(link));
  expect([step(), shown("x"), times()]).toEqual([5, x, [1, 2, 3, 4, 5]]);
  await user.do(control.reset);
  expect(readFragment(await user.link()).document.played).toBeUndefined();
  await user.set("k", 1);
  expect(user.state().document.played).toBeUndefined();
});

test("the command and the library run a bundle at the step that was on screen", async () => {
  await user.play(4);
  writeFileSync(at("a.refinery"), (await downloaded(user.downloads.downloadBundle)).bytes);
  const run = (...flags) => {
    const { stderr } = refinery(["run", at("a.refinery"), "-o", at("out.npz"), ...flags]);
    return [stderr, arraysIn(at("out.npz")).map(toValues)];
  };
  expect(run()).toEqual([
    expect.stringMatching(/step 5.*generated x/),
    ["v", "x", "t", "pull"].map(shown),
  ]);
  expect(run("--dim", "d0=3")[0]).toContain("which is step 1");
  const { results } = await library.run(library.read(readFileSync(at("a.refinery"))));
  expect([...results[1].data]).toEqual(shown("x"));
  refinery(["check", at("a.refinery")]);
});

const SINK = `func.func @main(%h: tensor<2xf64> loc("h")) -> (tensor<2xf64> {jax.result_info = "result.h"}) {
  %root = stablehlo.sqrt %h : tensor<2xf64>
  %next = stablehlo.subtract %h, %root : tensor<2xf64>
  return %next : tensor<2xf64>
}
func.func private @unused(%h: tensor<2xf64>) -> tensor<2xf64> {
  %0 = stablehlo.negate %h : tensor<2xf64>
  return %0 : tensor<2xf64>
}`;

test("the debugger examines the step on screen, and First NaN goes back to the one that made it", async () => {
  // The second level is 4, 2, 0.59, -0.18 and then NaN.
  await open(SINK, { inputs: { h: value("[10000, 4]") } });
  await user.play(1);
  const { halt } = await user.debugging(() => debug.step("into"));
  expect(halt).toMatchObject({ step: 2, values: [{ text: "[9900, 2]" }] });
  await user.play(8);
  expect(debug.useDebug.getState().halt).toBeUndefined();
  const { hunt } = await user.debugging(() => debug.findNaN(false));
  expect(hunt).toMatchObject({ course: { step: 4 }, culprit: { name: "%root", at: [1] } });
  const saved = await downloaded(() => user.steps.downloadInputs(hunt.course));
  expect(saved.name).toBe("model.step4.inputs.npz");
  expect(toValues(readArrays(saved.name, saved.bytes).get("h"))[1]).toBeCloseTo(-0.1796, 4);
  const before = await user.debugging(() => debug.step({ toStep: hunt.culprit.step }, hunt));
  expect(before.halt).toMatchObject({
    step: 4,
    values: [{ text: expect.stringContaining("-0.179") }],
  });
  expect(step()).toBe(10);

  const engine = { name: "wasm" };
  const sides = ["f32", "f64"].map((precision) => ({ engine, precision }));
  const { results } = await debug.inspect("debug", "compare", sides);
  expect(verdictOn(results[0])).toBe("NaN or Inf in both");
  expect(overallVerdict(results)).toContain("cannot be compared");
});

test("a breakpoint that holds no run says so", async () => {
  const doubts = () => {
    const state = debug.useDebug.getState();
    return state.breaks.map((each) => debug.doubtAbout(each, state));
  };
  await open(SINK);
  for (const line of [2, 5, 7]) debug.toggleBreak(line);
  await until(debug.useDebug, ({ idle }) => idle.length > 0);
  const idle = expect.stringContaining("Nothing on this line runs");
  expect(doubts()).toEqual([undefined, idle, idle]);

  await open(DRAIN);
  debug.setBreak(4, { line: 4 });
  debug.setBreak(16, { line: 16, iteration: 10 });
  for (const _ of [1, 2]) await user.debugging(() => debug.step("continue"));
  expect(doubts()).toEqual([undefined, "The run never came to this line at iteration 10."]);
});

test("the Sweep form lasts as long as the model, and names the part and units that it plots", async () => {
  const { useSweep, settingsOf, sweepTable } = user.sweeping;
  await open(
    `func.func @main(%a: tensor<f64>, %b: tensor<f64>) -> (tensor<complex<f64>> {jax.result_info = "result.z"}) {
      %z = stablehlo.complex %a, %b : tensor<complex<f64>>
      return %z : tensor<complex<f64>>
    }`,
    {
      inputs: { a: value(1), b: value(-4) },
      labels: { arguments: { a: { unit: "s" } }, results: { "result.z": { unit: "V" } } },
    },
  );
  expect(useSweep.getState().form).toEqual({});
  const curve = await user.sweep({ count: 2, ranges: { "input.a": { min: 0, max: 3 } } });
  expect(sweepTable(curve)).toEqual([
    ["a (s)", [0, 3]],
    ["|z| (V)", [4, 5]],
  ]);
  await user.set("a", 2);
  expect(sweepTable(await user.sweep({ part: "imaginary" }))[1]).toEqual(["Im z (V)", [-4, -4]]);
  expect(settingsOf(useSweep.getState().form, user.state()).range).toMatchObject({
    min: 0,
    max: 3,
  });
});

test("a presentation has no slider for a size that an array fixes", async () => {
  const names = () =>
    slidersOf(user.state().document, user.state().summary).map(({ name }) => name);
  expect(names()).toEqual(["d0", "k", "t"]);
  await user.set("v", "[1, 2]");
  expect(names()).toEqual(["k", "t"]);
});

test("a reload offers the way back to the step, and asks first where there is none", async () => {
  const tab = newUser(browser);
  tab.resume.startNoting();
  const leaves = () => tab.window.dispatchEvent(new Event("beforeunload", { cancelable: true }));
  const array = (...values) => ({
    kind: "array",
    name: "x",
    tensor: fromValues("f64", [2], values),
  });
  const document = newDocument(textSource("reloaded.mlir", spring()));
  await tab.do(() =>
    tab.store.openDocument({ ...document, inputs: { ...inputs, x: array(3, 5) } }),
  );
  await tab.play(3);
  await tab.set("k", 2);
  await tab.play(2);
  await tab.idle();
  expect(leaves()).toBe(true);

  const next = using(browser.newTab(new Map(tab.window.session)));
  await next.do(next.autosave.reopenLast);
  next.resume.offerStep();
  const [{ message, actions }] = next.state().notices;
  expect(message).toContain("step 6");
  await next.do(actions[0].run);
  for (const each of [tab, next]) await each.play(1);
  expect([next.run().output.step, next.shown("x")]).toEqual([7, tab.shown("x")]);
  await next.set("k", 3);
  await next.idle();
  next.resume.offerStep();
  expect(next.state().notices).toEqual([]);

  // The way passes through an array that the document no longer has.
  await tab.do(() => tab.store.edit(() => ({ feedback: [{ result: "result.v", argument: "v" }] })));
  await tab.play(1);
  await tab.do(() => tab.store.setInput("x", array(1, 1)));
  await tab.idle();
  expect([tab.run().output.step, leaves()]).toEqual([8, false]);
});
