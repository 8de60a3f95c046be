import { basename } from "node:path";
import type { Page } from "@playwright/test";
import { build } from "esbuild";

export interface Verdict {
  name: string;
  isRefused: boolean;
  fault: string;
  /** Whether any shader ran. */
  usedGpu: boolean;
}

/** Opens in-browser.ts, and gives a way to call what it offers. No server is needed. */
export async function openCases(page: Page) {
  const { outputFiles } = await build({
    entryPoints: ["packages/engines/test/onnx/in-browser.ts"],
    bundle: true,
    format: "esm",
    splitting: true,
    outdir: "page",
    write: false,
  });
  await page.route("**/*", (route) => {
    const path = new URL(route.request().url()).pathname;
    const script = outputFiles.find((file) => `/${basename(file.path)}` === path);
    if (script) return route.fulfill({ contentType: "text/javascript", body: script.text });
    if (path === "/")
      return route.fulfill({
        contentType: "text/html",
        body: '<script type="module" src="in-browser.js"></script>',
      });
    return path.endsWith(".wasm")
      ? route.fulfill({ path: `node_modules/onnxruntime-web/dist${path}` })
      : route.abort();
  });
  // WebGPU needs a secure context.
  await page.goto("https://cases.invalid/");
  return (...call: [string, ...unknown[]]): Promise<Verdict[]> =>
    page.evaluate(([name, ...args]) => globalThis[name](...args), call);
}
