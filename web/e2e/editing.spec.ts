import { readFileSync } from "node:fs";
import { documentFragment, newDocument } from "@refinery/workspace";
import { LAYER, SCALE } from "./models.ts";
import {
  button,
  chooseEngine,
  choosing,
  downloaded,
  editorReady,
  expect,
  field,
  file,
  line,
  menu,
  plot,
  scalar,
  select,
  serve,
  settled,
  tab,
  test,
  type,
  withModel,
} from "./support.ts";

const undo = (page) => page.keyboard.press("Control+z");
const redo = (page) => page.keyboard.press("Control+Shift+z");

test("the editor, the fields and the sliders share one history", async ({ page, site }) => {
  await withModel(page, site, SCALE);
  await editorReady(page);
  await type(page, "d0", 5);
  await line(page, "module").click();
  await page.keyboard.type(" // mine");
  const track = await page.getByRole("slider", { name: "gain slider" }).boundingBox();
  await page.mouse.move(track.x + 20, track.y + 10);
  await page.mouse.down();
  await page.mouse.move(track.x + track.width + 9, track.y + 10, { steps: 5 });
  await page.mouse.up();
  await expect(field(page, "gain")).toHaveValue("5");

  await line(page, "return").click();
  await undo(page);
  await expect(field(page, "gain")).toHaveValue("1");
  await expect(line(page, "module")).toContainText("// mine");
  // Typing that no pause has committed yet is a step too, and its field follows the undo.
  await field(page, "d0").fill("7");
  await undo(page);
  await expect(field(page, "d0")).toHaveValue("5");
  await undo(page);
  await expect(line(page, "module")).not.toContainText("mine");
  await redo(page);
  await redo(page);
  await expect(field(page, "d0")).toHaveValue("7");
  await field(page, "d0").fill("many");
  await page.keyboard.press("Enter");
  await button(page, "Undo").click();
  await expect(field(page, "d0")).toHaveValue("5");

  await test.step("Find and Replace keeps its own looks, keys and undo", async () => {
    await line(page, "module").click();
    await page.keyboard.press("Control+h");
    const widget = page.locator(".find-widget");
    await field(widget, "Find").fill("mine");
    const ours = await widget.evaluate((root) =>
      [...root.querySelectorAll(".controls, .empty")].map((element) => {
        const { display, containerType } = getComputedStyle(element);
        return display === "grid" || containerType !== "normal";
      }),
    );
    expect(new Set(ours)).toEqual(new Set([false]));
    await field(widget, "Replace").pressSequentially("hers");
    await undo(page);
    await expect(line(page, "module")).toContainText("// mine");
    await field(widget, "Replace").fill("ours");
    await page.keyboard.press("Control+Alt+Enter");
    await expect(line(page, "module")).toContainText("// ours");
  });

  await test.step("a table pasted into an input is not lost to an arrow key", async () => {
    await select(page, "Source of x").selectOption("value");
    await field(page, "x values").evaluate((input) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", "1\r\n2\r\n4\r\n");
      input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    });
    await expect(field(page, "d0")).toHaveValue("3");
    await expect(field(page, "gain")).toHaveValue("");
    await type(page, "gain", 2);
    await select(page, "Source of x").press("ArrowUp");
    await page.keyboard.press("Escape");
    await expect(select(page, "Source of x")).toHaveValue("array");
    await select(page, "Source of x").selectOption("normal");
    await select(page, "Source of x").selectOption("array");
    await expect(scalar(page, "total")).toHaveText("14");
  });

  await test.step("what is typed just before an opening stays with its model", async () => {
    await tab(page, "Diff");
    await choosing(page, () => button(page, "Another file…").click(), file("b.mlir", LAYER));
    await expect(select(page, "Modules to compare")).toHaveValue("file");
    await tab(page, "Notes");
    await button(page, "Edit").click();
    await field(page, "Citation").fill("A paper");
    await page.evaluate((text) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], "layer.mlir"));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }, LAYER);
    await expect(page).toHaveTitle(/layer/);
    await tab(page, "Diff");
    await expect(select(page, "Modules to compare")).not.toContainText("b.mlir");
  });

  await test.step("a double click on a bin loses nothing, on a phone too", async () => {
    await page.setViewportSize({ width: 375, height: 740 });
    await expect(button(page, "Recent models").locator("svg")).toBeVisible();
    await button(page, "Recent models").click();
    await button(page, "Move scale to the bin").dblclick({ force: true });
    await button(page, "Restore scale").click();
    await button(page.getByRole("dialog"), /^scale/).click();
    await button(page, "Notes").click();
    await expect(page.getByText("A paper")).toBeVisible();
  });
});

test("a link opens on its notes, with formulas and names whole, and a reload keeps the engine", async ({
  page,
  site,
}) => {
  const name = (part) => `simulation_state['particles']['${part}']`;
  const text = SCALE.replace('"x"', `"${name("position")}"`).replace('"gain"', `"${name("mass")}"`);
  const sum = (count) => `$$\\sqrt{${"a + ".repeat(count)}z}$$`;
  const source = { name: "a.mlir", text, resources: new Map(), hints: {} };
  const notes = `${sum(9)}\n\n${sum(60)}`;
  await page.setViewportSize({ width: 800, height: 700 });
  await page.goto(`${site}#${documentFragment({ ...newDocument(source), notes })}`);
  const [narrow, wide] = [0, 1].map((i) => page.locator(".notes-formula").nth(i));
  await expect(wide).toHaveAttribute("tabindex", "0");
  expect(await wide.evaluate((box) => ((box.scrollLeft = 99), box.scrollLeft))).toBe(99);
  const cut = (box) => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight;
  expect(await narrow.evaluate(cut)).toBe(false);
  expect(await page.getByText(name("position"), { exact: true }).first().evaluate(cut)).toBe(false);

  await chooseEngine(page, "Browser, interpreter");
  await expect(button(page, "Recent models")).toHaveAttribute("data-unsaved", "false");
  await page.reload();
  await expect(button(page, /^Engine/)).toContainText("Browser, interpreter");
});

test("the bridge's Embed code works on another site, and Share outlives the server", async ({
  page,
  site,
}) => {
  const { link, stop } = await serve();
  try {
    await withModel(page, link, SCALE);
    await settled(page);
    await button(page, "Share").click();
    const embed = await field(page, "Embed").inputValue();
    const { path } = await downloaded(page, () => button(page, /^download .*html/).click());
    const course = await page.context().newPage();
    await course.route(`${site}**`, (route) => {
      const isPage = route.request().url() === site + path.split("/").at(-1);
      const stolen = `<iframe src="${new URL(link).origin}/present.html"></iframe>`;
      const body = isPage ? readFileSync(path) : embed + stolen;
      return route.fulfill({ contentType: "text/html", body });
    });
    // The fixture that fails a test on a breach of the policy would hear this one.
    page.context().removeAllListeners("console");
    await course.goto(`${site}course.html`);
    await expect(plot(course.frameLocator("iframe").first())).toBeVisible();
    expect(course.frames()[2].url()).not.toContain(new URL(link).host);
    await course.close();

    await page.reload();
    await settled(page);
    await editorReady(page);
  } finally {
    await stop();
  }
  await button(page, "Share").click();
  await expect(field(page, "Link")).toHaveValue(/#document=/);
  await page.keyboard.press("Escape");
  await downloaded(page, () => menu(page, "Download", /^Bundle/));
  await tab(page, "Graph");
  await expect(page.getByRole("alert").filter({ hasText: "server has stopped" })).toBeVisible();
  await expect(scalar(page, "total")).toBeVisible();
});
