import { fromValues } from "@refinery/tensor";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LAYER, SCALE } from "../e2e/models.ts";
import { changedPart } from "../src/editor/changed-part.ts";
import { newDocument, textSource } from "../src/store/document.ts";
import { holdDraft } from "../src/store/drafts.ts";
import { bursts, describeStep } from "../src/store/history.ts";
import * as store from "../src/store/store.ts";

const { during, edit, openDocument, redo, setInput, setSizes, undo, useStore } = store;
const state = () => useStore.getState();
const model = (title, text) => ({ ...newDocument(textSource("model.mlir", text)), title });
const array = (tensor) => ({ kind: "array", name: "x.npy", tensor });

beforeEach(() => {
  useStore.setState(useStore.getInitialState(), true);
  openDocument(model("scale", SCALE));
});
afterEach(() => vi.useRealTimers());

test("every kind of edit, and an opening, is undone and redone in order", () => {
  const steps = {
    "the change to d0": () => setSizes({ d0: 5 }),
    "the change to gain": () => setInput("gain", { kind: "value", text: "2" }),
    "the change to x": () => setInput("x", array(fromValues("f64", [1], [1]))),
    "the change to the source": () => store.setText(`${SCALE}// mine`),
    "the change to the plot": () => store.setPlot("result.x", { kind: "table" }),
    "the change to the wiring": () => edit(() => ({ feedback: [] })),
    "the change to the notes": () => edit(() => ({ notes: "Mine" })),
    "the opening of “layer”": () => openDocument(model("layer", LAYER)),
    "the change to the title": () => edit(() => ({ title: "Mine" })),
  };
  const documents = [state().document];
  for (const [name, step] of Object.entries(steps)) {
    step();
    expect(describeStep(state().history.past.at(-1), state())).toBe(name);
    documents.push(state().document);
  }
  for (const document of documents.toReversed().slice(1)) {
    expect(undo()).toBe(true);
    expect(state().document).toBe(document);
  }
  expect(undo()).toBe(false);
  for (const document of documents.slice(1)) {
    expect(redo()).toBe(true);
    expect(state().document).toBe(document);
  }
  expect(redo()).toBe(false);
});

test("undoing an edit keeps the model, and undoing an opening changes it", () => {
  openDocument(model("layer", LAYER));
  setSizes({ d0: 9 });
  const { opened } = state();
  undo();
  expect(state()).toMatchObject({ opened, document: { title: "layer" } });
  undo();
  expect(state()).toMatchObject({ opened: opened + 1, document: { title: "scale" } });
});

test("a drag is one step, and none if it ends where it began", () => {
  const drag = (...sizes) => {
    const gesture = {};
    for (const d0 of sizes) during(gesture, () => setSizes({ d0 }));
  };
  drag(2, 3, 4);
  drag(5, 6, 4);
  drag(7, 4, 8);
  expect(state().history.past.map(({ document }) => document.sizes.d0)).toEqual([undefined, 4]);
});

test("a gesture that goes on after an undo starts a new step, and drops the redo", () => {
  const gesture = {};
  setSizes({ d0: 1 });
  during(gesture, () => setSizes({ d0: 2 }));
  undo();
  during(gesture, () => setSizes({ d0: 3 }));
  expect(redo()).toBe(false);
  undo();
  expect(state().document.sizes).toEqual({ d0: 1 });
});

test("a pause ends a burst of typing", () => {
  vi.useFakeTimers();
  const typing = bursts();
  const gestures = [0, 900, 900, 1100].map((ms) => (vi.advanceTimersByTime(ms), typing()));
  expect(gestures.map((gesture) => gesture === gestures[0])).toEqual([true, true, true, false]);
});

test("an edit that changes nothing is no step, and keeps the redo", () => {
  setInput("gain", { kind: "value", text: "2" });
  setSizes({ d0: 3 });
  undo();
  setInput("gain", { kind: "value", text: "2", range: undefined });
  expect(state().history.past).toHaveLength(1);
  expect(redo()).toBe(true);
});

test("what is half typed goes to the model that it was typed for", () => {
  const release = holdDraft(() => (release(), edit(() => ({ citation: "A paper" }))));
  openDocument(model("layer", LAYER));
  expect(state().document.citation).toBeUndefined();
  undo();
  expect(state().document).toMatchObject({ title: "scale", citation: "A paper" });
});

test("the oldest steps go past 500 of them, or past 512 MiB that only they hold", () => {
  for (let d0 = 1; d0 <= 510; d0++) setSizes({ d0 });
  expect(state().history.past).toHaveLength(500);
  const large = () => array({ data: new Uint8Array(200 * 2 ** 20) });
  setInput("x", large());
  for (let d0 = 1; d0 <= 5; d0++) setSizes({ d0 });
  setInput("x", large());
  setInput("x", large());
  expect(state().history.past).toHaveLength(500);
  setInput("x", large());
  expect(state().history.past).toHaveLength(2);
});

test("a failure's notice goes with the next edit or success, and a standing one stays", async () => {
  const messages = () => state().notices.map(({ message }) => message);
  store.notify({ severity: "error", message: "Not saved", until: "withdrawn" });
  store.notify({ severity: "note", message: "Lines were commented out" });
  for (const moveOn of [() => setSizes({ d0: 3 }), undo, () => store.attempt(Promise.resolve())]) {
    store.report(new Error("Bad file"));
    expect(messages()).toContain("Bad file");
    moveOn();
    await Promise.resolve();
    expect(messages()).toEqual(["Not saved", "Lines were commented out"]);
  }
  openDocument(model("layer", LAYER));
  expect(messages()).toEqual(["Not saved"]);
});

test.each([
  ["one two three", "one 2 three", { start: 4, end: 7, text: "2" }],
  ["aa", "aaa", { start: 2, end: 2, text: "a" }],
  ["x😀", "x😁", { start: 1, end: 3, text: "😁" }],
  ["gone", "", { start: 0, end: 4, text: "" }],
])("the editor changes only what differs: %s → %s", (before, after, part) => {
  expect(changedPart(before, after)).toEqual(part);
});
