// The page under load, in Chromium. See docs/reference/performance.md.
import { strict as assert } from "node:assert";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium as playwright, expect } from "@playwright/test";
import { chromium } from "../../scripts/tools.ts";
import { launch } from "../bridge/measure.ts";
import { layeredModule } from "../ir/module.ts";
import { type Row, table } from "../measure.ts";

const SWITCHES = 500;

const folder = mkdtempSync(join(tmpdir(), "refinery-bench-"));
const { child, address } = await launch(
  "dist/cli/refinery.js",
  "serve",
  "--port",
  "0",
  "--no-open",
);
const browser = await playwright.launch({
  executablePath: await chromium(),
  args: ["--disable-background-networking", "--enable-blink-features=ForceEagerMeasureMemory"],
});
const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, bypassCSP: true });
const soon = expect.configure({ timeout: 120_000 });
const slider = page.getByRole("slider", { name: "d0 slider" });

/** The time between frames that nine in ten stay within. */
async function frameMs(work: () => Promise<unknown>): Promise<number> {
  await page.evaluate(`{
    const times = (window.frameTimes = []);
    const tick = (time) => window.frameTimes === times && (times.push(time), requestAnimationFrame(tick));
    requestAnimationFrame(tick);
  }`);
  await work();
  const times: number[] = await page.evaluate(
    "{ const times = frameTimes; frameTimes = []; times }",
  );
  const gaps = times.slice(1).map((time, i) => time - times[i]);
  return gaps.toSorted((a, b) => a - b)[Math.floor(0.9 * gaps.length)];
}

async function drag(steps: number): Promise<void> {
  const { x, y, width, height } = (await slider.boundingBox())!;
  await page.mouse.move(x + width / 10, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + height / 2, { steps });
  await page.mouse.up();
}

async function smoothness(name: string, text: string): Promise<Row[]> {
  const idle = await frameMs(() => page.waitForTimeout(1000));
  writeFileSync(join(folder, `${name}.mlir`), text);
  await page.getByRole("button", { name: "Open", exact: true }).click();
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("menuitem", { name: /^Model/ }).click();
  await (await chooser).setFiles(join(folder, `${name}.mlir`));
  await soon(page).toHaveTitle(new RegExp(name));
  await page.getByRole("tab", { name: "Source" }).click();
  await soon(page.locator(".hint").first()).toBeVisible();
  await soon(page.locator('.results[aria-busy="false"]')).toBeVisible();
  const live = page.getByRole("checkbox", { name: "Live" });
  await live.uncheck();
  const dragging = await frameMs(() => drag(100));
  await live.check();
  await soon(page.locator('.results[aria-busy="false"][data-faded="false"]')).toBeVisible();
  const running = await frameMs(() => drag(100));
  await page.locator(".view-line:visible").nth(2).click();
  await page.keyboard.press("End");
  const typing = await frameMs(() =>
    page.keyboard.type(" // a remark, typed at a brisk pace", { delay: 100 }),
  );
  return [
    [`Dragging, ${name}: a frame, beside an idle one (ms)`, dragging, idle, 3],
    [`The same with Live on (ms)`, running, idle, 3],
    [`Typing, ${name}: a frame, beside an idle one (ms)`, typing, idle, 3],
  ];
}

function weighty(): string {
  const weights = Float32Array.from({ length: 5000 * 5000 }, (_, i) => Math.sin(i));
  return `module @weights {
  func.func @main(%x: tensor<?x5000xf32>) -> tensor<?x5000xf32> {
    // 100 MB
    %w = stablehlo.constant dense<"0x${Buffer.from(weights.buffer).toString("hex")}"> : tensor<5000x5000xf32>
    %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<?x5000xf32>, tensor<5000x5000xf32>) -> tensor<?x5000xf32>
    return %y : tensor<?x5000xf32>
  }
}`;
}

/** Its result tells both the model and the size that it came from. */
const marked = (mark: number): string => `module @model${mark} {
  func.func @main(%x: tensor<?xf64>) -> (tensor<?xf64>, tensor<i32>) {
    %size = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf64>) -> tensor<i32>
    %mark = stablehlo.constant dense<${1e6 * mark}> : tensor<i32>
    %sum = stablehlo.add %size, %mark : tensor<i32>
    %y = stablehlo.sine %x : tensor<?xf64>
    return %y, %sum : tensor<?xf64>, tensor<i32>
  }
}`;

async function switching(): Promise<Row> {
  const megabytes: number[] = [];
  for (let mark = 1; mark <= SWITCHES; mark++) {
    await page.evaluate(`{
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", ${JSON.stringify(marked(mark))});
      document.activeElement.blur();
      document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }`);
    await page.waitForFunction(`document.title.startsWith("model${mark} ")`);
    await drag(2 + (mark % 5));
    // The first result that the page calls current must be so.
    const shown = await page.waitForFunction(
      `document.querySelector('.results[aria-busy="false"][data-faded="false"] .scalars dd')?.textContent`,
    );
    const size = Number(
      (await page.getByRole("textbox", { name: "d0", exact: true }).inputValue()).replace(
        /\D/g,
        "",
      ),
    );
    assert.equal(Number(await shown.jsonValue()), 1e6 * mark + size, "a stale result");
    if (mark % (SWITCHES / 5) === 0)
      megabytes.push(
        await page.evaluate(
          "performance.measureUserAgentSpecificMemory().then(({ bytes }) => bytes / 1e6)",
        ),
      );
  }
  return [
    `Memory after ${SWITCHES} models and drags, beside that after ${SWITCHES / 5} (MB)`,
    megabytes[4],
    megabytes[0],
    1.25,
  ];
}

try {
  await page.goto(`${address.href}&example=bands`);
  await soon(page.locator(".view-line").first()).toBeVisible();
  const level = await switching();
  table("The page", [
    ...(await smoothness("layers", layeredModule(50_000))),
    ...(await smoothness("weights", weighty())),
    level,
  ]);
} finally {
  await browser.close();
  child.kill();
  rmSync(folder, { recursive: true });
}
