import { readdirSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { fromValues, unzip, writeNpy } from "@refinery/tensor";
import {
  documentFragment,
  hostedFragment,
  newDocument,
  readBundle,
  writeBundle,
} from "@refinery/workspace";
import { identity, LAYER, SCALE } from "./models.ts";
import {
  button,
  chooseEngine,
  downloaded,
  editorReady,
  expect,
  field,
  file,
  line,
  menu,
  notices,
  openFiles,
  paste,
  plot,
  refinery,
  scalar,
  select,
  settled,
  tab,
  test,
  type,
  visit,
  withModel,
} from "./support.ts";

const sourceOf = (text, name = "model.mlir") => ({ name, text, resources: new Map(), hints: {} });
const saved = (page) =>
  expect(button(page, "Recent models")).toHaveAttribute("data-unsaved", "false");
const exactTotal = (page) => scalar(page, "total").getAttribute("title");

async function withScale(page, address) {
  await withModel(page, address, SCALE);
  await type(page, "d0", 37);
  await type(page, "gain", 2.5);
  await settled(page);
}

async function linksOf(page) {
  await button(page, "Share").click();
  const links = [];
  for (const name of ["Link", "Presentation", "Embed"])
    links.push(await field(page, name).inputValue());
  await page.keyboard.press("Escape");
  return links;
}

test("a link shows the same numbers in a fresh profile, and starts no run on the bridge", async ({
  page,
  browser,
  bridge,
}) => {
  await withScale(page, bridge);
  const total = await exactTotal(page);
  await chooseEngine(page, "CPU (XLA)");
  await button(page, "Run").click();
  await expect(button(page, /CPU \(XLA\) · d0 = 37/)).toBeVisible();
  const links = await linksOf(page);
  expect(links.join()).not.toContain(bridge.split("token=")[1]);

  const profile = await browser.newContext();
  const other = await profile.newPage();
  for (const link of links.slice(0, 2)) {
    await other.goto(link);
    await expect(scalar(other, "total")).toHaveAttribute("title", total);
  }
  await profile.close();

  const asked = [];
  page.context().on("request", (request) => asked.push(new URL(request.url()).pathname));
  await page.goto(links[0]);
  await expect(page.getByText("The model has not run yet.")).toBeVisible();
  await type(page, "gain", 3);
  await saved(page);
  expect(
    asked.filter((path) => /compile|run|upload/.test(path) && path.startsWith("/api")),
  ).toEqual([]);
  await button(page, "Run now").click();
  await settled(page);
  expect(asked.filter((path) => /^\/api.*run/.test(path))).toHaveLength(1);
});

test("a bundle goes from the page to the command line and back unchanged", async ({
  page,
  site,
}) => {
  await withScale(page, site);
  await tab(page, "Notes");
  await button(page, "Edit").click();
  await type(page, "Authors", "The Refinery project");
  await type(page, "unit of gain", "dB");
  await field(page, "Notes").fill("It scales $x$.");
  const total = await exactTotal(page);
  const first = await downloaded(page, () => menu(page, "Download", /^Bundle/));
  expect(refinery("check", first.path, "--engine", "interpreter")).toMatchObject({ status: 0 });
  const repacked = test.info().outputPath("again.refinery");
  expect(refinery("pack", first.path, "-o", repacked)).toMatchObject({ status: 0 });

  await menu(page, "Examples", "Band structure");
  await expect(page).toHaveTitle(/Band/);
  await openFiles(page, repacked);
  await expect(scalar(page, "total")).toHaveAttribute("title", total);
  await button(page, "Check them here").click();
  await expect(page.getByText("Browser reproduces every result.")).toBeVisible();
  await expect(page.getByText(/^This ran the stored inputs at d0 = \d/)).toBeVisible();
  const second = await downloaded(page, () => menu(page, "Download", /^Bundle/));
  const texts = ({ bytes }) =>
    [...unzip(bytes)].map(([path, content]) => [path, Buffer.from(content).toString("latin1")]);
  expect(texts(second)).toEqual(texts(first));

  const document = readBundle([{ name: "a.refinery", bytes: first.bytes }]);
  const text = document.source.text.replace("broadcast_multiply", "broadcast_add");
  await openFiles(
    page,
    file("edited.refinery", writeBundle({ ...document, title: "Edited", source: sourceOf(text) })),
  );
  await expect(page).toHaveTitle(/Edited/);
  await button(page, "Check them here").click();
  await expect(page.getByText(/does not reproduce them. The module has been edited/)).toBeVisible();
  await openFiles(page, file("cut.refinery", first.bytes.subarray(0, 500)));
  await expect(notices(page)).toContainText("cut.refinery");

  const scripts = await downloaded(page, () => menu(page, "Download", /^Scripts/));
  expect([...unzip(scripts.bytes).keys()]).toEqual(expect.arrayContaining(["run.py", "run.jl"]));
});

test("the link and the bundle of version 1 open", async ({ page, site }) => {
  await page.goto(`${site}#${readFileSync("fixtures/frozen/version1.link", "utf8").trim()}`);
  await expect(page).toHaveTitle(/A stép/);
  await expect(page.locator(".scalars dd")).toHaveText("4497");
  await openFiles(page, "fixtures/frozen/version1.refinery");
  await button(page, "Check them here").click();
  await expect(page.getByText("reproduces every result.")).toBeVisible();
});

test("a reload loses nothing, opening is undone, and two tabs keep their own work", async ({
  page,
  context,
  site,
}) => {
  await withScale(page, site);
  await openFiles(page, file("x.npy", writeNpy(fromValues("f64", [3], [1, 2, 5]))));
  await expect(scalar(page, "total")).toHaveText("20");
  await select(page, "View").selectOption("histogram");
  await line(page, "module").click();
  await page.keyboard.type(" // mine");
  await field(page, "gain").focus();
  await saved(page);
  await page.reload();
  await expect(scalar(page, "total")).toHaveText("20");
  await expect(select(page, "View")).toHaveValue("histogram");
  await editorReady(page);
  await expect(line(page, "module")).toContainText("// mine");

  await paste(page, LAYER);
  await expect(page).toHaveTitle(/layer/);
  await saved(page);
  await line(page, "module").click();
  await page.keyboard.press("Control+z");
  await expect(line(page, "module")).toContainText("// mine");
  await type(page, "gain", 1);
  await saved(page);

  const second = await context.newPage();
  await second.goto(site);
  await expect(scalar(second, "total")).toHaveText("8");
  for (const [each, gain] of [
    [second, 10],
    [page, 100],
  ]) {
    await type(each, "gain", gain);
    await saved(each);
  }
  for (const [each, total] of [
    [second, "80"],
    [page, "800"],
  ]) {
    await each.reload();
    await expect(scalar(each, "total")).toHaveText(total);
  }
  await button(page, "Recent models").click();
  await expect(page.getByRole("dialog").getByRole("button", { name: /^scale/ })).toHaveCount(2);
  await button(page.getByRole("dialog"), /^layer/).click();
  await expect(page).toHaveTitle(/layer/);
});

test("full storage is reported, with a way to keep the work", async ({ page, site }) => {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Storage.overrideQuotaForOrigin", {
    origin: new URL(site).origin,
    quotaSize: 1,
  });
  await withModel(page, site, SCALE);
  await expect(notices(page)).toContainText("“scale” is not saved. The browser's storage is full.");
  const { bytes } = await downloaded(page, () => button(page, "Download a bundle").click());
  expect(readBundle([{ name: "a", bytes }]).source.text).toBe(SCALE);
});

