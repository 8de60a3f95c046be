import { readFileSync } from "node:fs";
import { openCases } from "../../packages/engines/test/onnx/webgpu.ts";
import {
  arraysIn,
  button,
  chooseEngine,
  downloaded,
  expect,
  menu,
  openFiles,
  refinery,
  resultArrays,
  settled,
  test,
  visit,
} from "./support.ts";

// Chromium's software adapter, which runs the same shaders as a GPU would.
test.use({
  launchOptions: async ({ launchOptions }, use) =>
    use({
      ...launchOptions,
      args: launchOptions.args.map((arg) =>
        arg === "--disable-gpu" ? "--enable-unsafe-webgpu" : arg,
      ),
    }),
});

async function opened(page, site, name) {
  const folder = `fixtures/models/${name}`;
  const [{ inputs, outputs }] = JSON.parse(readFileSync(`${folder}/manifest.json`, "utf8")).cases;
  await visit(page, site);
  await openFiles(page, [`${folder}/model.mlir`, `${folder}/${inputs}`]);
  await expect(page).toHaveTitle(/model\.mlir/);
  await settled(page);
  return arraysIn(new Uint8Array(readFileSync(`${folder}/${outputs}`)));
}

async function largestError(page, expected) {
  await settled(page);
  const actual = await resultArrays(page);
  return Math.max(
    ...Object.entries(expected).flatMap(([key, values]) =>
      values.map((value, i) => Math.abs(actual[key][i] - value)),
    ),
  );
}

test("the MLP runs on WebGPU, from our own origin and only on demand", async ({ page, site }) => {
  const requests = [];
  page.context().on("request", (request) => requests.push(request.url()));
  const expected = await opened(page, site, "mlp");
  const file = await downloaded(page, () => menu(page, "Download", /^ONNX/));
  const written = test.info().outputPath("command.onnx");
  refinery("convert", "fixtures/models/mlp/model.mlir", "-o", written);
  expect(Buffer.compare(file.bytes, readFileSync(written))).toBe(0);
  expect(requests.filter((url) => /\/ort[.-]/.test(url))).toEqual([]);
  await chooseEngine(page, "Browser, ONNX Runtime");
  await expect(button(page, /ONNX Runtime on WebGPU/)).toBeVisible();
  expect(await largestError(page, expected)).toBeLessThan(1e-5);
  expect(requests.filter((url) => /\/ort-.*wasm$/.test(url))).toHaveLength(1);
  expect(requests.filter((url) => url.startsWith("http") && !url.startsWith(site))).toEqual([]);
});

test("WebGPU gets ordinary products, and nothing that it could get wrong", async ({ page }) => {
  const call = await openCases(page);
  const products = await call("products", "specialProducts");
  const blocked = await call("products", "blockedProducts");
  const others = await call(
    "others",
    "specialValues",
    "f32",
    "log|exponential|power|sine|cosine|maximum|divide",
  );
  const all = [...products, ...blocked, ...others];
  expect(all.filter(({ fault, isRefused }) => fault || isRefused)).toEqual([]);
  expect(products.filter(({ usedGpu }) => usedGpu).map(({ name }) => name)).toEqual([
    "dot of 3 and 2",
  ]);
  expect([blocked[0], ...others].map(({ usedGpu }) => usedGpu)).toEqual(Array(8).fill(true));
});

test("an f64 model stays in f64, unless the user chooses f32 and is shown the error", async ({
  page,
  bridge,
}) => {
  const expected = await opened(page, bridge, "heat2d");
  await chooseEngine(page, "Browser, ONNX Runtime");
  await expect(button(page, /ONNX Runtime on wasm/)).toBeVisible();
  expect(await largestError(page, expected)).toBeLessThan(1e-12);
  await chooseEngine(page, "Browser, ONNX Runtime in f32");
  await expect(button(page, /in f32 on wasm/)).toBeVisible();
  const error = await largestError(page, expected);
  expect(error).toBeGreaterThan(1e-10);
  expect(error).toBeLessThan(1e-3);
  await expect(page.getByText(/Computed in f32/)).toContainText(error.toExponential(1));
});

test("the picker says why an engine cannot run the model", async ({ page, site }) => {
  await opened(page, site, "tight_binding");
  await button(page, /^Engine/).click();
  await expect(
    page.getByRole("radio", { name: "Browser, ONNX Runtime", exact: true }),
  ).toHaveAccessibleDescription(
    /Cannot run this model. Line \d+: ONNX cannot express @lapack_\w+.*eigh/,
  );
});
