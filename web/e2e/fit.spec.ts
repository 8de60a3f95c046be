import { pathToFileURL } from "node:url";
import { DECAY, DECAYS, SCIPY } from "../test/models.ts";
import {
  button,
  downloaded,
  expect,
  field,
  menu,
  select,
  tab,
  test,
  type,
  withModel,
} from "./support.ts";

const report = (page) => page.getByRole("region", { name: "Fit", exact: true });

async function fitsAsSciPy(page) {
  await button(report(page), "Fit").click();
  await expect(report(page).getByRole("status")).toContainText(
    "Converged. χ² = 4.253 for 10 degrees of freedom, or 0.425 each.",
  );
  const titles = await page.locator(".fit-value").evaluateAll((all) => all.map((c) => c.title));
  [SCIPY.amplitude, SCIPY.rate].forEach(({ value, error }, i) => {
    const found = titles[i].split(" ± ").map(Number);
    expect(found[0] / value).toBeCloseTo(1, 7);
    expect(found[1] / error).toBeCloseTo(1, 6);
  });
  await expect(report(page).getByRole("row").last()).toHaveText(/0\.598 ± 0\.014.*0\.56$/);
  await expect(report(page).locator("canvas[data-drawn]")).toHaveCount(2);
}

test("a dropped table is fitted as SciPy fits it, again from a link, and offline", async ({
  page,
  browser,
  site,
}) => {
  await withModel(page, site, DECAY);
  await tab(page, "Fit");
  for (const name of ["amplitude", "rate"]) await page.getByLabel(`Free ${name}`).check();
  await type(page, "Lower bound of rate", 0);
  await expect(button(report(page), "Fit")).toBeDisabled();
  const dataTransfer = await page.evaluateHandle(
    (text) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([text], "decay.csv"));
      return transfer;
    },
    ["t,counts,error", ...DECAYS].join("\r\n"),
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await expect(select(page, "Role of t")).toHaveValue("input.t");
  await fitsAsSciPy(page);
  await button(page, "Apply values").click();
  await expect(field(page, "rate")).toHaveValue(/^0\.59790/);
  await button(page, "Profile of rate").click();
  await expect(page.getByRole("img", { name: /^Profile of rate/ })).toBeVisible();
  await button(page, "Back to the start").click();
  await type(page, "rate", 2);
  await expect(report(page)).toContainText("Fitted before the last change.");

  // A matrix is among the parts of TeX that a presentation loads on demand.
  await tab(page, "Notes");
  await button(page, "Edit").click();
  await page
    .getByRole("textbox", { name: /^Notes/ })
    .fill(String.raw`$\begin{pmatrix}a\\b\end{pmatrix}$`);
  const { path } = await downloaded(page, () => menu(page, "Download", /^Offline page/));
  await button(page, "Share").click();
  const link = await field(page, "Link").inputValue();
  const presentation = await field(page, "Presentation").inputValue();

  const profile = await browser.newContext({
    viewport: { width: 390, height: 760 },
    hasTouch: true,
  });
  const other = await profile.newPage();
  await other.goto(link);
  await expect(field(other, "Lower bound of rate")).toHaveValue("0");
  await fitsAsSciPy(other);
  for (const address of [presentation, pathToFileURL(path).href]) {
    await profile.setOffline(address !== presentation);
    await other.goto(address);
    await expect(other.locator("mtable")).toBeVisible();
    await fitsAsSciPy(other);
  }
  await test.step("a finger that scrolls over a slider leaves it alone", async () => {
    const slider = other.getByRole("slider", { name: "rate" });
    const session = await profile.newCDPSession(other);
    const swipe = async (dx, dy) => {
      await slider.scrollIntoViewIfNeeded();
      const { x, y, width, height } = await slider.boundingBox();
      for (let i = 0; i <= 6; i++) {
        await session.send("Input.dispatchTouchEvent", {
          type: i === 0 ? "touchStart" : i < 6 ? "touchMove" : "touchEnd",
          touchPoints: i < 6 ? [{ x: x + 0.7 * width + i * dx, y: y + height / 2 + i * dy }] : [],
        });
      }
      return slider.inputValue();
    };
    const before = await slider.inputValue();
    expect(await swipe(0, -15)).toBe(before);
    expect(await swipe(-10, 0)).not.toBe(before);
  });
  await profile.close();
});
