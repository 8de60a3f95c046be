import { analyze, printModule } from "@refinery/ir";
import { InputError } from "@refinery/tensor";
import fc from "fast-check";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { bytesOf, encode, openBytes } from "./helpers.ts";

// FUZZ_RUNS and FUZZ_SEED make this a longer search.
const numRuns = Number(process.env.FUZZ_RUNS ?? 150);
const seed = Number(process.env.FUZZ_SEED ?? 1);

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

const edit = fc.record({
  kind: fc.constantFrom("set", "set", "flip", "nudge", "cut", "copy"),
  at: fc.noBias(fc.nat()),
  from: fc.noBias(fc.nat()),
  byte: fc.oneof(fc.nat(255), fc.constantFrom(...encode('<>{}()[]"%#:,?x-09\n\\'))),
});

function mutate(original, edits) {
  let bytes = Buffer.from(original);
  for (const { kind, byte, ...where } of edits) {
    const [at, from] = [where.at % bytes.length, where.from % bytes.length];
    const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
    if (kind === "set") bytes[at] = byte;
    if (kind === "flip") bytes[at] ^= 1 << (byte % 8);
    // Two more is the next number in bytecode.
    if (kind === "nudge") bytes[at] += byte % 2 ? 2 : -2;
    if (kind === "cut") bytes = Buffer.concat([before, after.subarray(1 + (byte % 16))]);
    if (kind === "copy") bytes = Buffer.concat([before, bytes.subarray(from, from + byte), after]);
  }
  return new Uint8Array(bytes);
}

test.each(Object.entries(SAMPLES))(
  "damage to %s ends in a model or a message",
  (_, bytes) => {
    let noticed = 0;
    const property = fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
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
    fc.assert(property, { numRuns, seed });
    expect(noticed).toBeGreaterThan(0);
  },
  numRuns * 200,
);
