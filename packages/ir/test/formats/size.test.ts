import {
  analyze,
  denseTensor,
  LIMITS,
  moduleFile,
  printModule,
  readText,
  supplyWeights,
  weightsOf,
} from "@refinery/ir";
import { fromValues, readArrays, toValues, writeNpz } from "@refinery/tensor";
import { describe, expect, test } from "vitest";
import { decodeFolded } from "../../src/formats/module-file.ts";

const constants = (module) =>
  module.functions.flatMap(({ body }) =>
    body.ops.flatMap(({ attributes: { value } }) => (value ? [toValues(denseTensor(value))] : [])),
  );

describe("a module's file", () => {
  // More than one chunk, and not a whole number of them.
  const count = 2 ** 20 + 3;
  const hex = Buffer.from(Uint8Array.from({ length: count }, (_, i) => i % 251)).toString("hex");
  const { module } = readText(`func.func @main() -> tensor<${count}xui8> {
    %0 = stablehlo.constant dense<"0x${hex}"> : tensor<${count}xui8> loc("é \\22")
    return %0 : tensor<${count}xui8>
  }`);
  const file = moduleFile(module);
  const bytes = Buffer.concat([...file.chunks]);

  test("is the printer's text, and as long as it says", () => {
    expect([bytes.toString() === printModule(module), bytes.length]).toEqual([true, file.length]);
  });

  test("is read back without its hex ever being one string", () => {
    const resources = new Map();
    const text = decodeFolded(bytes, resources);
    expect(text.length).toBeLessThan(1000);
    expect(printModule(readText(text, { resources }).module) === printModule(module)).toBe(true);
  });

  test("is refused past the limit, with the way on", () => {
    expect(() => moduleFile(module, count)).toThrow(/would take 2.1 MB.*bundle/);
  });
});

describe("saved weights", () => {
  const model = (first, second) =>
    readText(`func.func @main() -> tensor<2xbf16> {
      %cst = stablehlo.constant ${first} : tensor<2xbf16>
      %c = stablehlo.constant dense<[4, 5]> : tensor<2xi32>
      return %cst : tensor<2xbf16>
    }
    func.func private @layer() -> tensor<2xbf16> {
      %cst = stablehlo.constant ${second} : tensor<2xbf16>
      return %cst : tensor<2xbf16>
    }`);
  const whole = model("dense<[1.0, 2.0]>", "dense<[3.0, 4.5]>");
  const ELIDED = "dense_resource<__elided__>";
  const saved = readArrays("weights.npz", writeNpz(weightsOf(whole)));

  test.each([
    [ELIDED, ELIDED],
    ["dense<[1.0, 2.0]>", ELIDED],
    ["dense<[7.0, 8.0]>", "dense<[9.0, 8.0]>"],
  ])("go back into %s and %s", (first, second) => {
    const { module } = supplyWeights(model(first, second), saved);
    expect(constants(module)).toEqual([
      [1, 2],
      [4, 5],
      [3, 4.5],
    ]);
  });

  test("replace none that is there by shape alone", () => {
    const arrays = new Map([["other", fromValues("f32", [2], [0, 0])]]);
    expect(() => supplyWeights(whole, arrays)).toThrow(/no weight called "other"/);
  });
});

describe("a chain of calls", () => {
  const chain = (depth) =>
    Array.from({ length: depth + 1 }, (_, i) => {
      const type = "tensor<?xf64>";
      const op =
        i < depth ? `call @f${i + 1}(%x) : (${type}) -> ${type}` : `stablehlo.negate %x : ${type}`;
      return `func.func @${i ? `f${i}` : "main"}(%x: ${type}) -> ${type} {\n%0 = ${op}\nreturn %0 : ${type}\n}`;
    });
  const faults = (functions) =>
    analyze(readText(functions.join("\n")).module).diagnostics.map(({ message }) => message);

  test.each(["slice", "toReversed"])("has one limit in either order (%s)", (order) => {
    expect(faults(chain(LIMITS.callDepth)[order]())).toEqual([]);
    expect(faults(chain(LIMITS.callDepth + 1)[order]())).toEqual([
      expect.stringMatching(/nest more than 256 deep/),
    ]);
  });
});

test("too many ops are refused before any is parsed, and comments are not ops", () => {
  const many = (line) => readText(`func.func @main() {\n${line.repeat(LIMITS.ops)}return\n}`);
  const { diagnostics, module } = many("%0=a.b\n");
  expect([diagnostics.map(({ code }) => code), module.functions]).toEqual([["limit"], []]);
  expect(many("//%0=a\n").diagnostics).toEqual([]);
});
