// A `Subject` in a worker of a cross-origin isolated page.
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename } from "node:path";
import { chromium as playwright } from "@playwright/test";
import { build } from "esbuild";
import { chromium } from "../../scripts/tools.ts";
import type { Subject, Surroundings } from "./subject.ts";

export type Measured = Pick<Subject, "load" | "time" | "mlp" | "onnx" | "long" | "peak" | "close">;

const PAGE = `<script>
  const worker = new Worker("/worker.js", { type: "module" });
  var call = (message) => new Promise((resolve) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.postMessage(message);
  });
</script>`;

export async function inChromium(read: Surroundings["read"]) {
  const { outputFiles } = await build({
    entryPoints: ["bench/wasm/browser-worker.ts"],
    bundle: true,
    format: "esm",
    write: false,
  });
  async function content(path: string): Promise<[type: string, body: string | Uint8Array]> {
    const name = basename(path);
    if (path.startsWith("/data/")) return ["application/octet-stream", await read(name)];
    if (path === "/worker.js") return ["text/javascript", outputFiles[0].contents];
    if (!path.startsWith("/ort/")) return ["text/html", PAGE];
    const type = name.endsWith(".wasm") ? "application/wasm" : "text/javascript";
    return [type, await readFile(`node_modules/onnxruntime-web/dist/${name}`)];
  }
  const server = createServer(({ url }, response) => {
    void content(url!).then(([type, body]) => {
      response.writeHead(200, {
        "Content-Type": type,
        "Cache-Control": "no-store",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Embedder-Policy": "require-corp",
      });
      response.end(body);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const browser = await playwright.launch({
    executablePath: await chromium(),
    args: ["--disable-background-networking", "--disable-component-update", "--no-first-run"],
  });
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);

  async function call<Value>(...message: unknown[]): Promise<Value> {
    const answer: { value: Value; error?: string } = await page.evaluate(
      `call(${JSON.stringify(message)})`,
    );
    if (answer.error) throw new Error(answer.error);
    return answer.value;
  }
  const subject: Measured = {
    load: (model, threads = 1) => call("load", model, threads),
    time: (runs, threads = 1) => call("time", runs, threads),
    mlp: (rounds) => call("mlp", rounds),
    onnx: () => call("onnx"),
    long: (file) => call("long", file),
    peak: (rounds) => call("peak", rounds),
    async close() {
      await browser.close();
      server.close();
    },
  };
  return { subject, version: browser.version() };
}
