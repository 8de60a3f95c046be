import {
  denseTensor,
  errorsOf,
  LineIndex,
  missingWeights,
  modelText,
  readText,
  supplyWeights,
} from "@refinery/ir";
import { fromValues, toBytes, toValues } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { meaning, open } from "./helpers.ts";

const COUNT = 6000;
const VALUES = Array.from({ length: COUNT }, (_, i) => i / 4);
const hex = Buffer.from(toBytes(fromValues("f32", [COUNT], VALUES))).toString("hex");
const withConstant = (literal, type = `${COUNT}xf32`) => `func.func @main() -> tensor<${type}> {
  %0 = stablehlo.constant ${literal} : tensor<${type}>
  return %0 : tensor<${type}>
}
`;
const constants = ({ module }) =>
  module.functions[0].body.ops
    .filter(({ name }) => name === "stablehlo.constant")
    .map(({ attributes }) => toValues(denseTensor(attributes.value)));

describe.each([
  ["hex", withConstant(`dense<"0x${hex}">`)],
  [
    "a list over many lines",
    withConstant(`dense<[${VALUES.map((v) => v.toFixed(2)).join(",\n")}]>`),
  ],
  [
    "a resource blob",
    `${withConstant("dense_resource<w>")}{-#\n  dialect_resources: {\n    builtin: {\n      w: "0x04000000${hex}"\n    }\n  }\n#-}\n`,
  ],
])("a large constant as %s", (_, source) => {
  const model = readText(source);

  test("leaves the text, and every line keeps its number", () => {
    expect(model.text.replaceAll("\n", "").length).toBeLessThan(300);
    expect(model.text.split("\n")).toHaveLength(source.split("\n").length);
    const { span } = model.module.functions[0].body.ops[1];
    expect(source.split("\n")[new LineIndex(model.text).position(span.start).line - 1]).toContain(
      "return",
    );
  });

  test("survives an edit and a download", () => {
    const edited = readText(model.text.replace("@main", "@other"), model);
    expect(constants(edited)).toEqual([VALUES]);
    expect(constants(readText(modelText(edited)))).toEqual([VALUES]);
  });

  test("is missing, not wrong, when the text is pasted elsewhere", () => {
    expect(missingWeights(readText(model.text))).toHaveLength(1);
  });
});

test("large booleans survive a download", () => {
  const mask = VALUES.map((_, i) => Number(i % 3 === 0));
  const model = readText(withConstant(`dense<[${mask.map(Boolean).join(", ")}]>`, `${COUNT}xi1`));
  expect(model.resources.size).toBe(1);
  expect(constants(readText(modelText(model)))).toEqual([mask]);
});

test("a large constant that is cut short is reported in its place", () => {
  const { diagnostics } = readText(withConstant(`dense<"0x${hex.slice(8)}">`));
  expect(errorsOf(diagnostics)[0].message).toMatch(/23996 bytes.*24000/);
});

describe("elided weights", () => {
  const elided = open("cases/elided-weights/input.mlir");
  const values = VALUES.slice(0, 24 * 16);
  const supply = (shape, dtype = "f32", given = values) =>
    supplyWeights(elided, new Map([["kernel", fromValues(dtype, shape, given)]]));

  test("are supplied by shape, and stay through a download", () => {
    expect(missingWeights(elided).map(({ name }) => name)).toEqual(["cst"]);
    const model = supply([24, 16]);
    expect(constants(model)).toEqual([values]);
    expect(meaning(readText(modelText(model)))).toBe(meaning(model));
    expect(model.original).toBeUndefined();
  });

  test("say when they were rounded", () => {
    const { diagnostics } = supply(
      [24, 16],
      "f64",
      values.map((value) => value + 0.1),
    );
    expect(diagnostics).toMatchObject([{ severity: "warning", code: "rounded" }]);
  });

  test("of another shape are refused", () => {
    expect(() => supply([16, 24])).toThrow(/"cst" \[24, 16\]/);
    const named = new Map([["cst", fromValues("f32", [16, 24], values)]]);
    expect(() => supplyWeights(elided, named)).toThrow(/transpose/);
  });
});
