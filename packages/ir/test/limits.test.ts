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

test("eigh warns past cuSolver's older limit", () => {
  expect(eigh(26_732, "cuda")).toEqual([]);
  expect(eigh(26_733, "cuda")).toMatchObject([{ fix: { dimensions: { n: 26_732 } } }]);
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
