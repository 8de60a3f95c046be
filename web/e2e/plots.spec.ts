import { documentFragment, newDocument } from "@refinery/workspace";
import { textSource } from "../src/store/document.ts";
import { identity, SCALE } from "./models.ts";
import {
  button,
  downloaded,
  expect,
  field,
  menu,
  paste,
  plot,
  results,
  scalar,
  select,
  settled,
  tab,
  test,
  type,
  withModel,
} from "./support.ts";

async function withFormula(page, shape, formula) {
  await paste(page, identity(shape));
  await expect(page.getByRole("region", { name: "Inputs" })).toContainText(
    `[${shape.split("x").filter(Number).join(", ")}]`,
  );
  await select(page, "Source of x").selectOption("formula");
  await type(page, "x formula", formula);
  await settled(page);
}

/** Moves the pointer until the reading matches, since a new picture is drawn a frame later. */
async function expectReading(page, x, y, reading) {
  await expect(async () => {
    const { width, height } = await plot(page).boundingBox();
    await plot(page).hover({ position: { x: x * width, y: y * height } });
    expect(await page.locator(".plot-reading").first().textContent({ timeout: 1000 })).toMatch(
      reading,
    );
  }).toPass();
  return page.locator(".plot-reading").first().textContent();
}

const picture = (page) => plot(page).evaluate((canvas) => canvas.toDataURL());
const numbersIn = (text) => text.match(/-?\d+(\.\d+)?(e-?\d+)?/g).map(Number);

test("each shape gets a fitting view, with true values under the pointer", async ({
  page,
  site,
}) => {
  await withModel(page, site, SCALE);
  await withFormula(page, "50xf64", "i^2");
  await expect(select(page, "View")).toHaveValue("lines");
  const [index, square] = numbersIn(await expectReading(page, 0.5, 0.5, /^y\[\d+\] = \d+$/));
  expect(square).toBe(index ** 2);
  await button(page, "Log y").click();
  await expect(results(page)).toContainText("1 not positive, off the log scale");
  await button(page, "Log y").click();
  await select(page, "View").selectOption("histogram");
  await expectReading(page, 0.5, 0.8, /^\d+ from/);

  await withFormula(page, "20x30xf64", "i == 3 && j == 4 ? 0/0 : 100*i + j");
  await expect(select(page, "View")).toHaveValue("heatmap");
  const [row, column, value] = numbersIn(
    await expectReading(page, 0.5, 0.6, /^\[\d+, \d+\] = \d+$/),
  );
  expect(value).toBe(100 * row + column);
  await expect(results(page)).toContainText("1 NaN or infinite, shown in magenta");
  const png = await downloaded(page, () => menu(page, "Download y", /png/));
  expect(Buffer.from(png.bytes.subarray(1, 4)).toString()).toBe("PNG");
  const csv = await downloaded(page, () => menu(page, "Download y", /csv/));
  expect(Buffer.from(csv.bytes).toString().split(/\r?\n/)[2]).toMatch(/^200(\.0)?,201/);

  await withFormula(page, "40x3xf64", "j == 0 ? cos(i) : j == 1 ? sin(i) : i/20");
  await expect(plot(page)).toHaveAttribute("data-drawn", "scatter3d");
  const before = await picture(page);
  await plot(page).press("ArrowLeft");
  await expect.poll(() => picture(page)).not.toBe(before);
  await select(page, "View").selectOption("scatter");
  await expect(plot(page)).toHaveAttribute("data-drawn", "scatter");

  await withFormula(page, "16xcomplex<f64>", "0, 2");
  await expectReading(page, 0.5, 0.5, / = 2$/);
  await select(page, "Part").selectOption("phase");
  await expectReading(page, 0.5, 0.5, / = 1\.5708$/);

  await withFormula(page, "4x9x10x11xf64", "1000*i + j");
  await page.getByRole("slider", { name: "Slice along axis 0" }).press("ArrowRight");
  await page.getByRole("slider", { name: "Slice along axis 1" }).press("End");
  await expectReading(page, 0.5, 0.5, / = 1008$/);
});

test("a million values are drawn, and the table reaches the last", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  await withFormula(page, "1000000xf64", "i + 0.5");
  await expect(page.getByLabel("Statistics")).toContainText("mean500000");
  await expect(plot(page)).toHaveAttribute("data-drawn", "lines");
  await select(page, "View").selectOption("table");
  const table = page.getByRole("group", { name: "Values of y" });
  await expect(table.getByRole("cell", { name: "0.5", exact: true })).toBeVisible();
  await table.evaluate((element) => (element.scrollTop = element.scrollHeight));
  await expect(table.getByRole("row").last()).toContainText("999999.5");
  expect(await table.getByRole("row").count()).toBeLessThan(60);
});

