import AxeBuilder from "@axe-core/playwright";
import { SCALE } from "./models.ts";
import {
  button,
  editorReady,
  expect,
  field,
  paste,
  plot,
  scalar,
  settled,
  tab,
  test,
  visit,
} from "./support.ts";

/** The themes differ only in their colours. */
async function expectAccessible(page, colorScheme) {
  // With no frame to look into, axe needs no second page.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] });
  if (colorScheme === "dark") axe.withRules(["color-contrast", "link-in-text-block"]);
  const { violations } = await axe.analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(
      serious.flatMap(({ id, nodes }) =>
        nodes.map(({ target, failureSummary }) => `${id} ${target.join()} ${failureSummary}`),
      ),
    )
    .toEqual([]);
}

const VIEWS = [
  ["Code", "Results", ".code-shape"],
  ["Refined", "Shapes", ".shapes td"],
  ["Diff", "Cost", ".cost-ops td"],
  ["Graph", "Debug", ".graph-node"],
  ["Lift", "Sweep", ".sweep-bar"],
  ["Notes", "Results", ".notes p"],
];

for (const colorScheme of ["light", "dark"] as const) {
  test(`axe finds nothing serious in the ${colorScheme} theme`, async ({ page, site }) => {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await visit(page, site, "tanks");
    await editorReady(page);
    await settled(page);
    await expectAccessible(page, colorScheme);
    for (const [left, right, part] of VIEWS) {
      await tab(page, left);
      await tab(page, right);
      await expect(page.locator(part).first()).toBeVisible();
      await expectAccessible(page, colorScheme);
    }
    await button(page, /^Engine/).click();
    await expectAccessible(page, colorScheme);
    await visit(page, `${site}present.html`);
    await expectAccessible(page, colorScheme);
  });
}

test("nothing sticks out of a phone or a tablet", async ({ page, site }) => {
  await visit(page, site);
  for (const viewport of [
    { width: 1024, height: 768 },
    { width: 375, height: 740 },
  ]) {
    await page.setViewportSize(viewport);
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth))
      .toBe(viewport.width);
    await plot(page).scrollIntoViewIfNeeded();
    await expect(plot(page)).toBeInViewport();
    await button(page, "Run").scrollIntoViewIfNeeded();
    await expect(button(page, "Run")).toBeInViewport({ ratio: 1 });
  }
});

test("the main job works by keyboard alone", async ({ page, bridge }) => {
  async function tabTo(target) {
    await expect(target).toBeVisible();
    for (let presses = 0; presses < 80; presses++) {
      if (await target.evaluate((element) => element === document.activeElement)) return;
      await page.keyboard.press("Tab");
    }
    throw new Error("Tab never reaches it");
  }
  async function enter(name, text) {
    await tabTo(field(page, name));
    await page.keyboard.press("Control+a");
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  }
  await visit(page, bridge);
  await editorReady(page);
  await paste(page, SCALE);
  await tabTo(button(page, /^Engine/));
  await page.keyboard.press("Enter");
  await expect(page.getByRole("radio", { name: "CPU (XLA)", exact: true })).toBeVisible();
  await tabTo(page.getByRole("radio", { checked: true }));
  const xla = page.getByRole("radio", { name: "CPU (XLA)", exact: true });
  for (let presses = 0; presses < 6 && !(await xla.isChecked()); presses++)
    await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Escape");
  await enter("d0", "4");
  await tabTo(page.getByRole("combobox", { name: "Source of x" }));
  await page.keyboard.type("Formula");
  await enter("x formula", "i + 1");
  await enter("gain", "3");
  await page.keyboard.press("Control+Enter");
  await expect(button(page, /CPU \(XLA\) · d0 = 4/)).toBeVisible();
  await expect(scalar(page, "total")).toHaveText("30");
});
