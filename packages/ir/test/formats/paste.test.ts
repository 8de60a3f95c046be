import { errorsOf, LineIndex, readText } from "@refinery/ir";
import { describe, expect, test } from "vitest";
import { bytesOf, meaning, open } from "./helpers.ts";

const MODULE = `#loc1 = loc("x")
module @jit_f {
  func.func public @main(%arg0: tensor<?xf32> loc("x")) -> (tensor<?xf32> {jax.result_info = "result['y']"}) {
    %0 = stablehlo.sine %arg0 : tensor<?xf32> loc(#loc1)
    return %0 : tensor<?xf32>
  }
}`;

const eachLine = (change) => (text) => text.split("\n").map(change).join("\n");
const repr = (text) => `'${text.replaceAll("'", "\\'").replaceAll("\n", "\\n")}\\n'`;
const colours = (text) => text.replace(/func\.func|%\w+|tensor/g, "\x1b[1;32m$&\x1b[0m");
const fence = (text) => `Does this run? {\n\n\`\`\`mlir\n${text}\n\`\`\`\nThanks, it's "urgent"`;
const prompt = (text) => `>>> print(exported.mlir_module())\n${text}\n>>> `;
const banner = (when) => `// -----// IR Dump ${when} CSE (cse) //----- //\n`;

/** These keep one line of the module on each line of the paste. */
const WRAPPINGS = {
  fence,
  prompt,
  colours,
  "a Julia prompt": (text) => `julia> @code_hlo f(x)\n${text}\n\njulia>`,
  "a notebook's output": (text) => `In [3]: lowered.compiler_ir()\nOut[3]: ${text}`,
  "a quoted mail": eachLine((line) => `> ${line}`),
  "line numbers": eachLine((line, i) => `${String(i + 8).padStart(4)} | ${line}`),
  "a log": eachLine((line, i) => `I0612 10:15:0${i}.123 4711 run.py:88] ${line}`),
  "a Python string": (text) => `code = """\n${text}\n"""\nprint(code)`,
  "a string that closes on the last line": (text) => `code = r"""${text}"""`,
  "a pass dump": (text) => `${banner("Before")}${text}\n\n${banner("After")}${text}\n`,
  "hard spaces": (text) => text.replaceAll("  ", "\u00a0\u00a0"),
  "HTML escapes": (text) => text.replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
  "all at once": (text) => fence(prompt(colours(text))).replaceAll("\n", "\r\n"),
};

const lineOf = (model, { span }) => new LineIndex(model.text).position(span.start).line;

describe.each(Object.entries(WRAPPINGS))("%s", (_, wrap) => {
  test("reads as the module alone, and says what was stripped", () => {
    const model = readText(wrap(MODULE));
    expect(meaning(model)).toBe(meaning(readText(MODULE)));
    expect(model.diagnostics.map(({ code }) => code)).toContain("stripped");
    expect(meaning(readText(model.text))).toBe(meaning(model));
  });

  test("reports a typo on the line where it was pasted", () => {
    const pasted = wrap(MODULE.replace("sine %arg0", "sine %typo"));
    const model = readText(pasted);
    const line = pasted.split("\n").findIndex((text) => text.includes("%typo")) + 1;
    expect(errorsOf(model.diagnostics).map((found) => lineOf(model, found))).toEqual([line]);
  });
});

test.each([
  ["Python's repr", repr(MODULE)],
  ["a repr after a prompt, in a fence", fence(prompt(repr(MODULE)))],
  ["a repr in a notebook", `Out[2]: ${repr(MODULE)}`],
  ["JSON", JSON.stringify({ module: MODULE, n: 1 })],
  ["pprint", `(${MODULE.split("\n").map(repr).join("\n ")})`],
])("escapes are undone: %s", (_, pasted) => {
  expect(meaning(readText(pasted))).toBe(meaning(readText(MODULE)));
});

test("bytecode as Python shows bytes", () => {
  const path = "formats/mixed.vhlo1.17.0.mlirbc";
  const shown = Array.from(bytesOf(path), (byte) => {
    const char = String.fromCharCode(byte);
    return /[\w .]/.test(char) ? char : `\\x${byte.toString(16).padStart(2, "0")}`;
  });
  expect(meaning(readText(`b'${shown.join("")}'`))).toBe(meaning(open(path)));
});

test("a clean module is left as it is", () => {
  expect(readText(MODULE)).toMatchObject({ text: MODULE, diagnostics: [] });
});

test("a broken function is reported, not stripped", () => {
  const helper =
    "fnuc.func private @g(%x: tensor<f32>) -> tensor<f32> {\n  return %x : tensor<f32>\n}";
  const main = MODULE.split("\n").slice(2, -1).join("\n").replace(" loc(#loc1)", "");
  const model = readText(`${main}\n${helper}`);
  expect(model.text).toContain(`\n${helper}`);
  expect(errorsOf(model.diagnostics)).not.toEqual([]);
});
