import { DRAIN, LAYER } from "./models.ts";
import {
  button,
  chooseEngine,
  choosing,
  expect,
  field,
  file,
  line,
  select,
  tab,
  test,
  type,
  withModel,
} from "./support.ts";

const graphOf = (page) => page.getByRole("group", { name: "Graph" });
const node = (page, name) => graphOf(page).getByRole("button", { name });

test("the graph groups, searches, colours and follows the editor both ways", async ({
  page,
  site,
}) => {
  await withModel(page, site, DRAIN);
  await select(page, "Source of levels").selectOption("value");
  await type(page, "levels values", "[20, 6.5, 30]");
  await line(page, "%added =").click();
  await tab(page, "Graph");
  const crumbs = page.getByRole("navigation", { name: "Place in the graph" });
  await expect(node(page, /^add %added/)).toHaveAttribute("aria-pressed", "true");
  await expect(crumbs).toContainText("while body");
  await expect(graphOf(page).locator("text").first()).toHaveText("f64[3]");
  await expect(node(page, /^constant/)).toHaveCount(0);
  await page.getByLabel("Sizes and constants").check();
  await expect(node(page, /^constant/)).toHaveCount(2);

  await select(page, "Colour by").selectOption("nan");
  await expect(node(page, /^@outflow/)).toContainText("NaN ×4");
  await expect(node(page, /^subtract/).locator("mark")).toHaveCount(0);
  await select(page, "Colour by").selectOption("flops");
  await expect(node(page, /^subtract/).locator("mark")).toHaveText("3");
  await node(page, "Open @outflow").click();
  await expect(node(page, /^sqrt/)).toBeVisible();

  await page.getByRole("searchbox").fill("%logs");
  await button(page, "%logs = log, line 5").click();
  await expect(node(page, /^log/)).toHaveAttribute("aria-pressed", "true");
  await expect(node(page, /^while/)).toContainText("7 ops");
  await type(page, "levels values", "[20, 6.5, 31]");
  await select(page, "Colour by").selectOption("time");
  await expect(page.getByText("Measured on the interpreter")).toBeVisible();

  await node(page, /^negate/).click();
  await button(page, "Show its value").click();
  await expect(page.getByLabel("Statistics")).toContainText("min-31max-6.5");
  await tab(page, "Source");
  await expect(page.locator(".active-line-number")).toHaveText("4");
});

test("costs are formulas and numbers, beside XLA's own", async ({ page, bridge }) => {
  await withModel(page, bridge, LAYER);
  await type(page, "d0", 100);
  await tab(page, "Cost");
  const total = (name) =>
    page.getByRole("table", { name: "Totals" }).getByRole("row", { name }).getByRole("cell");
  await expect(total(/^FLOPs/)).toHaveText(["FLOPs", "1024*d0", "102,400", "–"]);
  await expect(total(/^Peak/).nth(1)).toHaveText("256*d0 + 2048");
  await expect(page.getByRole("row", { name: /^dot_general line 3/ })).toContainText("102,400");
  await expect(page.getByText(/before fusion/)).toBeVisible();
  await expect(page.getByRole("img", { name: /peak bytes against d0/ })).toBeVisible();
  await type(page, "Memory in GB", 0.001);
  await expect(button(page, "d0 = 3,898")).toBeVisible();

  await chooseEngine(page, "CPU (XLA)");
  await button(page, "Run").click();
  await expect(total(/^FLOPs/).last()).toHaveText("102,400");

  await page.getByText("Tiles of a GPU's matrix units").click();
  await select(page, "Matrix intrinsic").selectOption("MFMA_F32_16x16x4_F32");
  await expect(page.getByRole("table", { name: "Tiles" })).toContainText(
    "100; 96 or 112 would fill",
  );
  await button(page, "Set d0 = 96").click();
  await expect(field(page, "d0")).toHaveValue("96");
  await expect(page.getByRole("table", { name: "Tiles" })).toContainText("100%");

  await button(page.getByRole("region", { name: "Dimensions" }), "d0").click();
  await expect(page.locator(".hint-selected")).toHaveCount(3);
});

test("a diff goes by structure", async ({ page, site }) => {
  await withModel(page, site, LAYER);
  await type(page, "d0", 5);
  await tab(page, "Diff");
  const added = page.locator('[data-kind="added"]');
  await expect(added.filter({ hasText: "stablehlo.tanh" })).toContainText("tensor<5x16xf32>");

  const compareWith = (text) =>
    choosing(page, () => button(page, "Another file…").click(), file("other.mlir", text));
  await compareWith(
    LAYER.replaceAll("%product", "%0").replace(
      ": tensor<?x16xf32>\n",
      ': tensor<?x16xf32> loc("a.py":1:1)\n',
    ),
  );
  await expect(page.getByText("The same structure")).toBeVisible();
  await compareWith(LAYER.replace("tanh", "sine"));
  await expect(page.locator('[data-kind="removed"]').first()).toContainText("stablehlo.sine");
  await expect(added.first()).toContainText("stablehlo.tanh");
});