test("results follow a drag, play feeds them back, and a sweep plots them", async ({
  page,
  site,
}) => {
  await withModel(page, site, SCALE);
  await type(page, "d0", 8);
  await select(page, "Source of x").selectOption("value");
  await type(page, "gain", 1);
  await expect(scalar(page, "total")).toHaveText("8");
  const { x, y, width } = await page.getByRole("slider", { name: "gain slider" }).boundingBox();
  await page.mouse.move(x + width / 5, y + 12);
  await page.mouse.down();
  await page.mouse.move(x + width + 20, y + 12, { steps: 4 });
  await expect(scalar(page, "total")).toHaveText("40");
  await page.mouse.up();

  await type(page, "gain", 2);
  await expect(scalar(page, "total")).toHaveText("16");
  for (const total of ["32", "64"]) {
    await button(page, "Step").click();
    await expect(scalar(page, "total")).toHaveText(total);
  }
  await expect(page.getByRole("img", { name: /total at each step/ })).toBeVisible();
  const stepCount = page.getByRole("group", { name: "Play mode" }).locator("output");
  await button(page, "Play").click();
  await expect(stepCount).toHaveText(/step \d\d/);
  await button(page, "Pause").click();
  await settled(page);
  const [steps] = numbersIn(await stepCount.textContent());
  expect(Number(await scalar(page, "total").getAttribute("title"))).toBe(8 * 2 ** steps);
  await button(page, "Reset").click();
  await expect(scalar(page, "total")).toHaveText("16");

  await tab(page, "Sweep");
  const sweep = async (variable, quantity, to) => {
    await select(page, "Variable to sweep").selectOption({ label: variable });
    await select(page, "Quantity to plot").selectOption({ label: quantity });
    await type(page, "From", 1);
    await type(page, "To", to);
    await type(page, "Points", 3);
    await button(page, "Start sweep").click();
    await expect(
      page.getByRole("img", { name: new RegExp(`^${quantity}.* against ${variable}`) }),
    ).toBeVisible();
    await expect(page.getByText("3 points")).toBeVisible();
    const { bytes } = await downloaded(page, () => menu(page, "Download the sweep", /csv/));
    return Buffer.from(bytes).toString().trim().split(/\r?\n/).slice(1).map(numbersIn);
  };
  expect(await sweep("gain", "total", 3)).toEqual([
    [1, 8],
    [2, 16],
    [3, 24],
  ]);
  expect(await sweep("d0", "total", 100)).toEqual([
    [1, 2],
    [10, 20],
    [100, 200],
  ]);
  expect((await sweep("d0", "run time", 100)).map(([size]) => size)).toEqual([1, 10, 100]);
  await tab(page, "Results");
  await tab(page, "Sweep");
  await expect(field(page, "To")).toHaveValue("100");
  await expect(field(page, "d0")).toHaveValue("8");
});

test("Play asks for its wiring, and the step on screen is what is saved and shared", async ({
  page,
  site,
}) => {
  const fragment = documentFragment({
    ...newDocument(textSource("scale.mlir", SCALE.replace("result.x", "result.y"))),
    inputs: { x: { kind: "value", text: "[1, 2]" }, gain: { kind: "value", text: "2" } },
    labels: { results: { "result.total": { unit: "kg" } } },
  });
  await page.goto(`${site}#${fragment}`);
  await button(page, "Play…").click();
  await button(page, "In order: y → x").click();
  await page.keyboard.press("Escape");
  await button(page, "Step").dblclick();
  await expect(scalar(page, "total")).toHaveText(["24", "kg"]);
  const { bytes } = await downloaded(page, () => menu(page, "Download the trace", /csv/));
  expect(Buffer.from(bytes).toString()).toBe("step,total (kg)\n1,6\n2,12\n3,24\n");

  await page.getByRole("checkbox", { name: "Live" }).uncheck();
  await type(page, "gain", 3);
  await button(page, "Download").click();
  await expect(page.getByRole("menuitem", { name: /^Results.*out of date/ })).toBeDisabled();
  await page.keyboard.press("Escape");
  await button(page, "Run now").click();
  await expect(scalar(page, "total").first()).toHaveText("36");

  await button(page, "Share").click();
  await expect(page.getByText("opens at step 3")).toBeVisible();
  await page.goto(await field(page, "Presentation").inputValue());
  await expect(scalar(page, "total").first()).toHaveText("36");
  await expect(page.getByRole("slider")).toHaveCount(1);
  await page.getByRole("slider").press("Home");
  await expect(scalar(page, "total").first()).toHaveText("0");
  await button(page, "Back to the author's settings").click();
  await expect(scalar(page, "total").first()).toHaveText("36");
});
