import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { fromValues, toValues, writeNpy, writeNpz } from "@refinery/tensor";
import { documentFragment } from "@refinery/workspace";
import { afterAll, describe, expect, test, vi } from "vitest";
import { looksLikeData } from "../src/open/tables.ts";
import { fetchFile } from "../src/open/hosted.ts";
import { Browser } from "./browser.ts";
import { DECAY } from "./models.ts";

const browser = new Browser();
const tab = browser.newTab();
const { state, store, open, arrays } = tab;
afterAll(() => browser.close());

const vector = (...values) => fromValues("f64", [values.length], values);
const npy = (name, ...values) => ({ name: `${name}.npy`, bytes: writeNpy(vector(...values)) });
const textFile = (name, text) => ({ name, bytes: new TextEncoder().encode(text) });
const data = (name) => toValues(state().document.inputs[name].tensor);
const notice = () => state().notices.at(-1);
const errors = () => state().sizing.problems.map(({ argument, code }) => `${argument} ${code}`);

async function take(label) {
  const { run } = notice().actions.find((action) => action.label === label);
  run();
  await tab.derive.settled();
}

const T = "tensor<?xf64>";
const f = (ops, name = "jit_f") => `module @${name} {
  func.func @main(%x: ${T} loc("x"), %y: ${T} loc("y")) -> ${T} {
    %0 = stablehlo.add %x, %y : ${T}
${ops.map((op, i) => `    %${i + 1} = stablehlo.${op} %${i} : ${T}`).join("\n")}
    return %${ops.length} : ${T}
  }
}`;
const MINE = ["sine", "exponential", "abs", "sqrt"];
const EDITED = ["cosine", "exponential", "abs", "sqrt"];
const UNRELATED = ["tanh", "negate", "floor", "log"];

let models = 0;
async function fresh(text = f(MINE)) {
  await open.openText(f([], `other${models++}`));
  await open.openText(text);
  await tab.derive.settled();
}

async function withWork(text?) {
  await fresh(text);
  await open.openFiles([npy("x", 1, 2, 3), npy("y", 4, 5, 6)]);
  store.edit(() => ({ title: "Mine", notes: "My notes" }));
  await tab.derive.settled();
}

const WORK = { title: "Mine", notes: "My notes", inputs: { x: { kind: "array" } } };
const ways = {
  "a file": (text) => open.openFiles([textFile("f.mlir", text)]),
  "a paste on the page": (text) => open.openText(text),
  "a paste in the editor": (text) => open.openText(text, true),
};

describe.each(Object.entries(ways))("by %s", (_, bring) => {
  test.each(["jit_f", "plain"])("an edited @%s keeps the work, or starts afresh", async (name) => {
    await withWork(f(MINE, name));
    await bring(f(EDITED, name));
    expect(state().document).toMatchObject({ ...WORK, source: { text: f(EDITED, name) } });
    await take("Start afresh");
    expect([state().document.notes, state().document.inputs]).toEqual(["", {}]);
    store.undo();
    expect(state().document).toMatchObject({ ...WORK, source: { text: f(MINE, name) } });
  });

  test("an unrelated model of the same name takes nothing unless asked", async () => {
    await withWork();
    await bring(f(UNRELATED));
    const { title, notes, inputs } = state().document;
    expect([title === "Mine", notes, inputs]).toEqual([false, "", {}]);
    await take("Keep its inputs and notes");
    expect(state().document).toMatchObject({ ...WORK, source: { text: f(UNRELATED) } });
  });
});

test("clearing the editor before a paste loses neither the work nor the old module", async () => {
  await withWork();
  store.setText("");
  await open.openText(f(EDITED), true);
  expect(state().document).toMatchObject({ ...WORK, source: { text: f(EDITED) } });
  store.setText("\n");
  await open.openText(f(UNRELATED), true);
  expect(state().document.notes).toBe("");
  store.undo();
  expect(state().document).toMatchObject({ ...WORK, source: { text: f(EDITED) } });
});

test("two real exports are not versions of each other for sharing a name", async () => {
  const named = (id) =>
    readFileSync(`public/gallery/${id}.mlir`, "utf8").replace(/module @\w+/, "module @jit_f");
  await fresh(named("heat"));
  store.edit(() => ({ notes: "My notes" }));
  await open.openText(named("heat").replace("stablehlo.add", "stablehlo.subtract"));
  expect(state().document.notes).toBe("My notes");
  await open.openText(named("orbits"), true);
  expect(state().document.notes).toBe("");
});

test("the editor's text, pasted back with an edit, keeps its folded constants", async () => {
  const values = Array.from({ length: 4000 }, (_, i) => i + 0.5);
  await fresh(`module @weights { func.func @main() -> tensor<4000xf64> {
    %w = stablehlo.constant dense<[${values.join(", ")}]> : tensor<4000xf64>
    %0 = stablehlo.sine %w : tensor<4000xf64>
    return %0 : tensor<4000xf64> } }`);
  expect(state().document.source.text).toContain("dense_resource");
  await open.openText(state().document.source.text.replace("sine", "cosine"), true);
  await tab.derive.settled();
  expect(state().summary).toMatchObject({ elided: [], problems: [] });
});

