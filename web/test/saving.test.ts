import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { fromValues, unzip, writeNpy } from "@refinery/tensor";
import { readBundle, toParts } from "@refinery/workspace";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { LAYER, SCALE } from "../e2e/models.ts";
import { Browser } from "./browser.ts";
import { DECAY } from "./models.ts";
import { newUser } from "./user.ts";

let browser: Browser;
beforeEach(() => void (browser = new Browser()));
afterEach(() => browser.close());

const npy = (...values) => ({
  name: "x.npy",
  bytes: writeNpy(fromValues("f64", [values.length], values)),
});
const work = ({ state }) => {
  const { notes, inputs } = state().document;
  return [notes, ...(inputs.x?.tensor.data ?? [])];
};
const rows = async (tab) => (await tab.idle(), tab.autosave.recentModels());

async function write(tab, notes, ...values) {
  tab.store.edit(() => ({ notes }));
  await tab.open.openFiles([npy(...values)]);
  await tab.idle();
}

async function firstTab() {
  const tab = browser.newTab();
  await tab.open.openText(SCALE);
  await write(tab, "First", 1, 2);
  return tab;
}

describe.each([true, false])("with locks: %s", (secure) => {
  test.each(["new", "duplicated"])("a %s tab leaves the first tab's work alone", async (kind) => {
    browser.secure = secure;
    const first = await firstTab();
    const second = await browser.visit(new Map(kind === "new" ? [] : first.window.session));
    expect(work(second)).toEqual(["First", 1, 2]);
    await write(second, "Second", 3);
    expect(work(await browser.reload(first))).toEqual(["First", 1, 2]);
    expect(work(await browser.reload(second))).toEqual(["Second", 3]);
  });
});

test("the first tab leaves alone what the second shows, and makes one copy only", async () => {
  const first = await firstTab();
  const second = await browser.visit();
  await write(first, "Later", 3);
  await write(first, "Later still", 4);
  expect((await rows(first)).map(({ shown }) => shown)).toEqual(["here", "elsewhere"]);
  expect(work(await browser.reload(second))).toEqual(["First", 1, 2]);
});

test("work that goes on after a reload, or on another day, keeps its one row", async () => {
  const reloaded = await browser.reload(await firstTab());
  await write(reloaded, "After the reload", 3);
  reloaded.close();
  const next = await browser.visit();
  await write(next, "Next day", 4);
  expect(await rows(next)).toMatchObject([{ detail: "x.npy · d0 = 1 · Next day" }]);
});

test("going back to a model that another tab has since changed keeps both", async () => {
  const first = await firstTab();
  const [{ id }] = await rows(first);
  await first.open.openText(LAYER);
  await first.idle();
  const second = browser.newTab();
  await second.autosave.openSaved(id);
  await write(second, "Second", 3);
  first.store.undo();
  expect(work(await browser.reload(first))).toEqual(["First", 1, 2]);
  expect(work(await browser.reload(second))).toEqual(["Second", 3]);
});

test("opening one file many times makes one row, which an edit does not take over", async () => {
  const tab = browser.newTab();
  for (const text of [SCALE, LAYER, SCALE, SCALE, LAYER, SCALE]) {
    await tab.open.openText(text);
    await tab.idle();
  }
  expect((await rows(tab)).map(({ title }) => title).sort()).toEqual(["layer", "scale"]);
  await write(tab, "Mine", 1);
  expect(await rows(tab)).toHaveLength(3);
});

test("a model reopened from the list is the one in the history, and is not copied", async () => {
  const tab = await firstTab();
  const [{ id }] = await rows(tab);
  await tab.open.openText(LAYER);
  await tab.autosave.openSaved(id);
  await write(tab, "Again", 3);
  while (tab.store.undo()) await tab.idle();
  expect(await rows(tab)).toHaveLength(2);
});

