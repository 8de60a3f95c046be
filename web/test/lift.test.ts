import { afterAll, expect, test } from "vitest";
import { Browser } from "./browser.ts";

const browser = new Browser();
afterAll(() => browser.close());
const tab = browser.newTab();
tab.open.claimExports(tab.exports.takeExports);

/** Its second argument has half the length of the first. */
function exported(n: number, m = 3, name = "flip") {
  const [a, b] = [`tensor<${n}x${m}xf64>`, `tensor<${(n >> 1) + 1}xf64>`];
  const text = `module @${name} {
  func.func @main(%a: ${a}, %b: ${b}) -> ${a} {
    %0 = stablehlo.negate %a : ${a}
    return %0 : ${a}
  }
}`;
  return { name: `${name}${n}.mlir`, bytes: new TextEncoder().encode(text) };
}

async function open(...files) {
  await tab.open.openFiles(files);
  await tab.idle();
  const { others, placeholders } = tab.lift.useLift.getState();
  return {
    exports: [tab.state().document, ...others].map(({ source }) => source.name).join(" "),
    axes: placeholders.map(({ name, argument, axis }) => [name, argument, axis].join()),
  };
}

test("exports that are opened together start a lift, which later ones join", async () => {
  expect(await open(exported(16), exported(9), exported(33))).toEqual({
    exports: "flip9.mlir flip16.mlir flip33.mlir",
    axes: ["n,0,0"],
  });
  expect(tab.state().sourceTab).toBe("lift");
  const joined = await open(exported(9), exported(16), exported(50));
  expect(joined.exports).toBe("flip9.mlir flip16.mlir flip33.mlir flip50.mlir");
  expect(await open(exported(7, 3, "other"))).toEqual({ exports: "other7.mlir", axes: [] });
  tab.store.undo();
  expect(await open()).toEqual(joined);
});

test("each axis that varies on its own gets a placeholder", async () => {
  const files = [exported(8, 5, "two"), exported(13, 2, "two"), exported(21, 9, "two")];
  expect((await open(...files)).axes).toEqual(["n,0,0", "m,0,1"]);
});

test("different models are not taken for one", async () => {
  await expect(open(exported(8, 3, "a"), exported(9, 3, "b"))).rejects.toThrow("2 modules");
});
