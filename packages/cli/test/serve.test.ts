import { existsSync, readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import open from "open";
import { expect, test, vi } from "vitest";
import { launch } from "../src/launch.ts";

vi.mock("open");

test("the browser is given a path, since under WSL no file: URL of ours leads anywhere", async () => {
  const tidy = await launch("http://127.0.0.1:1/#token=secret");
  const [[target]] = vi.mocked(open).mock.calls;
  expect(isAbsolute(target)).toBe(true);
  expect(readFileSync(target, "utf8")).toContain("url=http://127.0.0.1:1/#token=secret");
  await tidy();
  expect(existsSync(target)).toBe(false);
});
