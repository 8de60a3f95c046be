import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { expect, plot, test } from "./support.ts";

const PYTHON = process.env.REFINERY_PYTHON;
const WAVE = `func.func @main(%x: tensor<5xf64> loc("x"), %k: tensor<f64> loc("k")) -> tensor<5xf64> {
  %0 = stablehlo.broadcast_in_dim %k, dims = [] : (tensor<f64>) -> tensor<5xf64>
  %1 = stablehlo.multiply %0, %x : tensor<5xf64>
  %2 = stablehlo.sine %1 : tensor<5xf64>
  return %2 : tensor<5xf64>
}`;
const CELLS = [
  `import hlo_refinery as rf\nmodel = rf.load("wave.mlir")\nmodel.view.set([0, 1, 2, 3, 4], k=1)\nmodel`,
  `print("k is", model.view.values["k"])`,
  `model.view.set(x=[4, 0, 4, 0, 4])`,
];

test("a notebook shows a model, values go both ways, and a saved copy runs", async ({
  page,
}, info) => {
  test.skip(!PYTHON, "needs Python");
  const home = info.outputPath("home");
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, "wave.mlir"), WAVE);
  const cells = CELLS.map((source, i) => {
    return {
      id: `c${i}`,
      cell_type: "code",
      metadata: {},
      outputs: [],
      execution_count: null,
      source,
    };
  });
  const metadata = { kernelspec: { name: "python3", display_name: "Python 3" } };
  const notebook = join(home, "wave.ipynb");
  writeFileSync(notebook, JSON.stringify({ cells, metadata, nbformat: 4, nbformat_minor: 5 }));
  const folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR"].map((key) => [
    key,
    home,
  ]);
  const env = { ...process.env, ...Object.fromEntries(folders), PYTHONPATH: resolve("python") };
  // The last three keep it from asking the web for news and extensions.
  const flags = `--no-browser --allow-root --ip=127.0.0.1 --port=0 --LabApp.news_url=None
    --LabApp.extension_manager=readonly --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate`;
  const lab = spawn(PYTHON, ["-m", "jupyterlab", ...flags.split(/\s+/)], { cwd: home, env });
  const exited = once(lab, "exit");
  try {
    let link;
    for await (const line of createInterface(lab.stderr))
      if ((link = /http:\/\/127\S+token=\w+/.exec(line)?.[0])) break;
    lab.stderr.resume();
    await page.setViewportSize({ width: 1440, height: 1200 });
    await page.goto(link.replace("/lab?", "/lab/tree/wave.ipynb?"));
    await expect(page.getByText("| Idle")).toBeVisible();
    const run = async (index) => {
      await page.locator(".jp-CodeCell .cm-content").nth(index).click();
      await page.keyboard.press("Control+Enter");
    };

    await run(0);
    const view = page.frameLocator('iframe[title="Refinery"]');
    const picture = () => plot(view).evaluate((canvas) => canvas.toDataURL());
    await expect(plot(view)).toBeVisible();
    await expect(view.getByRole("group", { name: "The model as Python" })).toContainText("jnp.sin");
    const first = await picture();
    await view.getByRole("slider", { name: "k" }).press("End");
    await expect.poll(picture).not.toBe(first);
    await run(1);
    await expect(page.getByText("k is 5")).toBeVisible();

    const second = await picture();
    await run(2);
    await expect.poll(picture).not.toBe(second);
    await expect(view.locator(".lesson-sliders output")).toHaveText("5");
    await page.screenshot({ path: info.outputPath("notebook.png") });
    await page.keyboard.press("Control+s");
    await expect.poll(() => readFileSync(notebook, "utf8")).toContain("k is 5");
    await page.goto("about:blank");
  } finally {
    lab.kill();
    await exited;
  }

  // Its own template would fetch MathJax and RequireJS.
  const convert = "-m nbconvert --to html --template basic wave.ipynb".split(" ");
  execFileSync(PYTHON, convert, { cwd: home, env, stdio: "pipe" });
  await page.goto(pathToFileURL(join(home, "wave.html")).href);
  await expect(plot(page.frameLocator("iframe"))).toBeVisible();
});
