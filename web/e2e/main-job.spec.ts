import { readFileSync } from "node:fs";
import { fromValues, writeNpy, writeNpz } from "@refinery/tensor";
import { EXAMPLES } from "../src/gallery/examples.ts";
import { COUNT, SCALE } from "./models.ts";
import {
  arraysIn,
  button,
  chooseEngine,
  choosing,
  downloaded,
  editorReady,
  expect,
  field,
  file,
  line,
  menu,
  notices,
  openFiles,
  paste,
  plot,
  resultArrays,
  results,
  scalar,
  select,
  settled,
  tab,
  test,
  type,
  visit,
  withModel,
} from "./support.ts";

const text = (path) => readFileSync(`fixtures/${path}`, "utf8");

function expectClose(actual, path, rtol = 1e-10) {
  const expected = Object.values(arraysIn(readFileSync(`fixtures/${path}`)));
  expect(Object.values(actual).map((values) => values.length)).toEqual(
    expected.map((values) => values.length),
  );
  Object.values(actual).forEach((values, i) => {
    const scale = Math.max(...expected[i].map(Math.abs));
    const errors = values.map((value, j) => Math.abs(value - expected[i][j]));
    expect(Math.max(...errors)).toBeLessThanOrEqual(rtol * scale);
  });
}

test("a pasted export is sized, and runs through the bridge", async ({ page, bridge }) => {
  await withModel(page, bridge, text("models/lennard_jones/model.mlir"));
  expect(page.url()).not.toContain("token");
  await type(page, "n", 100);
  await expect(
    page
      .locator(".hint")
      .filter({ hasText: /f64\[n,\s3\]\s=\s100×3/ })
      .first(),
  ).toBeVisible();
  await tab(page, "Shapes");
  await expect(page.getByRole("row", { name: /f64\[n, n, 3\]/ })).toContainText("100×100×3");
  await page.getByRole("slider", { name: "n slider" }).press("ArrowRight");
  await expect(page.getByRole("row", { name: /f64\[n, n, 3\]/ })).toContainText("101×101×3");
  await tab(page, "Refined");
  await expect(line(page, "@main")).toContainText("tensor<101x3xf64>");
  const refined = await downloaded(page, () => button(page, "Download .mlir").click());
  expect(new TextDecoder().decode(refined.bytes)).not.toContain("tensor<?");

  await tab(page, "Results");
  await chooseEngine(page, "CPU (XLA)");
  await openFiles(page, "fixtures/models/lennard_jones/case1.inputs.npz");
  await expect(field(page, "n")).toHaveValue("53");
  await expect(results(page)).toContainText("out of date");
  await button(page, "Run").click();
  await expect(button(page, /CPU \(XLA\) · n = 53/)).toBeVisible();
  expectClose(await resultArrays(page), "models/lennard_jones/case1.outputs.npz");
});

test("every example runs with no bridge, from a sub-path", async ({ page, site }) => {
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url()));
  await page.goto(site);
  await expect(page).toHaveTitle(/Orbiting bodies/);
  for (const { id, title } of EXAMPLES) {
    if (id !== EXAMPLES[0].id) await menu(page, "Examples", title);
    await expect(page).toHaveTitle(`${title} · Refinery`);
    await tab(page, "Results");
    await settled(page);
    await expect(plot(page)).toBeVisible();
    await expect(page.locator(".not-finite").first()).toBeVisible({ visible: id === "tanks" });
  }
  expect(requests.filter((url) => !url.startsWith(site) && url.startsWith("http"))).toEqual([]);
});

test("the first plot is drawn before Monaco arrives", async ({ page, site }) => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route(/monaco/, (route) => held.then(() => route.continue()));
  await page.goto(site);
  await expect(plot(page)).toBeVisible();
  await expect(page.locator(".monaco-editor")).toHaveCount(0);
  release();
  await editorReady(page);
});

for (const name of ["model.mlirbc", "model.jaxexport"]) {
  test(`${name} opens with its arrays, and gives XLA's results`, async ({ page, site }) => {
    await visit(page, site);
    await openFiles(
      page,
      [name, "case1.inputs.npz"].map((each) => `fixtures/models/heat2d/${each}`),
    );
    await expect(button(page, /h = 23 · w = 17/)).toBeVisible();
    await settled(page);
    expectClose(await resultArrays(page), "models/heat2d/case1.outputs.npz");
  });
}

