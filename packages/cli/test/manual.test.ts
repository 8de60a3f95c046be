import { readdirSync, readFileSync } from "node:fs";
import { Command } from "commander";
import { expect, test } from "vitest";
import { addCommands } from "../src/commands.ts";

const program = new Command();
addCommands(program);

const manual = readdirSync("docs", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

test("every command line in the manual uses flags that its command has", () => {
  const lines = ["README.md", "CHANGELOG.md", ...manual].flatMap((page) => [
    ...readFileSync(page, "utf8")
      .replaceAll("\\\n", "")
      .matchAll(/(?:^ *|`)refinery ([a-z]+)([^`#\n]*)/gm),
  ]);
  expect(lines.length).toBeGreaterThan(40);
  const wrong = lines.filter(([, name, rest]) => {
    const command = program.commands.find((each) => each.name() === name);
    const flags = rest.replace(/'[^']*'|"[^"]*"/g, "").match(/(?<= )--?[a-z][a-z-]*/g) ?? [];
    const known = command?.options.flatMap(({ short, long }) => [short, long]);
    return !known || flags.some((flag) => !known.includes(flag));
  });
  expect(wrong.map(([line]) => line)).toEqual([]);
});

test("the reference lists every command", () => {
  const page = readFileSync("docs/reference/cli.md", "utf8");
  const names = program.commands.map((command) => command.name());
  expect(names.filter((name) => !new RegExp(`\`${name}[ \`]`).test(page))).toEqual([]);
});