test("an example is saved only once it is changed", async () => {
  const tab = await browser.visit(undefined, "#example=bands");
  expect([await rows(tab), tab.window.location.hash]).toEqual([[], "#example=bands"]);
  tab.store.edit(() => ({ notes: "Mine" }));
  expect(work(await browser.reload(tab))).toEqual(["Mine"]);
});

test("a removed model can be restored until the bin is emptied", async () => {
  const tab = await firstTab();
  const [{ id }] = await rows(tab);
  await tab.open.openText(LAYER);
  await tab.idle();
  await tab.autosave.setRemoved(id, true);
  await tab.autosave.setRemoved(id, true);
  await tab.autosave.setRemoved(id, false);
  await tab.autosave.emptyBin();
  const other = browser.newTab();
  await other.autosave.openSaved(id);
  expect(work(other)).toEqual(["First", 1, 2]);
  other.close();

  await tab.autosave.setRemoved(id, true);
  await tab.autosave.emptyBin();
  await expect(tab.autosave.openSaved(id)).rejects.toThrow("has been removed");
  // The history still has it, so going back saves it again.
  tab.store.undo();
  expect(work(await browser.reload(tab))).toEqual(["First", 1, 2]);
});

async function storeAsVersion1(parts: Map<string, Uint8Array>) {
  const request = browser.indexedDB.open("refinery", 1);
  request.onupgradeneeded = () => {
    const documents = request.result.createObjectStore("documents", { keyPath: "id" });
    documents.put({ id: "1k3x", title: "A stép", savedAt: 1, revision: "9zq" });
    const files = request.result.createObjectStore("files");
    for (const [path, content] of parts) files.put(content.slice(), ["1k3x", path]);
  };
  await new Promise((resolve) => (request.onsuccess = resolve));
  request.result.close();
}

test("version 1 keeps the defaults that it took beside arrays", async () => {
  const encode = (text) => new TextEncoder().encode(text);
  const manifest = {
    format: "refinery",
    version: 1,
    title: "Decay",
    source: { name: "decay.mlir", file: "model.mlir" },
    inputs: {
      t: { kind: "array", name: "t.npy", dtype: "f64", file: "data/0.npy" },
      rate: { kind: "value", text: "0.5" },
    },
  };
  const parts = new Map([
    ["manifest.json", encode(JSON.stringify(manifest))],
    ["model.mlir", encode(DECAY)],
    ["data/0.npy", npy(0, 2).bytes],
  ]);
  await storeAsVersion1(parts);
  const user = newUser(browser);
  const sums = [...parts].map(
    ([name, bytes]) => `${createHash("sha256").update(bytes).digest("hex")}  ${name}\n`,
  );
  const bundle = [...parts.set("SHA256SUMS", encode(sums.join("")))].map(([name, bytes]) => ({
    name,
    bytes,
  }));
  for (const open of [user.autosave.reopenLast, () => user.open.openFiles(bundle)]) {
    await user.do(open);
    expect(user.state().sizing.problems).toEqual([]);
    expect(user.shown("counts")).toEqual([1, expect.closeTo(Math.exp(-1), 15)]);
    expect(user.run().output.generated).toEqual(["amplitude"]);
  }
  user.store.setInput("amplitude", undefined);
  expect((await browser.reload(user)).state().sizing.problems[0].code).toBe("missing-input");
});

test("storage written by version 1 opens whole, and goes on being saved", async () => {
  const bytes = new Uint8Array(readFileSync("fixtures/frozen/version1.refinery"));
  await storeAsVersion1(unzip(bytes));

  const whole = readBundle([{ name: "a.refinery", bytes }]);
  const tab = await browser.visit(new Map([["refinery.document", "1k3x"]]));
  expect(toParts(tab.state().document)).toEqual(toParts(whole));
  tab.store.edit(() => ({ notes: "More" }));
  const again = await browser.reload(tab);
  expect(toParts(again.state().document)).toEqual(toParts({ ...whole, notes: "More" }));
  expect(await rows(again)).toMatchObject([{ id: "1k3x" }]);
});
