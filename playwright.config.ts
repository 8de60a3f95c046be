import { defineConfig } from "@playwright/test";

/** Where `npm test` reads the count from. */
const reports = process.env.REFINERY_REPORTS;

/** Chromium's own web pages for each window's toolbar, and its calls home. */
const UNUSED_FEATURES = `WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI
  WebUIReloadButton PreloadTopChromeWebUI LensOverlay MediaRouter AimEnabled OptimizationHints
  NetworkTimeServiceQuerying PreconnectToSearch`.split(/\s+/);

// The tests use the built page and command: `npm test browser` builds them first.
export default defineConfig({
  testDir: "web/e2e",
  // Generous, since they only bound a failure. No test measures time.
  timeout: 180_000,
  expect: { timeout: 45_000 },
  workers: 1,
  forbidOnly: Boolean(process.env.CI),
  reporter: reports ? [["list"], ["json", { outputFile: `${reports}/playwright.json` }]] : "list",
  use: {
    viewport: { width: 1440, height: 900 },
    actionTimeout: 45_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: process.env.REFINERY_CHROMIUM,
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        // Drawing on an emulated GPU costs more than drawing directly.
        "--disable-gpu",
        `--disable-features=${UNUSED_FEATURES.join()}`,
      ],
    },
  },
});
