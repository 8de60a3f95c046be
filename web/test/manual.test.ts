import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";

const manual = readdirSync("docs", { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => join("docs", name));

function tokens(page, ...types) {
  const found = [];
  void marked.walkTokens(marked.lexer(readFileSync(page, "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub makes them. */
const anchors = (page) =>
  tokens(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

const links = (page) =>
  tokens(page, "link", "image")
    .filter(({ href }) => !/^\w+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split("#");
      return { href, anchor, file: path ? join(dirname(page), path) : page };
    });

test("every relative link of the manual leads to a file, and to a heading that it has", () => {
  const broken = ["README.md", "CHANGELOG.md", ...manual].flatMap((page) =>
    links(page)
      .filter(
        ({ file, anchor }) => !existsSync(file) || (anchor && !anchors(file).includes(anchor)),
      )
      .map(({ href }) => `${page}: ${href}`),
  );
  expect(broken).toEqual([]);
});

test("the README lists every page", () => {
  const listed = links("README.md").map(({ file }) => file);
  expect(manual.filter((page) => !listed.includes(page))).toEqual([]);
});
