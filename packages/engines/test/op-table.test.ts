import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { opTable } from "../../../scripts/op-table.ts";

const rows = (text: string) =>
  text
    .replace(/ +/g, " ")
    .split("\n")
    .filter((line) => line.startsWith("| `"));

test("docs/reference/ops.md is what `npm run docs:ops` would write", async () => {
  const made = rows(await opTable());
  expect(made.length).toBeGreaterThan(80);
  expect(rows(readFileSync("docs/reference/ops.md", "utf8"))).toEqual(made);
});
