import { safeSizes, sizeLimits } from "@refinery/ir";
import { expect, test } from "vitest";
import { textOf } from "./formats/helpers.ts";
import { main, valid } from "./helpers.ts";

const model = (name) => valid(textOf(`models/${name}/model.mlir`));
const eigh = (n, platform) => sizeLimits(model("tight_binding_cuda"), { n }, platform);

test("eigh warns past LAPACK's 32-bit workspace, with the largest safe size", () => {
  expect(eigh(32_766, "cpu")).toEqual([]);
  expect(eigh(32_767, "cpu")).toMatchObject([
    {
      certain: true,
      message: expect.stringMatching(/eigh.*32-bit.*LAPACK.*n = 32,766/),
      fix: { dimensions: { n: 32_766 } },
    },
  ]);
  expect(safeSizes(model("tight_binding_cuda"), { n: 8 }, "cpu").get("n").largest).toBe(32_766);
});

test.each([
  [undefined, 25_000, "before CUDA 13"],
  [12_090, 25_000, "on CUDA 12.9"],
  [13_010, 46_340, "on CUDA 13.1"],
])("with CUDA %s, eigh warns past n = %i", (cudaVersion, n, words) => {
  const machine = { platform: "cuda", cudaVersion };
  expect(eigh(n, machine)).toEqual([]);
  expect(eigh(n + 1, machine)).toMatchObject([
    { certain: false, message: expect.stringContaining(words), fix: { dimensions: { n } } },
  ]);
});

test("an index type that a size overflows is named", () => {
  const analysis = valid(
    main(
      "%a: tensor<?xf32>",
      "tensor<?xi16>",
      `
    %0 = shape.shape_of %a : tensor<?xf32> -> tensor<1xindex>
    %1 = stablehlo.dynamic_iota %0, dim = 0 : (tensor<1xindex>) -> tensor<?xi16>
    return %1 : tensor<?xi16>`,
    ),
  );
  expect(sizeLimits(analysis, { d0: 32_768 })).toEqual([]);
  expect(sizeLimits(analysis, { d0: 32_769 })).toMatchObject([
    { message: expect.stringContaining("i16") },
  ]);
});

test("device memory gives the largest size that fits", () => {
  const memory = { device: "a small GPU", bytes: 8e6, neededAt: ({ n }) => 8 * n * n };
  expect(sizeLimits(model("nbody"), { n: 2000 }, "cuda", memory)).toMatchObject([
    { code: "memory-limit", fix: { dimensions: { n: 1000 } } },
  ]);
});
