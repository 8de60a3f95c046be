import {
  button,
  downloaded,
  expect,
  file,
  menu,
  openFiles,
  tab,
  test,
  type,
  visit,
} from "./support.ts";

const DECAY = `module @decay {
  func.func @main(%x: tensor<?xf64>) -> tensor<?xf64> {
    %rate = stablehlo.negate %x : tensor<?xf64>
    %left = stablehlo.exponential %rate : tensor<?xf64> loc("decay.jl":7:3)
    return %left : tensor<?xf64>
  }
}`;

const listing = (page) => page.getByRole("group", { name: "The model as Python" });
const codeLine = (page, text) => listing(page).locator(".code-line").filter({ hasText: text });

test("the page opens on code with live shapes, which leads to the debugger, the source and the graph", async ({
  page,
  site,
}) => {
  await page.goto(site);
  await expect(listing(page)).toContainText("def main(positions, velocities");
  await openFiles(page, file("decay.mlir", DECAY));
  const left = codeLine(page, "left = jnp.exp(rate)");
  await type(page, "d0", 12);
  await expect(left).toContainText("f64[d0] = 12");
  await left.hover();
  await expect(page.locator(".code-foot")).toContainText(
    "192 B read and written · from decay.jl:7",
  );

  await left.getByText("rate", { exact: true }).click();
  await expect(page.getByRole("tabpanel", { name: "Debug" })).toContainText("%rate");
  await left.locator(".code-gutter").click();
  await expect(left.locator('[data-break="set"]')).toBeVisible();
  // A step is ignored while the debugger is still reading the value.
  await expect(async () => {
    await listing(page).press("F10");
    await expect(left).toHaveClass(/code-held/, { timeout: 2000 });
  }).toPass();

  const python = await downloaded(page, () => menu(page, "Download", /^Python/));
  expect(Buffer.from(python.bytes).toString()).toContain("left = jnp.exp(rate)  # f64[d0]");
  await tab(page, "Graph");
  await expect(page.locator('.graph-node [aria-pressed="true"]')).toBeVisible();
  const svg = await downloaded(page, () => button(page, "Download as SVG").click());
  expect(Buffer.from(svg.bytes).toString()).toMatch(/^<svg xmlns=.*>exponential<\/text>/);
});

test("an unknown op reads as a call, and an error brings up the source", async ({ page, site }) => {
  await visit(page, site);
  await openFiles(
    page,
    file(
      "odd.mlir",
      DECAY.replace(
        "stablehlo.negate %x : tensor<?xf64>",
        '"lab.damp"(%x) : (tensor<?xf64>) -> tensor<?xf64>',
      ),
    ),
  );
  await expect(codeLine(page, "rate = lab.damp(x)")).toBeVisible();
  await expect(button(page, "Download .py")).toBeDisabled();
  await openFiles(page, file("typo.mlir", DECAY.replace("negate %x", "negate %y")));
  await expect(page.getByRole("tab", { name: "Source" })).toHaveAttribute("aria-selected", "true");
});
