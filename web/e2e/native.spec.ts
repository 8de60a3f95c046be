import { readFileSync } from "node:fs";
import { LAYER, SCALE } from "./models.ts";
import {
  button,
  chooseEngine,
  choosing,
  downloaded,
  expect,
  file,
  line,
  openFiles,
  paste,
  resultArrays,
  results,
  scalar,
  select,
  serve,
  settled,
  test,
  type,
  visit,
  withModel,
} from "./support.ts";

test("a slider marks where eigh's workspace overflows", async ({ page, bridge }) => {
  await withModel(page, bridge, readFileSync("fixtures/models/tight_binding/model.mlir", "utf8"));
  await chooseEngine(page, "CPU (XLA)");
  const dimensions = page.getByRole("region", { name: "Dimensions" });
  await expect(dimensions.locator(".slider-beyond")).toBeVisible();
  await type(page, "n", 32767);
  await expect(dimensions).toContainText(/32-bit[^]*largest safe size is n = 32,766/);
  await type(page, "n", 20000);
  await expect(dimensions).not.toContainText("32-bit workspace limit");
  await expect(dimensions).not.toContainText("32,767");
});

test("a static site splits a run over a bridge's devices, and reconnects", async ({
  page,
  site,
}) => {
  const flags = ["--cpu-devices", "4", "--allow-origin", site];
  let bridge = await serve(flags);
  const connect = async () => {
    await button(page, /^Engine/).click();
    await type(page, "The bridge's link", bridge.link);
    await page.keyboard.press("Escape");
  };
  try {
    await withModel(page, site, SCALE);
    await select(page, "Source of x").selectOption("iota");
    await type(page, "gain", 2);
    await type(page, "d0", 10);
    await connect();
    await chooseEngine(page, "4 × CPU (XLA)");
    await button(page, "Run").click();
    await button(results(page), /^Set d0/).click();
    await type(page, "d0", 12);
    await button(page, /4 × CPU \(XLA\) · d0 = 12/).click();
    await expect(scalar(page, "total")).toHaveText("132");

    const details = page.getByRole("dialog", { name: "The last run" });
    await expect(details).toContainText(
      /Device memory.*Compile.*Transfer.*Run.*Temporaries.*FLOPs/,
    );
    await button(details, "Time 10 warm runs").click();
    await expect(details).toContainText("Median");
    const hlo = await downloaded(page, () => button(details, "Download the compiled form").click());
    expect(Buffer.from(hlo.bytes).toString()).toMatch(/HloModule[^]*all-reduce/);
    await page.keyboard.press("Escape");

    // The tunnel drops and comes back.
    await page.context().setOffline(true);
    await expect(page.getByText("Reconnecting…")).toBeVisible();
    await page.context().setOffline(false);
    await expect(page.getByText("Reconnecting…")).toBeHidden();

    await bridge.stop();
    bridge = await serve([...flags, "--port", new URL(bridge.link).port]);
    await expect(page.getByText("Reconnecting…")).toBeVisible();
    await connect();
    await expect(page.getByText("Reconnecting…")).toBeHidden();
    await type(page, "gain", 3);
    await expect(scalar(page, "total")).toHaveText("198");
  } finally {
    await bridge.stop();
  }
});

const loadKernel = (page, files) =>
  choosing(page, () => button(page, "Load a TypeScript kernel…").click(), files);

test("a TypeScript kernel loads by the user's own act, away from storage", async ({
  page,
  bridge,
}) => {
  await visit(page, bridge);
  await openFiles(page, "examples/bicubic/model.mlir");
  await expect(results(page)).toContainText("@bicubic_resize is not known");
  await select(page, "Source of image").selectOption("value");
  await type(page, "image values", 3);
  await choosing(
    page,
    () => button(results(page), "Load a kernel…").click(),
    "examples/bicubic/bicubic.ts",
  );
  await settled(page);
  const [resized] = Object.values(await resultArrays(page));
  expect(Math.max(...resized.map((value) => Math.abs(value - resized[0])))).toBeLessThan(1e-12);
  expect(resized[0]).not.toBe(0);

  await button(page, /^Engine/).click();
  const list = page.getByRole("region", { name: "Custom kernels" });
  await expect(list).toContainText("@bicubic_resize (strided) from bicubic.ts");
  const kernel = (body) =>
    file("own.ts", `export default { bicubic_resize: { async run(call: object) { ${body} } } };`);
  await loadKernel(
    page,
    kernel(`let storage = "open"; try { indexedDB.open("refinery"); } catch (e) { storage = e.name; }
    throw new Error(["origin", self.origin, typeof sessionStorage, storage].join(" "));`),
  );
  await expect(results(page)).toContainText("failed: origin null undefined SecurityError");
  await loadKernel(page, kernel("for (;;);"));
  await button(page, "Stop").click();
  await button(page, /^Engine/).click();
  await button(list, "Unload own.ts").click();
  await settled(page);
  await loadKernel(page, file("empty.ts", "export const x = 1;"));
  await expect(page.getByText(/empty.ts: it exports no kernels/)).toBeVisible();
});

test("IREE's attributes are explained, and its compiler's output is a download", async ({
  page,
  bridge,
}) => {
  const attribute =
    "{mma = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, bad = #iree_gpu.mma_layout<MFMA_F32_1x1x1_F16>}";
  await withModel(
    page,
    bridge,
    LAYER.replace("%product : tensor", `%product\n${attribute} : tensor`),
  );
  await expect(page.getByRole("region", { name: "Problems" })).toContainText(
    "IREE has no intrinsic MFMA_F32_1x1x1_F16",
  );
  await line(page, "mma =").hover({ position: { x: 120, y: 8 } });
  await expect(page.locator(".monaco-hover:visible")).toContainText("M = 16, N = 16, K = 16");

  await paste(page, LAYER);
  await expect(page.getByRole("region", { name: "Problems" })).not.toContainText("IREE has no");
  await button(page, /^Engine/).click();
  await page.getByText("IREE's compiler").click();
  await select(page, "Target").selectOption("cuda");
  await type(page, "Architecture", "sm_80");
  await type(page, "Pipeline options", "stages = 2");
  await expect(
    page.getByRole("alert").filter({ hasText: "There is no option stages" }),
  ).toBeVisible();
  await type(page, "Pipeline options", "prefetch_num_stages = 2");
  const { path, bytes } = await downloaded(page, () =>
    button(page, "Compile and download .vmfb").click(),
  );
  expect(path).toMatch(/\.cuda\.vmfb$/);
  expect(Buffer.from(bytes).includes("sm_80")).toBe(true);
});

test("Safari is told why an https site cannot reach the bridge", async ({ page, site }) => {
  await page.addInitScript(() =>
    Object.defineProperty(navigator, "vendor", { value: "Apple Computer, Inc." }),
  );
  await page.route("https://refinery.test/**", async (route) => {
    const url = route.request().url().replace("https://refinery.test", site);
    await route.fulfill({ response: await route.fetch({ url }) });
  });
  await page.route("http://127.0.0.1:8642/**", (route) => route.abort("blockedbyclient"));
  await withModel(page, "https://refinery.test", SCALE);
  await button(page, /^Engine/).click();
  await type(page, "The bridge's link", "http://127.0.0.1:8642/#token=abc");
  await expect(page.getByText("Safari does not let an https site")).toBeVisible();
});
