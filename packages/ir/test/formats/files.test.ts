import { analyze, readModel } from "@refinery/ir";
import { matchInputs } from "@refinery/runner";
import { fromValues, toValues, writeNpy } from "@refinery/tensor";
import { gzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { bytesOf, encode, meaning, open, openBytes, textOf } from "./helpers.ts";

const REACTANT = "cases/reactant-static-export";
const files = (record) => Object.entries(record).map(([name, bytes]) => ({ name, bytes }));
const inputsOf = (model) =>
  matchInputs(analyze(model.module, { hints: model.hints }), model.arrays).inputs.map(
    (tensor) => tensor && toValues(tensor),
  );

describe("a module with its arrays", () => {
  const { exporter_inputs } = JSON.parse(textOf(`${REACTANT}/case.json`));
  const saved = {
    "out/f_0.mlir": bytesOf(`${REACTANT}/input.mlir`),
    "out/f_0_inputs.npz": bytesOf(`${REACTANT}/${exporter_inputs}`),
    "out/f.py": encode("import jax\n"),
  };

  test.each([
    ["dropped together", files(saved)],
    ["in a zip", [{ name: "export", bytes: zipSync(saved) }]],
  ])("as Reactant saves them, %s", (_, given) => {
    const model = readModel(given);
    const plain = readModel(
      files({ "m.mlir": saved["out/f_0.mlir"], "in.npz": bytesOf(`${REACTANT}/inputs.npz`) }),
    );
    expect(inputsOf(model)).not.toContain(undefined);
    expect(inputsOf(model)).toEqual(inputsOf(plain));
    expect(model.original.bytes).toEqual(saved["out/f_0.mlir"]);
    expect(model.diagnostics.map(({ message }) => message).join()).toContain('"out/f.py"');
  });

  test("as PyTorch/XLA saves them", () => {
    const input_locations = [
      { type_: "parameter", position: -1, name: "fc.bias" },
      { type_: "input_arg", position: 0, name: "" },
    ];
    const zip = zipSync({
      "saved/functions/forward.mlir": encode(
        textOf("formats/dropped.mlir")
          .replaceAll('loc("x")', 'loc("p0.1")')
          .replaceAll('loc("y")', 'loc("p1.2")'),
      ),
      "saved/functions/forward.meta": encode(JSON.stringify({ input_locations })),
      "saved/data/fc.bias": writeNpy(fromValues("f64", [3], [1, 2, 3])),
      "saved/data/unused.weight": writeNpy(fromValues("f64", [1], [9])),
    });
    const model = openBytes(zip);
    expect(model.hints.argumentNames).toEqual(["fc.bias", "input0"]);
    expect(inputsOf(model)).toEqual([[1, 2, 3], undefined]);
  });

  test("one module in several formats opens as the richest; two modules need a choice", () => {
    const [text, exported] = ["mlir", "jaxexport"].map((end) => bytesOf(`formats/dropped.${end}`));
    expect(readModel(files({ "a.mlir": text, "a.bin": exported })).format).toBe("jax-export");
    expect(() => readModel(files({ "a.mlir": text, "b.mlir": text }))).toThrow(/2 modules/);
  });

  test("arrays alone are named as such", () => {
    expect(() => openBytes(bytesOf(`${REACTANT}/inputs.npz`))).toThrow(/arrays but no module/);
  });
});

test("text as Windows saves it reads the same", () => {
  const text = textOf("formats/mixed.mlir").replaceAll("\n", "\r\n");
  for (const encoding of ["utf8", "utf16le"]) {
    const model = openBytes(new Uint8Array(Buffer.from(`\ufeff${text}`, encoding)));
    expect(meaning(model)).toBe(meaning(open("formats/mixed.mlir")));
  }
});

describe("other files are named for what they are", () => {
  const binary = (text) => Uint8Array.from(text, (char) => char.charCodeAt(0));
  test.each([
    ["ONNX", binary("\x08\x0a\x12\x07pytorch\x1a\x052.9.1\x3a\x00")],
    ["pickle", binary("\x80\x04\x95\x05\x00\x00\x00\x00\x00\x00\x00]\x94.")],
    ["SavedModel", binary("\x08\x01\x12\xc3\x41\x0a\x99\x01\x12\x00")],
    ["SavedModel", zipSync({ "m/saved_model.pb": binary("\0"), "m/variables/v": binary("\0") })],
    ["PyTorch", zipSync({ "m/data.pkl": binary("\x80\x02"), "m/version": binary("3") })],
    ["XLA HLO", binary("\x0a\x05jit_f\x12\x06main.3\x1a\x40\x0a\x06\x00")],
    ["gzip", gzipSync(bytesOf("formats/dropped.mlir"))],
  ])("%s", (name, bytes) => {
    expect(() => openBytes(bytes)).toThrow(name);
  });

  test("XLA HLO as text comes with the line that exports StableHLO", () => {
    const { diagnostics } = open("cases/xla-hlo-text/input.mlir");
    expect(diagnostics).toHaveLength(1);
    expect(diagnostics[0].message).toMatch(/XLA HLO.*lower\(\*args\)\.as_text\(\)/);
  });
});