test("a model too large for a link is offered a bundle, and a hosted one waits for consent", async ({
  page,
  site,
}) => {
  await withModel(page, site, identity("?xf64"));
  const noise = Float64Array.from({ length: 20_000 }, (_, i) => Math.sin(i));
  await openFiles(page, file("x.npy", writeNpy(fromValues("f64", [noise.length], noise))));
  await expect(field(page, "d0")).toHaveValue("20000");
  await button(page, "Share").click();
  await expect(page.getByText("too large for a link")).toBeVisible();
  await expect(button(page, "Bundle, with results")).toBeVisible();

  const address = `${site}gallery/tanks.mlir`;
  const fetched = [];
  page.on("request", (request) => request.url() === address && fetched.push(request));
  for (const name of ["", "present.html"]) {
    await page.goto("about:blank");
    await page.goto(`${site}${name}#${hostedFragment(address)}`);
    await expect(button(page, "Fetch and open it")).toBeVisible();
    expect(fetched.splice(0)).toEqual([]);
    await button(page, "Fetch and open it").click();
    await expect(page).toHaveTitle(/tanks.mlir/);
    expect(fetched.splice(0)).toHaveLength(1);
  }
});

test("a lecturer's page with two sliders runs from disk, offline", async ({
  page,
  browser,
  site,
}) => {
  await visit(page, site, "bands");
  await tab(page, "Notes");
  await button(page, "Edit").click();
  for (const name of ["m", "q"]) await page.getByRole("checkbox", { name, exact: true }).uncheck();
  const { path } = await downloaded(page, () => menu(page, "Download", /^Offline page/));

  const profile = await browser.newContext({ offline: true });
  const offline = await profile.newPage();
  await offline.goto(pathToFileURL(path).href);
  await expect(offline.getByRole("heading", { name: "Band structure" })).toBeVisible();
  await expect(plot(offline)).toBeVisible();
  await expect(offline.locator("math").first()).toBeVisible();
  await expect(offline.getByRole("slider")).toHaveCount(2);
  await page.getByRole("slider", { name: "depth slider" }).press("End");
  await offline.getByRole("slider", { name: "depth" }).press("End");
  await settled(page);
  await expect(offline.locator(".scalars")).toHaveText(
    await page.locator(".scalars").textContent(),
  );
  await profile.close();
});

