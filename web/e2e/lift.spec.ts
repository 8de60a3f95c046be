import { readdirSync } from "node:fs";
import {
  button,
  choosing,
  editorReady,
  expect,
  field,
  line,
  openFiles,
  resultArrays,
  settled,
  tab,
  test,
  type,
  visit,
  withModel,
} from "./support.ts";

const MEAN = `module @mean {
  func.func @main(%x: tensor<7xf64> loc("x")) -> tensor<f64> {
    %zero = stablehlo.constant dense<0.0> : tensor<f64>
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<7xf64>, tensor<f64>) -> tensor<f64>
    %count = stablehlo.constant dense<7.0> : tensor<f64>
    %mean = stablehlo.divide %sum, %count : tensor<f64>
    return %mean : tensor<f64>
  }
}`;

async function meanOfIndices(page) {
  await page.getByRole("combobox", { name: "Source of x" }).selectOption("iota");
  await expect(page.locator('.results[aria-busy="false"][data-faded="false"]')).toBeVisible();
}

test("a ? typed over a size starts a lift, which ends once its hidden constant is settled", async ({
  page,
  site,
}) => {
  await withModel(page, site, MEAN);
  await editorReady(page);
  await line(page, "func.func").click({ position: { x: 4, y: 4 } });
  await page.keyboard.press("End");
  for (const _ of 'xf64> loc("x")) -> tensor<f64> {') await page.keyboard.press("ArrowLeft");
  await page.keyboard.press("Backspace");
  await page.keyboard.type("?");
  await expect(button(page, "Make axis 0 of x a placeholder")).toHaveText("7 → n");
  await expect(page.getByText("1 left to answer.")).toBeVisible();
  await expect(button(page, "Use this module")).toBeDisabled();
  await button(page.getByRole("group", { name: "Question L5" }), "n").click();
  await expect(page.getByText("One export says nothing of other sizes.")).toBeVisible();
  await page.getByRole("checkbox", { name: /^Extrapolate/ }).check();
  await expect(page.getByRole("list", { name: "Edits" })).toContainText("7 → n");
  await expect(page.locator('.diff [data-kind="added"]').first()).toContainText("tensor<?xf64>");
  await button(page, "Use this module").click();
  await expect(field(page, "n")).toHaveValue("7");
  await expect(page.getByText("Lifted, checked at 7; extrapolated beyond")).toBeVisible();
  await type(page, "n", 101);
  await meanOfIndices(page);
  await expect.poll(async () => (await resultArrays(page)).result0).toEqual([50]);
});

test("exports at other sizes settle every constant, for the sizes that they span", async ({
  page,
  site,
}) => {
  const [first, ...others] = readdirSync("fixtures/models/gas_moments/static").map(
    (name) => `fixtures/models/gas_moments/static/${name}`,
  );
  await visit(page, site);
  await openFiles(page, first);
  await button(page, "Make one a placeholder").click();
  await button(page, /^Make axis/)
    .first()
    .click();
  await expect(page.getByText(/left to answer/)).toBeVisible();
  await choosing(page, () => button(page, /^Add exports/).click(), others);
  await expect(page.getByText("Checked against all 3 exports.")).toBeVisible();
  await expect(page.getByRole("list", { name: "Edits" })).toContainText("confirmed");
  await button(page, "Use this module").click();
  await type(page, "n", 9);
  await settled(page);
  await expect(button(page, /n = 9/)).toBeVisible();
  await type(page, "n", 1000);
  await expect(page.getByText(/needs n <= 11.*lifted from n = /).first()).toBeVisible();
});

test("a batch axis maps the model over samples", async ({ page, site }) => {
  await withModel(page, site, MEAN);
  await tab(page, "Lift");
  await page.getByRole("combobox", { name: "What to add" }).selectOption("batch");
  await page.getByRole("checkbox", { name: /^x/ }).check();
  await button(page, "Use this module").click();
  await type(page, "b", 3);
  await meanOfIndices(page);
  await expect.poll(async () => (await resultArrays(page)).result0).toEqual([3, 10, 17]);
});
