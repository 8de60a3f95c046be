import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { analyze, readModel, readText, refine } from "@refinery/ir";
import { compareTensors, fromValues, readArrays, toValues, unzip } from "@refinery/tensor";
import { writeScripts } from "@refinery/workspace";
import { expect, onTestFinished, test } from "vitest";
import { PYTHON } from "../../tensor/test/python.ts";
import { fixture } from "./sample.ts";

function runScript(module, inputs, results) {
  const folder = mkdtempSync(join(tmpdir(), "refinery-scripts-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const zip = writeScripts({ module, platform: "cpu", inputs, results });
  for (const [name, bytes] of unzip(zip)) writeFileSync(join(folder, name), bytes);
  execFileSync(PYTHON, [join(folder, "run.py")]);
  return [...readArrays("r", new Uint8Array(readFileSync(join(folder, "results.npz")))).values()];
}

test.skipIf(!PYTHON)("run.py gets the right answer from a model that calls LAPACK", () => {
  const file = (name) => fixture(`models/tight_binding/${name}`);
  const { cases, rtol, atol } = JSON.parse(new TextDecoder().decode(file("manifest.json")));
  const [inputs, expected] = [cases[0].inputs, cases[0].outputs].map((name) =>
    [...readArrays(name, file(name))].map(([key, tensor]) => ({ name: key, tensor })),
  );
  const { module } = readModel([{ name: "m", bytes: file("model.mlir") }]);
  const refined = refine(analyze(module), cases[0].dims, { platform: "cpu" }).module;
  const results = runScript(
    refined,
    inputs,
    expected.map(({ name, tensor }) => ({ ...tensor, name })),
  );
  expect(
    results.map((got, i) => compareTensors(got, expected[i].tensor, { rtol, atol }).message),
  ).toEqual(expected.map(() => ""));
});

test.skipIf(!PYTHON)("run.py takes types that NumPy lacks, and names that look like code", () => {
  const text = `func.func @main(%x: tensor<2xbf16>, %unused: tensor<f8E4M3FN>) -> tensor<2xbf16> {
    %0 = stablehlo.add %x, %x : tensor<2xbf16>
    return %0 : tensor<2xbf16>
  }`;
  const name = '"""); raise SystemExit(1) #\n';
  const tensor = fromValues("bf16", [2], [1.5, -3]);
  const inputs = [tensor, fromValues("f8E4M3FN", [], [1])].map((t) => ({ name, tensor: t }));
  expect(runScript(readText(text).module, inputs, [{ ...tensor, name }]).map(toValues)).toEqual([
    [3, -6],
  ]);
});

test("no product is left at the precision that a GPU takes for TF32", () => {
  const { module } = readText(`func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
    %0 = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0], precision = [DEFAULT, DEFAULT] : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %1 = stablehlo.dot %0, %x : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    return %1 : tensor<2x2xf32>
  }`);
  const files = unzip(writeScripts({ module, platform: "cuda", inputs: [], results: [] }));
  const text = new TextDecoder().decode(files.get("model.mlir"));
  expect(text.match(/HIGHEST|DEFAULT/g)).toEqual(Array(4).fill("HIGHEST"));
});
