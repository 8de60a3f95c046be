import { analyze, printModule } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import fc from "fast-check";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { damage, mutate, PATIENCE, search } from "../../../tensor/test/fuzz.ts";
import { bytesOf, encode, openBytes } from "./helpers.ts";

const SAMPLES = Object.fromEntries(
  [
    "formats/mixed.mlir",
    "formats/mixed.vhlo.mlir",
    "formats/mixed.vhlo-generic.mlir",
    "formats/mixed.format0.mlirbc",
    "formats/mixed.format6.mlirbc",
    "formats/mixed.vhlo0.9.0.mlirbc",
    "formats/mixed.vhlo1.17.0.mlirbc",
    "formats/chlo.format6.mlirbc",
    "formats/resource.format6.mlirbc",
    "formats/resource.mlir",
    "formats/pytree.jaxexport",
    "formats/sharded.jaxexport",
    "cases/paste-python-repr/input.mlir",
    "cases/paste-julia-repl-colours/input.mlir",
    "cases/pass-dump-banners/input.mlir",
  ].map((path) => [path, bytesOf(path)]),
);
SAMPLES.zip = zipSync({
  "f.mlir": bytesOf("cases/reactant-static-export/input.mlir"),
  "f.npz": bytesOf("cases/reactant-static-export/inputs.npz"),
  "f.meta": encode('{"input_locations": [{"type_": "input_arg", "position": 0}]}'),
});

test.each(Object.entries(SAMPLES))(
  "damage to %s ends in a model or a message",
  (_, bytes) => {
    let noticed = 0;
    const property = fc.property(damage, (edits) => {
      let model;
      try {
        model = openBytes(mutate(bytes, edits));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        noticed++;
        return;
      }
      noticed += model.diagnostics.length;
      analyze(model.module, { hints: model.hints });
      printModule(model.module);
    });
    fc.assert(property, search(150));
    expect(noticed).toBeGreaterThan(0);
  },
  PATIENCE,
);

test.each(["dense<0.5> : tensor<1xf64>", "array<f64: 0.5>"])("%s is no list of axes", (axes) => {
  const { module } = openBytes(
    encode(`func.func @main(%x: tensor<2xi32>) -> tensor<2x1xi32> {
    %0 = "stablehlo.broadcast_in_dim"(%x) {broadcast_dimensions = ${axes}} : (tensor<2xi32>) -> tensor<2x1xi32>
    return %0 : tensor<2x1xi32>
  }`),
  );
  expect(analyze(module).diagnostics[0].message).toContain("a list of integers");
});