test("an embedded presentation loads at most 300 kB gzipped, and no Monaco", async ({
  page,
  site,
}) => {
  await visit(page, site, "fit");
  const [, , embed] = await linksOf(page);
  await page.goto(`${site}icon.svg`);
  await page.route("**/host.html", (route) =>
    route.fulfill({ contentType: "text/html", body: embed }),
  );
  const paths = new Set<string>();
  page
    .context()
    .on("request", (request) => paths.add(request.url().slice(site.length).replace(/#.*/, "")));
  await page.goto(`${site}host.html`);
  const frame = page.frameLocator("iframe");
  await expect(frame.locator("canvas[data-drawn]")).toBeVisible();
  await expect(frame.locator("math").first()).toBeVisible();
  paths.delete("host.html");
  const files = [...paths].map((path) => readFileSync(`dist/web/${path}`));
  expect([...paths].join()).toMatch(/assets\/main-/);
  const isMonaco = (bytes) => bytes.includes("MonacoEnvironment");
  expect(
    readdirSync("dist/web/assets").some((name) =>
      isMonaco(readFileSync(`dist/web/assets/${name}`)),
    ),
  ).toBe(true);
  expect(files.some(isMonaco)).toBe(false);
  expect(files.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0)).toBeLessThanOrEqual(
    300_000,
  );
});

test("markup in every text field does nothing", async ({ page, context, site }) => {
  const evil = `</script></style></title><img src=${site}leak onerror=document.title=1 id=evil><script>document.title=1</script>`;
  const notes = `${evil}\n\n![x](${site}leak) [y](javascript:document.title=1) $\\href{javascript:1}{z}$ $\\includegraphics{${site}leak}$ $\\text{${evil}}$`;
  const text = SCALE.replace('loc("gain")', `loc("${evil}")`)
    .replace("result.total", `result.${evil}`)
    .replace("@main", `@"${evil}"`);
  const label = { description: evil, unit: evil };
  const document = {
    ...newDocument(sourceOf(text, evil)),
    authors: [evil],
    license: evil,
    citation: evil,
    notes,
    labels: { dimensions: { d0: label }, arguments: { [evil]: label } },
    inputs: {
      x: { kind: "array", name: evil, tensor: fromValues("f64", [8], [1, 2, 3, 4, 5, 6, 7, 8]) },
      [evil]: { kind: "value", text: "1" },
    },
    sizes: { d0: 8 },
    plots: { "result.x": { xLabel: evil, yLabel: evil } },
  };
  const leaks = [];
  context.on("request", (request) => request.url().endsWith("leak") && leaks.push(request.url()));
  const expectInert = async () => {
    await expect(page.locator('#evil, [onerror], [href^="javascript"]')).toHaveCount(0);
    expect(await page.title()).toContain(evil);
  };

  const fragment = documentFragment(document);
  await page.goto(`${site}#${fragment}`);
  await editorReady(page);
  await settled(page);
  await expect(scalar(page, evil)).toBeVisible();
  await line(page, "broadcast_multiply").getByText("%gain").hover();
  await expect(page.locator(".monaco-hover:visible")).toContainText("%gain");
  await expectInert();
  const views = {
    Graph: ".graph-node",
    Diff: ".diff td",
    Notes: ".notes p",
    Shapes: ".shapes td",
    Cost: ".cost-ops td",
    Sweep: ".sweep-bar",
  };
  for (const [name, part] of Object.entries(views)) {
    await tab(page, name);
    await expect(page.locator(part).first()).toBeVisible();
    await expectInert();
  }
  await type(page, evil, evil);
  await expect(page.getByRole("region", { name: "Problems" })).toContainText("1 error");
  await type(page, evil, 1);
  await saved(page);
  await button(page, "Recent models").click();
  await expect(page.getByRole("dialog")).toContainText(evil);
  await expectInert();
  await page.keyboard.press("Escape");
  const { path } = await downloaded(page, () => menu(page, "Download", /^Offline page/));
  for (const address of [`${site}present.html#${fragment}`, pathToFileURL(path).href]) {
    await page.goto(address);
    await expect(plot(page)).toBeVisible();
    await expect(page.locator(".notes")).toContainText(evil);
    await expect(page.locator(".notes [title]").first()).toBeVisible();
    await expectInert();
  }
  expect(leaks).toEqual([]);
});

test("the content security policy stops a script that gets in", async ({ browser, site }) => {
  const page = await browser.newPage();
  for (const name of ["", "present.html"]) {
    await visit(page, site + name);
    const ran = await page.evaluate(() => {
      const script = Object.assign(document.createElement("script"), { text: "window.ran = true" });
      document.body.append(script);
      return "ran" in window;
    });
    expect(ran).toBe(false);
  }
  await page.close();
});
