import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { readArrays, toValues } from "@refinery/tensor";
import { preview } from "vite";

export { expect };

const COMMAND = "dist/cli/refinery.js";

export function refinery(...args: string[]) {
  return spawnSync(process.execPath, [COMMAND, ...args], { encoding: "utf8" });
}

/** Starts `refinery serve`, and resolves with the link that it prints. */
export async function serve(args: string[] = [], env = {}) {
  const port = args.includes("--port") ? [] : ["--port", "0"];
  const child = spawn(process.execPath, [COMMAND, "serve", "--no-open", ...port, ...args], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout)) {
    const link = /http:\S+#token=\w+/.exec(line)?.[0];
    if (link) return { link, stop: () => (child.kill(), exited) };
  }
  throw new Error("refinery serve printed no link");
}

/** Vite would compress the whole site anew for every page that opens. */
const uncompressed = {
  name: "uncompressed",
  configurePreviewServer({ middlewares }) {
    middlewares.use((request, _, next) => {
      delete request.headers["accept-encoding"];
      next();
    });
  },
};

export const test = base.extend<{ quiet: void }, { site: string; bridge: string }>({
  /** The built site on a plain file server, under a sub-path and with no bridge. */
  site: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads the fixtures from the pattern
    async ({}, use) => {
      const server = await preview({
        configFile: false,
        appType: "mpa",
        base: "/some/course/",
        logLevel: "silent",
        build: { outDir: "dist/web" },
        preview: { host: "127.0.0.1", port: 0 },
        plugins: [uncompressed],
      });
      await use(server.resolvedUrls.local[0]);
      await server.close();
    },
    { scope: "worker" },
  ],
  bridge: [
    // oxlint-disable-next-line no-empty-pattern -- as above
    async ({}, use) => {
      const { link, stop } = await serve();
      await use(link);
      await stop();
    },
    { scope: "worker" },
  ],
  /** Every test fails on an uncaught error or a breach of the content security policy. */
  quiet: [
    async ({ context }, use) => {
      const faults = [];
      context.on("weberror", (fault) => faults.push(fault.error().stack));
      context.on("console", (message) => {
        if (/Content Security Policy/i.test(message.text())) faults.push(message.text());
      });
      await use();
      expect(faults).toEqual([]);
    },
    { auto: true },
  ],
});

export const button = (page: Page | Locator, name: string | RegExp) =>
  page.getByRole("button", { name, exact: true });
export const field = (page: Page | Locator, name: string) =>
  page.getByRole("textbox", { name, exact: true });
export const select = (page: Page | Locator, name: string) =>
  page.getByRole("combobox", { name, exact: true });
export const results = (page: Page) => page.getByRole("region", { name: "Results" });
export const plot = (page: Page) => page.locator("canvas[data-drawn]").first();
export const notices = (page: Page) => page.getByRole("region", { name: "Notices" });

export async function tab(page: Page, name: string) {
  await page.getByRole("tab", { name, exact: true }).click();
}

export async function menu(page: Page, name: string, item: string | RegExp) {
  await button(page, name).click();
  await page.getByRole("menuitem", { name: item }).click();
}

export async function type(page: Page | Locator, name: string, text: string | number) {
  await field(page, name).fill(String(text));
  await field(page, name).press("Enter");
}

/** Waits until the results are those of the current choices. */
export async function settled(page: Page) {
  await expect(
    page.locator('.results[aria-busy="false"][data-faded="false"] .tensor-view'),
  ).toBeVisible();
}

/** Opens the page on a small example, which is quick to run. */
export async function visit(page: Page, address: string, example = "bands") {
  await page.goto(`${address}${address.includes("#") ? "&" : "#"}example=${example}`);
  await expect(plot(page)).toBeVisible();
}

export async function paste(page: Page, text: string) {
  await page.evaluate((data) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", data);
    (document.activeElement as HTMLElement).blur();
    document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, text);
}

/** Opens the page and pastes a module that has a name. */
export async function withModel(page: Page, address: string, text: string) {
  await visit(page, address);
  await paste(page, text);
  await expect(page).toHaveTitle(new RegExp(/module @(?:jit_)?(\w+)/.exec(text)[1]));
}

type Files = Parameters<import("@playwright/test").FileChooser["setFiles"]>[0];

export async function choosing(page: Page, action: () => Promise<unknown>, files: Files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), action()]);
  await chooser.setFiles(files);
}

export const openFiles = (page: Page, files: Files) =>
  choosing(page, () => menu(page, "Open", /^Model/), files);

export const file = (name: string, content: string | Uint8Array) => ({
  name,
  mimeType: "application/octet-stream",
  buffer: Buffer.from(content),
});

export async function downloaded(page: Page, action: () => Promise<unknown>) {
  const [download] = await Promise.all([page.waitForEvent("download"), action()]);
  const path = test.info().outputPath(download.suggestedFilename());
  await download.saveAs(path);
  return { path, bytes: new Uint8Array(readFileSync(path)) };
}

export function arraysIn(bytes: Uint8Array) {
  const entries = [...readArrays("arrays.npz", bytes)];
  return Object.fromEntries(entries.map(([key, tensor]) => [key, toValues(tensor).map(Number)]));
}

export async function resultArrays(page: Page) {
  return arraysIn((await downloaded(page, () => menu(page, "Download", /^Results/))).bytes);
}

/** A scalar result, with every digit. */
export function scalar(page: Page, name: string) {
  return page
    .locator(".scalars div")
    .filter({ has: page.getByText(name, { exact: true }) })
    .locator("dd");
}

export async function chooseEngine(page: Page, name: string | RegExp) {
  await button(page, /^Engine/).click();
  await page.getByRole("radio", { name, exact: true }).check();
  await page.keyboard.press("Escape");
}

export async function editorReady(page: Page) {
  await tab(page, "Source");
  await expect(page.locator(".monaco-editor .view-line").first()).toBeVisible();
}

export const line = (page: Page, text: string | RegExp) =>
  page.locator(".view-line:visible").filter({ hasText: text }).first();
