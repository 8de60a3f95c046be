import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as library from "../src/library/index.ts";
import { model } from "./support.ts";

const { infer, lift, read, refine, RefineryError, run } = library;
const open = (name, file?) => read(readFileSync(model(name, file)), { name });
const SUM = `func.func @main(%x: tensor<?xi8> loc("x"), %y: tensor<?xi8> loc("y")) -> tensor<?xi8> {
  %0 = stablehlo.add %x, %y : tensor<?xi8>
  return %0 : tensor<?xi8>
}`;
const bytes = (...data) => ({ dtype: "i8", shape: [data.length], data });
const interpret = (inputs, more = {}) => run(read(SUM), { inputs, engine: "interpreter", ...more });

test("the package exports only what it promises", () => {
  expect(Object.keys(library).sort()).toEqual([
    "RefineryError",
    "batch",
    "fit",
    "grad",
    "infer",
    "lift",
    "python",
    "read",
    "refine",
    "run",
  ]);
});

test("every format gives the same signature, and its text reads back", () => {
  const { arguments: ports } = infer(open("nbody"), { n: 4 });
  expect(ports[0]).toEqual({ name: "positions", dtype: "f64", shape: ["4", "3"] });
  for (const file of ["model.mlirbc", "model.jaxexport"])
    expect(infer(read(open("nbody", file).text()), { n: 4 }).arguments).toEqual(ports);
  expect(
    infer(read(readFileSync("fixtures/frozen/version1.refinery"))).results.length,
  ).toBeGreaterThan(0);
});

test("refine writes the platform's linear algebra", () => {
  expect(refine(open("tight_binding"), { n: 4 }, { platform: "cuda" })).toContain(
    "@cusolver_syevd_ffi",
  );
});

test("run takes its sizes from its inputs, and makes none up unasked", async () => {
  const { sizes, results } = await interpret({ x: bytes(1, 127), y: bytes(2, 1) });
  expect([sizes, [...results[0].data]]).toEqual([{ d0: 2 }, [3, -128]]);
  await expect(interpret({ x: bytes(1) })).rejects.toThrow(/y has no value.*seed/);
  await expect(interpret({})).rejects.toThrow("x, y have no value");
  expect(await interpret({ x: bytes(1) }, { seed: 1 })).toMatchObject({ generated: ["y"] });
  await expect(interpret({ x: bytes(300), y: bytes(0) })).rejects.toThrow("x: 300 does not fit i8");
  await expect(interpret({ x: bytes(0.5), y: bytes(0) })).rejects.toThrow("0.5 does not fit i8");
  await expect(interpret({ x: bytes(1, 2), y: bytes(0) })).rejects.toThrow(RefineryError);
});

test("calls at different sizes may overlap", async () => {
  const sum = read(SUM);
  const calls = [[1], [1, 2], [3]].map((x) => run(sum, { inputs: { x: bytes(...x), y: 1 } }));
  const answers = (await Promise.all(calls)).map(({ results }) => [...results[0].data]);
  expect(answers).toEqual([[2], [2, 3], [4]]);
});

test("a fault has its place", async () => {
  expect(() => read(SUM.replace("%y :", "%z :"), { name: "sum" })).toThrow(/^sum:2:26: .*%z/);
  expect(() => refine(open("heat2d"), { h: 9 })).toThrow("for w. Give each in sizes.");
  expect(() => refine(open("heat2d"), { h: 9, w: 2 })).toThrow("w = 2, but the model needs w >= 3");
  const fault = await lift([{ model: open("gas_moments", "static/7.mlir"), sizes: { n: 7 } }], {
    extrapolate: true,
  }).catch((error) => error);
  expect(fault.problems[0]).toMatchObject({
    line: expect.any(Number),
    message: expect.stringMatching(/Answer L\d+/),
  });
});

test("a file that cannot be read is named once", () => {
  expect(() => read(new Uint8Array(9), { name: "a.bin" })).toThrow(/^a\.bin: it is not StableHLO/);
});
