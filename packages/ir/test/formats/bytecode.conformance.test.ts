import { existsSync, readdirSync, readFileSync } from "node:fs";
import { printModule, readText } from "@refinery/ir";
import { describe, expect, test } from "vitest";
import { openBytes } from "./helpers.ts";

const FOLDER = new URL("../../../../../shared/conformance/bytecode/", import.meta.url);
const names = existsSync(FOLDER) ? readdirSync(FOLDER).filter((name) => name.endsWith(".bc")) : [];

describe.skipIf(names.length === 0)("every VHLO version", () => {
  test.each(names)("%s prints as StableHLO that reads back the same", (name) => {
    const model = openBytes(new Uint8Array(readFileSync(new URL(name, FOLDER))));
    expect(model.diagnostics).toEqual([]);
    const text = printModule(model.module);
    expect(text).toContain("stablehlo.convolution");
    expect(text).not.toMatch(/vhlo\./);
    expect(printModule(readText(text).module)).toBe(text);
  });
});