test("a bad size is refused in the model's terms, with a way out", async ({ page, site }) => {
  await withModel(page, site, text("models/heat2d/model.mlir"));
  await type(page, "w", 2);
  const dimensions = page.getByRole("region", { name: "Dimensions" });
  await expect(dimensions).toContainText("w = 2, but the model needs w >= 3");
  await button(dimensions, /Set w/).click();
  await expect(button(page, /w = 3 /)).toBeVisible();

  await type(page, "w", 3000);
  await type(page, "h", "60,000");
  await expect(results(page)).toContainText(/a browser tab holds.*It fits at h = .*bridge/);
});

test("a typo is marked, and the rest of the page stays", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  await line(page, "%zero =").click();
  await page.keyboard.press("Home");
  await page.keyboard.type("oops ");
  const problems = page.getByRole("region", { name: "Problems" });
  await expect(button(problems, "Line 4").first()).toBeVisible();
  await expect(page.locator(".squiggly-error").first()).toBeVisible();
  await expect(field(page, "gain")).toBeVisible();
  for (let i = 0; i < 5; i++) await page.keyboard.press("Backspace");
  await expect(problems).toContainText("None");
});

test("hover gives a shape, and F12 the definition", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  const use = line(page, "return").getByText("%scaled");
  await expect(page.locator(".hint").first()).toBeVisible();
  await use.hover({ position: { x: 30, y: 8 } });
  await expect(page.locator(".monaco-hover:visible")).toContainText(
    "%scaled: f64[d0] = 64 · 512 B",
  );
  await use.click({ position: { x: 30, y: 8 } });
  await page.keyboard.press("F12");
  await expect(page.locator(".active-line-number")).toHaveText("3");
});

test("data sets the sizes, and reversed axes are offered a transpose", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  await openFiles(page, file("x.csv", "Run 7\r\nx\r\n1.5\r\n2.5\r\n4\r\n\r\n"));
  await expect(field(page, "d0")).toHaveValue("3");
  await type(page, "gain", 2);
  await expect(scalar(page, "total")).toHaveText("16");

  await paste(page, text("models/lennard_jones/model.mlir"));
  await expect(field(page, "box")).toBeVisible();
  const columns = fromValues(
    "f64",
    [3, 5],
    Array.from({ length: 15 }, (_, i) => i),
  );
  await openFiles(page, file("positions.npy", writeNpy(columns)));
  await expect(notices(page)).toContainText(/positions.*\[3, 5\]/);
  await button(page, "Transpose and load").click();
  await expect(field(page, "n")).toHaveValue("5");
});

test("awkward inputs open, or are named for what they are", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  await paste(page, text("cases/xla-hlo-text/input.mlir"));
  await expect(notices(page)).toContainText("HLO");
  await expect(field(page, "gain")).toBeVisible();

  await paste(page, text("cases/bare-functions-no-main/input.mlir"));
  await expect(select(page, "Entry function")).toHaveValue("radius");
  await select(page, "Entry function").selectOption("sum_of_squares");
  await expect(select(page, "Source of b")).toBeVisible();

  await paste(page, text("cases/paste-markdown-fence/input.mlir"));
  await expect(notices(page)).toContainText("Lines 1 to 10, before the module, are now comments.");
  await settled(page);

  await paste(page, text("cases/elided-weights/input.mlir"));
  const weights = fromValues("f32", [24, 16], new Float32Array(24 * 16));
  await choosing(
    page,
    () => button(page, "Load weights…").first().click(),
    file("w.npz", writeNpz([["w", weights]])),
  );
  await settled(page);
  await expect(page.getByLabel("Statistics")).toContainText("max0");
});

test("an endless run is stopped, and the next one works", async ({ page, site }) => {
  await withModel(page, site, COUNT);
  await type(page, "limit", -1);
  await button(page, "Stop").click();
  await expect(button(page, "Run")).toBeVisible();
  await type(page, "limit", 1234);
  await expect(scalar(page, "count")).toHaveText("1234");
});
