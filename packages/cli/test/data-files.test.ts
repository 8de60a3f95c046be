import { statSync, writeFileSync } from "node:fs";
import { toValues } from "@refinery/tensor";
import { expect, test } from "vitest";
import { arraysIn, refinery, scratch } from "./support.ts";

const at = scratch();

function identity(args: Record<string, string>) {
  const [names, types] = [Object.keys(args), Object.values(args).map((type) => `tensor<${type}>`)];
  const signature = names.map((name, i) => `%${name}: ${types[i]} loc("${name}")`);
  writeFileSync(
    at("model.mlir"),
    `func.func @main(${signature.join()}) -> (${types.join()}) {\nreturn ${names.map((name) => `%${name}`).join()} : ${types.join()}\n}`,
  );
  return at("model.mlir");
}

test("a MATLAB workspace gives scalars and vectors, and what the model does not take is left out", () => {
  const model = identity({ dt: "f64", row: "?xf64", x: "?x?x1xf64" });
  const { stderr } = refinery([
    "run",
    model,
    "--inputs",
    "fixtures/arrays/matlab.mat",
    "-o",
    at("out.npz"),
  ]);
  expect(arraysIn(at("out.npz")).map((t) => [t.shape, toValues(t)])).toEqual([
    [[], [0.25]],
    [[3], [1, 2, 3]],
    [
      [2, 3, 1],
      [0, 1, 2, 3, 4, 5],
    ],
  ]);
  expect(stderr).toMatch(/Left out .*"title"/);
});

test("a variable that is wanted says why it cannot be read, or that it has gaps", () => {
  const run = (spec, status) =>
    refinery(["run", identity({ x: "?x?xf64" }), "--inputs", spec], status).stderr;
  expect(run("x=fixtures/arrays/matlab.mat:sparse", 1)).toMatch(/x: it is sparse/);
  expect(run("fixtures/arrays/climate.nc", 0)).toMatch(
    /x: 1 of its 6 values are marked as missing/,
  );
});

test("measurements come from an HDF5 file too", () => {
  const args = ["--free", "x", "--observed", "fixtures/arrays/climate.nc:lat", "--sigma", "1"];
  writeFileSync(at("x.json"), "[0, 0]");
  const model = identity({ x: "2xf64" });
  const { stdout } = refinery(["fit", model, "--inputs", at("x.json"), ...args, "--json"]);
  expect(JSON.parse(stdout).parameters[0].value).toEqual([10, 20].map((x) => expect.closeTo(x, 9)));
});

test("a bundle holds the weights of a text once, and gives them back as .npz", () => {
  const count = 2 ** 20;
  let state = 1;
  const weights = Uint8Array.from(
    { length: count },
    () => (state = (state * 48_271) % (2 ** 31 - 1)) >> 8,
  );
  const type = `tensor<${count}xui8>`;
  writeFileSync(
    at("heavy.mlir"),
    `func.func @main() -> tensor<1xui8> {
      %w = stablehlo.constant dense<"0x${Buffer.from(weights).toString("hex")}"> : ${type}
      %0 = stablehlo.slice %w [0:1] : (${type}) -> tensor<1xui8>
      return %0 : tensor<1xui8>
    }`,
  );
  refinery(["pack", at("heavy.mlir"), "-o", at("heavy.refinery")]);
  expect(statSync(at("heavy.refinery")).size).toBeLessThan(1.1 * count);
  refinery(["convert", at("heavy.refinery"), "-o", at("weights.npz")]);
  expect(Buffer.compare(arraysIn(at("weights.npz"))[0].data, weights)).toBe(0);
});