test("an array of the wrong length changes nothing, and is the one blamed", async () => {
  await withWork();
  const before = state().document;
  await open.openFiles([npy("x", 7, 8)]);
  expect(state().document).toBe(before);
  expect(notice().message).toMatch(/^x.npy: not loaded.* x would need d0 = 2.* y has d0 = 3/);
  await take("Load it anyway");
  await open.openFiles([npy("y", 9, 10)]);
  await tab.derive.settled();
  expect([data("x"), data("y"), errors(), state().notices]).toEqual([[7, 8], [9, 10], [], []]);

  const both = writeNpz([
    ["x", vector(1)],
    ["y", vector(2)],
  ]);
  await open.openFiles([{ name: "both.npz", bytes: both }]);
  expect(state().document.sizes).toEqual({ d0: 1 });
});

test("an array of a type that the argument cannot take changes nothing", async () => {
  await withWork();
  await open.openFiles([textFile("x.csv", "1+2j\n3\n4")]);
  expect([data("x"), notice().severity]).toEqual([[1, 2, 3], "error"]);
});

test.each([
  "x\ty\r\n1\t3\r\n2\t4\r\n",
  "Run 7, taken on a Monday\nx y\n1.0e0 3\n2 4\n",
  "# x y\n1 3\n2 4\n",
  '{"x": [1, 2], "y": [3, 4]}',
])("the table %j loads when pasted, and from a .txt file", async (text) => {
  for (const bring of [open.openText, () => open.openFiles([textFile("run.txt", text)])]) {
    await fresh();
    await bring(text);
    expect([data("x"), data("y"), state().document.sizes]).toEqual([[1, 2], [3, 4], { d0: 2 }]);
  }
});

test("a bare column asks which input it is for, unless it was pasted into one", async () => {
  await fresh();
  await open.openText("1\n2\n3\n");
  expect(notice().actions.map(({ label }) => label)).toEqual(["Use it for x", "Use it for y"]);
  await take("Use it for y");
  await arrays.pasteTable("Flux\n4\n5\n6", "x");
  expect([...data("x"), ...data("y")]).toEqual([4, 5, 6, 1, 2, 3]);
});

test.each(["Eggs, milk and 2 loaves", "import jax\nx = jnp.ones(3)\nf(x)", f(MINE), ""])(
  "%j is no table",
  (text) => expect(looksLikeData(text)).toBe(false),
);

test("a typed list sets its dimension, unless other data holds it", async () => {
  await fresh();
  store.setSizes({ d0: 64 });
  const type = async (index, text) => {
    store.edit(() => tab.typed.typedValues(state(), state().summary.arguments[index], text));
    await tab.derive.settled();
    return [state().sizing.sizes.d0, ...errors()];
  };
  expect(await type(1, "2")).toEqual([64]);
  expect(await type(1, "[1, 2, 3]")).toEqual([3, "x missing-input"]);
  expect(await type(0, "1 2")).toEqual([3, "x input-size"]);
  expect(await type(1, "3, 4")).toEqual([2]);
  expect(await type(1, "1,5")).toEqual([2, "y input"]);
});

test("a link's arrays are given up for generated data, come back, and stay saved", async () => {
  await withWork();
  await open.openText(`https://example.org/#${documentFragment(state().document)}`);
  await tab.idle();
  expect([state().sourceTab, tab.earlier.leftOpenedData(state())]).toEqual(["notes", false]);
  store.setSizes({ d0: 10 });
  for (const name of ["x", "y"]) tab.generate.generateInputs(name);
  await tab.idle();
  expect([errors(), tab.earlier.leftOpenedData(state())]).toEqual([[], true]);
  expect(tab.earlier.earlierChoice(state(), "x", "array").name).toBe("2 files");
  const [now, before] = await tab.autosave.recentModels();
  expect([now, before].map(({ detail }) => detail.includes("2 files"))).toEqual([false, true]);

  store.edit(() => tab.earlier.openedData(state()));
  await tab.derive.settled();
  expect([data("x"), state().sizing.sizes, errors()]).toEqual([[1, 2, 3], { d0: 3 }, []]);
});

test("a pasted link of the bridge connects to it, and a file's address asks first", async () => {
  await open.openText("Refinery is at http://127.0.0.1:8642/#token=abc123 (Ctrl+C stops it)");
  expect(tab.window.session.get("refinery.bridge")).toBe("http://127.0.0.1:8642/#token=abc123");
  await open.openText("https://example.org/heat.mlir\n");
  expect(notice().actions[0].label).toBe("Fetch and open it");
});

test("a hosted file is read without iterating a stream, which Safari cannot", async () => {
  const server = createServer((_, response) => response.end("module {}")).listen(0, "127.0.0.1");
  await new Promise((resolve) => server.once("listening", resolve));
  const real = fetch;
  vi.stubGlobal("fetch", async (...args) => {
    const response = await real(...args);
    Object.assign(response.body, { [Symbol.asyncIterator]: undefined, values: undefined });
    return response;
  });
  const file = await fetchFile(new URL(`http://127.0.0.1:${server.address().port}/a.mlir`));
  vi.unstubAllGlobals();
  server.close();
  expect([file.name, await file.text()]).toEqual(["a.mlir", "module {}"]);
});

test("measurements that are loaded as inputs are pointed to the Fit tab", async () => {
  const tab = browser.newTab();
  await tab.open.openText(DECAY);
  await tab.open.openText("t (s),Counts (Bq)\n0,40\n1,22\n2,12");
  expect(tab.state().notices.at(-1).message).toMatch(/fit the model to its counts.*in the Fit tab/);
});
