// The same documents go to the command, the library and the page.
import { readFileSync, writeFileSync } from "node:fs";
import { readText } from "@refinery/ir";
import { fromValues, toValues } from "@refinery/tensor";
import { newDocument, writeBundle } from "@refinery/workspace";
import { afterAll, expect, test, vi } from "vitest";
import * as library from "../../packages/cli/src/library/index.ts";
import { arraysIn, refinery, scratch } from "../../packages/cli/test/support.ts";
import { Browser } from "./browser.ts";

const at = scratch();
const browser = new Browser();
afterAll(() => browser.close());

const TEXT = `func.func @main(%x: tensor<?xf64>, %w: tensor<?xf64>, %dt: tensor<f64>) -> tensor<?xf64> {
  %0 = stablehlo.multiply %x, %w : tensor<?xf64>
  return %0 : tensor<?xf64>
}`;
const array = (...values) => ({
  kind: "array",
  name: "a",
  tensor: fromValues("f64", [values.length], values),
});
const value = (text) => ({ kind: "value", text });
const formula = (text) => ({ kind: "formula", formula: text, seed: 0 });
const dt = value("0.5");
const heat = newDocument(readText(readFileSync("fixtures/models/heat2d/model.mlir", "utf8")));

/** Each gives the numbers, or the refusal. */
const WAYS = {
  command(path, status) {
    const { stderr } = refinery(["run", path, "-o", at("out.npz")], status);
    return status === 0 ? toValues(arraysIn(at("out.npz"))[0]) : /error: (.*)/.exec(stderr)[1];
  },
  library: (path, _, seed) =>
    library.run(library.read(readFileSync(path)), { seed }).then(
      ({ results }) => [...results[0].data],
      ({ problems }) => problems[0].message.replace(" A seed generates them.", ""),
    ),
  async page(path) {
    const tab = browser.newTab();
    tab.control.startRunning();
    await tab.open.openFiles([{ name: "a.refinery", bytes: new Uint8Array(readFileSync(path)) }]);
    return vi.waitUntil(() => {
      const { output, failure } = tab.runState.useRun.getState();
      return failure[0]?.message ?? (output && toValues([...output.results.values()][0]));
    }, 60_000);
  },
};

test.each([
  [
    "stored sizes and arrays",
    { sizes: { d0: 2 }, inputs: { x: array(1, 2), w: array(3, 4), dt } },
    [3, 8],
  ],
  [
    "a size that only a typed list gives",
    { inputs: { x: value("[1, 2]"), w: value("2"), dt } },
    [2, 4],
  ],
  [
    "a formula that reads an unset scalar",
    { sizes: { d0: 2 }, inputs: { x: formula("i + dt"), w: value("1") } },
    [0.01, 1.01],
    0,
  ],
  ["nothing at all", {}, expect.objectContaining({ length: 64 }), 0],
  ["an array and a forgotten argument", { inputs: { x: array(1, 2), dt } }, /^w has no value/],
  [
    "an array of another size",
    { sizes: { d0: 3 }, inputs: { x: array(1, 2), w: value("1"), dt } },
    /^x: the data is f64\[2\].*go back to d0 = 2/,
  ],
  ["a formula with a slip", { inputs: { x: formula("i + dx"), w: value("1"), dt } }, /^x: .*dx/],
  ["a size that the model refuses", { ...heat, sizes: { h: 9, w: 2 } }, /needs w >= 3/, 0],
])("%s", async (_, fields, expected, seed) => {
  const path = at("a.refinery");
  writeFileSync(path, writeBundle({ ...newDocument(readText(TEXT)), ...fields }));
  const isRefused = expected instanceof RegExp;
  const answers = [];
  for (const way of Object.values(WAYS)) answers.push(await way(path, Number(isRefused), seed));
  expect(answers[0]).toEqual(isRefused ? expect.stringMatching(expected) : expected);
  expect(answers).toEqual([answers[0], answers[0], answers[0]]);
});
