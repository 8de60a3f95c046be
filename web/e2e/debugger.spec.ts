import { CANCEL, DRAIN } from "./models.ts";
import {
  button,
  chooseEngine,
  expect,
  line,
  select,
  tab,
  test,
  type,
  withModel,
} from "./support.ts";

async function withDrain(page, address) {
  await withModel(page, address, DRAIN);
  await select(page, "Source of levels").selectOption("value");
  await type(page, "levels values", "[20, 6.5, 30]");
  await tab(page, "Debug");
  return page.getByRole("region", { name: "Debugger" });
}

const liveValue = (page, name) =>
  page
    .getByRole("table", { name: "Live values" })
    .getByRole("row")
    .filter({ has: button(page, name) });

test("the first NaN is named with its iteration, element, operand and Python line", async ({
  page,
  site,
}) => {
  const panel = await withDrain(page, site);
  await button(panel, "First NaN").click();
  await button(panel, "Find the first NaN or Inf").click();
  for (const fact of [
    "stablehlo.sqrt on line 26, in @outflow",
    "tanks.py:17",
    "6 of the loop on line 9",
    "%root is nan at [1]",
    "-0.5 at [1]",
    "stablehlo.log on line 5, masked",
  ]) {
    await expect(panel.getByLabel("What was found")).toContainText(fact);
  }
  await button(panel, "Stop just before it").click();
  await expect(liveValue(page, "%h")).toContainText("[13, -0.5, 23]");

  await type(page, "levels values", "[20, 16, 30]");
  await button(panel, "First NaN").click();
  await expect(panel.getByLabel("What was found")).toBeHidden();
  await button(panel, "Find the first NaN or Inf").click();
  await expect(panel).toContainText("None is spoilt");
});

test("a breakpoint holds a run at an iteration, and it steps over, into and out", async ({
  page,
  site,
}) => {
  const panel = await withDrain(page, site);
  const { y } = await line(page, "%lower =").boundingBox();
  await page.mouse.click(8, y + 10);
  await expect(page.locator(".breakpoint")).toHaveCount(1);
  await button(panel, "Step through").click();
  await type(panel, "Iteration for line 16", 3);
  const move = async (name, status) => {
    await expect(panel).toHaveAttribute("aria-busy", "false");
    await button(panel, name).click();
    await expect(panel.getByRole("status")).toHaveText(status);
  };
  await move("Start", "Held before line 16");
  await expect(liveValue(page, "%level")).toContainText("[17, 3.5, 27]");
  await expect(page.locator(".held-line")).toHaveCount(1);
  await move("Step over", "Held before line 17");
  await move("Step into", "Held before line 26");
  const stack = panel.getByRole("region", { name: "Call stack" }).getByRole("button");
  await expect(stack).toHaveText([/line 26.*@outflow/, /line 17.*iteration 3/, /line 9 · while/]);
  await stack.nth(1).click();
  await expect(liveValue(page, "%i")).toContainText("3");
  await button(panel, "%lower").click();
  await expect(panel.getByLabel("Statistics")).toContainText("min2.5max26");
  await move("Step out", "Held before line 18");
  await expect(liveValue(page, "%flow")).toContainText("[4, 1.5811388300841898,");
  await move("Continue", "The run has ended");
});

for (const engine of ["Browser", "CPU (XLA)"]) {
  test(`a clicked value is shown at any iteration, on ${engine}`, async ({ page, bridge }) => {
    const panel = await withDrain(page, bridge);
    await chooseEngine(page, engine);
    await line(page, "%flow =")
      .getByText("%lower")
      .click({ position: { x: 12, y: 8 } });
    await expect(panel).toContainText(`line 16on ${engine}`);
    await expect(panel).toContainText("iteration 9 of 0–9");
    await expect(panel.getByLabel("Statistics")).toContainText("min-3.5max20");
    await panel.getByRole("slider", { name: /Iteration of the loop on line 9/ }).press("Home");
    await expect(panel.getByLabel("Statistics")).toContainText("min5.5max29");
  });
}

test("engines and precisions are compared, down to the op at which they part", async ({
  page,
  bridge,
}) => {
  await withModel(page, bridge, CANCEL);
  await select(page, "Source of x").selectOption("value");
  await type(page, "x values", "[1, 2, 3]");
  await chooseEngine(page, "Browser, interpreter");
  await tab(page, "Debug");
  await button(page, "Compare").click();
  const outcome = page.getByRole("group", { name: "Comparison" });
  await button(page, "Is f32 enough?").click();
  await expect(outcome).toContainText(
    "f32 and f64 differ. They first part at stablehlo.subtract on line 5.",
  );
  await expect(outcome.getByRole("row", { name: /^back/ }).getByRole("cell")).toHaveText([
    "back",
    "3",
    "1",
    /^over/,
    "0 at [2]",
    "3 at [2]",
  ]);
  await select(page, "Engine to compare with").selectOption("CPU (XLA)");
  await button(page, "Compare engines").click();
  await expect(outcome).toContainText("Browser, interpreter and CPU (XLA) agree on every result.");
});
